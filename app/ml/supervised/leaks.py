"""Finds features that give the target away, in all rows or in some."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from app.errors import shown
from app.libraries import Deferred
from app.messages import Message, joined, tr
from app.ml.arrays import Array
from app.ml.features.feature import MISSING, Feature, as_floats
from app.ml.features.reader import FeatureValues
from app.ml.supervised.targets import Target
from app.schema import Notice

special = Deferred("scipy.special")

_LEAK_ROWS = range(20, 20_001)
_LEAK_ERROR = 0.01
_MOST_WARNINGS = 10

_EXCEPTIONS = 0.02
"""The share of the marked rows that may have another class."""
_LEAST_COVERED = 0.1
"""The share of a class that must be marked."""
_NEARLY_ALL = 0.9
_BY_CHANCE = 1e-6
_SMALL_CLASS = 0.4
_MOST_COLUMNS_WITH_PURE_LEVELS = 2

_REMEDY = tr("If it is not known at the time of predicting, the scores are too good: put it in `exclude`.")


class _Marked(NamedTuple):
    """Rows that a feature tells apart, and that nearly all have the class `label`."""

    label: int
    n_rows: int
    n_of_label: int


class _Outcomes(NamedTuple):
    """The rows' targets, and the errors of guessing each from the one before it."""

    y: Array
    are_classes: bool
    error_by_chance: float
    """The mean error in a random order."""
    unavoidable_errors: int
    """Even a perfect order must pass from each class to the next once."""

    @classmethod
    def of(cls, y: Array, are_classes: bool) -> "_Outcomes":
        if not are_classes:
            return cls(y, False, 2 * y.var(), 0)
        sizes = np.unique(y, return_counts=True)[1]
        return cls(y, True, 1 - ((sizes / len(y)) ** 2).sum(), len(sizes) - 1 if sizes.min() >= 5 else 0)


class _Ranking(NamedTuple):
    """A column's rows in the order of their values, with the missing ones last. Ties are in any order."""

    order: Array
    ranks: Array
    """For each place in `order`, the number of smaller values, counting equal ones once."""

    @classmethod
    def of(cls, values: Array) -> "_Ranking":
        values = np.fmin(values, np.finfo(float).max)  # Missing values are then equal, and NumPy sorts quicker.
        order, ranks = values.argsort(), np.zeros(len(values), np.int64)
        ordered = values[order]
        np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
        return cls(order, ranks)


def target_leaks(
    features: Sequence[Feature],
    feature_values: FeatureValues,
    target: Target,
    rows: Array,
    seed: int,
    time: pl.Series | None,
    keys: Sequence[str],
) -> list[Notice]:
    """Warns of features that leak the target. In a series, `time` orders the rows and `keys` tell several apart."""
    rows = np.random.default_rng(seed).permutation(rows)[: _LEAK_ROWS[-1]]
    y = target.y[rows]
    if len(rows) not in _LEAK_ROWS or y.min() == y.max():
        return []
    least_error, outcomes = _LEAK_ERROR, _Outcomes.of(y, bool(target.classes))
    if time is not None and not target.classes:
        # A series follows its date by nature, and so its earlier values and anything else that grows with time.
        by_time = _Ranking.of(as_floats(time).to_numpy()[rows])
        least_error = min(least_error, _error_of_order(by_time, outcomes, True) / 2)
    found: list[Message] = []
    by_levels: list[Message] = []
    for position, feature in enumerate(features):
        if feature.name in keys or (time is not None and feature.name == time.name):
            continue
        if (bag := feature_values.bags.get(position)) is not None:
            values = np.where(np.diff(bag.starts)[rows] > 0, 1.0, np.nan)
        else:
            values = feature_values.values[rows, position]
        is_missing = values == MISSING if feature.has_levels else np.isnan(values)
        ranking = _Ranking.of(values)
        if _error_of_order(ranking, outcomes, feature.is_numeric) < least_error:
            found.append(tr("Column {name} alone gives the target away.", name=shown(feature.name)))
        elif not target.classes:
            continue
        elif marked := _by_missing_values(is_missing, y) or _by_unusual_values(ranking, y):
            found.append(_partial_leak(feature, target, marked))
        elif feature.has_levels and target.positive is not None and (marked := _by_levels(values.astype(np.intp), y)):
            by_levels.append(_partial_leak(feature, target, marked))
    # Where many columns have such levels, the class follows from the features by nature, as a species does.
    found += by_levels if len(by_levels) <= _MOST_COLUMNS_WITH_PURE_LEVELS else []
    return [Notice(code="target_leak", detail=joined([each, _REMEDY])) for each in found[:_MOST_WARNINGS]]


def _partial_leak(feature: Feature, target: Target, marked: _Marked) -> Message:
    return tr(
        "Column {name} gives part of the target away: it singles out {n_rows:,} rows, and {n_of_label:,} of them "
        "have the class {label}.",
        name=shown(feature.name),
        n_rows=marked.n_rows,
        n_of_label=marked.n_of_label,
        label=shown(target.classes[marked.label]),
    )


def _marked(is_marked: Array, y: Array) -> _Marked | None:
    """Returns the marked rows if they are a good part of one class, and purer than its size or chance explains."""
    if not (n_rows := int(np.count_nonzero(is_marked))):
        return None
    counts = np.bincount(y[is_marked])
    label = int(counts.argmax())
    hits, share = int(counts[label]), np.count_nonzero(y == label) / len(y)
    is_pure = n_rows - hits <= min(_EXCEPTIONS, (1 - share) / 20) * n_rows
    if is_pure and hits >= _LEAST_COVERED * share * len(y) and special.bdtrc(hits - 1, n_rows, share) < _BY_CHANCE:
        return _Marked(label, n_rows, hits)
    return None


def _by_missing_values(is_missing: Array, y: Array) -> _Marked | None:
    return (_marked(is_missing, y) or _marked(~is_missing, y)) if is_missing.any() else None


def _by_unusual_values(ranking: _Ranking, y: Array) -> _Marked | None:
    """Finds a column that has one value, like "none" or 0, except in rows of one class."""
    if not (marked := _marked(ranking.ranks != np.bincount(ranking.ranks).argmax(), y[ranking.order])):
        return None
    # Honest features often rule out the smaller class for some rows: nobody who has paid in advance defaults.
    size = np.sum(y == marked.label)
    return marked if size <= len(y) / 2 or marked.n_of_label >= _NEARLY_ALL * size else None


def _by_levels(codes: Array, y: Array) -> _Marked | None:
    """Finds levels that only the smaller of two classes has, among levels that both have."""
    label = int(np.bincount(y).argmin())
    share, sizes, hits = np.mean(y == label), np.bincount(codes), np.bincount(codes, y == label)
    # Each level must be beyond chance by itself, since among many small ones some are always pure.
    is_pure = (sizes - hits <= _EXCEPTIONS / 2 * sizes) & (share**hits * len(sizes) < 1e-3)
    return _marked(is_pure[codes], y) if share <= _SMALL_CLASS else None


def _error_of_order(ranking: _Ranking, outcomes: _Outcomes, is_numeric: bool) -> float:
    """Returns the error of guessing each row's target from its neighbour, relative to a random order."""
    y = outcomes.y[ranking.order]
    errors = y[1:] != y[:-1] if outcomes.are_classes else np.diff(y) ** 2
    within_value = ranking.ranks[1:] == ranking.ranks[:-1]
    if np.count_nonzero(within_value) >= 0.75 * len(errors):
        return float(errors[within_value].mean() / outcomes.error_by_chance)
    if not is_numeric:
        return 1.0
    return float((errors.sum() - outcomes.unavoidable_errors) / len(errors) / outcomes.error_by_chance)
