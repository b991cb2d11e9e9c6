"""Assigns a row to the nearest of a few centres."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explainer, Explanation
from app.ml.geometry.distances import squared_norms
from app.ml.stored import FloatRows, require

scipy_distance = Deferred("scipy.spatial.distance")


class Centres(FrozenEstimator):
    """Predicts the index of the nearest centre. Of equally near ones the first wins."""

    kind: Literal["centres"] = "centres"
    centres: FloatRows

    @model_validator(mode="after")
    def _has_a_centre(self) -> Self:
        require(len(self.centres) > 0, "there is no centre")
        return self

    def squared_distances(self, x: Matrix) -> Array:
        if isinstance(x, np.ndarray):
            return np.asarray(scipy_distance.cdist(x, self.centres, "sqeuclidean"))
        squares = squared_norms(x)[:, None] + squared_norms(self.centres) - 2 * (x @ self.centres.T)
        return np.asarray(np.maximum(squares, 0))

    def predict(self, x: Matrix) -> Array:
        chunks = row_chunks(x.shape[0], len(self.centres), 2**18)
        return np.concatenate([self.squared_distances(x[rows]).argmin(axis=1) for rows in chunks])[:, None]

    def accepts(self, width: int) -> bool:
        return bool(self.centres.shape[1] == width)

    @property
    def cost(self) -> int:
        return self.centres.size

    def explainer(self, context: ExplainContext) -> Explainer | None:
        if context.output != "cluster":
            return None
        return Explainer(
            lambda x: [self._margin(context, x[row : row + 1]) for row in range(x.shape[0])],
            n_numbers=len(context.encoder.features) + len(self.centres),
        )

    def _margin(self, context: ExplainContext, row: Matrix) -> Explanation:
        """Splits over the features how much nearer the row's centre is than the next one, in squared distance."""
        squares, encoder = self.squared_distances(row)[0], context.encoder
        nearest = np.argsort(squares, kind="stable")[:2]
        by_column = (dense(row) - self.centres[nearest]) ** 2
        gains = np.bincount(encoder.owners, by_column[-1] - by_column[0], len(encoder.features))
        return {
            "distances": np.sqrt(squares).tolist(),
            "runner_up": int(nearest[1]) if len(nearest) > 1 else None,
            "contributions": context.by_feature(gains),
        }
