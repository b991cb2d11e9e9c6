"""Phrases that several messages about cells share."""

from collections.abc import Sequence

import polars as pl

from app.errors import shown
from app.messages import Message, joined, tr

_MAX_EXAMPLES = 3


def at_row(row: int, value: object) -> Message:
    """Names a value and its row."""
    return tr("{value} in row {row} (counting from 0)", value=shown(value), row=row)


def at_rows(cells: pl.Series, rows: pl.Series) -> Message:
    """Names the values in the first few of `rows`, and counts the rest."""
    first, *others = rows.head(_MAX_EXAMPLES)
    later = (tr("{value} in row {row}", value=shown(cells[row]), row=row) for row in others)
    examples, n_more = joined([at_row(first, cells[first]), *later], ", "), len(rows) - _MAX_EXAMPLES
    return tr("{examples} and {count:,} more", examples=examples, count=n_more) if n_more > 0 else examples


def joined_with_and(parts: Sequence[str]) -> str:
    """Joins one or more parts with the word "and"."""
    first, *others = parts
    return tr("{first} and {second}", first=first, second=joined_with_and(others)) if others else first
