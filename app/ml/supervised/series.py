"""Finds the column along which a table's rows are a series in time, or several."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import polars as pl

from app.ml.arrays import Array
from app.ml.features.date_names import names_a_birth, names_an_attribute
from app.ml.features.ids import holds_ids, in_words
from app.ml.supervised.calendar_columns import YEAR_NAME, finer_columns, moments_along
from app.tables.table import Table

_EVENT = re.compile(
    r"(?:(?:order|sales?|sold|trade|trading|transaction|invoice|created|recorded|observed|event|report|date|time|"
    r"timestamp|datetime|day|week|month|quarter|year|period|ds|dt|ts|at|on|of|"
    r"(?:交易|订单|下单|销售|成交|记录|统计)?(?:日期|时间|月份|年月)) ?)+"
)
_PERIOD = re.compile(rf"{YEAR_NAME.pattern}|(?:year ?)?(?:month|week)|time|date|period|年[月周]|月份|周次?|日期")

_MOST_COLUMNS = 8
_MOST_KEYS = 12
_MOST_PAIRED_KEYS = 5
_LATEST_ROWS, _LATEST_MOMENTS = 20_000, 12
_LEAST_DATED = 0.8
_LEAST_MOMENTS, _LEAST_MOMENTS_OF_SEVERAL = 5, 3
_MOST_REPEATS = 0.05
_REGULAR_SHARE = 0.7
"""Of the steps between working days, under four in five are one day."""
_STEP_TOLERANCE = 0.12
"""Months differ in length by up to 11%."""
_LEAST_CORRELATION = 0.3
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Series:
    column: str
    keys: tuple[str, ...] = ()
    """The columns that tell several series apart, where they were needed to find them."""
    finer: tuple[str, ...] = ()
    """The columns of months and days, if `column` holds only the year."""


def find_series(table: Table, target: str, y: Array, is_class: bool, takes_numbers: bool) -> Series | None:
    """Finds dates at regular steps, or else dates along which the target follows its own recent values.

    `y` is the target of each row of `table`. Years and months held as numbers count with `takes_numbers`, and a year
    beside a month always does.
    """
    names = [name for name in table.types if name != target and not names_a_birth(name)]
    dates = [name for name in names if table.types[name] == "datetime"]
    dates.sort(key=lambda name: (not _EVENT.fullmatch(in_words(name)), names_an_attribute(name)))
    periods = [name for name in names if table.types[name] == "number" and _PERIOD.fullmatch(in_words(name))]
    candidates = []
    for name in dates[:_MOST_COLUMNS] + periods:
        if finer := finer_columns(table, name, target):
            candidates.append(Series(name, finer=finer))
        if takes_numbers or name in dates:
            candidates.append(Series(name))
    if not candidates:
        return None
    keys = _keys(table, target)
    signals = [y == each for each in np.argsort(-np.bincount(y), kind="stable")[:3]] if is_class else [y]
    for series in candidates:
        name, finer = series.column, series.finer
        moments = _moments(moments_along(table, name, finer), name in dates)
        if moments is None or len(rows := _latest(moments)) < _LEAST_MOMENTS:
            continue
        codes = {key: _codes(table.values(key).gather(rows)) for key in keys if key not in (name, *finer)}
        timeline = _Timeline(moments[rows], [signal[rows].astype(float) for signal in signals], codes)
        if (found := timeline.series_keys(name, name in dates)) is not None:
            return replace(series, keys=found)
    return None


def series_of_rows(table: Table, keys: tuple[str, ...]) -> Array | None:
    """Numbers the combinations of the keys' values from 0. None without keys."""
    codes = [_codes(table.values(key)) for key in keys]
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel() if keys else None


@dataclass(frozen=True)
class _Timeline:
    """Rows in the order of one column."""

    moments: Array
    signals: list[Array]
    """The target, or an indicator for each of its commonest classes."""
    codes: dict[str, Array]

    def series_keys(self, name: str, is_date: bool) -> tuple[str, ...] | None:
        """Returns the keys under which the rows are series, or None if they are not."""
        regular = next((keys for keys, groups in self._groupings(pairs=True) if self._is_regular(groups)), None)
        if not is_date:
            return regular
        if names_an_attribute(name):
            return regular if regular is not None and self._follows(self._groups(regular), detrend=True) else None
        if regular is not None or self._is_balanced():
            return regular or ()
        # A target may depend smoothly on an attribute, as price does on age. Only the name tells that from a trend.
        detrend = not _EVENT.fullmatch(in_words(name))
        return next((keys for keys, groups in self._groupings(pairs=False) if self._follows(groups, detrend)), None)

    def _groupings(self, pairs: bool) -> Iterator[tuple[tuple[str, ...], Array]]:
        names = list(self.codes)
        paired = combinations(names[:_MOST_PAIRED_KEYS], 2) if pairs else ()
        for keys in [(), *((name,) for name in names), *paired]:
            yield keys, self._groups(keys)

    def _groups(self, keys: tuple[str, ...]) -> Array:
        groups = np.zeros(len(self.moments), np.int64)
        for key in keys:
            groups = groups * (self.codes[key].max() + 1) + self.codes[key]
        return groups

    def _is_regular(self, groups: Array) -> bool:
        """Returns whether each group has one row at each of evenly spaced moments."""
        order = np.argsort(groups, kind="stable")
        steps = np.diff(self.moments[order])[np.diff(groups[order]) == 0]
        n_groups = len(groups) - len(steps)
        if len(groups) < n_groups * (_LEAST_MOMENTS if n_groups == 1 else _LEAST_MOMENTS_OF_SEVERAL):
            return False
        return bool((steps == 0).mean() <= _MOST_REPEATS) and _are_even(steps[steps > 0])

    def _is_balanced(self) -> bool:
        """Returns whether evenly spaced moments have the same number of rows, whatever tells those apart."""
        distinct, counts = np.unique(self.moments, return_counts=True)
        usual = np.bincount(counts).argmax()
        is_level = usual > 1 and (counts == usual).mean() >= _REGULAR_SHARE
        return bool(len(distinct) >= _LEAST_MOMENTS and is_level) and _are_even(np.diff(distinct))

    def _follows(self, groups: Array, detrend: bool) -> bool:
        """Returns whether the target's mean at a moment correlates with that at the group's moment before."""
        order = np.argsort(groups, kind="stable")
        moments, groups = self.moments[order], groups[order]
        starts = np.flatnonzero(np.r_[True, (np.diff(moments) != 0) | (np.diff(groups) != 0)])
        moments, groups = moments[starts], groups[starts]
        is_pair = np.diff(groups) == 0
        least = max(_LEAST_CORRELATION, _STANDARD_ERRORS / np.sqrt(max(is_pair.sum(), 1)))
        if least >= 1:
            return False
        for signal in self.signals:
            means = np.add.reduceat(signal[order], starts) / np.diff(np.r_[starts, len(order)])
            ranks = pl.Series(means).rank().to_numpy()  # So that a few large values decide nothing.
            rest = ranks - _group_means(ranks, groups)
            if detrend:
                powers = np.vander(pl.Series(moments).rank().to_numpy() / len(moments) - 0.5, 6)
                powers -= np.column_stack([_group_means(power, groups) for power in powers.T])
                rest = rest - powers @ np.linalg.lstsq(powers, rest)[0]
            before, after = rest[:-1][is_pair], rest[1:][is_pair]
            if before @ after > least * np.sqrt((before @ before) * (after @ after)) + 1e-6:
                return True
        return False


def _group_means(values: Array, groups: Array) -> Array:
    return np.asarray((np.bincount(groups, values) / np.bincount(groups).clip(1))[groups])


def _are_even(steps: Array) -> bool:
    usual = np.median(steps)
    return bool((abs(steps - usual) <= _STEP_TOLERANCE * usual).mean() >= _REGULAR_SHARE)


def _moments(column: pl.Series, is_date: bool) -> Array | None:
    """Returns dates, or numbers written like 2024, 2024.25 or 202403. The few long steps to a new year do no harm."""
    values = column.to_numpy()
    if column.count() < _LEAST_DATED * len(column):
        return None
    starts_with_a_year = (
        1500 * unit <= np.nanmin(values) and np.nanmax(values) <= 2200 * unit for unit in (1, 1e2, 1e4)
    )
    return values if is_date or any(starts_with_a_year) else None


def _latest(moments: Array) -> Array:
    """Returns the dated rows in order. Of a large table, the latest are enough."""
    rows = np.argsort(moments, kind="stable")[: np.count_nonzero(~np.isnan(moments))]
    starts = np.flatnonzero(np.r_[True, np.diff(moments[rows]) != 0])
    early = starts[:-_LATEST_MOMENTS]
    return rows[early[early <= len(rows) - _LATEST_ROWS].max(initial=0) :]


def _keys(table: Table, target: str) -> list[str]:
    """Returns the columns that may tell several series apart: ids first, then labels, then whole numbers."""
    kinds = table.types
    names = [name for name in kinds if kinds[name] in ("category", "time") or table.values(name).dtype == pl.Int64]
    names.sort(key=lambda name: (not holds_ids(table, name), kinds[name] == "number"))
    most = table.frame.height / _LEAST_MOMENTS_OF_SEVERAL
    keys = (name for name in names if name != target and 2 <= table.values(name).n_unique() <= most)
    return [name for name, _ in zip(keys, range(_MOST_KEYS), strict=False)]


def _codes(column: pl.Series) -> Array:
    return column.rank("dense").fill_null(0).cast(pl.Int64).to_numpy()
