"""Tiny, repetitive, lopsided and oversized tables get a right answer or a refusal that says why."""

import re

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets, metrics

from app.errors import InvalidInput, OverLimit
from app.ml import stored
from app.ml.families import load_model
from app.ml.unsupervised import algorithm as learning
from tests.ml.unsupervised.training import RAW, groups, train
from tests.support.training import ask, codes, table_of

ALGORITHMS = [
    ("clusterer", "kmeans", {"n_init": 1}),
    ("clusterer", "hierarchical", {}),
    ("clusterer", "dbscan", {}),
    ("reducer", "pca", {}),
    ("reducer", "tsne", {"max_iter": 300}),
    ("detector", "isolation_forest", {"n_estimators": 5}),
    ("detector", "lof", {}),
]
CLOUD = np.random.default_rng(0).normal(size=(300, 2))
THREE_POINTS = np.repeat([[0.1, 0.7], [5.3, 5], [9, 0.3]], 10, axis=0)


def has_no_nan(value):
    if isinstance(value, dict | list):
        return all(map(has_no_nan, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or np.isfinite(value)


@pytest.mark.parametrize(("family", "algorithm", "params"), ALGORITHMS)
@settings(max_examples=15)
@given(
    n_rows=st.integers(2, 25),
    width=st.integers(1, 3),
    levels=st.sampled_from([1, 2, 3, 1000]),
    unit=st.sampled_from([1e-30, 0.1, 1, 1e50]),
    shift=st.sampled_from([0, 1e9]),
)
def test_any_small_table_is_learned(family, algorithm, params, n_rows, width, levels, unit, shift):
    x = (np.random.default_rng(n_rows).integers(0, levels, (n_rows, width)) + shift) * unit
    features = [f"x{at}" for at in range(width)]
    if family == "reducer" and (x == x[0]).all():
        with pytest.raises(InvalidInput, match="identical"):
            train(family, x, algorithm, params, features=features)
        return
    model = train(family, x, algorithm, params, features=features)
    assert model.results().height == n_rows
    assert has_no_nan(model.summary)
    assert len(ask(model, x, explain=True)["explanations"]) == n_rows
    assert model.as_columns(ask(model, [])).height == 0


@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical"])
def test_more_clusters_than_distinct_points(algorithm):
    with pytest.raises(InvalidInput, match="`n_clusters` is 4, but can be 3 at most"):
        train("clusterer", THREE_POINTS, algorithm, {"n_clusters": 4})


@pytest.mark.parametrize("algorithm", ["kmeans", "dbscan"])
def test_piles_of_copies_are_the_clusters(algorithm):
    assert train("clusterer", THREE_POINTS, algorithm).summary["sizes"] == [10, 10, 10]


@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical", "dbscan"])
def test_identical_rows_are_one_cluster(algorithm):
    summary = train("clusterer", np.full((12, 2), 0.1), algorithm, features=["x0", "x1"]).summary
    assert (summary["sizes"], summary["silhouette"]) == ([12], None)
    assert summary["centers"] == [pytest.approx([0.1, 0.1])]


@pytest.mark.parametrize("algorithm", ["isolation_forest", "lof"])
def test_among_identical_rows_only_a_different_one_is_strange(algorithm):
    assert train("detector", np.ones((50, 2)), algorithm, features=["x0"]).summary["n_anomalies"] == 0
    model = train("detector", np.vstack([np.ones((50, 2)), [3, 3]]), algorithm)
    assert model.results()["anomaly"].arg_true().to_list() == [50]


def test_a_pile_of_copies_does_not_make_its_neighbours_the_strangest():
    model = train("detector", np.vstack([CLOUD, np.zeros((40, 2)), [8, 8]]), "lof")
    assert model.scores.argmax() == 340


def test_lof_finds_the_outlier_among_ten_rows():
    assert train("detector", np.vstack([CLOUD[:9], [9, 9]]), "lof").scores.argmax() == 9


def test_all_rows_noise():
    model = train("clusterer", CLOUD, "dbscan", {"eps": 1e-6})
    assert [model.summary[key] for key in ("n_clusters", "n_noise", "silhouette", "profiles")] == [0, 300, None, []]
    assert codes(model.description.warnings) == ["all_noise"]
    assert ask(model, CLOUD[:2])["predictions"] == [None, None]


def test_a_default_perplexity_adapts_and_a_given_one_is_refused():
    assert train("reducer", CLOUD[:10], "tsne").description.params["perplexity"] == 3
    with pytest.raises(InvalidInput, match="perplexity"):
        train("reducer", CLOUD[:10], "tsne", {"perplexity": 30})


@pytest.mark.parametrize(
    ("family", "algorithm", "params", "limits"),
    [
        ("clusterer", "hierarchical", {"linkage": "average"}, {"max_training_bytes": 100_000}),
        ("clusterer", "hierarchical", {}, {"max_pairwise_rows": 100}),
        ("clusterer", "kmeans", {"n_clusters": 50, "algorithm": "elkan"}, {"max_training_bytes": 100_000}),
        ("clusterer", "kmeans", {"n_clusters": 200, "trace": True, "n_init": 1, "max_iter": 1}, {}),
        ("reducer", "pca", {}, {"max_training_bytes": 10_000}),
        ("reducer", "tsne", {"max_iter": 300}, {"max_training_bytes": 300_000}),
        ("detector", "isolation_forest", {"max_samples": 1.0, "n_estimators": 5}, {"max_training_bytes": 100_000}),
        ("detector", "lof", {}, {"max_training_bytes": 100_000}),
    ],
)
def test_too_much_work_is_refused_with_the_size_that_fits(family, algorithm, params, limits):
    with pytest.raises(OverLimit) as refusal:
        train(family, CLOUD, algorithm, params, limits)
    fits = int(re.search(r"(\d+) rows would fit", refusal.value.detail)[1])
    assert train(family, CLOUD[:fits], algorithm, params, limits).results().height == fits
    with pytest.raises(OverLimit):
        train(family, CLOUD[: fits + 1], algorithm, params, limits)


def test_ward_needs_no_memory_for_pairs():
    assert train("clusterer", CLOUD, "hierarchical", limits={"max_training_bytes": 10_000}).summary["n_clusters"] == 2


def test_a_summary_of_very_many_clusters_is_cut_short(monkeypatch):
    monkeypatch.setattr(learning, "MOST_LISTED_NUMBERS", 1_000)
    x = np.arange(3_000.0).reshape(-1, 2)
    model = train("clusterer", x, "dbscan", {"eps": 0.1, "min_samples": 1})
    assert model.summary["n_clusters"] == 1_500
    assert [len(model.summary[key]) for key in ("sizes", "centers", "profiles")] == [1_000, 500, 1_000]
    assert codes(model.description.warnings) == ["summary_cut"] * 3


def test_a_large_table_chooses_and_scores_on_a_sample():
    x, y = datasets.make_blobs(12_000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    model = train("clusterer", x, params={"n_init": 2})
    assert metrics.adjusted_rand_score(y, model.labels) > 0.999
    exact_on_other_rows = metrics.silhouette_score(x[:3_000], y[:3_000])
    assert model.summary["silhouette"] == pytest.approx(exact_on_other_rows, abs=0.01)
    assert model.description.search.trials[1].inertia == pytest.approx(model.summary["inertia"], rel=0.05)
    assert len(orjson.dumps(model.summary)) < 2_000


@pytest.mark.parametrize("seed", range(3))
def test_a_chosen_eps_finds_the_moons_despite_an_outlier(seed):
    x, y = datasets.make_moons(300, noise=0.05, random_state=seed)
    model = train("clusterer", np.vstack([x, [40, 40]]), "dbscan", preprocess=RAW)
    assert metrics.adjusted_rand_score(y, model.labels[:-1]) > 0.9
    assert model.labels[-1] == -1
    again = train("clusterer", np.vstack([x, [40, 40]]), "dbscan", {"eps": model.summary["eps"]}, preprocess=RAW)
    assert groups(again.labels) == groups(model.labels)


def test_a_chosen_eps_leaves_few_fragments_around_large_blobs():
    x, y = datasets.make_blobs(15_000, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    model = train("clusterer", x, "dbscan")
    assert model.summary["n_clusters"] <= 8
    assert metrics.adjusted_rand_score(y, model.labels) > 0.98


@pytest.mark.parametrize(
    ("second_spread", "params", "scale"),
    [(4.9, {}, "none"), (5.1, {}, "standard"), (0, {}, "none"), (50, {"metric": "cosine"}, "none")],
)
def test_auto_scales_when_one_spread_is_over_five_times_another(second_spread, params, scale):
    x = CLOUD / CLOUD.std(axis=0) * [1, second_spread]
    model = train("clusterer", x, "hierarchical", params, features=["x0", "x1"])
    assert model.description.preprocess == {"scale": scale}


def test_a_cluster_on_the_date_line_has_its_centre_there():
    table = {"depth": [1.0, 2, 3, 4], "经度": [179.0, -179, 179, -179], "纬度": [-1.0, -1, 1, 1]}
    model = train("clusterer", table, "dbscan", {"metric": "haversine", "eps": 400, "min_samples": 2})
    assert [feature.name for feature in model.description.features] == ["纬度", "经度"]
    assert np.abs(model.summary["centers"][0]) == pytest.approx([0, 180])
    # Each corner is √2 degrees, or 157 km, from the centre.
    assert re.fullmatch(
        r"around 0.00°. 180.00°., typically 160 km from there", model.summary["profiles"][0]["marks"][0]
    )
    assert ask(model, [[0, 181], [0, 0]])["predictions"] == [0, None]
    with pytest.raises(InvalidInput, match="latitude 91"):
        ask(model, [[91, 0]])


@pytest.mark.parametrize(
    ("table", "fields", "words"),
    [
        ({"a": [116.4, 10.0], "b": [39.9, 5.0]}, {}, "latitude 116.4"),
        ({"lon": [1.0, 2.0], "lat": [3.0, 4.0]}, {"features": ["lon", "lat"]}, "latitude first"),
        ({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": [5.0, 6.0]}, {}, "two number columns"),
        ({"a": [1.0, 2.0], "b": [3.0, 4.0]}, {"preprocess": {"scale": "standard"}}, "cannot be scaled"),
    ],
)
def test_what_is_no_place_on_the_globe_is_refused(table, fields, words):
    with pytest.raises(InvalidInput, match=words):
        train("clusterer", table_of(table), "dbscan", {"metric": "haversine"}, **fields)


@pytest.mark.parametrize("node", [-1, 0.5, 17, 10**9])
def test_a_stored_tree_with_a_stray_node_does_not_load(node):
    model = train("clusterer", CLOUD[:10], "hierarchical")
    model.merges[0, 0] = node
    with pytest.raises(InvalidInput, match="no tree"):
        load_model(stored.save(model))
