"""Trainings with their default validation. The plain way does the same folds, or a holdout without a refit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from sklearn import (
    cluster,
    decomposition,
    ensemble,
    linear_model,
    manifold,
    naive_bayes,
    neighbors,
    neural_network,
    semi_supervised,
    svm,
    tree,
)
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_validate, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.features.case import Calls, Case, labelled, purchases, sender, stored
from benchmarks.tables import tickets
from tests.support.server import Server

Prepare = Callable[[Server, int], Calls]

_FOLDS_UP_TO_ROWS = 5_000


def _train(server: Server, frame: pd.DataFrame, algorithm: str, estimator: Any) -> Calls:
    x, y, model = (
        frame.drop(columns="y").to_numpy(),
        frame["y"].to_numpy(int),
        make_pipeline(StandardScaler(), estimator),
    )

    def plain() -> object:
        if len(y) <= _FOLDS_UP_TO_ROWS:
            return cross_validate(model, x, y), model.fit(x, y)
        old, new, old_y, new_y = train_test_split(x, y, test_size=0.2, random_state=0)
        return model.fit(old, old_y).score(new, new_y)

    request = {"dataset": stored(server, frame), "target": "y", "algorithm": algorithm}
    family = "classifier" if is_classifier(estimator) else "regressor"
    return Calls(sender(server, f"/v1/{family}s", json=request), plain)


def _supervised(algorithm: str, estimator: Any) -> Prepare:
    return lambda server, n_rows: _train(server, labelled(n_rows), algorithm, estimator)


def _auto(server: Server, n_rows: int) -> Calls:
    dataset = server.post("/v1/datasets", content=tickets(n_rows).write_csv().encode())["id"]
    return Calls(sender(server, "/v1/classifiers", json={"dataset": dataset, "target": "urgent"}))


def _wide_logistic(server: Server, n_columns: int) -> Calls:
    return _train(server, labelled(2_000, n_columns), "logistic", linear_model.LogisticRegression(max_iter=1_000))


def _spreading(server: Server, n_rows: int) -> Calls:
    frame = labelled(n_rows, share_labelled=0.05)
    x, y = StandardScaler().fit_transform(frame.drop(columns="y")), frame["y"].fillna(-1).to_numpy(int)
    estimator = semi_supervised.LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9)
    request = {"dataset": stored(server, frame), "target": "y", "algorithm": "label_spreading"}
    return Calls(sender(server, "/v1/classifiers", json=request), lambda: [estimator.fit(x, y) for _ in range(6)])


def _unsupervised(family: str, algorithm: str, estimator: Any, **params: Any) -> Prepare:
    def prepare(server: Server, n_rows: int) -> Calls:
        x = labelled(n_rows).drop(columns="y")
        request = {"dataset": stored(server, x), "algorithm": algorithm, "params": params}
        return Calls(
            sender(server, f"/v1/{family}s", json=request), lambda: estimator.fit(StandardScaler().fit_transform(x))
        )

    return prepare


def _with_text(family: str, algorithm: str, estimator: Any, **params: Any) -> Prepare:
    def prepare(server: Server, n_rows: int) -> Calls:
        x = pd.DataFrame(tickets(n_rows).drop("urgent", "opened").to_dict(as_series=False))
        parts = (OneHotEncoder(), ["team"]), (TfidfVectorizer(), "note")
        columns = make_column_transformer(*parts, remainder=StandardScaler())
        request = {"dataset": stored(server, x), "algorithm": algorithm, "params": params}
        return Calls(sender(server, f"/v1/{family}s", json=request), lambda: estimator.fit(columns.fit_transform(x)))

    return prepare


def _rules(server: Server, n_baskets: int) -> Calls:
    baskets = purchases(n_baskets)
    send = sender(server, "/v1/rulesets", json={"dataset": stored(server, baskets)})
    return Calls(send, lambda: fpgrowth(baskets, 0.01))


def _recommender(server: Server, n_users: int) -> Calls:
    users, items = np.nonzero(purchases(n_users).to_numpy())
    dataset = stored(server, pd.DataFrame({"user": users, "item": items}))
    return Calls(sender(server, "/v1/recommenders", json={"dataset": dataset, "user": "user", "item": "item"}))


CASES = [
    Case("train `auto`, with text and dates", 1_000, _auto),
    Case("train `linear`", 10_000, _supervised("linear", linear_model.LinearRegression())),
    Case("train `logistic`", 10_000, _supervised("logistic", linear_model.LogisticRegression())),
    Case("train `logistic`, 2,000 rows, by columns", 200, _wide_logistic),
    Case("train `naive_bayes`", 10_000, _supervised("naive_bayes", naive_bayes.GaussianNB())),
    Case("train `decision_tree`", 6_000, _supervised("decision_tree", tree.DecisionTreeClassifier())),
    Case("train `random_forest`", 600, _supervised("random_forest", ensemble.RandomForestClassifier())),
    Case(
        "train `gradient_boosting`", 6_000, _supervised("gradient_boosting", ensemble.HistGradientBoostingClassifier())
    ),
    Case("train `knn`", 5_000, _supervised("knn", neighbors.KNeighborsClassifier())),
    Case("train `svm`", 2_000, _supervised("svm", svm.SVC())),
    Case("train `mlp`", 200, _supervised("mlp", neural_network.MLPClassifier())),
    Case("train `label_spreading`", 5_000, _spreading),
    Case("train `kmeans`", 10_000, _unsupervised("clusterer", "kmeans", cluster.KMeans(5, n_init=10), n_clusters=5)),
    Case("train `hierarchical`", 1_000, _unsupervised("clusterer", "hierarchical", cluster.AgglomerativeClustering())),
    Case("train `dbscan`", 2_000, _unsupervised("clusterer", "dbscan", cluster.DBSCAN(3), eps=3)),
    Case("train `dbscan`, with text", 2_000, _with_text("clusterer", "dbscan", cluster.DBSCAN(2), eps=2)),
    Case("train `pca`", 10_000, _unsupervised("reducer", "pca", decomposition.PCA(2), n_components=2)),
    Case("train `tsne`", 500, _unsupervised("reducer", "tsne", manifold.TSNE())),
    Case(
        "train `isolation_forest`",
        10_000,
        _unsupervised("detector", "isolation_forest", ensemble.IsolationForest(contamination=0.05)),
    ),
    Case("train `lof`", 2_000, _unsupervised("detector", "lof", neighbors.LocalOutlierFactor())),
    Case("train `lof`, with text", 2_000, _with_text("detector", "lof", neighbors.LocalOutlierFactor())),
    Case("train a ruleset", 2_000, _rules),
    Case("train a recommender", 2_000, _recommender),
]
