"""Recognises the columns of a basket table that say how many of an item were bought."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from app.tables.table import Table

_SMALL_COUNT = 3
_PACK_SIZE = 12
_OFTEN_ZERO = 0.25
_OFTEN_BLANK = 0.1
_OFTEN_ONE = 0.3
_RARELY_BOUGHT = 0.9
_MOST_RETURNS = 0.05
_TINY_TABLE = 4
_CODE_WORDS = {"id", "code", "class", "rating", "score", "stars", "level", "grade", "weekday", "dow", "hour", "month"}
_CODE_ENDINGS = ("编号", "代码", "评分", "等级", "星期")


def quantity_columns(table: Table, numbers: Sequence[str], flags: Sequence[str], n_others: int) -> list[str]:
    """Returns those of `numbers` that count an item. `n_others` columns give items beside the `flags`.

    Without flags, a table is one of baskets only if counts are most of what gives items.
    """
    offered = {name: table.values(name) for name in numbers if not _is_named_like_a_code(name)}
    whole = {name: column for name, column in offered.items() if _could_count(column)}
    found = [name for name, column in whole.items() if _counts_from_zero(column)]
    # A pivot table leaves blank what was not bought. Where other items have zeros, a blank is a missing value.
    if not found and all(table.values(name).cast(pl.Boolean).all() for name in flags):
        found = _counts_with_blanks(whole)
    return found if flags or len(found) > max(1, n_others) else []


def _could_count(column: pl.Series) -> bool:
    values = column.drop_nulls().to_numpy()
    if not (values > 0).any() or (values % 1).any() or (values < 0).mean() > _MOST_RETURNS:
        return False
    return bool(np.median(values[values > 0]) <= _PACK_SIZE)


def _counts_from_zero(column: pl.Series) -> bool:
    values = column.drop_nulls().to_numpy()
    if values.all() or _TINY_TABLE < len(column) == column.n_unique():
        return False
    # An hour or a mark out of ten has zeros too, but few, and larger values.
    return bool((values == 0).mean() >= _OFTEN_ZERO or np.median(values[values > 0]) <= _SMALL_COUNT)


def _counts_with_blanks(columns: Mapping[str, pl.Series]) -> list[str]:
    """Tells counts from ratings, which are often blank too, but seldom 1. A rare item goes with the others."""
    blanks = {name: each.null_count() / len(each) for name, each in columns.items() if not (each == 0).any()}
    ones = {name: (columns[name] == 1).drop_nulls().to_numpy() for name in blanks if blanks[name] >= _OFTEN_BLANK}
    if not ones or np.concatenate(list(ones.values())).mean() < _OFTEN_ONE:
        return []
    return [name for name in ones if ones[name].mean() >= _OFTEN_ONE or blanks[name] >= _RARELY_BOUGHT]


def _is_named_like_a_code(name: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return name.endswith(_CODE_ENDINGS) or (bool(words) and words[-1].lower() in _CODE_WORDS)
