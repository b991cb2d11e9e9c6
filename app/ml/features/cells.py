"""Reads single JSON cells in Python. On a few rows, Polars would take a hundred times as long.

Each reader knows the spellings that mean the same in any column, and raises `NotPlain` for the rest.
"""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from app.ml.features.feature import Feature
from app.tables.table import ColumnType
from app.tables.values.cells import clean_text, is_missing_word
from app.tables.values.dates import parse_moment
from app.tables.values.periods import parse_period
from app.tables.values.times_of_day import parse_hours
from app.tables.values.unix_times import parse_unix_time
from app.tables.values.zones import clock_shift

_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,20})?")
_LEAST_DATE = 10_000
"""A smaller number may be a month that has lost its zero, as 2023.10 has."""
_EPOCH = date(1970, 1, 1).toordinal()
_MICROSECONDS_A_DAY = 86_400_000_000


class NotPlain(Exception):
    """The cell must be read with its column, or refused."""


def read_cell(feature: Feature, cell: Any) -> float | None:
    """Returns a cell of a numeric feature as `as_floats` would, or None if it is missing."""
    if cell is None:
        return None
    if type(cell) in (int, float) and cell >= _LEAST_DATE:
        cell = str(cell)
    elif type(cell) is not str:
        raise NotPlain
    value = _PARSERS[feature.type](feature, clean_text(cell))
    if value is None and not is_missing_word(cell):
        raise NotPlain
    return value


def _number(_feature: Feature, text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text) else None


def _days(feature: Feature, text: str) -> float | None:
    moment = parse_unix_time(text) or parse_moment(text, feature.day_first)
    day, microseconds, offset = moment or (parse_period(text), 0, None)
    if day is None or (shift := clock_shift(feature.zone, offset, day)) is None:
        return None
    # Polars divides by multiplying with the inverse, and the last digit must be the same.
    return ((day.toordinal() - _EPOCH) * _MICROSECONDS_A_DAY + microseconds + shift) * (1 / _MICROSECONDS_A_DAY)


_PARSERS: dict[ColumnType, Callable[[Feature, str], float | None]] = {
    "number": _number,
    "datetime": _days,
    "time": lambda _feature, text: parse_hours(text),
}
