"""What a bandit's arms share: the terms of their regressions, and the belief about each term's coefficient.

Both are estimated from the arms' sums of products of raw columns, so the order of rewards does not matter.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from app.rl.bandit import clicks, kernels
from app.rl.bandit.features import CATEGORY, INTERCEPT, MISSING, REWARD, SQUARE, Features
from app.rl.records import Floats, Indexes

FENCE_ROWS = 100
_FENCE_DEVIATIONS = 20
_NO_FENCE = 1e300
_PENALTY, _USUAL_VARIANCE = 0.2, 0.1
_INTERCEPT_PENALTY = 4.0
_SQUARE_PENALTY = 12.0
"""Times that of a slope: an effect is expected to be nearly straight."""


@dataclass(frozen=True)
class Prior:
    n_rewards: int
    """The model's count of rewards when this was estimated."""
    weight: float
    sources: Indexes
    multiples: Floats
    """Each term is the sum of these multiples of its raw `sources`. The first term is the intercept."""
    coefficients: Floats
    """What each arm's coefficients are shrunk toward."""
    penalties: Floats
    """The noise's variance over each coefficient's."""
    deviation: float
    """The standard deviation of rewards."""
    fences: Floats
    """The least and the greatest value of each feature that is taken as it is."""

    @property
    def unit(self) -> float:
        """The scale of rewards, which is arbitrary while they are all the same."""
        return self.deviation or 1.0

    def fenced(self, rows: Floats) -> Floats:
        """Returns the rows with each value within its fences. The newest features may have none."""
        known, fenced = self.fences.shape[1], rows.copy()
        fenced[:, :known] = np.minimum(np.maximum(rows[:, :known], self.fences[0]), self.fences[1])
        return fenced

    def equations(self, square: Floats) -> tuple[Floats, Floats, Floats, float]:
        """Returns an arm's ridge regression of what the prior's coefficients leave of its rewards.

        That is the terms' sums of products, the same with the penalties, their sums with what is left, and its squares.
        """
        half = kernels.combine(square, self.sources, self.multiples)
        products = kernels.combine(half.T.copy(), self.sources, self.multiples)
        # The share of the diagonal outweighs rounding errors, which could make the matrix indefinite.
        precision = products + np.diag(self.penalties + 1e-9 * np.abs(products.diagonal()))
        left = half[REWARD] - products @ self.coefficients
        return products, precision, left, square[REWARD, REWARD] - self.coefficients @ (half[REWARD] + left)


def estimate_prior(total: Floats, arms: Iterable[Floats], features: Features, n_rewards: int) -> Prior:
    """Estimates the prior from the sums of all arms together, and from those of some `arms` one by one."""
    weight, is_number = total[INTERCEPT, INTERCEPT], features.columns != CATEGORY
    numbers = features.columns[is_number]
    counts = weight - total[INTERCEPT, numbers + MISSING]
    means, deviations = _moments(counts, total[INTERCEPT, numbers], total[numbers, numbers])
    varies = (deviations > 0) & (counts > 1e-9 * weight)

    reach = np.where((counts >= FENCE_ROWS) & varies, _FENCE_DEVIATIONS * deviations, _NO_FENCE)
    fences = np.full((2, len(is_number)), [[-_NO_FENCE], [_NO_FENCE]])
    fences[:, is_number] = means - reach, means + reach

    # A column of zeros or of ones is left out, so a feature changes nothing until one of its states is rewarded.
    is_flag = np.minimum(total.diagonal(), weight - total.diagonal()) > 1e-9 * weight
    is_flag[np.r_[INTERCEPT, REWARD, numbers, numbers + SQUARE]] = False
    flags, numbers = np.flatnonzero(is_flag), numbers[varies]
    plain = np.r_[INTERCEPT, flags]
    scores = _terms(numbers, means[varies], np.ones(len(numbers)), 0.0, deviations[varies])
    has_square, squares = _squares(total, numbers, counts[varies], means[varies], deviations[varies])
    as_they_are = plain[:, None].repeat(4, axis=1), np.tile([1.0, 0, 0, 0], (len(plain), 1))
    sources, multiples = map(np.concatenate, zip(as_they_are, scores, squares, strict=True))

    n_linear = len(plain) + len(numbers)
    penalties = np.full(len(sources), _penalty(total, len(numbers) + total.diagonal()[flags].sum() / (weight or 1)))
    penalties[n_linear:] *= _SQUARE_PENALTY
    mean, deviation = map(float, _moments(weight, total[INTERCEPT, REWARD], total[REWARD, REWARD]))
    coefficients = np.zeros(len(sources))
    coefficients[INTERCEPT], penalties[INTERCEPT] = mean, _INTERCEPT_PENALTY
    prior = Prior(n_rewards, weight, sources, multiples, coefficients, penalties, deviation, fences)
    return _refined(prior, len(plain) + np.flatnonzero(has_square), arms)


def fence_of(values: Floats) -> tuple[float, float]:
    """Returns bounds far beyond nearly all of a number's values. One wild value would flatten its slope for good."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) >= 2 * FENCE_ROWS else (0, 0)
    return (low - 5 * (high - low), high + 5 * (high - low)) if high > low else (-_NO_FENCE, _NO_FENCE)


def _refined(prior: Prior, roots: Indexes, arms: Iterable[Floats]) -> Prior:
    """Fits the arms without squares. Then keeps the squares that they favour, and centres the intercept on theirs.

    `roots` are the terms that have a square. The mean reward is a poor centre for the intercept, since it rises as
    each arm is kept for the states that suit it.
    """
    n_linear = len(prior.sources) - len(roots)
    linear, squares = slice(n_linear), slice(n_linear, None)
    shift = trust = 0.0
    fits = []
    for square in arms:
        _, precision, left, squared = prior.equations(square)
        across = precision[linear, squares]
        solved = np.asarray(
            np.linalg.solve(precision[linear, linear], np.c_[left[linear], np.eye(n_linear, 1), across]), float
        )
        change, intercept_variance = solved[:, 0], solved[INTERCEPT, 1]
        shift, trust = shift + change[INTERCEPT], trust + 1 - _INTERCEPT_PENALTY * intercept_variance
        information = precision.diagonal()[squares] - (across * solved[:, 2:]).sum(axis=0)
        with_error = left[squares] - change @ across
        expected = clicks.most_curvature(square, change[roots]) * information
        with_error -= with_error.clip(np.minimum(expected, 0), np.maximum(expected, 0))
        fits.append((square[0, 0], np.maximum(squared - change @ left[linear], 0), with_error, information))

    penalties = prior.penalties[squares]
    shared = (sum(fit[1] for fit in fits) + prior.unit**2) / (sum(fit[0] for fit in fits) + 1)
    log_bayes_factors = np.zeros(len(penalties))
    for weight, squared_error, with_error, information in fits:
        noise, information = max(shared, squared_error / (weight + 1)), np.maximum(information, penalties)
        log_bayes_factors += (with_error**2 / information / noise - np.log(information / penalties)) / 2

    kept = np.r_[:n_linear, n_linear + np.flatnonzero(log_bayes_factors > 1e-6)]
    coefficients = prior.coefficients[kept]
    coefficients[INTERCEPT] += shift / max(trust, 1e-3)
    return replace(
        prior,
        sources=prior.sources[kept],
        multiples=prior.multiples[kept],
        coefficients=coefficients,
        penalties=prior.penalties[kept],
    )


def _terms(numbers: Indexes, offsets: Floats, slopes: Floats, curve: float, scales: Floats) -> tuple[Indexes, Floats]:
    """Returns the sources and multiples of (curve·x² + slope·x − offset) / scale, which is 0 where x is missing."""
    sources = np.c_[np.full_like(numbers, INTERCEPT), numbers + MISSING, numbers, numbers + SQUARE]
    return sources, np.c_[-offsets, offsets, slopes, np.full(len(numbers), curve)] / scales[:, None]


def _squares(
    total: Floats, numbers: Indexes, counts: Floats, means: Floats, deviations: Floats
) -> tuple[NDArray[np.bool_], tuple[Indexes, Floats]]:
    """Returns which numbers have a square, and the terms that standardise what a straight line leaves of it."""
    squares = numbers + SQUARE
    second, third, fourth = (total[first, squares] / counts for first in (INTERCEPT, numbers, squares))
    slopes = (third - second * means) / deviations**2
    variances = fourth - second**2 - (slopes * deviations) ** 2
    # Only rounding errors are left of a number with two values, or of one that lies far from its first value.
    has = variances > 1e-6 * fourth
    return has, _terms(numbers[has], (second - slopes * means)[has], -slopes[has], 1.0, np.sqrt(variances[has]))


def _penalty(total: Floats, n_features: float) -> float:
    """Returns how many rewards the belief is worth that a feature has no effect.

    It is worth more among many features, most of which do little, and where clicks are rare, since each says little.
    """
    rate = (total[INTERCEPT, REWARD] + 1) / (total[INTERCEPT, INTERCEPT] + 2)
    variance = rate * (1 - rate) if clicks.are_clicks(total) else _USUAL_VARIANCE
    return float(_PENALTY * math.sqrt(max(n_features, 1)) / variance)


def _moments(counts: Floats, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Returns means and standard deviations. One that is within rounding errors is 0."""
    counts = np.maximum(counts, 1e-100)
    means, mean_squares = sums / counts, squares / counts
    variances = mean_squares - means**2
    return means, np.sqrt(np.where(variances > np.maximum(1e-11 * mean_squares, 1e-60), variances, 0))
