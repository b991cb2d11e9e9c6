"""Runs work on several threads, without the libraries' own threads competing with them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from app.ml.arrays import Array, row_chunks

Item = TypeVar("Item")
Result = TypeVar("Result")

_COST_OF_A_PIECE = 20_000_000
"""Milliseconds of work, in the unit of `FrozenEstimator.cost`."""
_LEAST_ROWS_OF_A_PIECE = 128


@cache
def native_threads() -> ThreadpoolController:
    return ThreadpoolController()


def side_by_side(step: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Runs `step` on each item, on so many threads. BLAS and OpenMP get one thread in each."""
    # OpenMP's limit is set for one thread at a time, that of BLAS for the process.
    one_each = native_threads().select(user_api="openmp").limit
    with native_threads().limit(limits=1), ThreadPoolExecutor(threads, initializer=lambda: one_each(limits=1)) as pool:
        return list(pool.map(step, items))


def by_pieces(step: Callable[[slice], Array], n_rows: int, cost_of_a_row: int, threads: int) -> Array:
    """Runs `step` on slices of the rows, on several threads if they are many or costly, and joins the results.

    The slices do not depend on `threads`, and so neither does any rounding.
    """
    size = max(_LEAST_ROWS_OF_A_PIECE, _COST_OF_A_PIECE // max(1, cost_of_a_row))
    if n_rows <= size:
        return step(slice(None))
    pieces = row_chunks(n_rows, 1, size)
    return np.concatenate(side_by_side(step, pieces, threads) if threads > 1 else list(map(step, pieces)))
