"""Additive models: a curve for each column of the matrix, and the sum of their heights."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator, Link, linked
from app.ml.frozen.steps import Steps, accumulate
from app.ml.stored import FloatRows, Floats, Indices, require

_COST_OF_A_SEARCH = 25
_CURVES = "int32[::1], float64[::1], float64[:, ::1]"


class Additive(FrozenEstimator):
    """Each curve is straight between its knots and level beyond them. A code or a missing number is a knot too."""

    kind: Literal["additive"] = "additive"
    starts: Indices
    """Where each column's knots begin, and where the last one's end."""
    knots: Floats
    heights: FloatRows
    """A row per knot, a column per score."""
    bias: Floats
    link: Link = "identity"

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.heights.shape == (len(self.knots), len(self.bias)) and self.heights.size, "heights differ")
        require(len(self.starts) > 1 and (self.starts[1:] > self.starts[:-1]).all(), "a curve has no knot")
        require(self.starts[0] == 0 and self.starts[-1] == len(self.knots), "a knot is out of range")
        require(np.delete(self.knots[1:] > self.knots[:-1], self.starts[1:-1] - 1).all(), "knots are out of order")
        return self

    def predict(self, x: Matrix) -> Array:
        scores = np.empty((x.shape[0], len(self.bias)))
        _sum_heights(dense(x), self.starts, self.knots, self.heights, self.bias, scores)
        return linked(scores, self.link)

    def predict_steps(self, steps: Steps) -> Array:
        if steps.encoder.is_sparse:
            return super().predict_steps(steps)
        sums, curves = np.zeros((*steps.shape, len(self.bias))), (self.starts, self.knots, self.heights)
        _add_heights_of_steps(steps.start, steps.end, steps.step_of, steps.is_cumulative, *curves, sums)
        return linked(sums.reshape(-1, len(self.bias)) + self.bias, self.link).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        return 2 * self.cost + 30 * n_steps * (len(self.bias) + 1)

    def accepts(self, width: int) -> bool:
        return len(self.starts) == width + 1

    @cached_property
    def cost(self) -> int:
        return (len(self.starts) - 1) * (_COST_OF_A_SEARCH + 2 * len(self.bias))


@compiled_inline
def knots_around(value: float, knots: Array, first: int, stop: int) -> tuple[np.int64, np.int64, float]:
    """Returns the knots below and above a value, and the lower one's weight."""
    above, size = np.int64(first), np.int64(stop - first)
    while size > 1:
        half = size >> 1
        above += half * (knots[above + half - 1] < value)
        size -= half
    if above == first or value >= knots[above]:
        return above, above, 0.0
    # Measured from above, so that the far knot of a missing number has no weight in any other value.
    return above - 1, above, (knots[above] - value) / (knots[above] - knots[above - 1])


@compiled_for(f"void(float64[:, :], {_CURVES}, float64[::1], float64[:, ::1])")
def _sum_heights(x: Array, starts: Array, knots: Array, heights: Array, bias: Array, scores: Array) -> None:
    for row in range(x.shape[0]):
        for score in range(len(bias)):
            scores[row, score] = bias[score]
        for column in range(x.shape[1]):
            below, above, weight = knots_around(x[row, column], knots, starts[column], starts[column + 1])
            for score in range(len(bias)):
                scores[row, score] += weight * heights[below, score] + (1 - weight) * heights[above, score]


@compiled_for(f"void(float64[:, :], float64[:, :], int32[:, :], boolean, {_CURVES}, float64[:, :, ::1])")
def _add_heights_of_steps(
    start: Array,
    end: Array,
    step_of: Array,
    is_cumulative: bool,
    starts: Array,
    knots: Array,
    heights: Array,
    sums: Array,
) -> None:
    for row in range(start.shape[0]):
        for column in range(start.shape[1]):
            below, above, weight = knots_around(start[row, column], knots, starts[column], starts[column + 1])
            lower, upper, share = knots_around(end[row, column], knots, starts[column], starts[column + 1])
            for score in range(heights.shape[1]):
                before = weight * heights[below, score] + (1 - weight) * heights[above, score]
                after = share * heights[lower, score] + (1 - share) * heights[upper, score]
                sums[row, 0, score] += before
                sums[row, step_of[row, column] + 1, score] += after - before
        accumulate(sums, row, is_cumulative)
