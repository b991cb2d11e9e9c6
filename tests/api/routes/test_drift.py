"""Drift over HTTP: which calls are counted, the warning, the gauge and the picture."""

import pytest

from tests.support.customers import customers
from tests.support.server import wait_until

NEW = customers(300, seed=1)
IN_YEARS = NEW.assign(tenure=NEW.tenure / 12)


def rows(frame):
    return {"rows": frame.to_dict("records")}


def n_drifting(api):
    (line,) = (line for line in api.http.get("/metrics").text.splitlines() if line.startswith("learnd_models_drifting"))
    return float(line.split()[1])


@pytest.fixture
def model(api):
    body = {"dataset": rows(customers(600)), "target": "Churn", "algorithm": "logistic"}
    model = api.post("/v1/classifiers", body)["id"]
    yield model
    api.call("DELETE", f"/v1/models/{model}")


def test_only_predictions_are_counted_and_drawn(api, model):
    path, use = f"/v1/models/{model}", f"/v1/classifiers/{model}"
    report = api.post(f"{path}/drift", content=IN_YEARS.to_csv(index=False))
    assert (report["n_rows"], report["drifted"], report["answers"]["drifted"]) == (300, True, True)
    assert report["features"][0]["detail"].startswith(f"tenure: median {IN_YEARS.tenure.median():.2g}, was ")
    api.post(f"{use}/evaluate", rows(IN_YEARS))
    api.refusal(f"{use}/predict", {"rows": [{"tenure": 1}]})
    assert "drift" not in [each["kind"] for each in api.get(f"{path}/plots")["items"]]
    assert api.get(f"{path}/drift")["n_rows"] == 0

    dataset = api.post("/v1/datasets", rows(IN_YEARS))["id"]
    for frame, codes in ((NEW, []), (IN_YEARS[:199], []), (IN_YEARS[:200], ["drifted"])):
        assert [each["code"] for each in api.post(f"{use}/predict", rows(frame))["warnings"]] == codes
    as_csv = api.http.post(f"{use}/predict", json={"dataset": dataset}, headers={"accept": "text/csv"})
    assert as_csv.headers["learnd-warning"].startswith("drifted: ")
    applied = api.post(f"/v1/datasets/{dataset}/derive", {"steps": [{"op": "apply", "model": model}]})
    assert [each["code"] for each in applied["warnings"]] == ["drifted"]
    report = api.get(f"{path}/drift", days=1)
    assert report["n_rows"] == 300 + 199 + 200 + 300 + 300
    assert [each["name"] for each in report["features"] if each["drifted"]] == ["tenure"]

    for x in ("", "Contract"):
        distances, shares = (
            each["layer"][0]["data"]["values"] for each in api.get(f"{path}/plots/drift", x=x)["hconcat"]
        )
        assert distances[0] == {"name": "tenure", "distance": report["features"][0]["distance"], "verdict": "drifted"}
        assert sum(each["share"] for each in shares) == pytest.approx(2)
    assert "Did you mean 'tenure'" in api.refusal(f"{path}/plots/drift?x=tenur", method="GET")["detail"]
    api.refusal(f"{path}/drift?days=0", method="GET")


@pytest.mark.system
def test_the_gauge_the_predict_key_a_batch_worker_and_a_kill(new_server):
    api = new_server(api_key="main-key-0123456789", predict_key="predict-key-0123456789")
    main, limited = ({"authorization": f"Bearer {each}-key-0123456789"} for each in ("main", "predict"))
    api.http.headers.update(main)
    api.post(
        "/v1/classifiers", {"name": "m", "dataset": rows(customers(600)), "target": "Churn", "algorithm": "logistic"}
    )
    for method in ("GET", "POST"):
        api.refusal("/v1/models/m/drift", status=403, method=method, headers=limited)
    assert n_drifting(api) == 0
    large = rows(IN_YEARS.sample(25_000, replace=True, random_state=0))
    (warning,) = api.post("/v1/classifiers/m/predict", large, headers=limited)["warnings"]
    assert warning["code"] == "drifted"
    assert not any(map(str.isdigit, warning["detail"]))
    assert api.post("/v1/models/m/drift", large)["n_rows"] == 25_000
    wait_until(lambda: n_drifting(api) == 1)
    api.restart().http.headers.update(main)
    assert api.get("/v1/models/m/drift")["n_rows"] == 25_000
    api.call("DELETE", "/v1/models/m")
    assert n_drifting(api) == 0
