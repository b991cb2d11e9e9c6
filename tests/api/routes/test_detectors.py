import numpy as np
import pytest

ROWS = [*np.random.default_rng(0).normal(size=(199, 2)).tolist(), [0.1, 9]]


@pytest.fixture(scope="module")
def readings(api):
    return api.post("/v1/datasets", {"columns": ["pressure", "heat"], "rows": ROWS})["id"]


def test_the_strangest_row_is_listed_first_and_explained(api, readings):
    model = api.post("/v1/detectors", {"dataset": readings})
    anomalies = api.get(f"/v1/models/{model['id']}/results", where="anomaly:true", sort="-score")
    assert anomalies["total"] == model["summary"]["n_anomalies"] == 10
    assert anomalies["items"][0]["row"] == 199
    reply = api.post(f"/v1/detectors/{model['id']}/predict", {"rows": [[0, 0], ROWS[-1]], "explain": True})
    assert reply["predictions"] == [False, True]
    why = reply["explanations"][1]
    assert next(iter(why["contributions"])) == "heat"
    assert why["base"] + sum(why["contributions"].values()) == pytest.approx(reply["scores"][1])


def test_lof_shows_its_neighbours_and_adds_its_scores_as_columns(api, readings):
    model = api.post("/v1/detectors", {"dataset": readings, "algorithm": "lof", "params": {"n_neighbors": 5}})["id"]
    (why,) = api.post(f"/v1/detectors/{model}/predict", {"rows": [[0, 0]], "explain": True})["explanations"]
    assert [each["row"] for each in why["neighbors"]] == np.linalg.norm(ROWS, axis=1).argsort()[:5].tolist()
    applied = api.post(f"/v1/datasets/{readings}/derive", {"steps": [{"op": "apply", "model": model}]})
    assert [(each["name"], each["type"]) for each in applied["columns"][2:]] == [
        ("prediction", "boolean"),
        ("score", "number"),
    ]
    assert api.get(f"/v1/datasets/{applied['id']}/rows", sort="-score", limit=1)["items"][0]["heat"] == 9


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"params": {"contamination": 0.6}}, "0.5"),
        ({"params": {"max_samples": 201}}, "from 2 to 200 rows"),
        ({"algorithm": "lof", "params": {"n_neighbors": 200}}, "199 at most"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(api, readings, body, words):
    assert words in api.refusal("/v1/detectors", {"dataset": readings} | body)["detail"]
