"""Weighted sums."""

from functools import cached_property
from typing import Literal, Self

from pydantic import model_validator

from app.ml.arrays import Array, Matrix
from app.ml.frozen.base import FrozenEstimator, Link, linked
from app.ml.stored import FloatRows, Floats, require


class Linear(FrozenEstimator):
    kind: Literal["linear"] = "linear"
    weights: FloatRows
    """A row per input, a column per score."""
    bias: Floats
    link: Link = "identity"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.weights.shape[1] == len(self.bias) > 0, "weights and bias differ")
        return self

    def predict(self, x: Matrix) -> Array:
        return linked(x.dot(self.weights) + self._bias_row, self.link)

    def accepts(self, width: int) -> bool:
        return len(self.weights) == width

    @cached_property
    def _bias_row(self) -> Array:
        """NumPy adds this to one row without broadcasting."""
        return self.bias[None]

    @cached_property
    def cost(self) -> int:
        return self.weights.size
