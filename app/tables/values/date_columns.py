"""Types a column that is mostly dates, periods or times of day. None means that it stays as written."""

import re
from collections.abc import Callable
from datetime import date

import polars as pl

from app.messages import joined, tr
from app.tables.table import Column
from app.tables.values.cells import (
    map_distinct,
    misfit_rows,
    null_where,
    spread_sample,
)
from app.tables.values.convert import (
    date_order_problem,
    lost_zones_warnings,
)
from app.tables.values.dates import are_months_in_step, read_dates, with_likely_century
from app.tables.values.numbers import (
    YEAR_POINT_MONTH,
)
from app.tables.values.periods import parse_month, parse_short_month
from app.tables.values.report import Report
from app.tables.values.times_of_day import hours_of, looks_like_time
from app.tables.values.wording import at_row

_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_DATE_NAME = re.compile(
    r"(?i)(?<!candi)date|datum|fecha|day|week|month|quarter|qtr|year|time|period|birth|yyyy|ymd"
    r"|(?<![a-z])(?:d[st]|dob|at|on)(?![a-z])|[日期]|时间|時間|[年月季周][份度次]?$"
)
_MOST_PERIODS_AS_LABELS = 12


def names_a_date(name: str) -> bool:
    return _DATE_NAME.search(name) is not None


def as_dates(cells: pl.Series, day_first: bool | None, report: Report) -> Column | None:
    dates = read_dates(cells, day_first)
    if problem := date_order_problem(report.name, cells, dates):
        report.warn("ambiguous_dates", joined([problem, tr("The column stays as written.")]))
        return None
    if not report.accepts_misfits(cells, dates.values, tr("dates")):
        return None
    dates = dates._replace(values=with_likely_century(report.name, cells, dates.values))
    if (row := dates.short_year_row) is not None:
        detail = tr(
            "Column {name} has {example}, which was read as {date}. "
            "If the year comes first, write it with four digits; day_first confirms this reading.",
            name=report.shown_name,
            example=at_row(row, cells[row]),
            date=str(dates.values[row]),
        )
        report.warn("two_digit_years", detail)
    values = dates.times.zoned()
    report.notices += lost_zones_warnings(report.name, dates.times, values)
    return Column(report.name, "datetime", values, day_first=dates.day_first)


def as_times_of_day(cells: pl.Series, report: Report) -> Column | None:
    hours = hours_of(cells)
    # 45:10 shows that the column holds durations or ratios.
    if any(map(looks_like_time, spread_sample(cells.gather(misfit_rows(cells, hours))))):
        return None
    fits = report.accepts_misfits(cells, hours, tr("times of day"))
    return Column(report.name, "time", null_where(cells, hours.is_null())) if fits else None


def as_periods(cells: pl.Series, parse: Callable[[str], date | None], report: Report) -> Column | None:
    values = map_distinct(cells, parse, pl.Date())
    return Column(report.name, "datetime", values) if report.accepts_misfits(cells, values, tr("dates")) else None


def are_periods(name: str, cells: pl.Series, sample: list[str], parse: Callable[[str], date | None]) -> bool:
    """Whether cells that mostly fit `parse`, one of `PERIOD_PARSERS`, are what it takes them for."""
    if parse is parse_month:
        return _are_months(cells, sample)
    texts = cells.drop_nulls().unique()
    firsts = map_distinct(texts, parse, pl.Date())
    # 2019年以前 shows that they are labels, and a week 0 that they are numbered in another way.
    if texts.gather(misfit_rows(texts, firsts)).str.contains("[0-9]").any():
        return False
    if parse is parse_short_month:
        return are_months_in_step(firsts)
    return names_a_date(name) or firsts.count() > _MOST_PERIODS_AS_LABELS


def _are_months(cells: pl.Series, sample: list[str]) -> bool:
    """Whether cells that mostly parse as months are months, and not weeks, seasons or numbers."""
    if any("." in text and text[0].isdigit() for text in sample):
        texts = cells.drop_nulls().unique()
        texts = texts.gather(misfit_rows(texts, texts.clear(len(texts))))
        if not texts.str.contains(YEAR_POINT_MONTH).all():
            return False
        # Without a month of two digits, 2023.1 could be a quarter, or an October that has lost its zero.
        return bool(texts.str.ends_with(".10").any() or (len(texts) > 2 and (texts.str.len_bytes() == 7).all()))
    seasons = [match for text in sample if (match := _SEASON.fullmatch(text))]
    if seasons and all((int(match[1]) + 1) % 100 == int(match[2]) for match in seasons):
        return False
    return not cells.str.contains(r"^[0-9]{4}[-/](?:00|1[3-9]|[2-9][0-9])$").any()
