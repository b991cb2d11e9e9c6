"""Finds the columns of numbers that are dates: 20240305, 202403, 20240305083000, or Unix times."""

import re
from dataclasses import replace

import polars as pl

from app.messages import tr
from app.tables.table import Column
from app.tables.values.convert import converted
from app.tables.values.number_columns import names_a_code
from app.tables.values.report import Report
from app.tables.values.unix_times import may_be_hours, parse_unix_time

_DIGITS = re.compile(r"(?:19|20)\d\d(?:\d\d|\d{4}|\d{8}|\d{10})")
_MONTH_NAME = re.compile(r"(?i)month|yyyymm|(?<![a-z])ym(?![a-z])|月")
_DATE_NAME = re.compile(
    r"(?i)(?<!candi)date|datum|fecha|day|time|period|birth|yyyy|ymd|(?<![a-z])(?:d[st]|dob|at|on)(?![a-z])|[日期]|时间|時間"
)
# Stricter, since any amount between one and four billion looks like a Unix time.
_INSTANT_NAME = re.compile(
    r"(?:[a-z](?:At|Time|Date)|(?i:timestamp|(?<![a-z])(?:date ?time|time|(?<!to.)date|ts|dt|at|epoch|unix))"
    r"|时间戳?|時間|日期)(?i:[ _]?(?:m?s|utc))?$"
)


def with_numbers_as_dates(column: Column, report: Report) -> Column:
    """Returns the column as dates, if every number in it is one and its name says so."""
    name, numbers = column.name, column.values
    if column.type != "number":
        return column
    are_unix_times = _INSTANT_NAME.search(name) and all(map(parse_unix_time, _ends(numbers)))
    if not (
        (are_unix_times and not may_be_hours(numbers)) or (_have_a_dates_digits(numbers) and not names_a_code(name))
    ):
        return column
    dates = converted(name, numbers, "datetime", misfits_missing=True).values
    if dates.count() < numbers.count():
        return column
    least = _ends(numbers)[0]
    are_months = len(least) == len("202403")
    # A period from 01 to 04 may be a term or a quarter.
    may_be_terms = are_months and (numbers % 100 <= 4).all()
    if are_unix_times or _MONTH_NAME.search(name) or (_DATE_NAME.search(name) and not may_be_terms):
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


def _have_a_dates_digits(numbers: pl.Series) -> bool:
    if numbers.dtype != pl.Int64:
        return False
    least, most = _ends(numbers)
    return len(least) == len(most) and bool(_DIGITS.fullmatch(least) and _DIGITS.fullmatch(most))


def _ends(numbers: pl.Series) -> tuple[str, str]:
    return str(numbers.min()), str(numbers.max())
