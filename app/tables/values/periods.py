"""Parses a month, quarter, week or year, such as 1949-01, 2024Q3, 2024-W05 or 2024年, into its first day."""

import re
from contextlib import suppress
from datetime import date

import polars as pl

from app.tables.values.cells import half_width, map_distinct, null_where
from app.tables.values.dates import MONTH, ascii_patterns, date_of

_YEAR = r"(?P<year>1[6-9]\d\d|2[01]\d\d)"
_MONTHS = ascii_patterns(
    rf"{_YEAR}(?:[-/](?=\d\d)|/|\.|-?m)(?P<month>\d\d?)",
    rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월]份?",
    rf"(?P<month>\d\d?)[-/]{_YEAR}",
    rf"{MONTH}[-/, ]*{_YEAR}",
    rf"{_YEAR}[-/ ]?{MONTH}",
)
_SHORT_MONTHS = ascii_patterns(rf"{MONTH}-(?P<year>\d\d)", r"(?P<year>\d\d)年(?P<month>\d\d?)月份?")
_FIRST_SHORT_YEAR = "45"
_QUARTERS = ascii_patterns(
    rf"{_YEAR}[-/ 年]?q(?P<quarter>[1-4])",
    rf"{_YEAR} ?年 ?第?(?P<quarter>[1-4一二三四]) ?季度?",
    rf"q(?P<quarter>[1-4])[-/ ]{_YEAR}",
)
_WEEK = re.compile(rf"{_YEAR}(?:[- ]?w|年 ?第?(?=\d+ ?[周週]))(?P<week>\d\d?) ?[周週]?", re.ASCII)
_MONTH_IN_DIGITS = re.compile(r"^(\d{4})(\d\d)$", re.ASCII)
_YEAR_ALONE = re.compile(rf"{_YEAR} ?年度?", re.ASCII)


def parse_month(text: str) -> date | None:
    match = _match(text, *_MONTHS)
    return match and date_of(match["year"], match["month"], "1")


def parse_short_month(text: str) -> date | None:
    """Parses a month with a two-digit year: Feb-21 or 21年2月. Alone, these could be a day and a duration."""
    if not (match := _match(text, *_SHORT_MONTHS)):
        return None
    century = "19" if match["year"] >= _FIRST_SHORT_YEAR else "20"
    return date_of(century + match["year"], match["month"], "1")


def parse_quarter(text: str) -> date | None:
    match = _match(text, *_QUARTERS)
    return match and date(int(match["year"]), "1234一二三四".index(match["quarter"]) % 4 * 3 + 1, 1)


def parse_week(text: str) -> date | None:
    """Returns the Monday of a week as ISO 8601 numbers them."""
    with suppress(ValueError):
        match = _match(text, _WEEK)
        return match and date.fromisocalendar(int(match["year"]), int(match["week"]), 1)
    return None


def parse_year(text: str) -> date | None:
    match = _match(text, _YEAR_ALONE)
    return match and date(int(match["year"]), 1, 1)


PERIOD_PARSERS = (parse_month, parse_short_month, parse_quarter, parse_week, parse_year)


def parse_period(text: str) -> date | None:
    """Parses a cell that must be a date as any period. Here 202403 is a month too."""
    text = _MONTH_IN_DIGITS.sub(r"\1-\2", text)
    return next(filter(None, (parse(text) for parse in PERIOD_PARSERS)), None)


def _match(text: str, *patterns: re.Pattern[str]) -> re.Match[str] | None:
    text = half_width(text).lower()
    for pattern in patterns:
        if match := pattern.fullmatch(text):
            return match
    return None


def with_periods(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Fills in the first day, wherever a cell that gave no value names a period."""
    if values.count() == cells.count():
        return values
    firsts = map_distinct(null_where(cells, values.is_not_null()), parse_period, pl.Date())
    return values.fill_null(firsts.cast(values.dtype))
