"""The local outlier factor."""

import numpy as np

from app.limits import Limits
from app.messages import tr
from app.ml.algorithms._density import compares_all_pairs
from app.ml.algorithms._reference import from_library_neighbors
from app.ml.arrays import Array
from app.ml.frozen.density import LocalDensity, mean_reach
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.distances import Metric
from app.ml.geometry.nearest import nearest_others
from app.ml.training.algorithm import Count, DistanceParams, at_most
from app.ml.training.memory import require_memory, require_pairwise_rows
from app.ml.unsupervised.algorithm import (
    Contamination,
    Examples,
    Fitted,
    Unsupervised,
    anomaly_summary,
    with_text_metric,
)

_AUTO_THRESHOLD = 1.5
_BYTES_PER_NEIGHBOR = 48


class LofParams(DistanceParams):
    metric: Metric = "minkowski"
    """`cosine` if left out and all features are text. `haversine` takes degrees, and measures kilometres."""
    contamination: Contamination = 0.05
    n_neighbors: Count = 20
    """The number of neighbours. If left out and there are 21 rows or fewer, half of them."""


class Lof(Unsupervised[LofParams]):
    """A row is an anomaly if its neighbours lie much more densely than it does. An ordinary row scores about 1."""

    family = "detector"
    name = "lof"
    params = LofParams

    def check(self, params: LofParams, n_rows: int, limits: Limits) -> None:
        k = _adapted(params, n_rows).n_neighbors
        require_memory(
            "lof", n_rows, lambda rows: rows * min(k, rows) * _BYTES_PER_NEIGHBOR, limits, tr("lower `n_neighbors`")
        )

    def fit(self, params: LofParams, data: Examples) -> Fitted:
        params = _adapted(with_text_metric(params, data), data.n_rows)
        if compares_all_pairs(data.x):
            require_pairwise_rows(tr("lof on so many columns"), data.n_rows, data.limits, tr("use isolation_forest"))
        distances, indices = nearest_others(data.x, params.space, params.n_neighbors, data.threads)
        radii = _never_zero(distances[:, -1])
        densities = 1 / mean_reach(distances, radii[indices])
        nearest = Neighbors(
            points=data.x,
            values=np.column_stack([radii, densities]),
            rows=np.arange(data.n_rows),
            space=params.space,
            k=params.n_neighbors,
            weights="uniform",
        )
        frozen = LocalDensity(neighbors=nearest)
        scores = frozen.factors(distances, indices)
        summary = anomaly_summary(scores, params.contamination, _AUTO_THRESHOLD)
        return Fitted(frozen, params, scores, from_library_neighbors(nearest, frozen.factors), summary)


def _adapted(params: LofParams, n_rows: int) -> LofParams:
    """Lowers `n_neighbors` on a small table. If all rows were neighbours, all would score about 1."""
    if "n_neighbors" not in params.model_fields_set and params.n_neighbors >= n_rows - 1:
        return params.model_copy(update={"n_neighbors": n_rows // 2})
    return at_most(params, "n_neighbors", n_rows - 1, tr("a row has {most} others", most=n_rows - 1))


def _never_zero(radii: Array) -> Array:
    """Replaces radii of zero with the table's usual radius.

    More than k copies of a row are infinitely dense, so any row beside them would top the list of anomalies.
    """
    usual = min(radii.mean(), np.median(radii[radii > 0])) if radii.any() else 1
    return np.where(radii > 0, radii, usual)
