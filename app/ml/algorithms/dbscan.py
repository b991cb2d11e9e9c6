"""DBSCAN."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.messages import tr
from app.ml.algorithms._density import compares_all_pairs, dense_regions
from app.ml.algorithms._reference import from_library_neighbors
from app.ml.arrays import Array, Matrix
from app.ml.frozen.density import CorePoints
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.distances import Metric
from app.ml.geometry.nearest import NearestIndex
from app.ml.geometry.pairs import Pairs
from app.ml.training.algorithm import Count, DistanceParams, Positive, at_most
from app.ml.training.memory import require_pairwise_rows
from app.ml.unsupervised.algorithm import NOISE, Examples, Fitted, Unsupervised, with_text_metric
from app.schema import Notice

_CURVE_ROWS = 5_000
_CURVE_DISTANCES = 5_000_000
_CURVE_ENDS_AT = 0.99
_PAST_THE_KNEE = (1.5, 1.25, 1.0)
"""At the knee itself the thinner parts of a cluster still come apart, so wider radii are tried first."""
_SIZEABLE = 0.05
_FRAGMENT_BELOW = 0.01
_FEW_FRAGMENTS = 5
_MOST_WIDENINGS = 5
_FARTHEST_COSINE = 0.9


class DbscanParams(DistanceParams):
    metric: Metric = "euclidean"
    """`cosine` if left out and all features are text. `haversine` takes degrees, and measures kilometres."""
    eps: Positive | None = None
    """The radius of a neighbourhood, after scaling. If left out, it is read from the k-distance curve."""
    min_samples: Count = 5
    """The rows within `eps`, itself included, that make a row a core point."""


class Dbscan(Unsupervised[DbscanParams]):
    """Dense regions of any shape. Rows outside them are noise, and have no cluster."""

    family = "clusterer"
    name = "dbscan"
    params = DbscanParams

    def fit(self, params: DbscanParams, data: Examples) -> Fitted:
        params = with_text_metric(params, data)
        if compares_all_pairs(data.x):
            require_pairwise_rows(
                tr("dbscan on so many columns"), data.n_rows, data.limits, tr("reduce them with pca first")
            )
        # Filled with the same medians, rows without a position would be a cluster.
        rows = np.delete(np.arange(data.n_rows), data.without_position)
        located = data.take(rows)
        if params.eps is None or "min_samples" not in params.model_fields_set:
            params = at_most(params, "min_samples", len(rows), tr("there are {n_rows} rows", n_rows=len(rows)))
        regions = _Regions.at(params.eps, params, located) if params.eps else _chosen(params, located)
        eps, labels, cores = regions.eps, np.full(data.n_rows, NOISE), rows[regions.is_core]
        labels[rows] = regions.labels
        params = params.model_copy(update={"eps": eps})
        summary = {"eps": eps, "n_noise": int((labels == NOISE).sum()), "n_core_points": len(cores)}
        if not len(cores):
            detail = tr(
                "Every row is noise: none has {min_samples:,} rows within {eps:g}, measured after scaling. Raise "
                "`eps` or leave it out, or lower `min_samples`.",
                min_samples=params.min_samples,
                eps=eps,
            )
            warnings = [Notice(code="all_noise", detail=detail)]
            return Fitted(CorePoints(neighbors=None, eps=eps), params, labels, _all_noise, summary, warnings)
        nearest = Neighbors(
            points=data.x[cores], values=labels[cores, None], rows=cores, space=params.space, k=1, weights="uniform"
        )

        def within_eps(distances: Array, indices: Array) -> Array:
            is_on_edge = abs(distances - eps) < 1e-6 * (1 + eps)
            return np.where(is_on_edge, np.nan, np.where(distances < eps, labels[cores[indices]], NOISE))

        detail = tr(
            "At an `eps` of {eps:g} all dense regions touch. A lower one may part them, as kmeans always will.", eps=eps
        )
        warnings = [Notice(code="one_cluster", detail=detail)] if labels.max() == 0 else []
        frozen = CorePoints(neighbors=nearest, eps=eps)
        return Fitted(frozen, params, labels, from_library_neighbors(nearest, within_eps), summary, warnings)


def _all_noise(x: Matrix) -> Array:
    return np.full((x.shape[0], 1), NOISE)


@dataclass(frozen=True)
class _Regions:
    eps: float
    labels: Array
    is_core: Array

    @classmethod
    def at(cls, eps: float, params: DbscanParams, data: Examples) -> Self:
        return cls(eps, *dense_regions(data.x, params.space, eps, params.min_samples))

    @cached_property
    def shares(self) -> Array:
        return np.bincount(self.labels[self.labels != NOISE]) / len(self.labels)

    @property
    def n_main(self) -> int:
        return int((self.shares >= _FRAGMENT_BELOW).sum())


def _chosen(params: DbscanParams, data: Examples) -> _Regions:
    """Clusters at the first radius at which no cluster holds nearly all rows, or else at the first radius."""
    tried = []
    for eps in _radii(params, data):
        tried.append(regions := _Regions.at(eps, params, data))
        if regions.shares.sum() - regions.shares.max(initial=0) >= _SIZEABLE:
            return _without_fragments(regions, params, data)
    return _without_fragments(tried[0], params, data)


def _without_fragments(regions: _Regions, params: DbscanParams, data: Examples) -> _Regions:
    """Widens the radius to absorb tiny clusters at the fringes, as long as the main ones stay apart."""
    for _ in range(_MOST_WIDENINGS):
        if not regions.n_main or len(regions.shares) - regions.n_main <= _FEW_FRAGMENTS:
            break
        wider = _Regions.at(_rounded(2 * regions.eps, params), params, data)
        if wider.n_main != regions.n_main or wider.shares.max() > regions.shares.max() + _SIZEABLE:
            break
        regions = wider
    return regions


def _rounded(eps: float, params: DbscanParams) -> float:
    """Rounds a radius. A cosine radius stays below 1, which is the distance of texts that share no term."""
    return float(f"{min(eps, _FARTHEST_COSINE) if params.metric == 'cosine' else eps:.3g}")


def _radii(params: DbscanParams, data: Examples) -> list[float]:
    """Returns radii to try, from the knee of the sorted distances to each row's kth neighbour."""
    k = max(params.min_samples, 2)
    rows = data.sample(int(np.clip(_CURVE_DISTANCES // k, 20, _CURVE_ROWS)))
    curve = np.sort(NearestIndex(data.x, params.space, k).query(data.x[rows], data.threads)[0][:, -1])
    # A few far outliers would flatten the rest of the curve.
    curve = curve[: int(_CURVE_ENDS_AT * len(curve)) + 1]
    knee = curve[np.argmax(np.linspace(curve[0], curve[-1], len(curve)) - curve)]
    radii = [knee * factor for factor in _PAST_THE_KNEE] if knee else [_half_the_smallest_distance(params, data)]
    return sorted({_rounded(eps, params) for eps in radii}, reverse=True)


def _half_the_smallest_distance(params: DbscanParams, data: Examples) -> float:
    """Returns a radius at which each set of identical rows is a cluster, for tables made mostly of copies."""
    blocks = Pairs(data.x[data.sample(_CURVE_ROWS // 5)], params.space).blocks()
    least = min(found[found > 0].min(initial=np.inf) for _, found in blocks)
    return float(least / 2) if np.isfinite(least) else 0.5
