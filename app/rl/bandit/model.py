"""A Bayesian linear regression of the reward for each arm, which `clicks` refines where rewards are 0 or 1.

All that is learned is sums of products of raw columns, so the order of rewards does not matter. Units are taken out
only when the sums are solved.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.rl.bandit import clicks, kernels
from app.rl.bandit.features import CATEGORY, INTERCEPT, REWARD, Features
from app.rl.records import Floats, Indexes

_FENCE_DEVIATIONS = 20
_FENCE_ROWS = 100
_NO_FENCE = 1e300
_STALE_SHARE, _STALE_REWARDS = 0.05, 2_000
_PENALTY, _USUAL_VARIANCE = 0.35, 0.1


@dataclass(frozen=True)
class Prior:
    """What the arms share, estimated from all their sums."""

    n_rewards: int
    """The model's count of rewards when this was estimated."""
    weight: float
    used: Indexes
    """The columns that vary, after the intercept."""
    means: Floats
    scales: Floats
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

    def standardised(self, square: Floats) -> tuple[Floats, Floats]:
        """Converts an arm's sums to those of the standardised columns: with each other, and with the reward."""
        half = _standardised(square, self.used, self.means, self.scales)
        return _standardised(half.T, self.used, self.means, self.scales), half[REWARD]


class Fit:
    """The arms' posteriors under one prior. An arm is solved again when it is next needed after a change."""

    def __init__(self, prior: Prior, n_arms: int) -> None:
        size = len(prior.used)
        self.prior, self.stale = prior, set(range(n_arms))
        self.coefficients, self.factors = np.zeros((n_arms, size)), np.zeros((n_arms, _packed_size(size)))
        self.curves = np.zeros((n_arms, 3))
        self._squared_errors, self.weights = np.zeros(n_arms), np.zeros(n_arms)
        self._are_clicks = np.ones(n_arms, bool)
        self.noises = np.full(n_arms, prior.unit)
        """The standard deviation of each arm's rewards around its estimates."""

    def solve(self, arm: int, square: Floats) -> None:
        prior = self.prior
        products, with_reward = prior.standardised(square)
        unexplained = with_reward - products @ prior.coefficients
        # The share of the diagonal outweighs rounding errors, which could make the matrix indefinite.
        precision = products + np.diag(prior.penalties + 1e-9 * np.abs(products.diagonal()))
        factor = np.linalg.cholesky(precision)
        self.factors[arm] = factor.T[_upper(len(factor))]
        change = kernels.solve(self.factors[arm], unexplained)
        self.coefficients[arm] = coefficients = prior.coefficients + change
        self.curves[arm] = clicks.curve_of(square, products, coefficients, prior.coefficients[INTERCEPT])
        explained = prior.coefficients @ (with_reward + unexplained) + change @ unexplained
        self._are_clicks[arm] = clicks.are_clicks(square)
        self._squared_errors[arm], self.weights[arm] = max(square[REWARD, REWARD] - explained, 0), square[0, 0]
        shared = (self._squared_errors.sum() + prior.unit**2) / (self.weights.sum() + 1)
        # An arm that seems steadier than the others may not have paid yet, but one that varies more really does.
        # Clicks have no large rewards to allow for, and are learned faster with the shared figure.
        own = np.where(self._are_clicks, 0, self._squared_errors / (self.weights + 1))
        self.noises = np.sqrt(np.maximum(own, shared))
        self.stale.discard(arm)

    def posterior(self, features: Features, row: Floats, arms: Indexes) -> tuple[Floats, Floats]:
        """Returns each arm's estimated reward for a row, and its standard error."""
        prior = self.prior
        scores = kernels.standardise(row, features.columns, features.n_columns, prior.used, prior.means, prior.scales)
        return kernels.posterior(scores, self.coefficients, self.curves, self.factors, self.noises, arms)


class Model:
    def __init__(self, n_arms: int) -> None:
        self.features = Features({})
        self.sums = np.zeros((n_arms, _packed_size(self.features.n_columns)))
        self.n_rewards = 0
        self.prior = self._estimate_prior()
        """Estimating a prior means solving every arm, so it is kept until there are notably more rewards."""
        self._fit: Fit | None = None

    @property
    def nbytes(self) -> int:
        return self.sums.nbytes + (self._fit.factors.nbytes if self._fit else 0)

    def set_features(self, features: Features) -> None:
        known, self.features = len(self.features.by_name), features
        if (lacking := _packed_size(features.n_columns) - self.sums.shape[1]) > 0:
            # With room to spare, since levels come one at a time.
            self.sums = np.pad(self.sums, ((0, 0), (0, lacking + self.sums.shape[1] // 8)))
        for column in features.columns[known:]:
            if column != CATEGORY:
                # A new number was missing in all rows so far, so that column repeats the intercept's.
                indexes = _square_indexes(features.n_columns)
                self.sums[:, indexes[column + 1]] = self.sums[:, indexes[INTERCEPT]]
                self.sums[:, indexes[column + 1, column + 1]] = self.sums[:, 0]

    def clear_arm(self, arm: int) -> None:
        """Forgets an arm, or adds it if it is the next."""
        self.sums = np.pad(self.sums, ((0, int(arm == len(self.sums))), (0, 0)))
        self.sums[arm], self._fit = 0, None

    def add(self, rows: Floats, arms: Indexes, rewards: Floats, weights: Floats) -> None:
        """Learns rewards. A negative weight takes one back."""
        kernels.accumulate(self.sums, self.features.columns, self.features.n_columns, rows, arms, rewards, weights)
        self.n_rewards += len(rows)
        if self._fit:
            self._fit.stale.update(arms.tolist())

    def fenced_examples(self, rows: Floats) -> Floats:
        """Returns the rows within the prior's fences and their own, since there may be no prior yet."""
        rows = self.prior.fenced(rows)
        for index in np.flatnonzero(self.features.columns != CATEGORY) if len(rows) >= _FENCE_ROWS else ():
            rows[:, index] = rows[:, index].clip(*fence_of(rows[:, index]))
        return rows

    def merge(self, other: "Model", weight: float) -> None:
        """Adds the sums of a model whose features extend this one's."""
        self.set_features(other.features)
        size = _packed_size(other.features.n_columns)
        self.sums[:, :size] += weight * other.sums[:, :size]
        self.n_rewards, self._fit = self.n_rewards + other.n_rewards, None

    def discount(self, factor: float) -> None:
        self.sums *= factor
        self._fit = None

    def fit(self, arms: set[int] | None = None) -> Fit:
        """Returns the posteriors, with `arms` or else all up to date. Its prior may be newer than `self.prior`."""
        prior, fit = self.prior, self._fit
        if self.n_rewards - prior.n_rewards > min(_STALE_SHARE * prior.weight, _STALE_REWARDS):
            prior = fit.prior if fit and fit.prior.n_rewards == self.n_rewards else self._estimate_prior()
        if fit is None or fit.prior is not prior:
            fit = self._fit = Fit(prior, len(self.sums))
        if fit.stale:
            for arm in fit.stale & (fit.stale if arms is None else arms):
                fit.solve(arm, self._square(self.sums[arm]))
        return fit

    def policy(self, arms: list[int]) -> "Policy":
        fit = self.fit(set(arms))
        return Policy(self.features, fit.prior, np.array(arms, np.int64), fit.coefficients[arms], fit.curves[arms])

    def _square(self, packed: Floats) -> Floats:
        return packed[_square_indexes(self.features.n_columns)]

    def _estimate_prior(self) -> Prior:
        total = self._square(self.sums.sum(axis=0))
        weight, is_number = total[0, 0], self.features.columns != CATEGORY
        numbers = self.features.columns[is_number]
        means, scales = np.zeros(len(total)), np.ones(len(total))
        # A column of zeros or of ones is left out, so a feature changes nothing until one of its states is rewarded.
        varies = np.minimum(total.diagonal(), weight - total.diagonal()) > 1e-9 * weight
        counts = weight - total[INTERCEPT, numbers + 1]
        means[numbers], scales[numbers] = _moments(counts, total[INTERCEPT, numbers], total[numbers, numbers])
        varies[numbers], varies[INTERCEPT], varies[REWARD] = (
            (scales[numbers] > 0) & (counts > 1e-9 * weight),
            True,
            False,
        )
        used = np.flatnonzero(varies)

        reach = np.where((counts >= _FENCE_ROWS) & varies[numbers], _FENCE_DEVIATIONS * scales[numbers], _NO_FENCE)
        fences = np.full((2, len(is_number)), [[-_NO_FENCE], [_NO_FENCE]])
        fences[:, is_number] = means[numbers] - reach, means[numbers] + reach

        mean, deviation = map(float, _moments(weight, total[INTERCEPT, REWARD], total[REWARD, REWARD]))
        coefficients, penalties = np.zeros(len(used)), np.full(len(used), _penalty(total, used, numbers))
        coefficients[INTERCEPT], penalties[INTERCEPT] = mean, 1
        return Prior(
            self.n_rewards, weight, used, means[used], scales[used], coefficients, penalties, deviation, fences
        )


@dataclass(frozen=True)
class Policy:
    """A copy of some arms' estimates."""

    features: Features
    prior: Prior
    arms: Indexes
    coefficients: Floats
    curves: Floats

    def estimates(self, rows: Floats) -> Floats:
        """Returns each row's estimated reward for each of `arms`."""
        prior, features = self.prior, self.features
        scores = kernels.standardise_all(
            prior.fenced(rows), features.columns, features.n_columns, prior.used, prior.means, prior.scales
        )
        estimates = scores @ self.coefficients.T
        clicks.bend(estimates, self.curves)
        return estimates

    def greedy(self, rows: Floats) -> tuple[Indexes, Floats]:
        """Returns each row's best arm, and its estimated reward."""
        estimates = self.estimates(rows)
        return self.arms[estimates.argmax(axis=1)], estimates.max(axis=1)


def fence_of(values: Floats) -> tuple[float, float]:
    """Returns bounds far beyond nearly all of a number's values. One wild value would flatten its slope for good."""
    values = values[~np.isnan(values)]
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) >= 2 * _FENCE_ROWS else (0, 0)
    return (low - 5 * (high - low), high + 5 * (high - low)) if high > low else (-_NO_FENCE, _NO_FENCE)


def _penalty(total: Floats, used: Indexes, numbers: Indexes) -> float:
    """Returns how many rewards the belief is worth that a feature has no effect.

    It is worth more among many features, most of which do little, and where clicks are rare, since each says little.
    """
    weight, is_number = total[INTERCEPT, INTERCEPT], np.isin(used[1:], numbers)
    n_features = is_number.sum() + total.diagonal()[used[1:][~is_number]].sum() / (weight or 1)
    rate = (total[INTERCEPT, REWARD] + 1) / (weight + 2)
    variance = rate * (1 - rate) if clicks.are_clicks(total) else _USUAL_VARIANCE
    return float(_PENALTY * math.sqrt(max(n_features, 1)) / variance)


def _standardised(square: Floats, used: Indexes, means: Floats, scales: Floats) -> Floats:
    """Does to the columns of a matrix of sums what `kernels.standardise` does to those of a row."""
    present = square[:, :1] - square.take(used + 1, axis=1, mode="clip")
    return (square.take(used, axis=1) - means * present) / scales


def _moments(counts: Floats, sums: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Returns means and standard deviations. One that is within rounding errors is 0."""
    counts = np.maximum(counts, 1e-100)
    means, mean_squares = sums / counts, squares / counts
    variances = mean_squares - means**2
    return means, np.sqrt(np.where(variances > np.maximum(1e-11 * mean_squares, 1e-60), variances, 0))


def _packed_size(size: int) -> int:
    return size * (size + 1) // 2


@lru_cache(4)
def _square_indexes(size: int) -> Indexes:
    """Returns the index in a packed lower triangle of each cell of a symmetric matrix."""
    indexes = np.arange(size)
    larger = np.maximum.outer(indexes, indexes)
    result: Indexes = larger * (larger + 1) // 2 + np.minimum.outer(indexes, indexes)
    return result


@lru_cache(4)
def _upper(size: int) -> Indexes:
    return ~np.tri(size, k=-1, dtype=bool)
