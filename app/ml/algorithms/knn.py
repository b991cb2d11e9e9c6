"""k nearest neighbours."""

from typing import Literal

import numpy as np

from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.nearest import NearestIndex
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.training.algorithm import Count, DistanceParams, at_most

neighbors = Deferred("sklearn.neighbors")

_CHECKED_ROWS = 50


class KnnParams(DistanceParams):
    n_neighbors: Count = 5
    """The number of neighbours. Too few overfit, and too many underfit."""
    weights: Literal["uniform", "distance"] = "uniform"
    """With `distance`, nearer rows count for more."""
    algorithm: Literal["auto", "ball_tree", "kd_tree", "brute"] = "auto"
    """All of them find the same neighbours, so learnd takes the quickest way whichever is named."""


class _Knn(Supervised[KnnParams]):
    name = "knn"
    params = KnnParams

    def fit(self, params: KnnParams, examples: Examples) -> Fitted:
        n_rows, y = len(examples.y), examples.y
        params = at_most(
            params,
            "n_neighbors",
            n_rows,
            tr("a fit has {n_rows} rows once validation has taken its share", n_rows=n_rows),
        )
        frozen = Neighbors(
            points=examples.x,
            values=np.eye(len(examples.classes))[y] if examples.classes else y[:, None],
            rows=examples.rows,
            space=params.space,
            k=params.n_neighbors,
            weights=params.weights,
        )
        return Fitted(frozen, params, lambda x: _reference(params, examples, x))


def _reference(params: KnnParams, examples: Examples, x: Matrix) -> Array:
    """Returns scikit-learn's outputs for the first rows, or NaN where ties or rounding would decide them."""
    k, points, checked = params.n_neighbors, examples.x, x[:_CHECKED_ROWS]
    distances = NearestIndex(points, params.space, min(k + 1, len(examples.y))).query(checked)[0]
    rounding = 1e-6 * (1 + abs(points).max())
    is_clear = (distances[:, k:] - distances[:, k - 1 : k] > rounding).all(axis=1)
    if params.weights == "distance":
        is_clear &= distances[:, 0] > 1e3 * rounding
    kind = neighbors.KNeighborsClassifier if examples.classes else neighbors.KNeighborsRegressor
    units = np.pi / 180 if params.metric == "haversine" else 1
    estimator = kind(**params.model_dump(exclude={"algorithm"}), algorithm="brute").fit(points * units, examples.y)
    answers = np.full((x.shape[0], len(examples.classes) or 1), np.nan)
    answers[:_CHECKED_ROWS][is_clear] = examples.reference(estimator)(checked * units)[is_clear]
    return answers


class KnnClassifier(_Knn):
    """The nearest training rows vote."""

    family = "classifier"


class KnnRegressor(_Knn):
    """The mean of the nearest training rows."""

    family = "regressor"
