"""Finds what ties a table's rows to each other: an order in time, or entities that have several rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from app.ml.arrays import Array
from app.ml.features.ids import holds_entities
from app.ml.supervised.calendar_columns import moments_along
from app.ml.supervised.series import Series, find_series
from app.tables.table import Table

_MOST_ID_COLUMNS = 8
_NESTED_TOLERANCE = 1.02
_DATES_OF_A_RETURNING_ID = 1.5
_FIXED_CLASS, _FIXED_NUMBER = 0.02, 1e-9
"""The share of the target's variance that is left within ids. Stores of very different sizes leave little, and move."""


@dataclass(frozen=True)
class Structure:
    """At most one of the two is set."""

    series: Series | None = None
    entity: str | None = None


def find_structure(table: Table, target: str, y: Array, is_class: bool) -> Structure:
    """Looks at every column, since rows are tied by one that is no feature too. `y` is each row's target."""
    entities = [name for name in table.types if name != target and holds_entities(table, name)]
    ids = {name: table.values(name) for name in entities[:_MOST_ID_COLUMNS]}
    signal = (y == np.bincount(y).argmax() if is_class else y).astype(float)
    # Among many people, a year as a number is the wave of a survey rather than a date.
    series = find_series(table, target, y, is_class, takes_numbers=not entities)
    # Where an id has one target at all its dates, later rows ask what is known already. A new id is the question.
    least = (_FIXED_CLASS if is_class else _FIXED_NUMBER) * signal.var()
    if series and not any(
        _variance_within(each, signal) < least and _returns(each, table, series) for each in ids.values()
    ):
        return Structure(series=series)
    if len(entities) < 2:
        return Structure(entity=next(iter(entities), None))
    # Keeping a customer together keeps their orders together too.
    widest = [name for name in ids if not any(_lies_within(ids[name], other) for other in ids.values())]
    return Structure(entity=min(widest, key=lambda name: _variance_within(ids[name], signal)))


def _returns(ids: pl.Series, table: Table, series: Series) -> bool:
    """Whether the ids come back at several moments of the series."""
    moments = moments_along(table, series.column, series.finer)
    return _n_pairs(ids, moments) >= _DATES_OF_A_RETURNING_ID * ids.n_unique()


def _lies_within(inner: pl.Series, outer: pl.Series) -> bool:
    return outer.n_unique() < inner.n_unique() and _n_pairs(inner, outer) <= _NESTED_TOLERANCE * inner.n_unique()


def _n_pairs(first: pl.Series, second: pl.Series) -> int:
    return pl.DataFrame({"first": first, "second": second}).n_unique()


def _variance_within(ids: pl.Series, y: Array) -> float:
    """Returns the target's variance among rows with the same id. The lower it is, the more a shared id gives away."""
    rows = pl.DataFrame({"id": ids, "y": y}).drop_nulls()
    squares = rows.select(((pl.col("y") - pl.col("y").mean().over("id")) ** 2).sum()).item()
    return float(squares / (rows.height - rows["id"].n_unique()))
