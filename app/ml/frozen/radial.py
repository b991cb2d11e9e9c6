"""A linear model of a row's closeness to some centres."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import CACHED_CELLS, CHUNK_CELLS, Array, Matrix, row_chunks
from app.ml.frozen.additive import Additive
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.linear import Linear
from app.ml.frozen.steps import Steps
from app.ml.geometry.products import Products
from app.ml.stored import FloatRows, require

_COST_OF_A_CENTRE = 25


class Radial(FrozenEstimator):
    kind: Literal["radial"] = "radial"
    coordinates: Additive
    """Maps a row to the space of the centres."""
    centres: FloatRows
    linear: Linear

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.centres.shape == (len(self.linear.weights), len(self.coordinates.bias)), "centres differ")
        require(0 < len(self.centres) <= CHUNK_CELLS, "there are no centres, or too many")
        return self

    def predict(self, x: Matrix) -> Array:
        return self._at(self.coordinates.predict(x))

    def predict_steps(self, steps: Steps) -> Array:
        found = [
            self._at(self.coordinates.predict_steps(chunk).reshape(-1, self.centres.shape[1]))
            for chunk in steps.chunks(self.centres.shape[1])
        ]
        return np.concatenate(found).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        return self.coordinates.cost_of_steps(n_steps, n_columns) + (n_steps + 1) * (self.cost - self.coordinates.cost)

    def accepts(self, width: int) -> bool:
        return self.coordinates.accepts(width)

    @cached_property
    def cost(self) -> int:
        return self.coordinates.cost + self.centres.size // 4 + _COST_OF_A_CENTRE * len(self.centres) + self.linear.cost

    def _at(self, points: Array) -> Array:
        if len(points) > 1 and len(points) * len(self.centres) > CACHED_CELLS:
            chunks = row_chunks(len(points), len(self.centres), CACHED_CELLS)
            return np.concatenate([self._at(points[rows]) for rows in chunks])
        return self.linear.predict(closeness(self._products.distances(points)))

    @cached_property
    def _products(self) -> Products:
        return Products(self.centres)


def closeness(distances: Array) -> Array:
    """Returns the Matérn kernel of smoothness 3/2."""
    return np.asarray((1 + distances) * np.exp(-distances))
