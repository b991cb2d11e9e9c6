"""How much memory a table or a model takes."""

import sys
from typing import Any

import numpy as np
import polars as pl

_TEXT_VIEW_BYTES = 16
_PLAIN = (str, bytes, int, float)


def size_of(content: object) -> int:
    """Returns the bytes of everything that the object holds, including what a model has cached."""
    total, seen = 0, set()
    pending: list[Any] = [content]
    while pending:
        if id(part := pending.pop()) in seen:
            continue
        seen.add(id(part))
        total += sys.getsizeof(part)
        if isinstance(part, _PLAIN):
            continue
        if isinstance(part, np.ndarray):
            pending.append(part.base)
        elif isinstance(part, memoryview):
            pending.append(part.obj)
        elif isinstance(part, pl.DataFrame):
            total += sum(map(_column_size, part.get_columns()))
        elif isinstance(part, pl.Series):
            total += _column_size(part)
        elif isinstance(part, dict):
            pending += [*part, *part.values()]
        elif isinstance(part, list | tuple | set | frozenset):
            pending += part
        elif not callable(part) and (attributes := getattr(part, "__dict__", None)):
            total += sys.getsizeof(attributes)  # Their names belong to the class.
            pending += attributes.values()
    return total


def _column_size(column: pl.Series) -> int:
    """Adds the size of the string views, which Polars' estimate leaves out."""
    if column.dtype == pl.List(pl.String):
        texts = int(column.alias("").list.len().sum())
    else:
        texts = len(column) if column.dtype == pl.String else 0
    return int(column.estimated_size()) + _TEXT_VIEW_BYTES * texts
