"""The compiled loops that fill an encoder's matrix."""

from typing import Any

import numpy as np

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array


@compiled_for("void(float64[:, :], float64[:, ::1], float64[:, ::1])")
def scale_numbers(numbers: Array, scaling: Array, x: Array) -> None:
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value = scaling[0, column] if np.isnan(numbers[row, column]) else numbers[row, column]
            x[row, column] = (value - scaling[1, column]) / scaling[2, column]


@compiled_inline
def _entry_of(values: Array, row: int, layout: Array, table: int, columns: Array) -> Any:
    """Returns where a row's code is in one of the tables of levels, or -1 if it has no column."""
    code = values[row, layout[table, 0]]
    if not 0 <= code < layout[table, 2]:
        return -1
    entry = layout[table, 1] + np.int64(code)
    return entry if columns[entry] >= 0 else -1


@compiled_for("void(float64[:, :], int32[:, ::1], int32[::1], float64[::1], float64[:, ::1])")
def set_levels(values: Array, layout: Array, columns: Array, weights: Array, x: Array) -> None:
    for row in range(x.shape[0]):
        for table in range(len(layout)):
            entry = _entry_of(values, row, layout, table, columns)
            if entry >= 0:
                x[row, columns[entry]] = weights[entry]


@compiled_for("int64(float64[:, ::1], float64[:, :], int32[:, ::1], int32[::1], int32[::1], int32[::1], float64[::1])")
def find_cells(
    numbers: Array, values: Array, layout: Array, lookup: Array, rows: Array, columns: Array, weights: Array
) -> int:
    """Lists the numbers that are not 0 and the one-hot levels, and returns how many there are."""
    n_cells = 0
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            if numbers[row, column] != 0:
                rows[n_cells], columns[n_cells], weights[n_cells] = row, column, numbers[row, column]
                n_cells += 1
        for table in range(len(layout)):
            entry = _entry_of(values, row, layout, table, lookup)
            if entry >= 0:
                rows[n_cells], columns[n_cells], weights[n_cells] = row, lookup[entry], 1
                n_cells += 1
    return n_cells


@compiled_for("void(int32[::1], int32[::1], float64[::1], float64[:, ::1], float64[:, :])")
def add_rows(rows: Array, terms: Array, values: Array, weights: Array, sums: Array) -> None:
    for at in range(len(rows)):
        for column in range(weights.shape[1]):
            sums[rows[at], column] += values[at] * weights[terms[at], column]


@compiled_for("int64(int32[::1], float64[::1], float64[::1], int32[::1], int32[::1], float64[::1])")
def weigh_terms(starts: Array, counts: Array, idf: Array, rows: Array, columns: Array, weights: Array) -> int:
    """Moves the `columns` that are not -1 to the front, and counts them. Without `idf`, each weighs 1."""
    n_cells = 0
    for row in range(len(starts) - 1):
        first, squares = n_cells, 0.0
        for at in range(starts[row], starts[row + 1]):
            if columns[at] >= 0:
                weight = (1 + np.log(counts[at])) * idf[columns[at]] if len(idf) else 1.0
                rows[n_cells], columns[n_cells], weights[n_cells] = row, columns[at], weight
                n_cells, squares = n_cells + 1, squares + weight**2
        if len(idf):
            weights[first:n_cells] /= np.sqrt(squares)
    return n_cells
