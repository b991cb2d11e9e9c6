"""Parses Unix times from 1989 to 2096, in seconds or in milliseconds."""

import re
from datetime import date, timedelta

import polars as pl

from app.tables.values.zones import NAIVE

# Both Python and Polars read this pattern. The digits after the seconds are their fraction, with or without a point.
_UNIX_TIME = r"^([6-9][0-9]{8}|[1-3][0-9]{9})(?:([0-9]{3})|\.([0-9]+))?$"
_ONE_UNIX_TIME = re.compile(_UNIX_TIME)
_DATE_AND_HOUR = r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:[0-2][0-9]|3[01])(?:[01][0-9]|2[0-4])$"
_EPOCH = date(1970, 1, 1)


def parse_unix_time(text: str) -> tuple[date, int, int] | None:
    """Returns what `parse_moment` does."""
    if not (match := _ONE_UNIX_TIME.match(text)):
        return None
    days, seconds = divmod(int(match[1]), 86_400)
    return _EPOCH + timedelta(days), 1_000_000 * seconds + int((match[2] or match[3] or "")[:6].ljust(6, "0")), 0


def read_unix_times(cells: pl.Series) -> pl.Series:
    """Returns what a clock in UTC shows, or null for a cell that is no Unix time."""
    if not cells.str.contains(_UNIX_TIME).any():
        return pl.Series(dtype=NAIVE).clear(len(cells))
    seconds, thousandths, fraction = cells.str.extract_groups(_UNIX_TIME).struct.unnest()
    microseconds = thousandths.fill_null(fraction).fill_null("").str.head(6).str.pad_end(6, "0")
    return (seconds + microseconds).cast(pl.Int64).cast(NAIVE).alias("")


def may_be_hours(values: pl.Series) -> bool:
    """Whether every value could also be a date and an hour, like 2024030508."""
    return bool(values.count() and values.cast(pl.String).str.contains(_DATE_AND_HOUR).all())
