"""Refuses a training that would exceed the limits on memory or rows."""

from collections.abc import Callable

from app.errors import OverLimit
from app.limits import Limits


def require_memory(what: str, n_rows: int, bytes_for: Callable[[int], float], limits: Limits, instead: str) -> None:
    """`bytes_for` rises with the number of rows."""
    if bytes_for(n_rows) <= limits.max_training_bytes:
        return
    fits, too_many = 0, n_rows
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        fits, too_many = (middle, too_many) if bytes_for(middle) <= limits.max_training_bytes else (fits, middle)
    raise OverLimit(
        f"{what} on {n_rows:,} rows needs {int(bytes_for(n_rows)):,} bytes of memory, over the limit "
        f"max_training_bytes ({limits.max_training_bytes:,}). {fits:,} rows would fit: take a sample, or {instead}."
    )


def require_pairwise_rows(what: str, n_rows: int, limits: Limits, instead: str) -> None:
    if n_rows > limits.max_pairwise_rows:
        raise OverLimit(
            f"{what} compares rows pair by pair, and {n_rows:,} rows are over the limit max_pairwise_rows. "
            f"{limits.max_pairwise_rows:,} rows would fit: take a sample, or {instead}."
        )
