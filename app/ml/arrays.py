"""Array types, and helpers for dense and sparse matrices."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from app.budget import stop_if_abandoned

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A row per example: a C-ordered float64 array, or a `scipy.sparse.csr_array`."""

CHUNK_CELLS = 2**21


def within(indices: Array, stop: int, start: int = 0) -> bool:
    return bool(indices.size == 0 or (indices.min() >= start and indices.max() < stop))


def dense(x: Matrix) -> Array:
    values: Array = x if isinstance(x, np.ndarray) else x.toarray()
    return values


def row_chunks(n_rows: int, cells_per_row: int, most_cells: int = CHUNK_CELLS) -> Iterator[slice]:
    """Splits rows into slices of at most `most_cells` cells, which bounds the working memory of a batch.

    Between slices, work that nobody waits for is stopped.
    """
    size = max(1, most_cells // max(1, cells_per_row))
    for start in range(0, n_rows, size):
        stop_if_abandoned()
        yield slice(start, start + size)
