"""Nearest rows as scikit-learn measures them, to check a frozen estimator against."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.distances import EARTH_RADIUS_KM

sklearn_metrics = Deferred("sklearn.metrics")

_CHECKED_ROWS = (4, 60)
_CHECKING_COST = 1e8


def from_library_neighbors(found: Neighbors, predict: Callable[[Array, Array], Array]) -> Callable[[Matrix], Array]:
    """Builds a reference from `predict`, which takes the distances and indices of one row's neighbours.

    It covers only the first rows, and none that a tie or the library's rounding would decide.
    """
    k, n_checked = found.k, int(np.clip(_CHECKING_COST / found.cost, *_CHECKED_ROWS))
    # Below this, the library's shortcuts leave too few digits of a distance.
    is_angle = found.space.metric in ("cosine", "haversine")
    rounding = 1e-4 * (1 if is_angle else abs(found.points).max() if sparse.issparse(found.points) else 0)

    def reference(x: Matrix) -> Array:
        answers = {}
        for row in range(min(n_checked, x.shape[0])):
            distances = _measured(x[row : row + 1], found)
            indices = np.argpartition(distances, min(k, len(distances) - 1))[: k + 1]
            indices = indices[distances[indices].argsort()]
            near = distances[indices]
            is_precise = k == 1 or near[0 if found.weights == "distance" else k - 1] >= rounding
            if is_precise and (near[k:] > near[k - 1] * (1 + 1e-6) + rounding).all():
                answers[row] = predict(near[:k], indices[:k])
        expected = np.full((x.shape[0], max(map(np.size, answers.values()), default=1)), np.nan)
        for row, values in answers.items():
            expected[row] = values
        return expected

    return reference


def _measured(row: Matrix, found: Neighbors) -> Array:
    points, space = found.points, found.space
    if space.metric == "haversine":
        distances = EARTH_RADIUS_KM * sklearn_metrics.pairwise_distances(
            np.radians(row), np.radians(points), "haversine"
        )
    elif space.metric == "cosine":
        distances = sklearn_metrics.pairwise_distances(row, points, "cosine")
    elif sparse.issparse(points):
        distances = sklearn_metrics.pairwise_distances(row, points, "manhattan" if space.power == 1 else "euclidean")
    elif space.power == 2:
        # scikit-learn's "euclidean" takes a shortcut that loses the digits of large numbers.
        distances = np.sqrt(sklearn_metrics.pairwise_distances(row, points, "sqeuclidean"))
    else:
        distances = sklearn_metrics.pairwise_distances(row, points, "minkowski", p=space.power)
    return np.asarray(distances[0])
