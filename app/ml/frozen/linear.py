"""Linear models."""

from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator, Link, linked
from app.ml.frozen.explainer import ExplainContext, Explainer, Explanation
from app.ml.frozen.steps import Steps
from app.ml.stored import FloatRows, Floats, require


class Linear(FrozenEstimator):
    kind: Literal["linear"] = "linear"
    weights: FloatRows
    """A row per input, a column per score."""
    bias: Floats
    link: Link = "identity"

    takes_dense_rows: ClassVar[bool] = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.weights.shape[1] == len(self.bias) > 0, "weights and bias differ")
        return self

    def predict(self, x: Matrix) -> Array:
        return linked(x.dot(self.weights) + self._bias_row, self.link)

    def predict_steps(self, steps: Steps) -> Array:
        return linked(steps.dot(self.weights) + self._bias_row, self.link).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        return 10 * n_columns + (len(self.bias) + 1) * (n_columns + 30 * n_steps)

    def accepts(self, width: int) -> bool:
        return len(self.weights) == width

    @cached_property
    def _bias_row(self) -> Array:
        """The bias as a row, which NumPy adds to one row of scores without broadcasting."""
        return self.bias[None]

    @cached_property
    def cost(self) -> int:
        return self.weights.size

    def explainer(self, context: ExplainContext) -> Explainer | None:
        if context.output != "coordinates":
            return None
        return Explainer(
            lambda x: [self._loadings(context, dense(x[row : row + 1])[0]) for row in range(x.shape[0])],
            n_numbers=len(context.encoder.features) * len(self.bias),
        )

    def _loadings(self, context: ExplainContext, row: Array) -> Explanation:
        """Returns each feature's contribution to each coordinate."""
        parts = np.zeros((len(context.encoder.features), len(self.bias)))
        np.add.at(parts, context.encoder.owners, (row - context.average)[:, None] * self.weights)
        return {"contributions": context.by_feature(parts)}
