"""Measures outputs row by row, and tests whether one set of outputs is better than another beyond chance."""

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array
from app.ml.supervised.scored import Scored
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.targets import Target

stats = Deferred("scipy.stats")

_SIGNIFICANCE = 0.01
"""Stricter than usual, because the folds of a cross-validation share training rows and so vary together."""
_PERIODS = 10
_MOST_UNITS = 256
_SIGN_DRAWS = 2048


def squared_errors(target: Target, scored: Scored) -> Array:
    """Returns each row's squared error. For classes that is the Brier score, which unlike the log loss is bounded."""
    actual, outputs = target.y[scored.rows], scored.outputs
    if not target.classes:
        return np.asarray((outputs[:, 0] - actual).clip(-1e150, 1e150) ** 2)
    errors = np.einsum("ij,ij->i", outputs, outputs) - 2 * outputs[np.arange(len(actual)), actual] + 1
    return np.asarray(errors.clip(min=0))


def ranking_gains(target: Target, scored: Scored) -> Array | None:
    """Returns each row's part of the ROC AUC less 0.5. None for numbers, or for rows of one class.

    Over two classes are weighted by size: a class with one row cannot be learned while that row is held out.
    """
    actual, n_rows = target.y[scored.rows], len(scored.rows)
    if not target.classes or actual.min() == actual.max():
        return None
    gains = np.zeros(n_rows)
    for label in np.unique(actual) if target.positive is None else [target.positive]:
        share = np.mean(actual == label)
        ranks = stats.rankdata(scored.outputs[:, label]) - (n_rows + 1) / 2
        weight = share if target.positive is None else 1
        gains += weight * ((actual == label) - share) * ranks / (share * (1 - share) * n_rows**2)
    return gains


def last_known_values(target: Target, split: Split, order: Array, series: Array | None) -> Scored:
    """Predicts each test row by its series' latest training rows. A series that has none gets their overall mean."""
    train, test = split
    series = np.zeros(len(order), np.intp) if series is None else series
    latest = np.full(series.max() + 1, -np.inf)
    np.maximum.at(latest, series[train], order[train])
    last = train[order[train] == latest[series[train]]]
    sums, counts = (np.bincount(series[last], weights, len(latest)) for weights in (target.y[last], None))
    return Scored(test, np.where(counts > 0, sums / counts.clip(1), target.y[last].mean())[series[test], None])


def is_beyond_chance(gains: Array, rows: Array, splitter: Splitter) -> bool:
    """Returns whether the rows' gains add up to more than chance would give, by a paired sign-flip test.

    Rows of one group, or of one period, err together. So their gains must also pass as one unit each.
    """
    if not gains.sum() > 0 or not _passes(gains, np.arange(len(rows))):
        return False
    if splitter.order is not None:
        moments, moment_of_row = np.unique(splitter.order[rows], return_inverse=True)
        return len(moments) == 1 or _passes(gains, moment_of_row * min(_PERIODS, len(moments)) // len(moments))
    if splitter.groups is not None:
        groups, group_of_row = np.unique(splitter.groups[rows], return_inverse=True)
        return len(groups) == 1 or _passes(gains, group_of_row)
    return True


def _passes(gains: Array, unit_of_row: Array) -> bool:
    sums = np.bincount(unit_of_row % _MOST_UNITS, gains)
    if 2 ** len(sums) <= _SIGN_DRAWS:
        flips = np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1
    else:
        flips = np.random.default_rng(0).integers(2, size=(_SIGN_DRAWS, len(sums)))
    # Flipping some signs gives as large a total wherever the flipped units gained nothing together.
    p_value = np.mean(flips @ sums <= 0)
    # A handful of units cannot reach the usual level, however good the model is.
    return bool(p_value <= max(_SIGNIFICANCE, 1 / (2 * len(sums))))
