"""Parses times of day such as 08:15, 8:15:30 PM and 下午3点20分 into hours since midnight."""

import re

import polars as pl

from app.tables.values.cells import SHORT_COLUMN, half_width, map_distinct, null_where
from app.tables.values.dates import parse_clock

# Stricter than the time after a date: 3:2 is a score, and 8:00-9:00 is no time in a zone.
_TIME_OF_DAY = re.compile(
    r"(?:[上下]午 ?)?\d\d?(?::\d\d(?::\d\d(?:[.,]\d+)?)?|[时時点]\d\d?分?(?:\d\d?秒)?)(?: ?[ap]m)?", re.ASCII
)
_DOTTED = re.compile(r"(\d\d?)\.(\d\d)\.(\d\d)", re.ASCII)
_ISO = r"^[0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?$"
_MICROSECONDS_AN_HOUR = 3_600e6


def _plain(text: str) -> str:
    return half_width(text).lower().replace(".m.", "m")


def looks_like_time(text: str) -> bool:
    """Whether the text has the shape of a time. 18.00.00 counts only on the full minute, since 1.10.12 is a version."""
    return bool(_TIME_OF_DAY.fullmatch(_plain(text)) or (text.endswith(".00") and _DOTTED.fullmatch(text)))


def parse_hours(text: str) -> float | None:
    text = text.replace(".", ":") if _DOTTED.fullmatch(text) else _plain(text)
    if text in ("24:00", "24:00:00"):
        return 24.0
    microseconds = parse_clock(text) if _TIME_OF_DAY.fullmatch(text) else None
    return None if microseconds is None else microseconds / _MICROSECONDS_AN_HOUR


def hours_of(cells: pl.Series) -> pl.Series:
    """Parses clean cells. A cell that is not a time of day gives null."""
    if len(cells) <= SHORT_COLUMN:
        return map_distinct(cells, parse_hours, pl.Float64())
    times = null_where(cells, ~cells.str.contains(_ISO)).str.to_time("%H:%M:%S%.f", strict=False)
    # Polars would multiply by the inverse, and so round differently from `parse_hours`.
    hours = pl.Series((times.to_physical() // 1_000).to_numpy() / _MICROSECONDS_AN_HOUR, nan_to_null=True)
    if hours.count() == cells.count():
        return hours
    return hours.fill_null(map_distinct(null_where(cells, hours.is_not_null()), parse_hours, pl.Float64()))


def time_text(hours: float) -> str:
    """Formats hours since midnight as HH:MM:SS."""
    minutes, seconds = divmod(round(hours * 3_600), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
