"""Accept, Allow, Content-Type and Learnd-Warning."""

from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.http.replies import accepts_csv
from app.api.predicting.rendering import warning_headers
from app.messages import Message
from app.schema import Notice

CSV = [
    "text/csv",
    "Text/CSV; charset=utf-8",
    "application/json, text/csv",
    "text/csv, */*",
    "text/csv;q=0.1",
    "text/*",
    "application/json;q=0.5, text/csv; q=0.9",
    "application/json;q=0, */*",
]
JSON = [
    "",
    "*/*",
    "text/csv;q=0",
    "text/csv;header=present; Q=0.000, */*",
    "text/csv;q=0, text/*",
    "text/csv;q=0.5, application/json",
    "text/csv;q=0.5, */*",
    "text/csv-schema",
    "application/json, text/plain, */*",
    "text/html, image/gif, *; q=.2, */*; q=.2",
]


def test_the_weights_in_accept_choose_the_format():
    assert [accept for accept in CSV + JSON if accepts_csv(accept.encode())] == CSV


@given(st.lists(st.text(st.sampled_from("a '北京😀"), min_size=1).map(lambda text: text * 9), max_size=8))
def test_warning_headers_fit_a_proxy_and_hold_the_start_of_each_detail(details):
    headers = warning_headers([Notice(code="unseen_category", detail=Message(detail)) for detail in details])
    assert sum(len(value) for _, value in headers) <= 2000
    for (_, value), detail in zip(headers, details[:5], strict=True):
        text = unquote(value.decode("ascii"), errors="strict").removeprefix("unseen_category: ")
        assert text == detail or (text.endswith("...") and detail.startswith(text[:-3]) and len(text) > 30)


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/v1/datasets", "GET, POST"), ("/v1/models/m", "DELETE, GET, PATCH"), ("/v1/classifiers/m/predict", "POST")],
)
def test_allow_lists_every_method_of_the_path(api, path, allowed):
    reply = api.http.put(path)
    assert (reply.status_code, reply.headers["allow"]) == (405, allowed)


def test_a_repeated_form_is_recognised_whatever_follows_its_boundary(api):
    def upload(boundary, parameters):
        part = 'Content-Disposition: form-data; name="file"; filename="t.csv"\r\n\r\na,b\n1,2\n'
        headers = {"content-type": f"multipart/form-data; {parameters}", "idempotency-key": "boundary"}
        return api.post("/v1/datasets", content=f"--{boundary}\r\n{part}\r\n--{boundary}--\r\n", headers=headers)["id"]

    first = upload("x1x", "boundary=x1x; charset=UTF-8")
    assert upload("x2x", 'boundary="x2x";charset=UTF-8') == upload("x3x", "charset=UTF-8; Boundary=x3x") == first
