"""From a model to a decision: mistakes, forms, comparison and versions."""

import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.customers import customers

CHURN = {"target": "Churn", "algorithm": "logistic"}


def upload(api, frame):
    return api.post("/v1/datasets", content=frame.to_csv(index=False))["id"]


def download(api, path, **params):
    return pd.read_csv(io.BytesIO(api.http.get(path, params=params, headers={"accept": "text/csv"}).content))


def test_mistakes_are_listed_with_the_probabilities_of_when_they_were_held_out(api):
    frame = customers(400).assign(prediction="mine")
    request = CHURN | {"dataset": upload(api, frame), "algorithm": "random_forest", "validation": {"test_size": 0.25}}
    model = api.post("/v1/classifiers", request)
    path, wrong = f"/v1/models/{model['id']}/results", ["correct:false", "split:test"]
    mistakes = api.get(path, where=wrong)["items"]
    assert len(mistakes) == round(100 * model["evaluation"]["test"]["error_rate"]) > 0
    for item in mistakes:
        assert frame.Churn[item["row"]] == item["actual"] != model["classes"][np.argmax(item["probabilities"])]

    worst = download(api, path, where=wrong, sort="-probability_Yes", limit=3)
    assert worst.probability_Yes.tolist() == approx(
        sorted((item["probabilities"][1] for item in mistakes), reverse=True)[:3]
    )
    assert worst.customerID.tolist() == frame.customerID[worst.row].tolist()
    listed = api.get(path, where=wrong, sort="-probability_Yes", limit=3)["items"]
    assert [item["row"] for item in listed] == list(worst.row)
    assert api.get(path, where="Contract:One year")["total"] == sum(frame.Contract == "One year")
    assert set(worst.prediction_2) == {"mine"}
    assert "correct" in api.refusal(f"{path}?where=corect:false", method="GET")["detail"]

    api.call("DELETE", f"/v1/datasets/{request['dataset']}")
    assert list(download(api, path))[:3] == ["row", "actual", "prediction"]


def test_a_form_is_built_from_the_schema_after_the_dataset_is_gone(api):
    frame = customers(100).assign(joined=pd.date_range("2024-01-01", periods=100), vip=[True, False] * 50)
    dataset = upload(api, frame)
    api.post("/v1/classifiers", CHURN | {"dataset": dataset, "name": "form"})
    api.call("DELETE", f"/v1/datasets/{dataset}")
    schema = api.get("/v1/models/form/schema")
    fields = schema["properties"]
    assert schema["required"] == ["tenure", "Contract", "MonthlyCharges", "joined", "vip"]
    assert [field["type"] for field in fields.values()] == ["integer", "string", "number", "string", "boolean"]
    assert fields["Contract"]["enum"] == sorted(set(frame.Contract))
    assert fields["tenure"]["x-range"] == [frame.tenure.min(), frame.tenure.max()]
    assert fields["joined"]["x-range"] == ["2024-01-01", "2024-04-09"]
    assert api.post("/v1/classifiers/form/predict", {"rows": schema["examples"]})["warnings"] == []


def test_apply_adds_the_answers_and_passes_on_warnings(api):
    model = api.post("/v1/classifiers", CHURN | {"dataset": upload(api, customers(100))})
    new = upload(api, customers(20, seed=1).assign(Contract="For life"))
    scored = api.post(f"/v1/datasets/{new}/derive", {"steps": [{"op": "apply", "model": model["id"]}]})
    assert [warning["code"] for warning in scored["warnings"]] == ["unseen_category"]
    rows = api.get(f"/v1/datasets/{scored['id']}/rows")["items"]
    reply = api.post(f"/v1/classifiers/{model['id']}/predict", {"dataset": new})
    assert [[row["probability_No"], row["probability_Yes"]] for row in rows] == reply["probabilities"]
    assert [row["prediction"] for row in rows] == reply["predictions"]


@pytest.fixture(scope="module")
def months(api):
    everyone = customers(900)
    return [upload(api, part) for part in (everyone[:300], everyone[200:600], everyone)]


def test_a_forest_does_not_win_on_its_own_training_rows(api, months):
    line = api.post("/v1/classifiers", CHURN | {"dataset": months[0]})["id"]
    forest = api.post("/v1/classifiers", CHURN | {"dataset": months[1], "algorithm": "random_forest"})["id"]
    items = api.post("/v1/models/compare", {"models": [line, forest], "dataset": months[2]})["items"]
    assert [(item["model"], item["n_rows"], item["n_seen"]) for item in items] == [(line, 300, 600), (forest, 300, 600)]
    for item in items:
        alone = api.post(f"/v1/classifiers/{item['model']}/evaluate", content=customers(900)[600:].to_csv(index=False))
        assert (alone["n_seen"], alone["accuracy"]) == (0, item["metrics"]["accuracy"])
    assert (
        api.refusal("/v1/models/compare", {"models": [line, forest], "dataset": months[1]})["code"] == "no_unseen_rows"
    )
    other = api.post("/v1/regressors", {"dataset": months[0], "target": "tenure", "algorithm": "ridge"})["id"]
    assert (
        "different jobs" in api.refusal("/v1/models/compare", {"models": [line, other], "dataset": months[2]})["detail"]
    )


def test_retraining_repeats_the_request_and_moves_the_name_only_when_asked(api, months):
    request = CHURN | {"name": "monthly", "params": {"C": 0.5}, "threshold": {"min_recall": 0.7}, "exclude": ["tenure"]}
    first = api.post("/v1/classifiers", request | {"dataset": months[0]})
    second = api.post("/v1/models/monthly/retrain", {"dataset": months[1]})
    direct = api.post("/v1/classifiers", request | {"dataset": months[1], "name": None})
    assert {key for key in second if second[key] != direct[key]} == {"id", "created_at", "ignored"}
    assert api.get("/v1/models/monthly")["id"] == first["id"]
    third = api.post("/v1/models/monthly/retrain", {"dataset": months[2], "promote": True})
    assert api.get("/v1/models/monthly")["id"] == third["id"]
    assert [each["id"] for each in api.get("/v1/models/monthly/versions")["items"]] == [third["id"], first["id"]]
    assert api.get(f"/v1/models/{first['id']}/versions")["total"] == 2
    wider = api.post("/v1/models/monthly/retrain", {"dataset": upload(api, customers(200).assign(age=range(200)))})
    assert wider["features"] == first["features"]
    assert (
        "no name" in api.refusal(f"/v1/models/{first['id']}/retrain", {"dataset": months[1], "promote": True})["detail"]
    )
