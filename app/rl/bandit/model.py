"""A Bayesian linear regression of the reward for each arm, which `clicks` refines where rewards are 0 or 1.

All that is learned is sums of products of raw columns, so the order of rewards does not matter. Units are taken out
only when the sums are solved.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from app.rl.bandit import clicks, kernels
from app.rl.bandit.features import CATEGORY, INTERCEPT, MISSING, Features
from app.rl.bandit.prior import FENCE_ROWS, Prior, estimate_prior, fence_of
from app.rl.records import Floats, Indexes

_STALE_SHARE, _STALE_REWARDS = 0.05, 2_000
_ARMS_FOR_PRIOR = 20
"""The prior looks at so many arms one by one, those with the most rewards, since each takes a fit."""


class Fit:
    """The arms' posteriors under one prior. An arm is solved again when it is next needed after a change."""

    def __init__(self, prior: Prior, n_arms: int) -> None:
        size = len(prior.sources)
        self.prior, self.stale = prior, set(range(n_arms))
        self.coefficients, self.factors = np.zeros((n_arms, size)), np.zeros((n_arms, _packed_size(size)))
        self.curves = np.zeros((n_arms, 3))
        self._squared_errors, self.weights = np.zeros(n_arms), np.zeros(n_arms)
        self._are_clicks = np.ones(n_arms, bool)
        self.noises = np.full(n_arms, prior.unit)
        """The standard deviation of each arm's rewards around its estimates."""

    def solve(self, arm: int, square: Floats) -> None:
        prior = self.prior
        products, precision, left, squared = prior.equations(square)
        factor = np.linalg.cholesky(precision)
        self.factors[arm] = factor.T[_upper(len(factor))]
        change = kernels.solve(self.factors[arm], left)
        self.coefficients[arm] = coefficients = prior.coefficients + change
        self.curves[arm] = clicks.curve_of(square, products, coefficients, prior.coefficients[INTERCEPT])
        self._are_clicks[arm] = clicks.are_clicks(square)
        self._squared_errors[arm], self.weights[arm] = max(squared - float(change @ left), 0), square[0, 0]
        shared = (self._squared_errors.sum() + prior.unit**2) / (self.weights.sum() + 1)
        # An arm that seems steadier than the others may not have paid yet, but one that varies more really does.
        # Clicks have no large rewards to allow for, and are learned faster with the shared figure.
        own = np.where(self._are_clicks, 0, self._squared_errors / (self.weights + 1))
        self.noises = np.sqrt(np.maximum(own, shared))
        self.stale.discard(arm)

    def posterior(self, features: Features, row: Floats, arms: Indexes) -> tuple[Floats, Floats]:
        """Returns each arm's estimated reward for a row, and its standard error."""
        terms = kernels.terms_of(
            row[None], features.columns, features.n_columns, self.prior.sources, self.prior.multiples
        )
        return kernels.posterior(terms[0], self.coefficients, self.curves, self.factors, self.noises, arms)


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
                self.sums[:, indexes[column + MISSING]] = self.sums[:, indexes[INTERCEPT]]
                self.sums[:, indexes[column + MISSING, column + MISSING]] = self.sums[:, 0]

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
        for index in np.flatnonzero(self.features.columns != CATEGORY) if len(rows) >= FENCE_ROWS else ():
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
        weights = self.sums[:, 0]
        arms = [arm for arm in np.argsort(-weights, kind="stable")[:_ARMS_FOR_PRIOR] if weights[arm] > 0]
        total, each = self._square(self.sums.sum(axis=0)), (self._square(self.sums[arm]) for arm in arms)
        return estimate_prior(total, each, self.features, self.n_rewards)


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
        terms = kernels.terms_of(
            prior.fenced(rows), features.columns, features.n_columns, prior.sources, prior.multiples
        )
        estimates = terms @ self.coefficients.T
        clicks.bend(estimates, self.curves)
        return estimates

    def greedy(self, rows: Floats) -> tuple[Indexes, Floats]:
        """Returns each row's best arm, and its estimated reward."""
        estimates = self.estimates(rows)
        return self.arms[estimates.argmax(axis=1)], estimates.max(axis=1)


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
