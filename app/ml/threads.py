"""Runs work on several threads, without the libraries' own threads competing with them."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def native_threads() -> ThreadpoolController:
    return ThreadpoolController()


def side_by_side(step: Callable[[Item], Result], items: Iterable[Item], threads: int) -> list[Result]:
    """Runs `step` on each item, on so many threads. BLAS and OpenMP get one thread in each."""
    if threads == 1 or len(items := list(items)) == 1:
        with native_threads().limit(limits=1):
            return list(map(step, items))
    # OpenMP's limit is set for one thread at a time, that of BLAS for the process.
    one_each = native_threads().select(user_api="openmp").limit
    with native_threads().limit(limits=1), ThreadPoolExecutor(threads, initializer=lambda: one_each(limits=1)) as pool:
        return list(pool.map(step, items))
