"""The compiled loops that fill an encoder's matrix."""

from typing import Any

import numpy as np

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array
from app.ml.features.dates import part_of


@compiled_inline
def _scaled(value: float, scaling: Array, column: int) -> Any:
    return ((scaling[0, column] if np.isnan(value) else value) - scaling[1, column]) / scaling[2, column]


@compiled_for("void(float64[:, :], int64[::1], int64[:, ::1], float64[:, ::1], float64[:, ::1], float64[:, ::1])")
def set_numbers(values: Array, features: Array, parts: Array, table: Array, scaling: Array, x: Array) -> None:
    """Writes the numeric `features`, and after them the columns of the date parts, from their `table`.

    Each of `parts` is a feature, its units in a day, the part, and where its columns begin and end in the table.
    `scaling` has the rows fill, offset and scale.
    """
    for row in range(len(values)):
        for column, feature in enumerate(features):
            x[row, column] = _scaled(values[row, np.uintp(feature)], scaling, column)
        for at in range(len(parts)):
            value = part_of(values[row, parts[at, 0]] / parts[at, 1], parts[at, 2])
            entry = int(value) if 0 <= value < len(table) else len(table) - 1
            for column in range(parts[at, 3], parts[at, 4]):
                x[row, len(features) + column] = _scaled(table[entry, column], scaling, len(features) + column)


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


@compiled_for("void(int32[::1], int32[::1], float64[::1], int64, float64[:, ::1])")
def set_cells(rows: Array, columns: Array, values: Array, first_column: int, x: Array) -> None:
    for at in range(len(rows)):
        x[rows[at], first_column + columns[at]] = values[at]


@compiled_for("void(int32[::1], int32[::1], float64[::1], float64[:, ::1], int64, float64[:, ::1])")
def add_effects(rows: Array, terms: Array, values: Array, weights: Array, first_column: int, x: Array) -> None:
    for at in range(len(rows)):
        for column in range(weights.shape[1]):
            x[rows[at], first_column + column] += values[at] * weights[terms[at], column]


@compiled_for(
    "int64(int32[::1], int32[::1], float64[::1], int32[::1], float64[::1], int32[::1], int32[::1], float64[::1])"
)
def weigh_terms(
    starts: Array,
    terms: Array,
    counts: Array,
    column_of: Array,
    idf: Array,
    rows: Array,
    columns: Array,
    weights: Array,
) -> int:
    """Lists the terms whose column is not -1, and returns how many there are. Without `idf`, each weighs 1."""
    n_cells = 0
    for row in range(len(starts) - 1):
        first, squares = n_cells, 0.0
        for at in range(starts[row], starts[row + 1]):
            column = column_of[terms[at]]
            if column >= 0:
                weight = (1 + np.log(counts[at])) * idf[column] if len(idf) else 1.0
                rows[n_cells], columns[n_cells], weights[n_cells] = row, column, weight
                n_cells, squares = n_cells + 1, squares + weight**2
        if len(idf):
            weights[first:n_cells] /= np.sqrt(squares)
    return n_cells
