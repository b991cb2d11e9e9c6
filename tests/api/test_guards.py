"""What stands before every route: access, the size of a body, and idempotency."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

TABLE = b"a,b\n1,2\n"
KNN = {"dataset": "iris", "target": "species", "algorithm": "knn", "name": "m"}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def test_with_a_key_every_route_but_health_needs_it(new_server):
    api = new_server(api_key="main-key", predict_key="small-key")
    for path, operations in api.get("/openapi.json")["paths"].items():
        for method in operations:
            url = re.sub(r"{\w+}", "x", path)
            statuses = [api.http.request(method, url, headers=each).status_code for each in ({}, bearer("wrong"))]
            assert statuses == [200 if path == "/health" else 401] * 2, (method, path)
            may_predict = path.endswith(("/health", "/predict", "/transform", "/recommend", "/schema"))
            assert (api.http.request(method, url, headers=bearer("small-key")).status_code != 403) == may_predict, path
    api.post("/v1/classifiers", KNN, headers=bearer("main-key"))
    assert api.post("/v1/classifiers/m/predict", {"rows": [[5, 3, 1, 0]]}, headers=bearer("small-key"))["predictions"]
    for body in ({"dataset": "iris"}, {"rows": [[5, 3, 1, 0]], "explain": True}):
        api.refusal("/v1/classifiers/m/predict", body, status=403, headers=bearer("small-key"))
    assert "-key" not in api.log.read_text()


@pytest.mark.parametrize(
    "headers",
    [{"origin": "https://other.example"}, {"host": "other.example"}, {"x-forwarded-for": "127.0.0.1"}],
    ids=str,
)
def test_without_a_key_pages_and_proxies_are_refused(api, headers):
    assert "LEARND_" in api.refusal("/v1/datasets", content=TABLE, status=403, headers=headers)["detail"]


def test_an_admitted_page_can_read_errors_and_large_bodies_are_refused(new_server):
    api, page = new_server(cors_origins="http://localhost:5173", max_body_bytes=1000), "http://localhost:5173"
    for content in (b"x" * 1001, iter([b"x" * 600] * 2)):
        reply = api.http.post("/v1/datasets", content=content, headers={"origin": page})
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (413, page)
        assert "max_body_bytes" in reply.json()["detail"]
    assert api.get("/v1/limits")["max_body_bytes"] == 1000


def test_a_repeated_post_happens_once_also_at_the_same_time_and_after_a_restart(new_server):
    api, once = new_server(), {"idempotency-key": "once"}

    def upload(_=None):
        return api.post("/v1/datasets", files={"file": ("t.csv", TABLE)}, headers=once)

    api.refusal("/v1/datasets", content=b"", headers=once)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(upload, range(4))
    api.restart()
    assert [*others, upload()] == [first] * 4
    assert api.get("/v1/datasets")["total"] == 1
    assert api.refusal("/v1/datasets", content=TABLE + b"3,4\n", headers=once)["code"] == "idempotency_key_reused"


def test_a_form_that_is_not_one_file_is_refused(api):
    assert "'name'" in api.refusal("/v1/datasets", files={"file": TABLE}, data={"name": "x"})["detail"]
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert "curl -F" in api.refusal("/v1/datasets", content=TABLE, headers={"content-type": kind})["detail"]
