"""Summary statistics of each column of a table."""

import math
from collections import Counter
from typing import Any, cast

import numpy as np
import polars as pl

from app.schema import Output, Scalar
from app.tables.table import Column, ColumnType, Table, each_column
from app.tables.values.cells import SHORT_COLUMN, few_levels, without_nulls
from app.tables.values.convert import as_text
from app.tables.values.numbers import magnitude
from app.tables.values.times_of_day import hours_of

_N_TOP_VALUES = 10


class ValueCount(Output):
    value: Scalar
    count: int


class ColumnProfile(Output):
    """Summary statistics of a column. Those that do not apply to its type are null."""

    name: str
    type: ColumnType
    missing: int
    distinct: int
    """The number of distinct values, or of distinct items. Missing values are not counted."""
    min: int | float | str | None = None
    max: int | float | str | None = None
    mean: float | None = None
    std: float | None = None
    """The sample standard deviation."""
    top: list[ValueCount] | None = None
    """The most frequent categories, booleans or items, with their counts."""


def profile(table: Table) -> list[ColumnProfile]:
    named = zip(table.frame.columns, table.by_position().get_columns(), strict=True)
    columns = [Column(name, table.types[name], values) for name, values in named]
    return each_column(_profile, columns, table.frame.height)


def _profile(column: Column) -> ColumnProfile:
    values = column.values.drop_nulls() if column.type == "items" else without_nulls(column.values)
    stats: dict[str, Any] = {}
    if column.type == "items":
        values = values.filter(values.list.len() > 0).explode()
    if column.type in ("category", "boolean", "items"):
        stats = _value_counts(values)
    elif column.type == "number" and len(values):
        stats = _number_stats(values)
    elif column.type in ("datetime", "time") and len(values):
        order = hours_of(values) if column.type == "time" else values
        first, last = as_text(values.gather([order.arg_min() or 0, order.arg_max() or 0]))
        stats = {"min": first, "max": last}
    if "distinct" not in stats:
        stats["distinct"] = values.n_unique()
    return ColumnProfile(name=column.name, type=column.type, missing=column.values.null_count(), **stats)


def _number_stats(values: pl.Series) -> dict[str, Any]:
    ordered = np.sort(values.to_numpy())  # Counts the distinct values twice as fast as Polars.
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    low, high = ordered.item(0), ordered.item(-1)
    return {"min": low, "max": high, "distinct": distinct, **mean_and_std(values, ddof=1, size=max(-low, high))}


def mean_and_std(values: pl.Series, ddof: int, size: float | None = None) -> dict[str, float | None]:
    """`size` is the `magnitude` of the values, if that is known."""
    # The squares of very large numbers overflow, and those of very small ones vanish.
    size = magnitude(values) if size is None else size
    scale = 1 if size == 0 or 1e-100 < size < 1e100 else size
    scaled = values if scale == 1 else values / scale
    stats = {"mean": cast(float | None, scaled.mean()), "std": cast(float | None, scaled.std(ddof))}
    return {key: x * scale if x is not None and math.isfinite(x * scale) else None for key, x in stats.items()}


def _value_counts(values: pl.Series) -> dict[str, Any]:
    if (few := few_levels(values)) is None and len(values) <= SHORT_COLUMN:
        few = Counter(values.to_list())
    if few is not None:
        distinct, pairs = len(few), list(few.items())
    else:
        counts = values.to_frame("value").group_by("value").len()
        distinct, pairs = counts.height, counts.top_k(_N_TOP_VALUES, by=["len", "value"], reverse=[False, True]).rows()
    pairs = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))[:_N_TOP_VALUES]
    return {"distinct": distinct, "top": [ValueCount(value=value, count=count) for value, count in pairs]}
