"""Every way of sending rows gives the same answers."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": np.arange(60) + 500,
        "重量": RANDOM.normal(4, 1, 60).round(3),
        "land": RANDOM.choice(["NA", "DE", "FR"], 60),
        "kind": RANDOM.choice(["=cheap", "dear"], 60),
        "day": pd.date_range("2024-01-01", periods=60).strftime("%d/%m/%Y"),
        "fresh": RANDOM.random(60) < 0.5,
    }
)
FRAME.loc[3, "重量"] = np.nan
FEATURES = ["重量", "land", "day", "fresh"]
RECORDS = FRAME.astype(object).where(FRAME.notna(), None).to_dict("records")
CSV = {"accept": "text/csv"}


def as_file(frame, encoding="utf-8", **options):
    return frame.to_csv(index=False, **options).encode(encoding)


IN_GBK = as_file(FRAME[FEATURES[::-1]], "gbk", sep=";", decimal=",")


def workbook(frame):
    frame.to_excel(book := io.BytesIO(), index=False)
    return book.getvalue()


def read_csv(reply):
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


@pytest.fixture(scope="module")
def model(api):
    api.post("/v1/datasets", content=as_file(FRAME), params={"name": "goods"})
    return api.post(
        "/v1/classifiers", {"dataset": "goods", "target": "kind", "algorithm": "logistic", "positive": "dear"}
    )


@pytest.fixture(scope="module")
def path(model):
    return f"/v1/classifiers/{model['id']}"


@pytest.fixture(scope="module")
def expected(api, path):
    return api.post(f"{path}/predict", {"rows": RECORDS})


@pytest.mark.parametrize(
    "sent",
    [
        {"body": {"rows": [[row[name] for name in FEATURES] for row in RECORDS]}},
        {"body": {"rows": [dict(reversed(row.items())) for row in RECORDS]}},
        {"body": RECORDS},
        {"body": {"dataset": "goods"}},
        {"body": {"dataset": {"rows": RECORDS}}},
        {"files": {"file": ("goods.csv", as_file(FRAME))}},
        {"content": IN_GBK, "params": {"encoding": "gbk"}},
        {"content": as_file(FRAME.rename(columns=str.upper))},
        {"content": as_file(FRAME, header=False)},
        {"content": as_file(FRAME.drop(columns="kind"), header=False)},
        {"content": as_file(FRAME[FEATURES], header=False)},
        {"content": FRAME.to_json(orient="records", lines=True)},
        {"content": workbook(FRAME[FEATURES])},
    ],
)
def test_however_rows_are_sent(api, path, expected, sent):
    reply = api.post(f"{path}/predict", **sent)
    assert np.array(reply["probabilities"]) == approx(np.array(expected["probabilities"]))
    assert (reply["predictions"], reply["warnings"]) == (expected["predictions"], [])


def test_a_file_of_one_row_is_read_as_the_model_knows_its_columns(api, path, expected):
    row = FRAME.index[FRAME.land == "NA"][0]
    reply = api.post(f"{path}/predict", content=as_file(FRAME.loc[[row]]))
    assert reply["probabilities"][0] == approx(expected["probabilities"][row])


def test_rows_in_an_inline_or_stored_table_keep_a_level_that_looks_like_a_gap(api, path):
    row = RECORDS[0] | {"land": "NA", "extra": {"nested": 1}}
    inline = {"columns": list(row), "rows": [list(row.values())]}
    assert api.post(f"{path}/predict", {"dataset": inline}) == api.post(f"{path}/predict", {"rows": [row]})
    stored = api.post("/v1/datasets", content=as_file(FRAME[FRAME.land == "NA"]))["id"]
    warnings = api.post(f"{path}/predict", {"dataset": stored})["warnings"]
    assert [each["code"] for each in warnings] == ["gap_or_level", "unexpected_gaps"]


def test_a_file_without_a_header_that_fits_two_layouts_is_refused(api):
    table = {"columns": ["y", "x"], "rows": [[30, 1], [50, 2], [70, 3]]}
    path = (
        "/v1/regressors/" + api.post("/v1/regressors", {"dataset": table, "target": "y", "algorithm": "linear"})["id"]
    )
    assert "?columns=" in api.refusal(f"{path}/evaluate", content=b"1,30\n2,50\n")["detail"]
    assert api.post(f"{path}/evaluate?columns=x,y", content=b"1,30\n2,50\n")["mse"] == approx(0)
    assert api.post(f"{path}/predict?types=x:number", content=b"x\n2 kg\n3 kg\n")["predictions"] == approx([50, 70])


def test_no_rows_give_empty_lists(api, path):
    for sent in ({"body": {"rows": [], "explain": True}}, {"content": as_file(FRAME[:0])}):
        reply = api.post(f"{path}/predict", **sent)
        assert (reply["predictions"], reply["probabilities"]) == ([], [])


@pytest.mark.parametrize(
    ("sent", "named"),
    [
        ({"content": as_file(FRAME.drop(columns="land"))}, "'land'"),
        ({"content": as_file(FRAME.assign(重量="heavy"))}, "'heavy'"),
        ({"content": as_file(FRAME[FEATURES[:2]], header=False)}, "header"),
        ({"content": as_file(FRAME), "params": {"threshold": 7}}, "threshold"),
        ({"body": {"rows": RECORDS, "dataset": "goods"}}, "either"),
        ({"body": {"rows": RECORDS, "keep": ["ID"]}}, "'id'"),
        ({"body": {"rows": RECORDS, "explian": True}}, "'explain'"),
        ({"body": {"rows": RECORDS}, "params": {"explain": True}}, "body"),
        ({"body": RECORDS[0]}, "rows"),
    ],
)
def test_refusals(api, path, sent, named):
    assert named in api.refusal(f"{path}/predict", **sent)["detail"]


def test_the_wrong_family_points_to_the_right_one(api, model):
    problem = api.refusal(f"/v1/regressors/{model['id']}/predict", {"rows": []}, status=404)
    assert "/v1/classifiers" in problem["detail"]


def test_a_csv_reply_has_the_answers_beside_the_rows_and_no_formulas(api, path, expected):
    rows = read_csv(api.http.post(f"{path}/predict", content=as_file(FRAME), headers=CSV))
    assert list(rows[0]) == [*FRAME.columns, "prediction", "probability_=cheap", "probability_dear"]
    assert [float(row["probability_dear"]) for row in rows] == approx([each[1] for each in expected["probabilities"]])
    assert {row["prediction"] for row in rows} == {"'=cheap", "dear"}


def test_a_csv_reply_carries_its_warnings_in_headers(api, path):
    reply = api.http.post(f"{path}/predict", json={"rows": [RECORDS[0] | {"land": "火星\r\nx: y"}]}, headers=CSV)
    assert reply.headers["learnd-warning"].startswith("unseen_category: ")


def test_keep_and_threshold(api, path, expected):
    reply = api.post(f"{path}/predict", {"rows": RECORDS, "keep": ["id"], "threshold": 0.3})
    assert reply["kept"] == [{"id": row["id"]} for row in RECORDS]
    assert [label == "dear" for label in reply["predictions"]] == [each[1] >= 0.3 for each in expected["probabilities"]]


def test_evaluate_scores_the_predictions_and_counts_what_it_has_seen(api, path, expected):
    scores = api.post(f"{path}/evaluate", content=as_file(FRAME))
    assert scores["f1"] == approx(metrics.f1_score(FRAME.kind, expected["predictions"], pos_label="dear"))
    assert scores["log_loss"] == approx(metrics.log_loss(FRAME.kind, expected["probabilities"]))
    assert scores["n_seen"] == 60
    arrays = [[row[name] for name in [*FEATURES, "kind"]] for row in RECORDS]
    assert api.post(f"{path}/evaluate", {"rows": arrays}) == scores

    others = [RECORDS[0], RECORDS[1] | {"id": 1}, RECORDS[2] | {"kind": None}, RECORDS[4] | {"kind": "free"}]
    scores = api.post(f"{path}/evaluate", {"rows": others})
    assert (scores["n_rows"], scores["n_seen"], scores["classes"]) == (3, 2, ["=cheap", "dear", "free"])
    assert {warning["code"] for warning in scores["warnings"]} == {"unseen_class", "rows_without_target", "seen_rows"}
    assert "'kind'" in api.refusal(f"{path}/evaluate", content=as_file(FRAME[FEATURES]))["detail"]


def test_a_regressor_predicts_and_evaluates(api):
    table = {"columns": ["x", "y"], "rows": [[1, 3], [2, 5], [3, 7], [5, 11]]}
    path = (
        "/v1/regressors/" + api.post("/v1/regressors", {"dataset": table, "target": "y", "algorithm": "linear"})["id"]
    )
    assert api.post(f"{path}/predict", {"rows": [[4], {"x": "0.5"}]})["predictions"] == approx([9, 2])
    assert api.post(f"{path}/predict", content=b"x\n4\n")["predictions"] == approx([9])
    assert api.post(f"{path}/evaluate", {"rows": [[4, 8], [2, 8]]})["mae"] == approx(2)
    assert "two classes" in api.refusal(f"{path}/predict", {"rows": [[4]], "threshold": 0.5})["detail"]


def test_metrics_on_their_own(api):
    scores = api.post("/v1/metrics/classification", {"y_true": ["a", "b", "c", "c"], "y_pred": ["a", "c", "c", "c"]})
    assert (scores["positive"], scores["recall"], scores["per_class"][1]["precision"]) == (None, approx(2 / 3), None)
    assert "one type" in api.refusal("/v1/metrics/classification", {"y_true": [1], "y_pred": ["1"]})["detail"]
    assert "2 and 1" in api.refusal("/v1/metrics/regression", {"y_true": [1, 2], "y_pred": [1]})["detail"]
    assert api.post("/v1/metrics/distances", {"a": [[3, 4]], "b": [[0, 0], [3, 0]]}) == {"distances": [[5, 4]]}
    assert "b[0]" in api.refusal("/v1/metrics/distances", {"a": [[3, 4]], "b": [[0]]})["detail"]


@pytest.mark.parametrize("n_rows", [1, 300])
def test_arrays_and_a_matrix_are_answered_as_objects_are(api, n_rows):
    random = np.random.default_rng(1)
    # With several alike rows to a shop, the check for drift looks for ids, which these rows lack.
    shops = np.arange(400) // 10
    frame = pd.DataFrame({"shop_id": shops, "a": random.normal(size=40)[shops], "b": random.integers(0, 9, 400)})
    frame["y"] = frame["a"] + random.normal(size=400)
    dataset = api.post("/v1/datasets", content=as_file(frame))["id"]
    request = {"dataset": dataset, "target": "y", "features": ["a", "b"], "validation": {"group_by": "shop_id"}}
    path = f"/v1/regressors/{api.post('/v1/regressors', request | {'algorithm': 'linear'})['id']}/predict"
    rows = [[None, 50], *([3 + a, 1] for a in random.normal(size=n_rows - 1))]
    reply = api.post(path, {"rows": rows})
    assert reply == api.post(path, {"rows": [{"a": a, "b": b} for a, b in rows]})
    assert {each["code"] for each in reply["warnings"]} >= {"out_of_range", "unexpected_gaps"}
    matrix = {"name": "input", "shape": [n_rows, 2], "datatype": "FP64", "data": [[0, 50], *rows[1:]]}
    answers = api.post(f"/v2/models/{reply['model']}/infer", {"inputs": [matrix]})["outputs"][0]["data"]
    assert answers[1:] == reply["predictions"][1:]


def test_single_rows_that_arrive_together_get_their_own_answers_and_languages(api, path):
    def ask(position):
        row = RECORDS[position] | {"land": f"land {position}", **({"day": "soon"} if position % 5 == 0 else {})}
        headers = {"accept-language": ("en", "zh")[position % 2]}
        return api.http.post(f"{path}/predict", json={"rows": [row]}, headers=headers).content

    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(ask, range(60))) == list(map(ask, range(60)))
