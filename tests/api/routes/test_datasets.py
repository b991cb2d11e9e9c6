import pytest

FILE = "名,n\n甲,1\n乙,2.5\n".encode()
ROWS = [{"名": "甲", "n": 1}, {"名": "乙", "n": 2.5}]


def rows(api, dataset, **query):
    return api.get(f"/v1/datasets/{dataset}/rows", **query)["items"]


@pytest.mark.parametrize(
    "request_",
    [
        {"files": {"file": ("misnamed.xlsx", FILE)}},
        {"content": FILE},
        {"content": FILE, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"body": ROWS},
        {"body": {"rows": ROWS}},
        {"body": {"columns": ["名", "n"], "rows": [["甲", 1], ["乙", 2.5]]}},
        {"content": '{"名": "甲", "n": 1}\n{"名": "乙", "n": 2.5}'.encode()},
        {"content": '{"名": ["甲", "乙"], "n": [1, 2.5]}'.encode()},
    ],
)
def test_every_way_to_send_a_table(api, request_):
    dataset = api.post("/v1/datasets", **request_)
    assert rows(api, dataset["id"]) == ROWS
    assert api.get(f"/v1/datasets/{dataset['id']}") == dataset


def test_options_come_in_the_query(api):
    query = {"name": "邮编", "header": "false", "columns": "zip,day", "day_first": "true", "types": "zip:category"}
    dataset = api.post("/v1/datasets", content=b"10115;01/02/2024\n", params=query)
    assert rows(api, "邮编") == [{"zip": "10115", "day": "2024-02-01"}]
    assert {"delimiter": ";", "header": False}.items() <= dataset["read_as"].items()


@pytest.mark.parametrize(
    ("path", "request_", "status", "cause"),
    [
        ("", {"content": FILE, "params": {"delimeter": ","}}, 422, "'delimiter'"),
        ("", {"content": FILE, "params": {"decimal": ";"}}, 422, "decimal"),
        ("", {"content": b""}, 422, "empty"),
        ("", {"content": b'{"rows": [{"x": NaN}]}'}, 400, "NaN"),
        ("", {"body": {"row": []}}, 422, "'rows'"),
        ("", {"body": {"name": "nothing"}}, 422, "rows"),
        ("", {"body": 5}, 422, "body"),
        ("/generate", {"body": {"kind": "blobs", "n_rows": 10**11}}, 422, "max_rows"),
        ("/merge", {"body": {"datasets": ["iris", "irsi"]}}, 404, "'irsi'"),
        ("/iris/derive", {"body": {"steps": [{"op": "melt"}]}}, 422, "select"),
        ("/iris/derive", {"body": {"steps": [{"op": "drop", "columns": ["specie"]}]}}, 422, "'species'"),
        ("/iris", {"method": "DELETE"}, 409, "built in"),
    ],
)
def test_refusals(api, path, request_, status, cause):
    assert cause in api.refusal(f"/v1/datasets{path}", status=status, **request_)["detail"]


def test_generate_derive_merge_and_download(api):
    points = api.post("/v1/datasets/generate", {"kind": "moons", "n_rows": 10})
    step = {"op": "filter", "column": "label", "is": "=", "value": 1}
    moon = api.post(f"/v1/datasets/{points['id']}/derive", {"steps": [step, {"op": "select", "columns": ["label"]}]})
    both = api.post("/v1/datasets/merge", {"datasets": [moon["id"], moon["id"]]})
    download = api.http.get(f"/v1/datasets/{both['id']}/rows", headers={"accept": "text/csv"})
    assert download.text == "label\n" + "1\n" * 10


def test_rows_are_picked_sorted_and_paged(api):
    page = api.get("/v1/datasets/iris/rows", where="species:virginica", sort="-sepal_length", limit=2)
    assert (page["total"], [row["sepal_length"] for row in page["items"]]) == (50, [7.9, 7.7])
    assert api.get("/v1/datasets", builtin=True)["total"] == 5


@pytest.mark.system
def test_names_move_and_everything_survives_a_kill(new_server):
    server = new_server()
    builtin = server.get("/v1/datasets/iris")
    first = server.post("/v1/datasets", content=FILE, params={"name": "iris"})
    second = server.post("/v1/datasets", {"name": "iris", "baskets": [["a", "b"], ["c"]]})
    server.restart()
    assert server.get("/v1/datasets")["items"] == [second, first | {"name": None}]
    assert rows(server, "iris") == [{"items": ["a", "b"]}, {"items": ["c"]}]
    assert server.get(f"/v1/datasets/{builtin['id']}") == builtin
    server.call("PATCH", f"/v1/datasets/{first['id']}", {"name": "iris"})
    assert rows(server, "iris") == ROWS
    server.call("DELETE", "/v1/datasets/iris")
    server.refusal(f"/v1/datasets/{first['id']}", status=404, method="GET")
    assert server.get("/v1/datasets/iris") == builtin


def test_sorted_rows_keep_their_positions(api):
    dataset = api.post("/v1/datasets", {"rows": [{"n": 5}, {"n": 9}, {"n": 7}]})["id"]
    assert rows(api, dataset, sort="-n", position="row", limit=2) == [{"row": 1, "n": 9}, {"row": 2, "n": 7}]
    assert "Two columns" in api.refusal(f"/v1/datasets/{dataset}/rows?position=n", method="GET")["detail"]


def test_the_list_is_searched_by_name(api):
    for name in ("Straße north", "STRASSE south", "lane"):
        api.post("/v1/datasets", {"name": name, "rows": ROWS})
    found = api.get("/v1/datasets", search="strasse", limit=1)
    assert (found["total"], [each["name"] for each in found["items"]]) == (2, ["STRASSE south"])
