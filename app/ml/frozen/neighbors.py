"""Predicts from the nearest training rows."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explainer, Explanation
from app.ml.frozen.steps import Steps
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex
from app.ml.stored import FloatRows, Indices, Points, require


class Neighbors(FrozenEstimator):
    """Predicts the mean of the neighbours' values. Class probabilities are the mean of one-hot rows."""

    kind: Literal["neighbors"] = "neighbors"
    points: Points
    values: FloatRows
    rows: Indices
    """Each point's row in the dataset."""
    space: Space
    k: int = Field(ge=1)
    weights: Literal["uniform", "distance"]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.k <= self.points.shape[0] == len(self.values) == len(self.rows), "points and values differ")
        return self

    @cached_property
    def index(self) -> NearestIndex:
        return NearestIndex(self.points, self.space, self.k)

    def predict(self, x: Matrix) -> Array:
        chunks = row_chunks(x.shape[0], self.k * self.values.shape[1])
        return np.concatenate([self._mean(*self.index.query(x[rows])) for rows in chunks])

    def predict_steps(self, steps: Steps) -> Array:
        if steps.encoder.is_sparse or not self._steps_by_products:
            return super().predict_steps(steps)
        found = (
            self.index.query_steps(chunk.start, chunk.end, chunk.step_of, steps.n_steps, steps.is_cumulative)
            for chunk in steps.chunks(self.k * self.values.shape[1])
        )
        return np.concatenate([self._mean(*each) for each in found]).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        if not self._steps_by_products:
            return super().cost_of_steps(n_steps, n_columns)
        return int(2 * self.points.size + (n_steps + 1) * (10 * len(self.rows) + 1_000 * self.k))

    @property
    def _steps_by_products(self) -> bool:
        return self.index.takes_products

    def accepts(self, width: int) -> bool:
        return bool(self.points.shape[1] == width)

    @property
    def cost(self) -> int:
        return int(self.points.size + 5 * len(self.rows))

    def explainer(self, context: ExplainContext) -> Explainer:
        def listed(distances: Array, indices: Array) -> Explanation:
            pairs = zip(self.rows[indices].tolist(), distances.tolist(), strict=True)
            neighbors = [{"row": row, "distance": distance} for row, distance in pairs]
            if context.targets_of:
                for neighbor, actual in zip(neighbors, context.targets_of(self.values[indices]).tolist(), strict=True):
                    neighbor["actual"] = actual
            return {"neighbors": neighbors}

        return Explainer(lambda x: list(map(listed, *self.index.query(x))), n_numbers=2 * self.k)

    def _mean(self, distances: Array, indices: Array) -> Array:
        if self.weights == "uniform":
            return np.asarray(self.values[indices].mean(axis=1))
        exact = distances == 0
        weights = np.where(exact.any(axis=1, keepdims=True), exact, 1 / np.where(exact, 1, distances))
        return np.asarray(np.einsum("ik,ikv->iv", weights, self.values[indices]) / weights.sum(axis=1, keepdims=True))
