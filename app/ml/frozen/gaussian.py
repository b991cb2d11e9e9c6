"""Naive Bayes: a normal distribution per class for each number, and log frequencies for the other columns."""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator, linked
from app.ml.frozen.linear import Linear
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

    def accepts(self, width: int) -> bool:
        return self.counted.accepts(width) and self.means.shape[1] <= width

    @property
    def cost(self) -> int:
        return self.counted.cost + 10 * self.means.size
