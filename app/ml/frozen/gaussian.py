"""Naive Bayes: a normal distribution per class for each number, and log frequencies for the other columns."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator, linked
from app.ml.frozen.linear import Linear
from app.ml.frozen.steps import Steps
from app.ml.stored import FloatRows, require


class Gaussian(FrozenEstimator):
    kind: Literal["gaussian"] = "gaussian"
    means: FloatRows
    variances: FloatRows
    """A row per class, over the matrix's first columns."""
    counted: Linear
    """The log prior and the log likelihood of levels and terms."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(
            self.means.shape == self.variances.shape and len(self.means) == len(self.counted.bias), "classes differ"
        )
        require((self.variances > 0).all(), "a variance is not positive")
        return self

    def predict(self, x: Matrix) -> Array:
        scores = self.counted.predict(x)
        numbers = dense(x[:, : self.means.shape[1]])
        for label, (mean, variance) in enumerate(zip(self.means, self.variances, strict=True)):
            scores[:, label] -= 0.5 * (((numbers - mean) ** 2 / variance).sum(axis=1) + np.log(variance).sum())
        return linked(scores, "softmax")

    def predict_steps(self, steps: Steps) -> Array:
        scores = self.counted.predict_steps(steps).reshape(-1, len(self.means))
        numeric = steps.columns[steps.columns < self.means.shape[1]]
        for label, (mean, variance) in enumerate(zip(self.means, self.variances, strict=True)):
            scores[:, label] -= 0.5 * np.log(variance).sum()
            if len(numeric):
                scores[:, label] -= 0.5 * steps.squared_distances(mean[numeric], variance[numeric])
        return linked(scores, "softmax").reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        return self.counted.cost_of_steps(n_steps, n_columns) + 40 * self.means.size

    def accepts(self, width: int) -> bool:
        return self.counted.accepts(width) and self.means.shape[1] <= width

    @property
    def cost(self) -> int:
        return self.counted.cost + 10 * self.means.size
