"""Target encoding: what a level says about the target, fitted on all rows and on each fold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder, numeric_block, numeric_positions
from app.ml.features.feature import FIRST_LEVEL
from app.ml.supervised.algorithm import Examples
from app.ml.supervised.splits import Split

_MOST_SCORES = 30
_SWEEPS = 3
_PRIOR_ROWS = (0.5, 200.0)
"""The least and most rows without any effect that are added to each level's own."""
_MOST_NUMBERS = 200
_PENALTY = 10.0


class CrossFitted(NamedTuple):
    weights: Array
    """Fitted on all rows. A row per code or term, a column per score."""
    out_of_fold: Array
    """Each row's scores by the fold that tests it, or 0 if none does."""


class Backfit(NamedTuple):
    """A linear model of the numbers and categories, fitted on the rows of `train`."""

    train: Array
    test: Array
    by_code: dict[int, Array]
    """The effects of each category, by its position."""
    residuals: Array
    """What it leaves of the first score, in the rows of `train`."""


def scores_of(examples: Examples) -> Array:
    """Returns the target as columns: a number's standard score, or a 0/1 column for each of the commonest classes."""
    y = examples.y
    if not examples.classes:
        return np.asarray((y - y.mean()) / (y.std() or 1))[:, None]
    commonest = np.sort(np.argsort(-np.bincount(y), kind="stable")[:_MOST_SCORES])
    return np.asarray(y[:, None] == (commonest[1:] if len(commonest) == 2 else commonest), float)


def backfits(encoder: Encoder, values: Array, scores: Array, folds: Sequence[Split]) -> list[Backfit]:
    """Fits all rows, and then each fold."""
    features = encoder.features
    codes = {at: values[:, at].astype(np.intp) for at, feature in enumerate(features) if feature.has_levels}
    sizes = {at: FIRST_LEVEL + len(features[at].levels) for at in codes}
    numbers = _standard_scores(numeric_block(numeric_positions(features), encoder.dates, values)[:, :_MOST_NUMBERS])
    found = []
    for train, test in [(np.arange(len(values)), np.arange(0)), *folds]:
        by_code, left = _backfitted(
            numbers[train], {at: each[train] for at, each in codes.items()}, sizes, scores[train]
        )
        found.append(Backfit(train, test, by_code, left[:, 0].copy()))
    return found


def level_effects(at: int, values: Array, fits: Sequence[Backfit]) -> CrossFitted:
    """Returns the effects of the category at a position."""
    found = CrossFitted(fits[0].by_code[at], np.zeros((len(values), fits[0].by_code[at].shape[1])))
    for fit in fits:
        found.out_of_fold[fit.test] = fit.by_code[at][values[fit.test, at].astype(np.intp)]
    return found


def _standard_scores(numbers: Array) -> Array:
    """Returns standard scores that no extreme value can spoil. A missing value gets 0."""
    found = np.zeros(numbers.shape)
    for at, column in enumerate(numbers.T):
        if len(known := column[~np.isnan(column)]):
            low, high = np.quantile(known, [0.01, 0.99])
            known = (known.clip(low, high) - low) / (high - low or 1)
            found[~np.isnan(column), at] = (known - known.mean()) / (known.std() or 1)
    return found


def _backfitted(
    numbers: Array, codes: dict[int, Array], sizes: dict[int, int], scores: Array
) -> tuple[dict[int, Array], Array]:
    """Fits each category to what the numbers and the other categories leave, so that those are no noise to it."""
    left, numbers = scores - scores.mean(axis=0), numbers - numbers.mean(axis=0)
    inverse = np.linalg.inv(numbers.T @ numbers + _PENALTY * np.eye(numbers.shape[1]))
    weights = {at: np.zeros((sizes[at], scores.shape[1])) for at in codes}
    for _ in range(_SWEEPS):
        left -= numbers @ (inverse @ (numbers.T @ left))
        for at in sorted(codes, key=sizes.__getitem__):
            left += weights[at][codes[at]]
            weights[at] = np.column_stack([_shrunk_means(codes[at], sizes[at], each) for each in left.T])
            left -= weights[at][codes[at]]
    return weights, left


def _shrunk_means(codes: Array, size: int, values: Array) -> Array:
    """Returns each code's mean, shrunk by as much as the codes differ only by chance (empirical Bayes)."""
    values = values - values.mean()
    counts, sums, n_rows = np.bincount(codes, minlength=size), np.bincount(codes, values, size), len(codes)
    n_seen, explained = np.count_nonzero(counts), (sums**2 / counts.clip(1)).sum()
    if n_seen in (1, n_rows):
        return np.zeros(size)
    within = (values @ values - explained) / (n_rows - n_seen)
    between = (explained - (n_seen - 1) * within) / (n_rows - counts @ counts / n_rows)
    prior_rows = np.clip(within / between, *_PRIOR_ROWS) if between > 0 else _PRIOR_ROWS[1]
    return np.asarray(sums / (counts + prior_rows))
