"""Array types, and helpers for dense and sparse matrices."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from app.budget import stop_if_abandoned
from app.compiled import compiled_for, compiled_inline

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A row per example: a C-ordered float64 array, or a `scipy.sparse.csr_array`."""

CHUNK_CELLS = 2**21
CACHED_CELLS = 2**16
"""A chunk of so many stays in the processor's cache."""


def within(indices: Array, stop: int, start: int = 0) -> bool:
    return bool(indices.size == 0 or (indices.min() >= start and indices.max() < stop))


@compiled_inline
def search_sorted(ordered: Array, values: Array, found: Array) -> None:
    """Finds for each value the last index of `ordered` that is not above it, or 0. `found` must come as zeros.

    Each step of the binary search is taken for all values together, so that none waits for the one before.
    """
    size = len(ordered)
    while size > 1:
        half = np.uint64(size >> 1)
        for at in range(len(values)):
            found[at] += half * np.uint64(ordered[found[at] + half] <= values[at])
        size -= size >> 1


def dense(x: Matrix) -> Array:
    values: Array = x if isinstance(x, np.ndarray) else x.toarray()
    return values


def sparse_matrix(rows: Array, columns: Array, values: Array, shape: tuple[int, int]) -> Matrix:
    """Makes a matrix from the cells that are not 0, each given once. On one row, SciPy takes far longer."""
    starts, indices, data = np.zeros(shape[0] + 2, np.int32), np.empty(len(rows), np.int32), np.empty(len(rows))
    _group_by_row(rows, columns, values, starts, indices, data)
    matrix = sparse.csr_array((data, indices, starts[:-1]), shape=shape)
    matrix.sort_indices()
    return matrix


@compiled_for("void(int32[::1], int32[::1], float64[::1], int32[::1], int32[::1], float64[::1])")
def _group_by_row(rows: Array, columns: Array, values: Array, starts: Array, indices: Array, data: Array) -> None:
    """A counting sort. Each row's start moves on as it is filled, and so becomes that of the next."""
    for row in rows:
        starts[row + 2] += 1
    for at in range(2, len(starts)):
        starts[at] += starts[at - 1]
    for at, row in enumerate(rows):
        indices[starts[row + 1]], data[starts[row + 1]] = columns[at], values[at]
        starts[row + 1] += 1


def row_chunks(n_rows: int, cells_per_row: int, most_cells: int = CHUNK_CELLS) -> Iterator[slice]:
    """Splits rows into slices of at most `most_cells` cells, which bounds the working memory of a batch.

    Between slices, work that nobody waits for is stopped.
    """
    size = max(1, most_cells // max(1, cells_per_row))
    for start in range(0, n_rows, size):
        stop_if_abandoned()
        yield slice(start, start + size)
