"""Requests that are past a limit. Most are small, and would take gigabytes or hours if they were carried out."""

import gzip
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import polars as pl

from tests.support.server import wait_until
from tests.tables.files import saved, xlsx, zipped

WIDE_HEADER = ",".join(f"n{column}" for column in range(10_000)) + "\n"
IRIS = {"dataset": "iris", "target": "species", "algorithm": "logistic", "validation": {"method": "none"}}
SLOW = {"dataset": "digits", "target": "target", "algorithm": "gradient_boosting", "validation": {"folds": 100}}
LINE = {"kind": "line", "length": 1_000}
MANY = list(range(1, 100_000))
LONG_TEXT = "x" * 1_000_000


def post(path, body):
    return lambda server: server.http.post(path, json=body)


def upload(make, path="/v1/datasets", **options):
    return lambda server: server.http.post(path, content=make(), **options)


def as_json(make, path):
    return upload(make, path, headers={"content-type": "application/json"})


def of_session(route, body, environment=LINE):
    def send(server):
        session = server.post("/v1/rl/sessions", {"environment": environment})["id"]
        return server.http.request("GET" if body is None else "POST", f"/v1/rl/sessions/{session}/{route}", json=body)

    return send


def points(server, n_rows, **more):
    return server.post("/v1/datasets/generate", {"kind": "blobs", "n_rows": n_rows} | more)["id"]


def trained_on_points(path, n_rows, body):
    return lambda server: server.http.post(path, json={"dataset": points(server, n_rows)} | body)


def derived(*steps):
    return lambda server: server.http.post(f"/v1/datasets/{points(server, 100_000)}/derive", json={"steps": steps})


def joined_with(row, n_rows):
    """Every row matches every row."""

    def send(server):
        left = server.post("/v1/datasets", content="k\n" + "1\n" * 100_000)["id"]
        right = server.post("/v1/datasets", {"rows": [{"k": 1} | row] * n_rows})["id"]
        return server.http.post("/v1/datasets/merge", json={"datasets": [left, right], "how": "inner", "on": ["k"]})

    return send


def stacked(server):
    return server.http.post("/v1/datasets/merge", json={"datasets": [points(server, 100_000)] * 100})


def sheet_with(cells, more=None):
    """A workbook with this XML for its rows."""
    with zipfile.ZipFile(BytesIO(xlsx(data=[["a"], [1]]))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    return zipped(
        parts | {"xl/worksheets/sheet1.xml": f"<worksheet><sheetData>{cells}</sheetData></worksheet>"} | (more or {})
    )


def one_string_in_every_cell():
    strings = {"xl/sharedStrings.xml": f"<sst><si><t>{LONG_TEXT}</t></si></sst>"}
    return sheet_with('<row><c t="s"><v>0</v></c></row>' * 100_000, strings)


def parquet_of(**columns):
    return lambda: saved(pl.select(**columns).write_parquet)


def predicted(n_rows, n_classes):
    def send(server):
        few = points(server, 5 * n_classes, centers=n_classes)
        model = server.post("/v1/classifiers", IRIS | {"dataset": few, "target": "label", "algorithm": "naive_bayes"})
        return server.http.post(f"/v1/classifiers/{model['id']}/predict", json={"dataset": points(server, n_rows)})

    return send


def applied_to_many_rows(server):
    few = points(server, 2_000, centers=1_000)
    model = server.post("/v1/classifiers", IRIS | {"dataset": few, "target": "label", "algorithm": "naive_bayes"})
    steps = [{"op": "apply", "model": model["id"]}]
    return server.http.post(f"/v1/datasets/{points(server, 300_000)}/derive", json={"steps": steps})


def wide_page(server):
    return server.http.get(f"/v1/datasets/{points(server, 10_000, n_features=200)}/rows?limit=10000")


def many_recommendations(server):
    model = server.post("/v1/rulesets", {"dataset": {"baskets": [["a", "b"], ["c"]] * 5}})
    return server.http.post(f"/v1/rulesets/{model['id']}/recommend", json={"baskets": [["a"]] * 60_000, "limit": 100})


def twins(n_items):
    return {"dataset": {"baskets": [[f"item{item}" for item in range(n_items)]] * 2 + [["other"]]}}


def behind_a_training(server):
    first = server.post("/v1/classifiers", SLOW, headers={"prefer": "wait=0"})
    reply = server.http.post("/v1/classifiers", json=IRIS)
    server.call("DELETE", f"/v1/models/{first['id']}")
    return reply


def behind_an_rl_training(server):
    first, second = (f"/v1/rl/sessions/{server.post('/v1/rl/sessions', {'environment': LINE})['id']}" for _ in range(2))
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.post, f"{first}/train", {"episodes": 10**12, "max_seconds": 100})
        wait_until(lambda: server.get(first)["steps"])
        reply = server.http.post(f"{second}/train", json={"episodes": 1})
        server.post(f"{first}/stop")
    return reply


def many_pictures(server):
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(server.http.get, ["/v1/datasets/digits/plots/correlation.png"] * 64)
        return max(replies, key=lambda reply: reply.status_code)


def deep(before, after):
    return lambda: before + "[" * 500 + "]" * 500 + after


def distances(n_points, n_coordinates):
    return post("/v1/metrics/distances", dict.fromkeys("ab", [[0] * n_coordinates] * n_points))


SIZES = {
    "max_body_bytes": {
        "stated": upload(lambda: bytes(2**25 + 1)),
        "streamed": upload(lambda: iter([bytes(2**20)] * 33)),
        "a model": upload(lambda: bytes(2**25 + 1), "/v1/models/import"),
    },
    "max_unpacked_bytes": {
        "gzip": upload(lambda: gzip.compress(b"1\n" * 2**22) * 1_000),
        "xlsx": upload(lambda: sheet_with(" " * 2**26)),
        "parquet": upload(parquet_of(n=pl.repeat(0, 5_000_000), m=pl.lit(0))),
        "a parquet dictionary": upload(parquet_of(text=pl.repeat(LONG_TEXT, 100_000, dtype=pl.Categorical))),
        "joined text": joined_with({"text": LONG_TEXT}, 1),
        "joined items": joined_with({"bag": list(range(50_000))}, 1),
        "recoded text": derived({"op": "recode", "column": "label", "values": {"0": LONG_TEXT}}),
        "filled text": derived(
            {"op": "recode", "column": "label", "values": {"0": "a"}, "default": None},
            {"op": "fill", "column": "label", "value": LONG_TEXT},
        ),
        "binned text": derived({"op": "bin", "column": "x1", "edges": [0], "labels": [LONG_TEXT, "b"]}),
    },
    "max_reading_bytes": {
        "a shared string": upload(one_string_in_every_cell),
    },
    "max_json_depth": {
        "a file": upload(deep("", "")),
        "a line": upload(deep('{"a": 1}\n{"a": ', "}")),
        "rows": as_json(deep('{"rows": ', "}"), "/v1/datasets"),
        "a grid": as_json(deep('{"dataset": "iris", "search": {"grid": {"k": ', "}}}"), "/v1/classifiers"),
        "params": as_json(lambda: '{"params": {"base": ' * 200 + "{}" + "}}" * 200, "/v1/classifiers"),
        "a world": as_json(deep('{"environment": ', "}"), "/v1/rl/sessions"),
    },
    "max_json_values": {
        "a file": upload(lambda: "[" + "[]," * 10_000_000 + "[]]"),
        "a request": as_json(lambda: '{"y_true": [' + "[]," * 10_000_000 + "[]]}", "/v1/metrics/regression"),
    },
    "max_rows": {
        "csv": upload(lambda: "n\n" + "1\n" * 8_000_001),
        "csv with a stray quote": upload(lambda: 'n\n1"\n' + "1\n" * 8_000_001),
        "baskets": upload(lambda: "a\n" * 8_000_001, params={"layout": "baskets"}),
        "blank lines": upload(lambda: "\n" * 30_000_000 + "n\n1\n"),
        "parquet": upload(parquet_of(n=pl.repeat(None, 9_000_000, dtype=pl.Int8))),
        "generated": post("/v1/datasets/generate", {"kind": "blobs", "n_rows": 10**11}),
        "joined": joined_with({}, 10_000),
        "stacked": stacked,
    },
    "max_columns": {
        "csv": upload(lambda: "more," + WIDE_HEADER + "1\n"),
        "one endless line": upload(lambda: 'a,"b",' * 5_000_000),
        "json": upload(lambda: json.dumps([{f"n{key}": 1} for key in range(20_000)])),
        "generated": post("/v1/datasets/generate", {"kind": "uniform", "n_features": 10**9}),
    },
    "max_cells": {
        "short rows": upload(lambda: WIDE_HEADER + ("1," * 9_999 + "1\n") * 20 + "1\n" * 30_000),
        "empty objects": upload(lambda: json.dumps([dict.fromkeys(map(str, range(9_000)), 1)] + [{}] * 100_000)),
        "sparse columns": upload(lambda: json.dumps({f"n{n}": {f"{n}{m}": 1 for m in range(9)} for n in range(9_000)})),
        "a far-off cell": upload(lambda: sheet_with('<row><c r="A1"><v>1</v></c><c r="ZZ999999"><v>1</v></c></row>')),
        "generated": post("/v1/datasets/generate", {"kind": "uniform", "n_rows": 10**6, "n_features": 9_000}),
        "a model's answers": applied_to_many_rows,
    },
    "max_json_predictions": {"a dataset": predicted(1_000_001, 2)},
    "max_reply_cells": {"a page": wide_page, "probabilities": predicted(300_000, 1_000)},
    "max_distances": {"points": distances(100_000, 1), "coordinates": distances(1_000, 450)},
    "max_classes": {
        "a target": lambda server: server.http.post(
            "/v1/classifiers", json=IRIS | {"dataset": points(server, 50_000, centers=5_000), "target": "label"}
        ),
        "labels": post("/v1/metrics/classification", {"y_true": MANY, "y_pred": MANY}),
    },
    "max_search_trials": {
        "a grid": post(
            "/v1/classifiers",
            IRIS | {"algorithm": "decision_tree"} | {"search": {"grid": {"max_depth": MANY, "min_samples_leaf": MANY}}},
        )
    },
    "max_training_seconds": {
        "a model": post("/v1/classifiers", IRIS | {"timeout_s": 10**6}),
        "a session": of_session("train", {"max_seconds": 10**6}),
    },
    "max_training_bytes": {
        "all pairs": trained_on_points(
            "/v1/clusterers", 90_000, {"algorithm": "hierarchical", "params": {"linkage": "complete"}}
        )
    },
    "max_pairwise_rows": {"a map": trained_on_points("/v1/reducers", 100_001, {"algorithm": "tsne"})},
    "max_itemsets": {"twins": post("/v1/rulesets", twins(40))},
    "max_rules": {"twins": post("/v1/rulesets", twins(12))},
    "max_json_recommendations": {"baskets": many_recommendations},
    "max_rl_cells": {
        "a line": post("/v1/rl/sessions", {"environment": {"kind": "line", "length": 10**9}}),
        "new states": of_session(
            "learn",
            {"transitions": [{"state": state, "action": 0, "reward": 0} for state in range(5_000)]},
            {"kind": "external", "actions": [f"a{action}" for action in range(1_000)]},
        ),
    },
    "max_rl_batch": {"steps": of_session("step", {"count": 10**9})},
    "max_rl_evaluation_steps": {"episodes": of_session("evaluate", {"episodes": 10_000})},
}

WAITS = {
    "max_reading_seconds": {"a workbook": upload(lambda: sheet_with("<row><c><v>1</v></c></row>" * 1_000_000))},
    "max_queued_trainings": {"a second": behind_a_training},
    "max_picture_seconds": {"a picture": lambda server: server.http.get("/v1/datasets/digits/plots/correlation.png")},
    "max_queued_pictures": {"many": many_pictures},
    "max_rl_planning_seconds": {"a long line": of_session("optimal", None, {"kind": "line", "length": 500_000})},
    "max_rl_trainings": {"a second": behind_an_rl_training},
}


def each_case(cases):
    return [(limit, name) for limit, named in cases.items() for name in named]


def check_refusal(server, limit, reply):
    assert reply.status_code in (413, 422, 503), reply.text[:500]
    assert limit in reply.json()["detail"]
    assert server.post("/v1/datasets", content=b"a,b\n1,2\n")["n_rows"] == 1
