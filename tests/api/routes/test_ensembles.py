"""The ensemble that `auto` makes is a model like any other."""

import pytest
from pytest import approx

from tests.support.curves import ENSEMBLE, curved_rows

NEW = [{name: row[name] for name in ("x", "z", "kind")} for row in curved_rows(30, 1)]


@pytest.fixture(scope="module")
def model(api):
    found = api.post("/v1/regressors", ENSEMBLE)
    assert found["algorithm"] == "ensemble"
    return found


def predict(api, model, **asked):
    return api.post(f"/v1/regressors/{model['id']}/predict", {"rows": NEW} | asked)


def test_an_imported_copy_and_v2_answer_the_same(api, model):
    expected = predict(api, model)["predictions"]
    copy = api.post("/v1/models/import", content=api.http.get(f"/v1/models/{model['id']}/export").content)
    assert (predict(api, copy)["predictions"], copy["summary"]) == (expected, model["summary"])
    inputs = [
        {"name": name, "shape": [len(NEW)], "datatype": datatype, "data": [row[name] for row in NEW]}
        for name, datatype in {"x": "FP64", "z": "FP64", "kind": "BYTES"}.items()
    ]
    assert api.post(f"/v2/models/{model['id']}/infer", {"inputs": inputs})["outputs"][0]["data"] == approx(expected)


def test_its_explanations_add_up_to_its_predictions(api, model):
    reply = predict(api, model, explain=True)
    totals = [each["base"] + sum(each["contributions"].values()) for each in reply["explanations"]]
    assert totals == approx(reply["predictions"])


def test_retraining_chooses_anew_with_the_same_effort(api, model):
    rows = [row | {"price": 9 + row["x"] + at % 2 / 10} for at, row in enumerate(curved_rows(200, 2))]
    again = api.post(f"/v1/models/{model['id']}/retrain", {"dataset": {"rows": rows}})
    assert again["summary"]["coefficients"]["x"] == approx(1, abs=0.02)
    assert again["search"]["folds"] == model["search"]["folds"] == 3
