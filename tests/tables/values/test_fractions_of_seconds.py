"""Fractions of a second are read to the microsecond, in any spelling."""

from datetime import datetime

import polars as pl
import pytest

from app.tables.values.dates import parse_moment, read_dates


@pytest.mark.parametrize("n_copies", [1, 600])
@pytest.mark.parametrize(
    ("spelling", "offset"),
    [("2024-01-31T23:59:59.{}", None), ("2024-01-31T23:59:59.{}Z", 0), ("2024/1/31 11:59:59,{} PM +08:00", 480)],
)
def test_further_digits_are_cut_off(spelling, offset, n_copies):
    microseconds = {"5": 500_000, "012": 12_000, "1234567": 123_456, "999999999": 999_999}
    cells = [spelling.format(digits) for digits in microseconds]
    dates = read_dates(pl.Series(cells * n_copies), None)
    assert (
        dates.values.to_list() == [datetime(2024, 1, 31, 23, 59, 59, each) for each in microseconds.values()] * n_copies
    )
    assert ({None} if dates.offsets is None else set(dates.offsets)) == {offset}
    assert [parse_moment(cell, None)[1] for cell in cells] == [86_399_000_000 + each for each in microseconds.values()]


def test_only_seconds_have_a_fraction():
    clocks = ["10:30.5", "10:30:15.1.2", "10:30:15.", "10:30:15.12３", "10:30"]
    values = read_dates(pl.Series([f"2024/1/31 {clock}" for clock in clocks]), None).values
    assert values.to_list() == [
        None,
        None,
        None,
        datetime(2024, 1, 31, 10, 30, 15, 123_000),
        datetime(2024, 1, 31, 10, 30),
    ]
