"""Rows that change a few columns at a time. Shapley values and importances both need the outputs along such steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import CACHED_CELLS, Array, Matrix, dense, row_chunks
from app.ml.features.encoder import Encoder


@dataclass(frozen=True)
class Steps:
    """Each row of `start` takes values from its row of `end`, in steps. That gives `n_steps` + 1 states of the row.

    State 0 is `start`. State s has the columns of step s - 1 changed and, if cumulative, those of all earlier steps.
    """

    encoder: Encoder
    columns: Array
    """The encoder's columns that the three arrays below hold. All others are 0."""
    start: Array
    end: Array
    step_of: Array
    """For each cell, the step that changes it."""
    n_steps: int
    is_cumulative: bool

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows, and of states of each."""
        return len(self.start), self.n_steps + 1

    def chunks(self, cells_per_state: int) -> Iterator["Steps"]:
        """Splits the rows, so that an array with so many cells for each state stays in the processor's cache."""
        for rows in row_chunks(len(self.start), (self.n_steps + 1) * cells_per_state, CACHED_CELLS):
            yield replace(self, start=self.start[rows], end=self.end[rows], step_of=self.step_of[rows])

    def matrix(self, states: Array) -> Matrix:
        """Builds some states as rows of the encoder's matrix. They are numbered through all rows."""
        rows, state = np.divmod(states, self.n_steps + 1)
        step_of, last = self.step_of[rows], state[:, None] - 1
        is_changed = step_of <= last if self.is_cumulative else step_of == last
        return widened(np.where(is_changed, self.end[rows], self.start[rows]), self.columns, self.encoder)

    def dot(self, weights: Array, centre: Array | None = None) -> Array:
        """Returns `(state - centre) @ weights` with a row for each state, without building the states."""
        start, end = (self.start, self.end) if centre is None else (self.start - centre, self.end - centre)
        return self._sums(start, end, self.columns, weights)

    def squared_distances(self, centre: Array, variances: Array | float = 1.0) -> Array:
        """Returns each state's squared distance from `centre`, which covers the first of `columns`."""
        start, end = ((x[:, : len(centre)] - centre) ** 2 / variances for x in (self.start, self.end))
        return self._sums(start, end, np.zeros(len(centre), np.int64), np.ones((1, 1)))[:, 0]

    def _sums(self, start: Array, end: Array, columns: Array, weights: Array) -> Array:
        sums = np.zeros((*self.shape, weights.shape[1]))
        _add_products(start, end, self.step_of, columns, np.ascontiguousarray(weights), self.is_cumulative, sums)
        return sums.reshape(-1, weights.shape[1])


def narrowed(encoder: Encoder, *matrices: Matrix) -> tuple[Array, list[Array]]:
    """Makes matrices dense, without the levels and terms that none of them has. Also returns the columns that stay."""
    if not encoder.is_sparse:
        return np.arange(encoder.width), [np.ascontiguousarray(dense(x)) for x in matrices]
    rows = [sparse.csr_array(x) for x in matrices]
    columns = np.unique(np.concatenate([np.arange(max(1, encoder.n_numeric)), *(x.indices for x in rows)]))
    return columns, [x[:, columns].toarray() for x in rows]


def widened(x: Array, columns: Array, encoder: Encoder) -> Matrix:
    """Reverses `narrowed`."""
    if not encoder.is_sparse:
        return x
    rows = sparse.csr_array(x)
    return sparse.csr_array((rows.data, columns[rows.indices].astype(np.int32), rows.indptr), (len(x), encoder.width))


@compiled_inline
def accumulate(sums: Array, row: int, is_cumulative: bool) -> None:
    """Converts what each step of a row adds to the sums of its states."""
    for state in range(1, sums.shape[1]):
        before = state - 1 if is_cumulative else 0
        for score in range(sums.shape[2]):
            sums[row, state, score] += sums[row, before, score]


@compiled_for(
    "void(float64[:, :], float64[:, :], int32[:, :], int64[::1], float64[:, ::1], boolean, float64[:, :, ::1])"
)
def _add_products(
    start: Array, end: Array, step_of: Array, columns: Array, weights: Array, is_cumulative: bool, sums: Array
) -> None:
    for row in range(start.shape[0]):
        for at in range(start.shape[1]):
            value, change = start[row, at], end[row, at] - start[row, at]
            if value != 0 or change != 0:
                column, state = columns[at], step_of[row, at] + 1
                for score in range(weights.shape[1]):
                    sums[row, 0, score] += value * weights[column, score]
                for score in range(weights.shape[1]):
                    sums[row, state, score] += change * weights[column, score]
        accumulate(sums, row, is_cumulative)
