"""Estimators based on the density of the training rows around a row."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explainer
from app.ml.frozen.neighbors import Neighbors
from app.ml.stored import require

_ROUNDING = 1e-12


class CorePoints(FrozenEstimator):
    """Predicts the cluster of the nearest core point within `eps`, or else -1."""

    kind: Literal["core_points"] = "core_points"
    neighbors: Neighbors | None
    """With each point's cluster as its value. None if every row was noise."""
    eps: float = Field(gt=0)

    @model_validator(mode="after")
    def _has_clusters(self) -> Self:
        require(self.neighbors is None or self.neighbors.values.shape[1] == 1, "clusters are missing")
        return self

    def predict(self, x: Matrix) -> Array:
        if self.neighbors is None:
            return np.full((x.shape[0], 1), -1.0)
        distances, indices = self.neighbors.index.query(x)
        return np.where(distances[:, :1] <= self.eps * (1 + _ROUNDING), self.neighbors.values[indices[:, 0]], -1.0)

    def accepts(self, width: int) -> bool:
        return self.neighbors is None or self.neighbors.accepts(width)

    @property
    def cost(self) -> int:
        return 1 if self.neighbors is None else self.neighbors.cost

    def explainer(self, context: ExplainContext) -> Explainer | None:
        if context.output != "cluster":
            return None
        if self.neighbors is None:
            return Explainer(lambda x: [{"neighbors": []} for _ in range(x.shape[0])])
        return self.neighbors.explainer(context)


class LocalDensity(FrozenEstimator):
    """Predicts the local outlier factor: the density of a row's neighbours divided by the row's own."""

    kind: Literal["local_density"] = "local_density"
    neighbors: Neighbors
    """Each point's values are the distance to its kth neighbour, and its density."""

    @model_validator(mode="after")
    def _has_densities(self) -> Self:
        require(self.neighbors.values.shape[1] == 2, "densities are missing")
        return self

    def predict(self, x: Matrix) -> Array:
        chunks = row_chunks(x.shape[0], self.neighbors.k)
        return np.concatenate([self.factors(*self.neighbors.index.query(x[rows])) for rows in chunks])[:, None]

    def factors(self, distances: Array, indices: Array) -> Array:
        radii, densities = self.neighbors.values.T
        return np.asarray(densities[indices].mean(axis=-1) * mean_reach(distances, radii[indices]))

    def accepts(self, width: int) -> bool:
        return self.neighbors.accepts(width)

    @property
    def cost(self) -> int:
        return self.neighbors.cost

    def explainer(self, context: ExplainContext) -> Explainer | None:
        return self.neighbors.explainer(context) if context.output == "anomaly_score" else None


def mean_reach(distances: Array, radii: Array) -> Array:
    """Returns the mean reachability distance, which is the inverse of a row's local density."""
    return np.asarray(np.maximum(distances, radii).mean(axis=-1))
