"""The decorators that compile hot loops with numba."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compiles to machine code that is cached on disk and releases the GIL. It checks no index: callers must."""
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def compiled_for(signature: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """As `compiled`, but once and at import, for arrays of any layout: no prediction then waits for the compiler."""
    decorator = numba.njit(signature, cache=True, nogil=True, error_model="numpy")
    return cast(Callable[[Callable[P, R]], Callable[P, R]], decorator)


def compiled_inline(function: Callable[P, R]) -> Callable[P, R]:
    """As `compiled`, for small functions that pass arrays to each other in a hot loop. They cannot make arrays.

    Inlining them and counting no references doubles the speed of the reinforcement-learning loop.
    """
    options = {"cache": True, "nogil": True, "error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Callable[P, R], numba.njit(**options)(function))
