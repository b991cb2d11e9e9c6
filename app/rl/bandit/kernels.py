"""The bandit's compiled arithmetic. A symmetric or triangular matrix is packed into a vector."""

import math

import numpy as np

from app.compiled import compiled
from app.rl.bandit.clicks import bent
from app.rl.bandit.features import CATEGORY, INTERCEPT, MISSING, REWARD, SQUARE
from app.rl.records import Floats, Indexes

_GRID_CELLS = 32
_REACH = 4.0
"""The standard deviations beyond which a normal distribution is taken to end."""
_DUE_SHARE, _DUE_ROOTS = 0.15, 5.0
_CATCH_UP = 0.3
"""What stands for `epsilon` while an arm is behind."""


@compiled
def _expand(row: Floats, columns: Indexes, expanded: Floats) -> None:
    """Writes a row of features as the model's columns. Features beyond the row's end are missing."""
    expanded[:] = 0.0
    expanded[INTERCEPT] = 1.0
    for feature in range(len(columns)):
        value, column = row[feature] if feature < len(row) else np.nan, columns[feature]
        if math.isnan(value):
            if column != CATEGORY:
                expanded[column + MISSING] = 1.0
        elif column == CATEGORY:
            expanded[int(value)] = 1.0
        else:
            expanded[column], expanded[column + SQUARE] = value, value * value


@compiled
def clip(row: Floats, fences: Floats) -> None:
    """Moves the row's values within their fences. The newest features may have none."""
    for feature in range(fences.shape[1]):
        if not math.isnan(row[feature]):
            row[feature] = min(max(row[feature], fences[0, feature]), fences[1, feature])


@compiled
def accumulate(
    sums: Floats, columns: Indexes, n_columns: int, rows: Floats, arms: Indexes, rewards: Floats, weights: Floats
) -> None:
    """Adds each row's weighted products of columns to its arm's lower triangle."""
    expanded = np.zeros(n_columns)
    for index in range(len(rows)):
        _expand(rows[index], columns, expanded)
        expanded[REWARD] = rewards[index]
        for first in range(n_columns):
            if expanded[first] != 0:
                weighted, products = weights[index] * expanded[first], sums[arms[index], first * (first + 1) // 2 :]
                for second in range(first + 1):
                    products[second] += weighted * expanded[second]


@compiled
def _combine(raw: Floats, sources: Indexes, multiples: Floats, terms: Floats) -> None:
    for term in range(len(terms)):
        terms[term] = 0.0
        for part in range(sources.shape[1]):
            terms[term] += multiples[term, part] * raw[sources[term, part]]


@compiled
def combine(raw: Floats, sources: Indexes, multiples: Floats) -> Floats:
    """Converts a matrix's columns from raw ones to a prior's terms."""
    terms = np.empty((len(raw), len(sources)))
    for index in range(len(raw)):
        _combine(raw[index], sources, multiples, terms[index])
    return terms


@compiled
def terms_of(rows: Floats, columns: Indexes, n_columns: int, sources: Indexes, multiples: Floats) -> Floats:
    """Converts rows of features to a prior's terms."""
    expanded, terms = np.empty(n_columns), np.empty((len(rows), len(sources)))
    for index in range(len(rows)):
        _expand(rows[index], columns, expanded)
        _combine(expanded, sources, multiples, terms[index])
    return terms


@compiled
def _substitute_forward(factor: Floats, values: Floats) -> None:
    """Solves Uᵀx = values in place. `factor` holds the rows of U, each from the diagonal on."""
    start = 0
    for column in range(len(values)):
        values[column] /= factor[start]
        solved, above, tail = values[column], factor[start + 1 :], values[column + 1 :]
        for offset in range(len(tail)):
            tail[offset] -= solved * above[offset]
        start += len(values) - column


@compiled
def solve(factor: Floats, values: Floats) -> Floats:
    """Solves UᵀUx = values."""
    solved, start = values.copy(), len(factor)
    _substitute_forward(factor, solved)
    for column in range(len(solved) - 1, -1, -1):
        start -= len(solved) - column
        for offset in range(1, len(solved) - column):
            solved[column] -= factor[start + offset] * solved[column + offset]
        solved[column] /= factor[start]
    return solved


@compiled
def posterior(
    terms: Floats, coefficients: Floats, curves: Floats, factors: Floats, noises: Floats, arms: Indexes
) -> tuple[Floats, Floats]:
    """Returns each arm's estimated reward, and its standard error."""
    means, errors, solved = np.zeros(len(arms)), np.zeros(len(arms)), np.empty(len(terms))
    for index in range(len(arms)):
        for column in range(len(terms)):
            solved[column] = terms[column]
            means[index] += terms[column] * coefficients[arms[index], column]
        means[index] = bent(means[index], curves[arms[index]])
        _substitute_forward(factors[arms[index]], solved)
        for value in solved:
            errors[index] += value * value
        errors[index] = math.sqrt(errors[index]) * noises[arms[index]]
    return means, errors


@compiled
def chances_of_being_best(means: Floats, deviations: Floats) -> Floats:
    """Returns the chance that each of some independent normal variables is the largest, by numerical integration."""
    count, low, high, top = len(means), -np.inf, -np.inf, means.max()
    for index in range(count):
        low = max(low, means[index] - top - _REACH * deviations[index])
        high = max(high, means[index] - top + _REACH * deviations[index])
    chances, below, above = np.zeros(count), np.zeros(count), np.zeros(count)
    for cell in range(_GRID_CELLS + 1):
        # The cells are narrowest at the low end, where any contender with a small deviation lies.
        edge, all_below = low + (high - low) * (cell / _GRID_CELLS) ** 3, 1.0
        for index in range(count):
            below[index] = above[index]
            score = (edge - (means[index] - top)) / deviations[index]
            above[index] = 1.0 if score > _REACH else 0.5 * math.erfc(-score / math.sqrt(2))
            all_below *= (below[index] + above[index]) / 2
        for index in range(count if cell else 0):
            chances[index] += all_below * (above[index] - below[index]) / ((below[index] + above[index]) / 2)
    total = chances.sum()
    for index in range(count):
        chances[index] /= total
    return chances


@compiled
def floors(weights: Floats, arms: Indexes, paces: Floats, epsilon: float, catches_up: bool) -> Floats:
    """Returns the least chance of each of `arms`. `weights` counts every arm's rewards.

    No estimate of error can allow for a large reward that has not come yet. So an arm that has had few of the rewards
    gets more than its part of `epsilon`, until it has a number that grows with the root of the average.
    An arm's pace is the share of decisions that its budget allows.
    """
    average, least = weights[arms].mean(), np.empty(len(arms))
    due = min(_DUE_SHARE * average, _DUE_ROOTS * math.sqrt(max(average, 0.0)))
    for index, arm in enumerate(arms):
        is_behind = catches_up and weights[arm] + 1 <= due
        least[index] = (max(epsilon, _CATCH_UP) if is_behind else epsilon) * min(1 / len(arms), paces[arm])
    return least


@compiled
def choose(
    means: Floats,
    errors: Floats,
    optimism: float,
    spread: float,
    unit: float,
    arms: Indexes,
    prices: Floats,
    least: Floats,
    draw: float,
) -> tuple[int, Floats, bool]:
    """Returns the index in `arms` that `draw` picks, the chances that it was picked with, and whether it is not best.

    An arm's estimate is raised by `optimism` times its error, and sampled with `spread` times it.
    Its price, in `unit`s, is taken off its estimate. It has at least the chance `least`.
    """
    count, evenly, best = len(arms), least.sum(), 0
    gains, hopes, deviations = np.empty(count), np.empty(count), np.empty(count)
    for index in range(count):
        gains[index] = means[index] / unit - prices[arms[index]]
        hopes[index] = gains[index] + errors[index] * optimism / unit
        deviations[index] = max(errors[index] * spread / unit, 1e-9)
        best = index if gains[index] > gains[best] else best
    chances, chosen = chances_of_being_best(hopes, deviations), 0
    for index in range(count):
        chances[index] = min(1.0, (1 - evenly) * chances[index] + least[index])
        if draw >= 0:
            chosen = index
        draw -= chances[index]
    return chosen, chances, gains[chosen] < gains[best]
