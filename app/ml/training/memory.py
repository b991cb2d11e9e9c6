"""Refuses a training that would exceed the limits on memory or rows."""

from collections.abc import Callable

from app.errors import OverLimit
from app.limits import Limits
from app.messages import Message, tr


def require_memory(what: str, n_rows: int, bytes_for: Callable[[int], float], limits: Limits, instead: Message) -> None:
    """Refuses a fit that needs too much memory, and says how many rows would fit. `bytes_for` must not fall."""
    if bytes_for(n_rows) <= limits.max_training_bytes:
        return
    fits, too_many = 0, n_rows
    while too_many - fits > 1:
        middle = (fits + too_many) // 2
        fits, too_many = (middle, too_many) if bytes_for(middle) <= limits.max_training_bytes else (fits, middle)
    n_bytes = int(bytes_for(n_rows))
    raise OverLimit(
        tr(
            "{what} on {n_rows:,} rows needs {n_bytes:,} bytes of memory, over the limit max_training_bytes "
            "({max_training_bytes:,}). {fits:,} rows would fit: take a sample, or {instead}.",
            what=what,
            n_rows=n_rows,
            n_bytes=n_bytes,
            max_training_bytes=limits.max_training_bytes,
            fits=fits,
            instead=instead,
        )
    )


def require_pairwise_rows(what: str, n_rows: int, limits: Limits, instead: Message) -> None:
    if n_rows > limits.max_pairwise_rows:
        raise OverLimit(
            tr(
                "{what} compares rows pair by pair, and {n_rows:,} rows are over the limit max_pairwise_rows. "
                "{max_pairwise_rows:,} rows would fit: take a sample, or {instead}.",
                what=what,
                n_rows=n_rows,
                max_pairwise_rows=limits.max_pairwise_rows,
                instead=instead,
            )
        )
