"""The type, levels and range of a column that a model reads."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Annotated, Any, cast

import numpy as np
import polars as pl
from pydantic import AfterValidator

from app.errors import InvalidInput, listed, shown
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.features.ids import holds_ids
from app.ml.features.privacy import MOST_PUBLIC_LEVELS, could_identify
from app.ml.stored import Stored, require
from app.tables.table import ColumnType, Table
from app.tables.values.convert import clean_text, convert, is_missing_word
from app.tables.values.periods import parse_period
from app.tables.values.times_of_day import hours_of, time_text
from app.tables.values.zones import AS_WRITTEN, clocks_of, is_zone, zone_of

# A category's cell is held as a code: one of these two, or FIRST_LEVEL plus its index in `levels`.
MISSING, UNSEEN, FIRST_LEVEL = 0, 1, 2
LARGEST_NUMBER = 1e100
"""Squares and sums of anything larger would overflow."""
_MOST_PERIODS = 1_000
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


def _checked_zone(zone: str) -> str:
    require(zone in ("UTC", AS_WRITTEN) or is_zone(zone), "a time zone is unknown")
    return zone


Zone = Annotated[str, AfterValidator(_checked_zone)]


class Feature(Stored):
    name: str
    type: ColumnType
    levels: list[str] = []  # noqa: RUF012
    """The sorted values of a category or boolean."""
    span: tuple[float, float] | None = None
    """The least and greatest value of a number, of a datetime in days since 1970, or of a time in hours."""
    whole: bool = False
    """Only whole numbers, or only dates without a time."""
    day_first: bool | None = None
    typical: Any = None
    """The median or the commonest value, as JSON."""
    zone: Zone = "UTC"
    """The zone on whose clock a datetime is read."""
    has_missing: bool | None = None
    """Whether a training row lacked a value. None in a model of format 1."""
    is_public: bool = False
    """Whether the levels were counted and found to identify nobody."""

    @property
    def is_personal(self) -> bool:
        """Whether its levels could identify someone. Without counts, as in format 1, any long list could."""
        return len(self.levels) > MOST_PUBLIC_LEVELS and not self.is_public

    @property
    def is_numeric(self) -> bool:
        return self.type in ("number", "datetime", "time")

    @property
    def has_levels(self) -> bool:
        return self.type in ("category", "boolean")

    @cached_property
    def codes(self) -> dict[str | None, int]:
        return {None: MISSING} | {level: code for code, level in enumerate(self.levels, FIRST_LEVEL)}

    @cached_property
    def first_levels(self) -> Message:
        """A few of the levels, for a message."""
        return listed(self.levels, 5)

    @cached_property
    def _loose_codes(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for code, level in enumerate(self.levels, FIRST_LEVEL):
            # Another upload may have typed a label like 2024Q3 as a date.
            first_day = parse_period(level) if len(self.levels) <= _MOST_PERIODS else None
            for key in [_loose(level), str(first_day)] if first_day else [_loose(level)]:
                codes[key] = UNSEEN if key in codes else code
        return codes

    def spelled(self, value: float) -> str:
        return _SPELLERS[self.type](value) if self.type in _SPELLERS else f"{value:.12g}"

    def code_of(self, value: str | None, was_number: bool = False) -> int:
        """Returns a value's code. Another letter case or other zeros (7 for 007) also match, if only one level fits."""
        if was_number and value is not None:
            return self._loose_codes.get(_loose(value), UNSEEN)
        if value is None or value in self.codes:
            return self.codes[value]
        value = clean_text(value)
        code = self.codes.get(value) or self._loose_codes.get(_loose(value), UNSEEN)
        return MISSING if code == UNSEEN and (not value or is_missing_word(value)) else code


def _loose(level: str) -> str:
    if not _NUMBER.fullmatch(level):
        return level.casefold()
    whole, _, fraction = level.partition(".")
    return f"{whole.lstrip('0')}.{fraction.rstrip('0')}"


def is_ticked(values: Array) -> bool:
    """Returns whether a number column is 1 or blank, like ticks in a spreadsheet. Blank then means 0."""
    is_missing = np.isnan(values)
    return bool(max(1, len(values) / 20) < is_missing.sum() < len(values) and (values[~is_missing] == 1).all())


def as_floats(column: pl.Series) -> pl.Series:
    """Converts numbers to floats, datetimes to days since 1970 on their own clock, and times of day to hours."""
    if column.dtype == pl.String:
        return hours_of(column)
    if column.dtype.is_temporal():
        return clocks_of(column).cast(pl.Datetime("us")).dt.epoch("us") / 86_400e6
    return column if column.dtype == pl.Float64 else column.cast(pl.Float64)


def moment_text(days: float) -> str:
    """Formats days since 1970 in ISO 8601, to the second, and without a time if that is midnight."""
    moment = np.datetime64(round(days * 86_400), "s")
    return str(moment).removesuffix("T00:00:00")


_SPELLERS: dict[ColumnType, Callable[[float], str]] = {"datetime": moment_text, "time": time_text}


def describe_feature(table: Table, name: str, as_category: bool = False) -> Feature:
    """Describes a column of the training rows. Ids are a category, even if they are numbers."""
    kind = "category" if as_category or holds_ids(table, name) else table.types[name]
    column = table.present(name)
    described = partial(Feature, name=name, type=kind, has_missing=len(column) < table.frame.height)
    if column.is_empty():
        return described()
    if kind in ("category", "boolean"):
        counts = convert(column, "category").alias("level").value_counts().sort("level")
        commonest = counts["level"][counts["count"].arg_max() or 0]
        typical = commonest == "true" if kind == "boolean" else commonest
        is_public = not could_identify(counts["count"].to_numpy())
        return described(levels=counts["level"].to_list(), typical=typical, is_public=is_public)
    if kind in ("text", "items"):
        return described()
    floats = as_floats(column)
    values = floats.to_numpy()
    span = float(values.min()), float(values.max())
    if max(map(abs, span)) > LARGEST_NUMBER:
        raise InvalidInput(
            tr(
                "Column {name} holds numbers beyond ±{largest_number:g}. Scale it down first.",
                name=shown(name),
                largest_number=LARGEST_NUMBER,
            )
        )
    middle = cast(float, floats.quantile(0.5, "higher"))
    return described(
        span=span,
        whole=column.dtype == pl.Int64 or (kind == "datetime" and not (values % 1).any()),
        zone=zone_of(column),
        day_first=table.day_first.get(name),
        typical=_SPELLERS[kind](middle) if kind in _SPELLERS else int(middle) if column.dtype == pl.Int64 else middle,
    )
