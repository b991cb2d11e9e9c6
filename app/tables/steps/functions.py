"""Steps that apply a function to each value of a column."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from app.errors import InvalidInput, shown
from app.messages import tr
from app.tables.steps.base import BaseStep, Context, Names, NewName, date_column, number_column, with_columns
from app.tables.table import Column, Table
from app.tables.values.numbers import finite
from app.tables.values.times_of_day import hours_of
from app.tables.values.wording import at_rows
from app.tables.values.zones import clocks_of

Part = Literal[
    "year", "quarter", "month", "week", "day", "day_of_year", "weekday", "hour", "minute", "date", "year_month"
]

_PARTS: dict[Part, Callable[[pl.Series], pl.Series]] = {
    "year": lambda times: times.dt.year(),
    "quarter": lambda times: times.dt.quarter(),
    "month": lambda times: times.dt.month(),
    "week": lambda times: times.dt.week(),
    "day": lambda times: times.dt.day(),
    "day_of_year": lambda times: times.dt.ordinal_day(),
    "weekday": lambda times: times.dt.weekday() - 1,
    "hour": lambda times: times.dt.hour(),
    "minute": lambda times: times.dt.minute(),
    "date": lambda times: times.dt.date(),
    "year_month": lambda times: times.dt.date().dt.month_start(),
}
_MICROSECONDS_AN_HOUR = 3_600e6


class Log(BaseStep):
    """Replaces numbers with their natural logarithms."""

    op: Literal["log"]
    columns: Names
    plus: float = 0
    """Is added to each value first. Give 1 for amounts that can be 0."""

    def run(self, table: Table, context: Context) -> Table:
        logged = []
        for name in dict.fromkeys(self.columns):
            values = number_column(table, name).values
            shifted = values.cast(pl.Float64) + self.plus
            if len(undefined := (shifted <= 0).arg_true()):
                detail = tr(
                    "Only numbers above 0 have a logarithm, and {name} has {examples}. Give `plus`, such as 1 for "
                    "amounts that can be 0, or filter those rows out first.",
                    name=shown(name),
                    examples=at_rows(values, undefined),
                )
                raise InvalidInput(detail, code="bad_value")
            logged.append(Column(name, "number", finite(shifted.log())))
        return with_columns(table, *logged)


class DatePart(BaseStep):
    """Computes a column from a part of a date or time, by the clock as it was written."""

    op: Literal["date_part"]
    column: NewName
    """The name of the result column. A column of that name is replaced."""
    of: str
    part: Part
    """`weekday` is 0 on Monday, and `week` is the ISO week. `date` and `year_month` (its first day) are dates."""

    def run(self, table: Table, context: Context) -> Table:
        if self.part in ("hour", "minute") and table.described(self.of).type == "time":
            times = (hours_of(table.values(self.of)) * _MICROSECONDS_AN_HOUR).round().cast(pl.Int64)
        else:
            times = clocks_of(date_column(table, self.of).values)
        values = _PARTS[self.part](times.cast(pl.Datetime("us")))
        if values.dtype == pl.Date:
            return with_columns(table, Column(self.column, "datetime", values))
        return with_columns(table, Column(self.column, "number", values.cast(pl.Int64)))
