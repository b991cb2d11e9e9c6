import numpy as np
import pytest
from sklearn import datasets, decomposition

IRIS = datasets.load_iris().data
EXPECTED = decomposition.PCA(2).fit_transform(IRIS)


@pytest.fixture(scope="module")
def model(api):
    return api.post("/v1/reducers", {"dataset": "iris"})["id"]


def test_coordinates_are_listed_and_given_for_rows(api, model):
    items = api.get(f"/v1/models/{model}/results", limit=150)["items"]
    assert np.array([item["coordinates"] for item in items]) == pytest.approx(EXPECTED)
    reply = api.post(f"/v1/reducers/{model}/transform", {"rows": IRIS[:1].tolist(), "explain": True})
    assert reply["coordinates"][0] == pytest.approx(EXPECTED[0])
    assert np.sum(list(reply["explanations"][0]["contributions"].values()), axis=0) == pytest.approx(EXPECTED[0])
    assert api.post(f"/v1/reducers/{model}/transform", {"rows": []})["coordinates"] == []


def test_each_coordinate_is_a_column(api, model):
    applied = api.post("/v1/datasets/iris/derive", {"steps": [{"op": "apply", "model": model}]})
    (row,) = api.get(f"/v1/datasets/{applied['id']}/rows", limit=1)["items"]
    assert [row["coordinate_1"], row["coordinate_2"]] == pytest.approx(EXPECTED[0])
    download = api.http.get(f"/v1/models/{model}/results", headers={"accept": "text/csv"})
    assert download.text.splitlines()[0].endswith("species,row,coordinate_1,coordinate_2")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"params": {"n_components": 5}}, "4 at most"),
        ({"algorithm": "tsne", "params": {"n_components": 4}}, "2 or 3"),
        ({"algorithm": "tsne", "params": {"perplexity": 150}}, "below the number of rows"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(api, body, words):
    assert words in api.refusal("/v1/reducers", {"dataset": "iris"} | body)["detail"]
