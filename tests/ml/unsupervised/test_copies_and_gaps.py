"""Repeated rows and missing cells bend no figure."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster
from sklearn.manifold._t_sne import _joint_probabilities

from app.errors import InvalidInput
from app.ml.geometry.distances import EARTH_RADIUS_KM
from tests.ml.unsupervised.training import RAW, train
from tests.support.training import codes

GLOBE = {"metric": "haversine"}


@pytest.mark.parametrize("options", [{}, {"search": {"grid": {"n_clusters": [2, 8]}}}])
def test_k_is_chosen_when_the_sample_misses_the_rare_points(options):
    x = np.concatenate([np.arange(30_000) % 3, [10, 11, 12, 13, 14]]).astype(float)[:, None]
    model = train("clusterer", x, "kmeans", {"n_init": 1}, **options)
    assert model.description.search.trials[-1].params["n_clusters"] == 8
    assert model.description.search.trials[-1].inertia == pytest.approx(0, abs=1e-6)
    assert len(set(model.labels[:3].tolist())) == 3


@pytest.mark.parametrize("n_components", [2, 3])
@pytest.mark.parametrize("copies", [1, 5])
def test_the_divergence_of_a_map_counts_copies(copies, n_components):
    x = np.repeat(np.random.default_rng(0).normal(size=(30 // copies, 4)), copies, axis=0)
    model = train("reducer", x, "tsne", {"perplexity": 10, "n_components": n_components}, preprocess=RAW)
    p, freedom = _joint_probabilities(squareform(pdist(x, "sqeuclidean")), 10, 0), n_components - 1
    q = (1 + pdist(model.coordinates, "sqeuclidean") / freedom) ** (-(freedom + 1) / 2)
    assert model.summary["kl_divergence"] == pytest.approx(2 * p @ np.log(p / (q / (2 * q.sum()))), abs=0.05)


def test_a_map_takes_as_few_iterations_as_scikit_learns():
    model = train("reducer", np.random.default_rng(0).normal(size=(20, 3)), "tsne", {"max_iter": 250})
    assert model.coordinates.shape == (20, 2)
    assert model.summary["kl_divergence"] is None


def test_rows_without_a_place_are_no_cluster():
    random = np.random.default_rng(0)
    places = np.concatenate([random.normal(centre, 0.1, (20, 2)) for centre in ([50, 10], [-30, 150])])
    columns = {"lat": [None] * 8 + [50.0, *places[:, 0].tolist()], "lon": [None] * 9 + places[:, 1].tolist()}
    model = train("clusterer", columns, "dbscan", GLOBE | {"eps": 50})
    expected = cluster.DBSCAN(50 / EARTH_RADIUS_KM, metric="haversine").fit_predict(np.radians(places))
    assert model.labels.tolist() == [-1] * 9 + expected.tolist()
    assert model.summary["n_noise"] == 9
    assert model.form.neighbors.rows.min() == 9
    for each in (model, train("clusterer", columns, "hierarchical", GLOBE), train("detector", columns, "lof", GLOBE)):
        assert "rows_without_place" in codes(each.description.warnings)


def test_a_table_without_places_is_refused():
    with pytest.raises(InvalidInput, match="both a latitude and a longitude"):
        train("clusterer", {"lat": [1.0, 2.0, None, None], "lon": [None, None, 3.0, 4.0]}, "dbscan", GLOBE)


def test_a_mark_is_a_share_of_all_rows_of_its_cluster():
    cabins = ["A"] * 3 + [None] * 97 + ["B"] * 60 + [None] * 40
    model = train("clusterer", {"x": [0.0] * 100 + [1.0] * 100, "cabin": cabins}, features=["x"])
    few, many = (model.summary["profiles"][model.labels[row]] for row in (0, 100))
    assert few["shares"]["cabin"] == {"A": 1}
    assert not [mark for mark in few["marks"] if "cabin" in mark]
    assert "mostly cabin = B: 60% against 30% overall" in many["marks"]


def test_differences_too_small_to_square_are_refused():
    with pytest.raises(InvalidInput, match="'x0' varies by less than"):
        train("clusterer", np.arange(8.0)[:, None] * 1e-170)
