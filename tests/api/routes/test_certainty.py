"""Intervals on every route, the uncertainty of scores, and the pictures `calibration` and `effect`."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import calibration, datasets, inspection, linear_model, naive_bayes

from tests.plots.specs import layer, notes
from tests.support.server import ROOT

X, Y = datasets.load_diabetes(return_X_y=True)
OLD, NEW = (
    pd.DataFrame(X[rows, 2:5], columns=list("abc")).assign(y=Y[rows]) for rows in np.split(np.arange(442), [300])
)


def inline(frame):
    return {"rows": frame.to_dict("records")}


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def train(api, family="regressors", frame=OLD, **fields):
    dataset = api.post("/v1/datasets", inline(frame))["id"]
    return api.post(f"/v1/{family}", {"dataset": dataset, "target": "y", "algorithm": "linear"} | fields)["id"]


@pytest.fixture(scope="module")
def model(api):
    return train(api)


def test_every_route_gives_the_same_intervals(api, model):
    path = f"/v1/regressors/{model}"
    assert "intervals" not in api.post(f"{path}/predict", inline(NEW))
    expected = np.array(api.post(f"{path}/predict", inline(NEW) | {"interval": 0.8})["intervals"])
    file = api.http.post(
        f"{path}/predict?interval=0.8", content=NEW.to_csv(index=False), headers={"accept": "text/csv"}
    )
    assert pd.read_csv(io.BytesIO(file.content))[["low", "high"]].to_numpy() == approx(expected)

    dataset, step = api.post("/v1/datasets", inline(NEW))["id"], {"op": "apply", "model": model, "interval": 0.8}
    applied = api.post(f"/v1/datasets/{dataset}/derive", {"steps": [step]})["id"]
    rows = api.get(f"/v1/datasets/{applied}/rows", limit=200)["items"]
    assert pd.DataFrame(rows)[["low", "high"]].to_numpy() == approx(expected)

    tensor = {"name": "x", "shape": [142, 3], "datatype": "FP64", "data": X[300:, 2:5].tolist()}
    output = api.post(f"/v2/models/{model}/infer", {"inputs": [tensor], "parameters": {"interval": 0.8}})["outputs"][1]
    assert (output["name"], output["shape"], output["data"]) == ("intervals", [142, 2], approx(expected.ravel()))
    unasked = api.http.post(f"/v2/models/{model}/infer", json={"inputs": [tensor], "outputs": [{"name": "intervals"}]})
    assert (unasked.status_code, "parameter `interval`" in unasked.json()["error"]) == (422, True)

    scores = api.post(f"{path}/evaluate", inline(NEW) | {"interval": 0.8})
    assert scores["coverage"] == approx(NEW.y.between(*expected.T).mean())
    assert scores["mean_width"] == approx(np.diff(expected).mean())


@pytest.mark.parametrize("level", [0, 1, 90, "0.9", 0.999])
def test_a_share_that_cannot_be_given_is_refused(api, model, level):
    for verb in ("predict", "evaluate"):
        assert "interval" in api.refusal(f"/v1/regressors/{model}/{verb}", inline(NEW) | {"interval": level})["detail"]


def test_a_released_model_has_no_intervals_but_notices_worse_scores(api):
    file = ROOT / "tests/system/compatibility/sets/440fbc3/boosting.model.gz"
    path = "/v1/regressors/" + api.post("/v1/models/import", content=gzip.decompress(file.read_bytes()))["id"]
    rows = {"rows": [{"age": age, "city": "007", "spend": 1000} for age in range(20, 60)]}
    assert "`retrain`" in api.refusal(f"{path}/predict", rows | {"interval": 0.5})["detail"]
    assert "worse_than_validated" in codes(api.post(f"{path}/evaluate", rows))


def test_evaluate_warns_only_of_a_real_loss(api, model):
    def scores(frame):
        return api.post(f"/v1/regressors/{model}/evaluate", inline(frame))

    usual = scores(NEW)
    assert (codes(usual), usual["uncertainty"]["rmse"][0] < usual["rmse"]) == ([], True)
    assert codes(scores(NEW.assign(y=NEW.y + 80))) == ["worse_than_validated"]
    assert codes(scores(NEW.assign(y=NEW.y + 80)[:1])) == []


def test_compare_tells_a_real_difference_from_chance(api, model):
    models = [model, train(api, features=["a", "b", "c"], frame=OLD[5:]), train(api, features=["c"])]
    items = api.post("/v1/models/compare", {"models": models, "dataset": inline(NEW)})["items"]
    assert [each["standing"]["beyond_chance"] for each in items] == [False, False, True]
    best = min(items, key=lambda each: each["metrics"]["rmse"])
    worst = items[2]["standing"]
    assert (best["standing"]["is_best"], worst["against"]) == (True, best["model"])
    assert worst["differences"]["rmse"]["value"] == approx(items[2]["metrics"]["rmse"] - best["metrics"]["rmse"])


def test_the_pictures_agree_with_scikit_learn(api):
    frame = OLD.assign(y=OLD.y > 150)
    model = train(api, "classifiers", frame, algorithm="naive_bayes", validation={"method": "none"})
    fitted = naive_bayes.GaussianNB().fit(x := X[:300, 2:5], frame.y)
    shares, means = calibration.calibration_curve(
        frame.y, fitted.predict_proba(x)[:, 1], n_bins=10, strategy="quantile"
    )
    bins = layer(api.get(f"/v1/models/{model}/plots/calibration"), "bins")
    assert (bins.x.tolist(), bins.y.tolist()) == (approx(means, abs=0.01), approx(shares, abs=0.04))
    curve = layer(api.get(f"/v1/models/{model}/plots/effect", x="b"), "effect")
    expected = inspection.partial_dependence(fitted, x, [1], custom_values={1: curve.x.to_numpy()})["average"][0]
    assert curve.y.tolist() == approx(expected)
    assert api.refusal(f"/v1/models/{model}/plots/effect?x=y", method="GET")["code"] == "unknown_column"


def test_the_effect_is_of_the_most_important_feature_and_outlives_the_dataset(api):
    model = api.post("/v1/regressors", {"dataset": inline(OLD), "target": "y", "algorithm": "linear"})["id"]
    spec = api.get(f"/v1/models/{model}/plots/effect")
    curve, slope = layer(spec, "effect"), linear_model.LinearRegression().fit(OLD[list("abc")], OLD.y).coef_[0]
    assert (spec["title"]["text"], "one typical row" in notes(spec)) == ("Effect of a on y", True)
    assert (np.diff(curve.y) / np.diff(curve.x)).tolist() == approx([slope] * 39)
