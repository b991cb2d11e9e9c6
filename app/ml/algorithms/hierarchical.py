"""Agglomerative clustering."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator
from scipy import sparse

from app.libraries import Deferred
from app.limits import Limits
from app.messages import Message, tr
from app.ml.algorithms._reference import from_library_neighbors
from app.ml.arrays import Array
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.distances import Metric, Space
from app.ml.geometry.pairs import Pairs, too_many_clusters
from app.ml.training.algorithm import Count, DistanceParams, NonNegative
from app.ml.training.memory import require_memory, require_pairwise_rows
from app.ml.unsupervised import dendrogram
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised

fastcluster = Deferred("fastcluster")
hierarchy = Deferred("scipy.cluster.hierarchy")

_SCIPY_UP_TO_ROWS = 3_000
_PAIRS_PAY_FROM_COLUMNS = 100
_WITHOUT_PAIRS = ("ward", "single")

Linkage = Literal["ward", "complete", "average", "single"]


class HierarchicalParams(DistanceParams):
    metric: Metric = "euclidean"
    """`haversine` takes latitude and longitude in degrees, and measures kilometres."""
    n_clusters: Count | None = None
    """The number of clusters. If left out, 2, unless `distance_threshold` is given."""
    distance_threshold: NonNegative | None = None
    """Clusters this far apart or more, after scaling, are not merged."""
    linkage: Linkage | None = None
    """If left out: `ward`, or `average` under a metric that is not Euclidean."""

    @property
    def method(self) -> Linkage:
        is_euclidean = self.metric == "euclidean" or (self.metric == "minkowski" and self.p == 2)
        if self.linkage == "ward" and not is_euclidean:
            raise ValueError(
                tr(
                    "the `linkage` 'ward' needs the `metric` 'euclidean', not '{metric}': try 'average'",
                    metric=self.metric,
                )
            )
        return self.linkage or ("ward" if is_euclidean else "average")

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.n_clusters is not None and self.distance_threshold is not None:
            raise ValueError(tr("give `n_clusters` or `distance_threshold`, not both"))
        _ = self.method
        return self


class Hierarchical(Unsupervised[HierarchicalParams]):
    """Merges the nearest clusters again and again, into a tree that can be cut at any height."""

    family = "clusterer"
    name = "hierarchical"
    params = HierarchicalParams
    logs_amounts = True

    def check(self, params: HierarchicalParams, n_rows: int, limits: Limits) -> None:
        if params.method not in _WITHOUT_PAIRS:
            _require_pairs(params.method, n_rows, limits, tr("use the `linkage` 'ward' or 'single', or kmeans"))
        require_pairwise_rows("hierarchical", n_rows, limits, tr("use kmeans"))

    def fit(self, params: HierarchicalParams, data: Examples) -> Fitted:
        if params.method not in data.memo:
            data.memo[params.method] = _merges(params.method, params.space, data)
        merges, most = data.memo[params.method], dendrogram.count_leaves_apart(data.memo[params.method])
        params = params.model_copy(update={"linkage": params.method})
        if params.distance_threshold is not None:
            n_clusters = dendrogram.clusters_below(merges, params.distance_threshold)
        elif (n_clusters := params.n_clusters or min(2, most)) > most:
            raise too_many_clusters(n_clusters, most)
        else:
            params = params.model_copy(update={"n_clusters": n_clusters})
        labels = dendrogram.cut(merges, n_clusters)
        frozen = Neighbors(
            points=data.x,
            values=labels[:, None],
            rows=np.arange(data.n_rows),
            space=params.space,
            k=1,
            weights="uniform",
        )
        reference = from_library_neighbors(frozen, lambda _, indices: labels[indices])
        listed = [[int(left), int(right), height, int(size)] for left, right, height, size in merges.tolist()]
        summary, is_compact = {"merges": listed}, params.method != "single"
        return Fitted(frozen, params, labels, reference, summary, merges=merges, cuts_any_rows=is_compact)


def _bytes_for_pairs(n_rows: int) -> int:
    return 4 * n_rows * (n_rows - 1)


def _require_pairs(method: Linkage, n_rows: int, limits: Limits, instead: Message) -> None:
    require_memory(tr("{method} linkage", method=method), n_rows, _bytes_for_pairs, limits, instead)


def _merges(method: Linkage, space: Space, data: Examples) -> Array:
    n_rows, most_bytes = data.n_rows, data.limits.max_training_bytes
    if n_rows <= _SCIPY_UP_TO_ROWS and 2 * _bytes_for_pairs(n_rows) <= most_bytes:
        # Libraries order equal distances differently, and SciPy's tree is the one that users can check.
        return np.asarray(hierarchy.linkage(Pairs(data.x, space).condensed(), method))
    pairs_pay = data.x.shape[1] >= _PAIRS_PAY_FROM_COLUMNS and _bytes_for_pairs(n_rows) <= most_bytes
    if method in _WITHOUT_PAIRS and not sparse.issparse(data.x) and not pairs_pay:
        metric = {"metric": "euclidean"} if space.power == 2 else {"metric": "minkowski", "extraarg": space.power}
        points = space.embed(data.x)
        # Ward's method moves centroids, which keep more digits near the origin.
        merges = fastcluster.linkage_vector(points - points.mean(axis=0) * (method == "ward"), method, **metric)
        merges[:, 2] = space.true_distance(merges[:, 2])
        return np.asarray(merges)
    _require_pairs(method, n_rows, data.limits, tr("use kmeans"))
    return np.asarray(fastcluster.linkage(Pairs(data.x, space).condensed(), method, preserve_input=False))
