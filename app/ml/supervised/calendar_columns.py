"""Puts together a date that a table spreads over columns, such as `year`, `month` and `day`."""

import re

import polars as pl

from app.ml.features.dates import CYCLES_IN_A_TABLE
from app.ml.features.feature import as_floats
from app.ml.features.ids import in_words
from app.tables.table import Table
from app.tables.values.cells import map_distinct
from app.tables.values.dates import date_of

YEAR_NAME = re.compile(r"(?:fiscal |calendar )?(?:year|yr)|年份?|年度")
_PARTS_OF_A_YEAR = {"month": 12, "mo": 12, "月": 12, "月份": 12, "quarter": 4, "qtr": 4, "季度": 4}
_PARTS_OF_A_MONTH = {"day": 31, "日": 31}
_DIGITS = re.compile("[0-9]{1,9}")
_DAYS_A_YEAR = 365


def finer_columns(table: Table, year: str, target: str) -> tuple[str, ...]:
    """Returns the columns that divide a column of years: the month or quarter, and then any day of the month."""

    def find(sizes: dict[str, int]) -> str | None:
        named = (name for name in table.types if name != target and in_words(name) in sizes)
        return next((name for name in named if _counts_up_to(table, name, sizes[in_words(name)])), None)

    if not YEAR_NAME.fullmatch(in_words(year)) or (month := find(_PARTS_OF_A_YEAR)) is None:
        return ()
    day = find(_PARTS_OF_A_MONTH)
    return (month,) if day is None else (month, day)


def moments_along(table: Table, name: str, finer: tuple[str, ...]) -> pl.Series:
    """Returns a column as `as_floats` does, plus the share of the year that its `finer_columns` tell."""
    moments, unit = as_floats(table.values(name)), _DAYS_A_YEAR if table.types[name] == "datetime" else 1.0
    for part in finer:
        unit /= (_PARTS_OF_A_YEAR | _PARTS_OF_A_MONTH)[in_words(part)]
        moments = moments + (_positions(table.values(part)).fill_null(1) - 1) * unit
    return moments


def recurring(table: Table, year: str, finer: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the column of months or quarters, if they come round again. Otherwise they are all the trend there is."""
    if not finer:
        return ()
    n_periods = moments_along(table, year, finer[:1]).n_unique()
    return finer[:1] if n_periods >= CYCLES_IN_A_TABLE * _PARTS_OF_A_YEAR[in_words(finer[0])] else ()


def _counts_up_to(table: Table, name: str, most: int) -> bool:
    if table.types[name] != "category" and table.values(name).dtype != pl.Int64:
        return False
    positions = _positions(table.present(name).unique())
    return len(positions) > 1 and bool(positions.is_between(1, most).fill_null(False).all())


def _positions(column: pl.Series) -> pl.Series:
    """Reads 2, 02, 2月, Q2 and Feb as 2."""

    def position(text: str) -> int | None:
        if len(digits := _DIGITS.findall(text)) == 1:
            return int(digits[0])
        day = date_of("2000", text.lower(), "1") if text.isalpha() else None
        return day.month if day else None

    return column if column.dtype == pl.Int64 else map_distinct(column, position, pl.Int64())
