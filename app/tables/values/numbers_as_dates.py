"""Finds the columns of numbers that are dates: 20240305, 202403, 20240305083000, or Unix times."""

import re
from dataclasses import replace

import polars as pl

from app.messages import tr
from app.tables.table import Column
from app.tables.values.cells import null_where
from app.tables.values.convert import converted
from app.tables.values.date_columns import names_a_date
from app.tables.values.number_columns import names_a_code
from app.tables.values.report import Report
from app.tables.values.unix_times import may_be_hours, parse_unix_time

_DIGITS = re.compile(r"(?:19|20)\d\d(?:\d\d|\d{4}|\d{8}|\d{10})")
_MONTH_NAME = re.compile(r"(?i)(?:month|yyyymm|(?<![a-z])ym|月[份度]?)$")
# Stricter, since any amount between one and four billion looks like a Unix time.
_INSTANT_NAME = re.compile(
    r"(?:[a-z](?:At|Time|Date)|(?i:timestamp|(?<![a-z])(?:date ?time|time|(?<!to.)date|ts|dt|at|epoch|unix))"
    r"|时间戳?|時間|日期)(?i:[ _]?(?:m?s|utc))?$"
)
_DURATION_NAME = re.compile(r"(?i)(?<![a-z])(?:elapsed|cpu|response|run|exec|wait|load|total)|运行|响应|执行")
_LAST_UNIX_YEAR = 2037


def with_numbers_as_dates(column: Column, cells: pl.Series, report: Report) -> Column:
    """Returns the column as dates, if its name says so and each of the `cells` that gave a number is a date."""
    name, numbers = column.name, column.values
    if column.type != "number":
        return column
    are_unix_times = _are_unix_times(name, numbers)
    if not (are_unix_times or (_have_a_dates_digits(numbers) and not names_a_code(name))):
        return column
    # From the cells, as a model will read them: $200,105 is no month.
    dates = converted(name, null_where(cells, numbers.is_null()), "datetime", misfits_missing=True).values
    if dates.count() < numbers.count() or (are_unix_times and (dates.dt.year() > _LAST_UNIX_YEAR).any()):
        return column
    least, most = _ends(numbers)
    are_months = len(least) == len("202403")
    # Within one year they may be weeks, and from 01 to 04 they may be terms or quarters.
    may_be_other_periods = are_months and (least[:4] == most[:4] or (numbers % 100 <= 4).all())
    if are_unix_times or _MONTH_NAME.search(name) or (names_a_date(name) and not may_be_other_periods):
        return replace(column, type="datetime", values=dates, spelling=column.spelling._replace(decimal=None))
    if not are_months:
        detail = tr(
            "Column {name} has numbers like {example}, which could be dates. If they are, declare it a datetime in "
            "`types`.",
            name=report.shown_name,
            example=least,
        )
        report.warn("ambiguous_dates", detail)
    return column


def _are_unix_times(name: str, numbers: pl.Series) -> bool:
    if not _INSTANT_NAME.search(name) or _DURATION_NAME.search(name):
        return False
    least, most = _ends(numbers)
    # Durations in nanoseconds are as large, and vary more.
    are_near = parse_unix_time(least) and parse_unix_time(most) and float(most) < 2 * float(least)
    return bool(are_near) and not may_be_hours(numbers)


def _have_a_dates_digits(numbers: pl.Series) -> bool:
    if numbers.dtype != pl.Int64:
        return False
    least, most = _ends(numbers)
    return len(least) == len(most) and bool(_DIGITS.fullmatch(least) and _DIGITS.fullmatch(most))


def _ends(numbers: pl.Series) -> tuple[str, str]:
    return str(numbers.min()), str(numbers.max())
