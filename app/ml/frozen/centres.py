"""Assigns a row to the nearest of a few centres."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explainer, Explanation
from app.ml.geometry.products import squared_distances
from app.ml.stored import FloatRows, require


class Centres(FrozenEstimator):
    """Predicts the index of the nearest centre. Of equally near ones the first wins."""

    kind: Literal["centres"] = "centres"
    centres: FloatRows

    @model_validator(mode="after")
    def _has_a_centre(self) -> Self:
        require(len(self.centres) > 0, "there is no centre")
        return self

    def predict(self, x: Matrix) -> Array:
        chunks = row_chunks(x.shape[0], len(self.centres), 2**18)
        return np.concatenate([squared_distances(x[rows], self.centres).argmin(axis=1) for rows in chunks])[:, None]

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
        squares, encoder = squared_distances(row, self.centres)[0], context.encoder
        nearest = np.argsort(squares, kind="stable")[:2]
        by_column = (dense(row) - self.centres[nearest]) ** 2
        gains = np.bincount(encoder.owners, by_column[-1] - by_column[0], len(encoder.features))
        return {
            "distances": np.sqrt(squares).tolist(),
            "runner_up": int(nearest[1]) if len(nearest) > 1 else None,
            "contributions": context.by_feature(gains),
        }
