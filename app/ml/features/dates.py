"""The parts of a date that become columns of the matrix: month, day, weekday and hour."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self, get_args

import numpy as np
from pydantic import model_validator

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array
from app.ml.features.feature import Feature
from app.ml.stored import Stored, require

DatePart = Literal["month", "day", "weekday", "hour"]
Seasons = Literal["numbers", "circles", "levels"]
"""How an algorithm takes month, weekday and hour: as they are, as a sine and a cosine, or one-hot."""

PARTS = get_args(DatePart)
PART_VALUES = np.append(np.arange(32.0), np.nan)
"""All that a part can be. A table of columns has a row for each."""
_CYCLE_DAYS: dict[DatePart, int] = {"month": 365, "day": 31, "weekday": 7, "hour": 1}
_VALUES = {"month": range(1, 13), "weekday": range(1, 8), "hour": range(24)}
CYCLES_IN_A_TABLE, _CYCLES_IN_A_FOLD = 1.5, 1.05
_ROWS_PER_LEVEL = 5
_HOURS_OF_A_DAILY_CYCLE = 6


class Cycle(Stored):
    """The columns of a date part whose last value is followed by its first."""

    feature: int
    part: Literal["month", "weekday", "hour"]
    levels: list[int]
    """The values that have a 0/1 column. If there are none, the columns are a sine and a cosine."""
    in_hours: bool = False
    """Whether the feature is a time of day in hours, and not a date in days."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.levels == sorted(set(self.levels) & set(_VALUES[self.part])), "a date part is out of range")
        return self

    @property
    def names(self) -> list[str]:
        return [f"{self.part}={level}" for level in self.levels] or [f"{self.part}.sin", f"{self.part}.cos"]

    def transform(self, values: Array) -> Array:
        part = date_part(values[:, self.feature] / self.units_a_day, self.part)
        return self.table.take(np.fmax(part, -1).astype(np.intp), axis=0)

    @property
    def units_a_day(self) -> int:
        return 24 if self.in_hours else 1

    @cached_property
    def table(self) -> Array:
        """The columns for each of PART_VALUES."""
        values = np.arange(_VALUES[self.part].stop)[:, None]
        angles = 2 * np.pi * values / len(_VALUES[self.part])
        rows = values == self.levels if self.levels else np.hstack([np.sin(angles), np.cos(angles)]).round(12)
        return np.vstack([rows, np.full((len(PART_VALUES) - len(rows), rows.shape[1]), np.nan)])


def date_parts(features: Sequence[Feature], values: Array) -> list[tuple[int, DatePart]]:
    """Returns the date parts whose cycle repeats within the training table.

    Within one year the month is just the trend once more. A model would lean on it, and fail in January. A fold needs
    less than the table, so that validation tests the parts that the served model will have.
    """
    parts: list[tuple[int, DatePart]] = []
    for at, feature in enumerate(features):
        if feature.type == "datetime" and len(days := _known(values[:, at])):
            unused = {"day", "weekday", "hour"} if _are_months(days) else {"hour"} if feature.whole else set()
            parts += [
                (at, part)
                for part, length in _CYCLE_DAYS.items()
                if part not in unused and length <= min(longest_cycle(feature), np.ptp(days) / _CYCLES_IN_A_FOLD)
            ]
    return parts


def longest_cycle(feature: Feature) -> int:
    """Returns the length in days of the longest cycle that repeats within a feature's dates, or 0."""
    span = feature.span[1] - feature.span[0] if feature.span and feature.type == "datetime" else 0
    return max((length for length in _CYCLE_DAYS.values() if span >= CYCLES_IN_A_TABLE * length), default=0)


def seasons_known_from(feature: Feature) -> float:
    """Returns the moment by which a fold of the earliest rows has all the date parts that the table has."""
    return (feature.span[0] if feature.span else 0) + _CYCLES_IN_A_FOLD * longest_cycle(feature)


def fit_dates(
    features: Sequence[Feature], values: Array, seasons: Seasons
) -> tuple[list[tuple[int, DatePart]], list[Cycle]]:
    """Returns the date parts that stay numbers, and those that become cycles."""
    numbers: list[tuple[int, DatePart]] = []
    cycles = []
    times = [] if seasons == "numbers" else _times_around_the_clock(features)
    for at, part in date_parts(features, values) + times:
        if seasons == "numbers" or part == "day":
            numbers.append((at, part))
            continue
        in_hours = features[at].type == "time"
        days = _known(values[:, at]) / (24 if in_hours else 1)
        levels = np.unique(date_part(days, part)).astype(int).tolist()
        # On few rows, a weight for each level would fit the noise. Monthly rows have nothing else to tell a season by.
        has_enough = len(days) >= _ROWS_PER_LEVEL * len(levels) or (not in_hours and _are_months(days))
        if len(levels) > 1:
            levels = levels if seasons == "levels" and has_enough else []
            cycles.append(Cycle(feature=at, part=part, levels=levels, in_hours=in_hours))
    return numbers, cycles


def _times_around_the_clock(features: Sequence[Feature]) -> list[tuple[int, DatePart]]:
    """Returns the hour of each time of day that spans enough of the day to have a morning and an evening peak."""
    spans = {at: feature.span for at, feature in enumerate(features) if feature.type == "time" and feature.span}
    return [(at, "hour") for at, (first, last) in spans.items() if last - first >= _HOURS_OF_A_DAILY_CYCLE]


def date_part(days: Array, part: DatePart) -> Array:
    """Returns a part of each date in days since 1970, or NaN. Monday is 1."""
    values = np.empty(len(days))
    _find_parts(days, PARTS.index(part), values)
    return values


@compiled_inline
def part_of(days: float, part: int) -> float:
    """As `date_part`, for one date and an index in PARTS."""
    if not np.isfinite(days):
        return np.nan
    whole = int(np.floor(days))
    # In cycles of 400 years from 1 March of the year 0, so that a leap day is the last of its year.
    of_cycle = (whole + 719_468) % 146_097
    year = (of_cycle - of_cycle // 1_460 + of_cycle // 36_524 - of_cycle // 146_096) // 365
    of_year = of_cycle - (365 * year + year // 4 - year // 100)
    from_march = (5 * of_year + 2) // 153
    month, day = (from_march + 2) % 12 + 1, of_year - (153 * from_march + 2) // 5 + 1
    weekday = (whole + 3) % 7 + 1  # 1970 began on a Thursday.
    hour = int(np.rint((days - whole) * 86_400)) // 3600
    return float((month, day, weekday, hour)[part])


@compiled_for("void(Array(float64, 1, 'A', readonly=True), int64, float64[::1])")
def _find_parts(days: Array, part: int, values: Array) -> None:
    for row in range(len(days)):
        values[row] = part_of(days[row], part)


def _known(days: Array) -> Array:
    return np.asarray(days[~np.isnan(days)])


def _are_months(days: Array) -> bool:
    """Returns whether the dates stand for months: all are the same day of theirs, or all are the last."""
    return not np.ptp(days % 1) and any(not np.ptp(date_part(days + shift, "day")) for shift in (0, 1))
