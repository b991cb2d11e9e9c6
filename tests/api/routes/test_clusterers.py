import csv
from io import StringIO

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn import cluster, datasets, metrics

from tests.ml.unsupervised.training import groups

IRIS = datasets.load_iris().data


def clusters(api, model):
    return [item["cluster"] for item in api.get(f"/v1/models/{model['id']}/results", limit=1_000)["items"]]


@pytest.fixture(scope="module")
def kinds(api):
    return api.post("/v1/clusterers", {"dataset": "iris"})


def test_k_is_chosen_by_silhouette_without_the_label(kinds):
    assert [each["name"] for each in kinds["ignored"]] == ["species"]
    trials = kinds["search"]["trials"]
    assert [trial["params"]["n_clusters"] for trial in trials] == list(range(2, 11))
    for trial in trials[:3]:
        library = cluster.KMeans(trial["params"]["n_clusters"], n_init=10, random_state=0).fit(IRIS)
        assert trial["score"] == pytest.approx(metrics.silhouette_score(IRIS, library.labels_))
        assert trial["inertia"] == pytest.approx(library.inertia_)
    assert kinds["params"] == kinds["search"]["best"]["params"] == trials[0]["params"]
    assert "mostly species = setosa: 94% against 33% overall" in str(kinds["summary"]["profiles"])


def test_an_explanation_adds_up_to_the_margin_between_two_centres(api, kinds):
    reply = api.post(f"/v1/clusterers/{kinds['id']}/predict", {"rows": IRIS[:1].tolist(), "explain": True})
    (own,), (why,) = reply["predictions"], reply["explanations"]
    distances = np.linalg.norm(IRIS[0] - kinds["summary"]["centers"], axis=1)
    assert why["distances"] == pytest.approx(distances)
    assert sum(why["contributions"].values()) == pytest.approx(distances[why["runner_up"]] ** 2 - distances[own] ** 2)
    assert next(iter(why["contributions"])) == "petal_length"


def test_an_imported_model_answers_the_same(api, kinds):
    copy = api.post("/v1/models/import", content=api.http.get(f"/v1/models/{kinds['id']}/export").content)
    assert copy["summary"] == kinds["summary"]
    assert api.post(f"/v1/clusterers/{copy['id']}/predict", {"dataset": "iris"})["predictions"] == clusters(api, kinds)


def test_centres_are_given_and_shown_in_the_datas_units(api):
    table = {
        "columns": ["age", "plan", "income"],
        "rows": [[20, "a", 1e4], [22, "b", 2e4], [60, "a", 8e4], [62, "b", 9e4]],
    }
    model = api.post("/v1/clusterers", {"dataset": table, "params": {"init": [[65, 85_000], [25, 15_000]]}})
    assert model["preprocess"] == {"scale": "standard"}
    assert model["summary"]["center_features"] == ["age", "income"]
    assert np.array(model["summary"]["centers"]) == pytest.approx(np.array([[61, 85_000], [21, 15_000]]))
    # Each row is 1 year, 5,000 in income and half of each of two levels from its centre.
    assert model["summary"]["inertia"] == pytest.approx(4 * (1 / 401 + 25 / 1250 + 0.5))


def test_a_tree_is_searched_and_cut_again(api, kinds):
    body = {"dataset": "iris", "algorithm": "hierarchical", "search": {"grid": {"n_clusters": [5, 3, 4]}}}
    model, merges = api.post("/v1/clusterers", body), hierarchy.linkage(IRIS, "ward")
    assert (model["params"]["n_clusters"], model["params"]["linkage"]) == (3, "ward")
    labels = np.array(clusters(api, model))
    within = sum(((IRIS[labels == each] - IRIS[labels == each].mean(axis=0)) ** 2).sum() for each in range(3))
    assert model["search"]["trials"][1]["inertia"] == pytest.approx(within)
    cut = f"/v1/clusterers/{model['id']}/cut"
    assert api.post(cut, {"n_clusters": 3})["labels"] == labels.tolist()
    assert groups(api.post(cut, {"n_clusters": 7})["labels"]) == groups(hierarchy.fcluster(merges, 7, "maxclust"))
    assert "149 at most" in api.refusal(cut, {"n_clusters": 150})["detail"]
    assert "either" in api.refusal(cut, {})["detail"]
    assert "no tree" in api.refusal(f"/v1/clusterers/{kinds['id']}/cut", {"n_clusters": 2})["detail"]


def test_a_cluster_becomes_a_category_and_noise_a_gap(api):
    model = api.post("/v1/clusterers", {"dataset": "iris", "algorithm": "dbscan", "params": {"eps": 0.5}})
    expected = [None if label < 0 else label for label in cluster.DBSCAN(0.5).fit_predict(IRIS).tolist()]
    assert clusters(api, model) == expected
    applied = api.post("/v1/datasets/iris/derive", {"steps": [{"op": "apply", "model": model["id"]}]})
    column = applied["columns"][-1]
    assert (column["name"], column["type"], column["missing"]) == ("prediction", "category", expected.count(None))
    download = api.http.get(f"/v1/models/{model['id']}/results", headers={"accept": "text/csv"})
    first = next(csv.DictReader(StringIO(download.text)))
    assert (first["species"], first["cluster"]) == ("setosa", "0")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"params": {"n_clusters": 3, "init": [[1, 2, 3, 4]]}}, "`init` lists 1 centres"),
        ({"params": {"init": [[1, 2], [3, 4]]}}, "It needs 4"),
        ({"params": {"n_clusters": 151}}, "149 at most"),
        ({"target": "species"}, "Unknown field 'target'"),
        ({"n_clusters": 3}, "Unknown field 'n_clusters'. It belongs in `params`."),
        ({"grid": {"n_clusters": [2]}}, "Unknown field 'grid'. It belongs in `search`."),
        ({"dataset": "digits", "features": ["label"]}, "…, 'pixel_7_6', 'pixel_7_7', 'target'."),
        ({"search": {"grid": {"n_cluster": [2]}}}, "Did you mean 'n_clusters'"),
        ({"algorithm": "dbscan", "search": {"grid": {"metric": ["cosine"]}}}, "cannot be compared"),
        ({"algorithm": "hierarchical", "params": {"linkage": "ward", "metric": "cosine"}}, "'euclidean'"),
        ({"algorithm": "hierarchical", "params": {"n_clusters": 2, "distance_threshold": 1}}, "not both"),
        ({"dataset": {"rows": [{"x": 1}]}}, "two or more rows"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(api, body, words):
    assert words in api.refusal("/v1/clusterers", {"dataset": "iris"} | body)["detail"]
