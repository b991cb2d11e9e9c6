"""After saving and loading, every algorithm answers as scikit-learn or SciPy does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster, datasets, decomposition, ensemble, manifold, metrics, neighbors
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.ml.algorithms import hierarchical
from app.ml.algorithms._density import dense_regions
from app.ml.geometry.distances import EARTH_RADIUS_KM, Space
from app.ml.threads import native_threads
from tests.ml.unsupervised.training import RAW, groups, train
from tests.support.training import ask, table_of

METRICS = [
    {"metric": "euclidean"},
    {"metric": "manhattan"},
    {"metric": "minkowski", "p": 3},
    {"metric": "cosine"},
    {"metric": "haversine"},
]


def people(n_rows, seed, cities):
    random = np.random.default_rng(seed)
    kind = random.integers(0, 3, n_rows)
    age = np.where(random.random(n_rows) < 0.05, np.nan, 25 + 15 * kind + random.normal(0, 4, n_rows))
    income = 30_000 + 20_000 * (kind == 1) + random.normal(0, 4_000, n_rows)
    city = np.where(random.random(n_rows) < 0.05, None, random.choice(cities, n_rows))
    return {"age": age.tolist(), "income": income.tolist(), "city": city.tolist()}


OLD, NEW = people(150, 0, ["Oslo", "北京"]), people(60, 1, ["Oslo", "北京", "Lima"])
NEW_ROWS = table_of(NEW).frame.to_dicts()
_PIPELINE = make_column_transformer(
    (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "income"]),
    (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["city"]),
)
X, X_NEW = _PIPELINE.fit_transform(pd.DataFrame(OLD)), _PIPELINE.transform(pd.DataFrame(NEW))


def distances(a, b, metric, p=None):
    if metric == "haversine":
        return EARTH_RADIUS_KM * metrics.pairwise_distances(np.radians(a), np.radians(b), metric)
    return metrics.pairwise_distances(a, b, metric, **({"p": p} if p else {}))


def places(n_rows, seed):
    random = np.random.default_rng(seed)
    return random.choice([[-50, 185], [10, 20], [60, -100]], n_rows) + random.normal(0, 6, (n_rows, 2))


@pytest.mark.parametrize("params", [{}, {"init": "random"}, {"algorithm": "elkan", "n_init": 2}])
@pytest.mark.parametrize("trace", [False, True])
def test_kmeans_with_gaps_and_unseen_categories(params, trace):
    model = train("clusterer", OLD, "kmeans", params | {"n_clusters": 5, "trace": trace}, seed=3)
    library = cluster.KMeans(5, **{"n_init": 10} | params, random_state=3).fit(X)
    assert model.labels.tolist() == library.labels_.tolist()
    assert ask(model, NEW_ROWS)["predictions"] == library.predict(X_NEW).tolist()
    assert model.summary["inertia"] == approx(library.inertia_)
    assert model.summary["silhouette"] == approx(metrics.silhouette_score(X, library.labels_))
    scaler = _PIPELINE.transformers_[0][1][1]
    assert np.array(model.summary["centers"]) == approx(scaler.inverse_transform(library.cluster_centers_[:, :2]))
    if trace:
        assert len(model.summary["trace"]) == library.n_iter_
        assert np.array(model.summary["trace"][-1]["centers"]) == approx(np.array(model.summary["centers"]))


@pytest.mark.parametrize("linkage", ["ward", "complete", "average", "single"])
@pytest.mark.parametrize("scipy_up_to", [0, 1_000])
def test_hierarchical_with_gaps_and_unseen_categories(linkage, scipy_up_to, monkeypatch):
    monkeypatch.setattr(hierarchical, "_SCIPY_UP_TO_ROWS", scipy_up_to)
    model = train("clusterer", OLD, "hierarchical", {"n_clusters": 4, "linkage": linkage})
    assert np.array(model.summary["merges"]) == approx(hierarchy.linkage(X, linkage))
    assert groups(model.labels) == groups(cluster.AgglomerativeClustering(4, linkage=linkage).fit_predict(X))
    nearest = metrics.pairwise_distances_argmin(X_NEW, X)
    assert ask(model, NEW_ROWS)["predictions"] == model.labels[nearest].tolist()
    below = cluster.AgglomerativeClustering(None, linkage=linkage, distance_threshold=0.9).fit_predict(X)
    assert groups(model.cut(None, 0.9)["labels"]) == groups(below)


@pytest.mark.parametrize("measure", METRICS[1:])
@pytest.mark.parametrize("linkage", [None, "single"])
def test_hierarchical_under_each_metric(measure, linkage, monkeypatch):
    monkeypatch.setattr(hierarchical, "_SCIPY_UP_TO_ROWS", 0)
    x = places(80, 0)
    model = train("clusterer", x, "hierarchical", measure | {"n_clusters": 3, "linkage": linkage}, preprocess=RAW)
    between = distances(x, x, **measure)
    expected = hierarchy.linkage(squareform(between, checks=False), linkage or "average")
    assert np.array(model.summary["merges"]) == approx(expected, abs=1e-9)
    assert model.summary["silhouette"] == approx(metrics.silhouette_score(between, model.labels, metric="precomputed"))


def test_equal_distances_merge_in_scipys_order():
    x = np.random.default_rng(0).integers(0, 9, (120, 2)).astype(float)
    model = train("clusterer", x, "hierarchical", {"n_clusters": 5})
    assert np.array(model.summary["merges"]) == approx(hierarchy.linkage(x, "ward"))


def test_wide_rows_far_from_the_origin_keep_their_distances():
    x = 1e6 + np.random.default_rng(0).normal(size=(40, 120))
    model = train("clusterer", x, "hierarchical", {"linkage": "complete"})
    assert np.array(model.summary["merges"]) == approx(hierarchy.linkage(pdist(x), "complete"))


def nearest_core(between, library):
    to_cores = between[:, library.core_sample_indices_]
    labels = library.labels_[library.core_sample_indices_][to_cores.argmin(axis=1)].tolist()
    return [label if gap <= library.eps else None for label, gap in zip(labels, to_cores.min(axis=1), strict=True)]


def test_dbscan_with_gaps_and_unseen_categories():
    model, library = train("clusterer", OLD, "dbscan", {"eps": 0.4}), cluster.DBSCAN(0.4).fit(X)
    assert model.labels.tolist() == library.labels_.tolist()
    assert ask(model, NEW_ROWS)["predictions"] == nearest_core(distances(X_NEW, X, "euclidean"), library)
    clustered = library.labels_ >= 0
    assert model.summary["n_noise"] == (~clustered).sum() > 0
    assert model.summary["silhouette"] == approx(metrics.silhouette_score(X[clustered], library.labels_[clustered]))


@pytest.mark.parametrize(("measure", "eps"), list(zip(METRICS, [3, 4, 3, 1e-4, 300], strict=True)))
def test_dbscan_under_each_metric(measure, eps):
    x, new = places(200, 0), places(50, 1)
    model = train("clusterer", x, "dbscan", measure | {"eps": eps}, preprocess=RAW)
    library = cluster.DBSCAN(eps, metric="precomputed").fit(distances(x, x, **measure))
    assert model.labels.tolist() == library.labels_.tolist()
    assert model.summary["n_clusters"] > 2
    assert ask(model, new)["predictions"] == nearest_core(distances(new, x, **measure), library)


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(2, 300), st.sampled_from([1, 2, 3]), st.integers(1, 3), st.integers(1, 8))
def test_dbscan_on_grids_full_of_ties_and_copies(seed, n_rows, width, eps, min_samples):
    x = np.random.default_rng(seed).integers(0, 25, (n_rows, width)).astype(float)
    library = cluster.DBSCAN(eps, min_samples=min_samples).fit(x)
    for points in (x, sparse.csr_array(x), np.pad(x, ((0, 0), (0, 40)))):
        labels, is_core = dense_regions(points, Space(), eps, min_samples)
        assert labels.tolist() == library.labels_.tolist()
        assert np.flatnonzero(is_core).tolist() == library.core_sample_indices_.tolist()


@pytest.mark.parametrize("eps", [0.3, 0.4, 0.5, 0.6])
def test_dbscan_rounds_as_scikit_learn_on_iris(eps):
    x = datasets.load_iris().data
    assert train("clusterer", x, "dbscan", {"eps": eps}).labels.tolist() == cluster.DBSCAN(eps).fit_predict(x).tolist()


@pytest.mark.parametrize("params", [{"n_components": 2}, {"n_components": 0.9}, {"n_components": 3, "whiten": True}])
def test_pca_with_gaps_and_unseen_categories(params):
    model, library = train("reducer", OLD, "pca", params), decomposition.PCA(**params).fit(X)
    # Two levels of a category mirror each other, so rounding may decide a component's sign.
    signs = np.sign((np.array(model.summary["components"]) * library.components_).sum(axis=1))
    assert model.coordinates == approx(library.transform(X) * signs, abs=1e-9)
    assert ask(model, NEW_ROWS)["coordinates"] == approx(library.transform(X_NEW) * signs, abs=1e-9)
    assert model.summary["explained_variance_ratio"] == approx(library.explained_variance_ratio_)


def test_pca_keeps_the_digits_of_large_numbers():
    x = np.random.default_rng(0).normal(size=(500, 3)) * [3, 2, 1]
    expected = decomposition.PCA(2).fit_transform(x)
    assert train("reducer", x + 1.7e9).coordinates == approx(expected, abs=1e-5)


def test_a_share_of_many_large_columns_is_that_of_a_full_svd():
    x = np.random.default_rng(0).normal(size=(300, 250)) * np.linspace(1, 2, 250)
    expected = decomposition.PCA(0.9, svd_solver="full").fit_transform(x)
    assert train("reducer", x + 1e6, "pca", {"n_components": 0.9}).coordinates == approx(expected, abs=1e-5)


def test_tsne_with_gaps_and_unseen_categories():
    model = train("reducer", OLD, "tsne", {"max_iter": 300})
    assert model.summary["trustworthiness"] == approx(manifold.trustworthiness(X, model.coordinates))
    assert model.summary["trustworthiness"] > 0.97
    placer = neighbors.KNeighborsRegressor(5, weights="distance").fit(X, model.coordinates)
    assert ask(model, NEW_ROWS)["coordinates"] == approx(placer.predict(X_NEW))
    assert ask(model, table_of(OLD).frame.to_dicts())["coordinates"] == approx(model.coordinates)


def test_tsne_draws_scikit_learns_map():
    x, library = datasets.load_iris().data[::3], manifold.TSNE(max_iter=300, random_state=0)
    model = train("reducer", x, "tsne", {"max_iter": 300})
    with native_threads().limit(limits=1):
        assert model.coordinates == approx(library.fit_transform(x))
    assert model.summary["kl_divergence"] == approx(library.kl_divergence_)


@pytest.mark.parametrize(
    "params", [{}, {"contamination": "auto", "max_samples": 0.5}, {"max_features": 2, "bootstrap": True}]
)
def test_isolation_forest_with_gaps_and_unseen_categories(params):
    params = {"contamination": 0.05, "n_estimators": 25} | params
    model = train("detector", OLD, "isolation_forest", params, seed=2)
    library = ensemble.IsolationForest(**params, random_state=2).fit(X)
    assert model.scores == approx(-library.score_samples(X))
    assert model.summary["threshold"] == approx(-library.offset_)
    assert model.summary["n_anomalies"] == (library.predict(X) == -1).sum()
    answer = ask(model, NEW_ROWS)
    assert answer["scores"] == approx(-library.score_samples(X_NEW))
    assert answer["predictions"].tolist() == (library.predict(X_NEW) == -1).tolist()


def test_lof_with_gaps_and_unseen_categories():
    model, library = (
        train("detector", OLD, "lof"),
        neighbors.LocalOutlierFactor(contamination=0.05, novelty=True).fit(X),
    )
    assert model.scores == approx(-library.negative_outlier_factor_)
    assert model.summary["threshold"] == approx(-library.offset_)
    answer = ask(model, NEW_ROWS)
    assert answer["scores"] == approx(-library.score_samples(X_NEW))
    assert answer["predictions"].tolist() == (library.predict(X_NEW) == -1).tolist()


@pytest.mark.parametrize("measure", METRICS)
def test_lof_under_each_metric(measure):
    x, new = places(100, 0), places(30, 1)
    model = train("detector", x, "lof", measure, preprocess=RAW)
    library = neighbors.LocalOutlierFactor(metric="precomputed", novelty=True).fit(distances(x, x, **measure))
    assert model.scores == approx(-library.negative_outlier_factor_, rel=1e-5)
    assert ask(model, new)["scores"] == approx(-library.score_samples(distances(new, x, **measure)), rel=1e-5)
