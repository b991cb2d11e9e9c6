"""Predicts from the class shares that label spreading gave the training rows."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.neighbors import Neighbors
from app.ml.stored import Flags, require

scipy_distance = Deferred("scipy.spatial.distance")
special = Deferred("scipy.special")
pairwise = Deferred("sklearn.metrics.pairwise")

_UNREACHED_WEIGHT = 1e-100


class SpreadLabels(Neighbors):
    """Averages over the nearest points, or with `gamma` over all points, weighted by an RBF kernel."""

    kind: Literal["spread_labels"] = "spread_labels"  # type: ignore[assignment]
    is_reached: Flags
    """The other points had their shares filled in, and count only where no reached point is near."""
    gamma: float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _holds_shares(self) -> Self:
        require(len(self.is_reached) == len(self.values), "points and flags differ")
        require((self.values >= 0).all() and np.allclose(self.values.sum(axis=1), 1), "shares do not add up")
        return self

    def predict(self, x: Matrix) -> Array:
        if self.gamma is None:
            return super().predict(x)
        # As a softmax, the weights of a distant row do not all vanish: its nearest point decides.
        chunks = (squared_distances(x[rows], self.points) for rows in row_chunks(x.shape[0], len(self.values)))
        weights = (
            special.softmax(np.log(self._point_weights) - self.gamma * (each - each.min(axis=1)[:, None]), axis=1)
            for each in chunks
        )
        shares = np.concatenate([each @ self.values for each in weights])
        # Rounding can carry a sure class past 1.
        return np.asarray(np.minimum(shares, 1))

    @property
    def _steps_by_products(self) -> bool:
        return self.gamma is None and self.index.takes_products

    def _mean(self, distances: Array, indices: Array) -> Array:
        weights = self._point_weights[indices]
        return np.asarray(np.einsum("ik,ikv->iv", weights, self.values[indices]) / weights.sum(axis=1, keepdims=True))

    @cached_property
    def _point_weights(self) -> Array:
        return np.where(self.is_reached, 1, _UNREACHED_WEIGHT)


def squared_distances(a: Matrix, b: Matrix) -> Array:
    return np.asarray(
        pairwise.euclidean_distances(a, b, squared=True)
        if sparse.issparse(a)
        else scipy_distance.cdist(a, b, "sqeuclidean")
    )
