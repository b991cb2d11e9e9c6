"""The decorators that compile hot loops with numba."""

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import numba

from app.code_cache import CodeCache

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Compiles to machine code that is cached on disk and releases the GIL. It checks no index: callers must."""
    return cast(Callable[P, R], _dispatcher(function))


def compiled_for(signature: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """As `compiled`, but once and at import, for arrays of any layout: no prediction then waits for the compiler."""

    def decorator(function: Callable[P, R]) -> Callable[P, R]:
        dispatcher = _dispatcher(function)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return cast(Callable[P, R], dispatcher)

    return decorator


def compiled_inline(function: Callable[P, R]) -> Callable[P, R]:
    """As `compiled`, for small functions that pass arrays to each other in a hot loop. They cannot make arrays.

    Inlining them and counting no references doubles the speed of the reinforcement-learning loop.
    """
    return cast(Callable[P, R], _dispatcher(function, forceinline=True, _nrt=False))


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = CodeCache(dispatcher)
    return dispatcher
