"""Shapley values of whole features: a feature that is left out takes its value from a training row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np

from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.background import Background
from app.ml.features.reader import FeatureValues
from app.ml.features.text import Bag
from app.ml.frozen.base import FrozenEstimator, Part
from app.ml.frozen.explainer import ExplainContext, Explanation
from app.ml.frozen.linear import Linear
from app.ml.frozen.steps import Steps, narrowed, widened
from app.ml.term_shares import term_shares

ABSENT = "(absent)"
"""Stands in `terms` for all the terms that the row lacks."""

_BUDGET = 6e7
"""For estimating one row, in the unit of `FrozenEstimator.cost`."""
_BUDGET_IF_EXACT = 1e8
_BUDGETED_STEPS = 70
"""With more steps the time grows in proportion, and the precision stays."""
_PAIRS = (8, 400)
_MOST_EXACT_FEATURES = 16
_CHUNK_CELLS = 2**19
_ROUNDING = 1e-14


def is_additive(estimator: FrozenEstimator) -> bool:
    """Returns whether the mean training row gives the exact values, so that no background is needed."""
    return isinstance(estimator, Linear) and estimator.link == "identity"


@dataclass(frozen=True)
class _Estimate:
    by_feature: Array
    variances: Array
    """Of each feature's gain, among the background rows."""
    by_term: dict[tuple[int, str], float]
    """For the terms that the row has, with the position of their feature."""


class Shapley:
    """Splits outputs into contributions. The draws are seeded, so a row's explanation is always the same."""

    def __init__(self, estimator: FrozenEstimator, context: ExplainContext, background: Background | None) -> None:
        self._estimator, self._context = estimator, context
        if background is None:
            background = _of_mean_row(estimator, context.average)
        parts, self._bases = estimator.parts(context.encoder), background.mean_outputs
        average = context.average if estimator.takes_matrix else None
        self._games = [
            _Game(part, rows, background.weights, average, len(self._bases), 1 / len(parts))
            for part, rows in zip(parts, background.rows, strict=True)
        ]

    @property
    def cost(self) -> float:
        """The approximate cost of explaining one row."""
        return sum(game.cost for game in self._games)

    def explain(self, feature_values: FeatureValues, columns: Array | None) -> list[Explanation]:
        """Explains one output of each row: the one that `columns` picks, or else the first."""
        outputs = self._estimator.predict_values(self._context.encoder, feature_values)
        matrices = [game.part.encoder.transform(feature_values) for game in self._games]

        def bags_of(row: int) -> dict[int, Bag]:
            return feature_values.take(slice(row, row + 1)).bags

        return [
            self._explain_row([x[row : row + 1] for x in matrices], bags_of(row), outputs[row], output)
            for row, output in enumerate([0] * len(outputs) if columns is None else columns.tolist())
        ]

    def _explain_row(
        self, matrices: Sequence[Matrix], bags: dict[int, Bag], outputs: Array, output: int
    ) -> Explanation:
        by_feature, variances = np.zeros((2, len(self._context.encoder.features)))
        by_term: dict[tuple[int, str], float] = defaultdict(float)
        for game, x in zip(self._games, matrices, strict=True):
            weight, estimate = game.part.weight, game.estimate(x, bags, output)
            by_feature += weight * estimate.by_feature
            variances += weight**2 * estimate.variances
            for term, value in estimate.by_term.items():
                by_term[term] += weight * value
        # The background's mean output is not quite that of all rows. The least certain features take the difference.
        base, doubts = self._bases[output], variances + 1e-12 * by_feature**2
        if 0 < doubts.sum() < np.inf:
            by_feature += (outputs[output] - base - by_feature.sum()) * (doubts / doubts.sum())
        else:
            base = outputs[output] - by_feature.sum()
        explanation = {"base": float(base), "contributions": self._context.by_feature(by_feature + 0.0)}
        return explanation | ({"terms": self._terms(by_feature, by_term)} if self._games[0].is_bag.any() else {})

    def _terms(self, by_feature: Array, by_term: dict[tuple[int, str], float]) -> list[dict[str, object]]:
        """Lists the row's terms, the largest first, and then what is left of each text's contribution."""
        listed, left = sorted(by_term.items(), key=lambda each: -abs(each[1])), by_feature.copy()
        for (at, _), value in listed:
            left[at] -= value
        listed += [((at, ABSENT), left[at]) for at in np.flatnonzero(self._games[0].is_bag).tolist()]
        features = self._context.encoder.features
        return [
            {"feature": features[at].name, "term": term, "contribution": float(value) + 0.0}
            for (at, term), value in listed
        ]


def _of_mean_row(estimator: FrozenEstimator, average: Array) -> Background:
    row = average[None]
    return Background(rows=[row], weights=np.ones(1), mean_outputs=estimator.predict(row)[0])


@dataclass(frozen=True)
class _Game:
    """The Shapley values of one of an estimator's parts."""

    part: Part
    rows: Matrix
    weights: Array
    average: Array | None
    """The mean of all training rows, if it is known."""
    n_outputs: int
    share_of_budget: float

    @cached_property
    def n_features(self) -> int:
        return len(self.part.encoder.features)

    @cached_property
    def is_bag(self) -> Array:
        return np.array([feature.type in ("text", "items") for feature in self.part.encoder.features])

    @cached_property
    def cost(self) -> float:
        if is_additive(self.part.estimator):
            return 10 * self.part.encoder.width
        n_columns = len(narrowed(self.part.encoder, self.rows)[0])
        exact, n_steps = self._cost_if_exact(n_columns), self.n_features + 20 * int(self.is_bag.sum())
        sampled = 2 * self._n_pairs(n_steps, n_columns) * self._cost_of_order(n_steps, n_columns)
        return sampled if exact is None else exact + sampled * self.is_bag.any()

    def estimate(self, x: Matrix, bags: dict[int, Bag], output: int) -> _Estimate:
        _, encoder, estimator = self.part
        if isinstance(estimator, Linear) and is_additive(estimator):
            row = dense(x)[0]
            gains = (row - self._average) * estimator.weights[:, output]
            terms = np.flatnonzero(self._is_term & (row != 0))
            by_term = self._by_term(terms, gains[terms])
            return _Estimate(np.bincount(encoder.owners, gains, self.n_features), np.zeros(self.n_features), by_term)
        columns, (rows, (row,)) = narrowed(encoder, self.rows, x)
        terms = np.flatnonzero(self._is_term[columns] & (row != 0))
        is_exact, by_term = self._cost_if_exact(len(columns)) is not None, {}
        if len(terms) or not is_exact:
            gains, of_terms = self._over_orders(columns, rows, row, terms, output)
            means = np.average(of_terms, axis=0, weights=self.weights[: len(gains)]) if len(terms) else np.zeros(0)
            by_term = self._by_term(columns[terms], means)
        if is_exact:
            gains = self._over_subsets(columns, rows, row, output)
        weights = self.weights[: len(gains)] / self.weights[: len(gains)].sum()
        means = weights @ gains
        for at in {effects.feature for effects, _ in encoder.text_effects}:
            shares = term_shares(encoder, at, bags[at], row, rows[: len(gains)], gains[:, at], weights)
            by_term |= {(at, term): share for term, share in shares.items()}
        correction = self._correction(columns, rows[: len(gains)], weights, gains - means)
        return _Estimate(means + correction, weights @ (gains - means) ** 2, by_term)

    @cached_property
    def _average(self) -> Array:
        return np.asarray(self.rows.T @ self.weights) if self.average is None else self.average

    def _by_term(self, terms: Array, values: Array) -> dict[tuple[int, str], float]:
        columns = [self.part.encoder.columns[term] for term in terms.tolist()]
        return {(each.feature, each.value): value for each, value in zip(columns, values.tolist(), strict=True)}

    @cached_property
    def _is_term(self) -> Array:
        return np.asarray(self.is_bag[self.part.encoder.owners] & ~self._is_effect)

    @cached_property
    def _is_effect(self) -> Array:
        encoder = self.part.encoder
        return np.arange(encoder.width) >= min((columns.start for _, columns in encoder.effect_columns), default=np.inf)

    @cached_property
    def _has_slope(self) -> Array:
        """Marks the columns whose mean says something about a feature's contribution."""
        encoder = self.part.encoder
        return np.asarray(~(self._is_term | self._is_effect | encoder.may_be_missing) & (encoder.n_codes == 0))

    def _cost_if_exact(self, n_columns: int) -> float | None:
        """Returns the cost of trying every subset of the features, or None if that is too high."""
        if self.n_features > _MOST_EXACT_FEATURES:
            return None
        cost: float = len(self.weights) * 2**self.n_features * (self.part.estimator.cost + 10 * n_columns + 100)
        return cost if cost <= _BUDGET_IF_EXACT * self.share_of_budget else None

    def _cost_of_order(self, n_steps: int, n_columns: int) -> int:
        return self.part.estimator.cost_of_steps(n_steps, n_columns) + 20 * n_columns + 100 * n_steps

    def _n_pairs(self, n_steps: int, n_columns: int) -> int:
        budget = _BUDGET * self.share_of_budget * max(1, n_steps / _BUDGETED_STEPS)
        return int(np.clip(budget / 2 / self._cost_of_order(n_steps, n_columns), *_PAIRS))

    def _over_subsets(self, columns: Array, rows: Array, row: Array, output: int) -> Array:
        """Returns the exact values against each background row."""
        (_, encoder, estimator), n = self.part, self.n_features
        subsets = np.arange(2**n)
        has = (subsets[:, None] >> np.arange(n) & 1).astype(bool)
        found, pairs = [], np.arange(len(rows) * len(subsets))
        for chunk in row_chunks(len(pairs), max(len(columns), self.n_outputs), _CHUNK_CELLS):
            at, subset = np.divmod(pairs[chunk], len(subsets))
            mixed = np.where(has[subset][:, encoder.owners[columns]], row, rows[at])
            found.append(estimator.predict(widened(np.ascontiguousarray(mixed), columns, encoder))[:, output])
        outputs = np.concatenate(found).reshape(len(rows), -1)
        chances = np.array([1 / (n * comb(n - 1, size)) for size in range(n)])
        gains = np.zeros((len(rows), n))
        for feature in range(n):
            without = subsets[~has[:, feature]]
            changes = _difference(outputs[:, without | 1 << feature], outputs[:, without])
            gains[:, feature] = changes @ chances[has[without].sum(axis=1)]
        return gains

    def _over_orders(self, columns: Array, rows: Array, row: Array, terms: Array, output: int) -> tuple[Array, Array]:
        """Estimates the values of features and of `terms` against each of the first background rows.

        The features change from a background row's values to the row's own in a random order, and then in its reverse,
        which is exact for interactions of two. Each of `terms` has a step of its own, among those of its feature.
        """
        _, encoder, estimator = self.part
        owners = encoder.owners[columns]
        feature_of_player = np.concatenate([np.arange(self.n_features), owners[terms]])
        n_players, player_of_column = len(feature_of_player), owners.copy()
        player_of_column[terms] = np.arange(self.n_features, n_players)
        n_pairs = self._n_pairs(n_players, len(columns))
        repeats = 1 + (max(0, n_pairs - len(rows)) * self.weights[:n_pairs]).round().astype(np.intp)
        starts = np.repeat(np.arange(len(repeats)), repeats)
        gains = np.zeros((len(repeats), n_players))
        cells = 2 * max(len(columns), n_players * max(8, self.n_outputs))
        for chunk, forward in _random_steps(feature_of_player, len(starts), cells):
            step_of = np.concatenate([forward, n_players - 1 - forward])
            start = rows[np.tile(starts[chunk], 2)]
            end = np.tile(row, (len(start), 1))
            steps = Steps(encoder, columns, start, end, step_of.take(player_of_column, axis=1), n_players, True)
            outputs = estimator.predict_steps(steps)[:, :, output]
            by_player = np.take_along_axis(_difference(outputs[:, 1:], outputs[:, :-1]), step_of, axis=1)
            at, first = np.unique(starts[chunk], return_index=True)
            gains[at] += np.add.reduceat(by_player[: len(forward)] + by_player[len(forward) :], first)
        gains /= 2 * repeats[:, None]
        by_feature, by_term = gains[:, : self.n_features].copy(), gains[:, self.n_features :]
        np.add.at(by_feature.T, owners[terms], by_term.T)
        return by_feature, by_term

    def _correction(self, columns: Array, rows: Array, weights: Array, deviations: Array) -> Array:
        """Corrects each feature, by regression, for how far the rows' mean of it is from that of all training rows."""
        encoder = self.part.encoder
        plain = np.flatnonzero(self._has_slope[columns])
        columns, rows = columns[plain], rows[:, plain]
        owners, means = encoder.owners[columns], weights @ rows
        centred = rows - means
        variances = weights @ centred**2
        # A category's levels exclude each other, so theirs is the slope of a reweighting.
        divisors = np.where(columns < encoder.n_numeric, variances, means)
        slopes = weights @ (centred * deviations[:, owners]) / np.where(np.ptp(rows, axis=0) > 0, divisors, np.inf)
        # A few wild values can put the mean far from all these rows, where the slope says nothing.
        most = 2 * np.sqrt(variances * (weights @ weights))
        shifts = np.nan_to_num(slopes * (self._average[columns] - means).clip(-most, most), posinf=0, neginf=0)
        return np.bincount(owners, shifts, self.n_features)


def _random_steps(feature_of_player: Array, n_orders: int, cells: int) -> Iterator[tuple[slice, Array]]:
    """Yields chunks of random orders, as the step of each player. The players of one feature stay together."""
    random, n_features = np.random.default_rng(0), int(feature_of_player.max()) + 1
    for chunk in row_chunks(n_orders, cells, _CHUNK_CELLS):
        ordered = np.tile(np.arange(n_features, dtype=np.int32), (len(range(n_orders)[chunk]), 1))
        steps = random.permuted(ordered, axis=1)
        if len(feature_of_player) > n_features:
            keys = steps[:, feature_of_player] + random.random((len(steps), len(feature_of_player)))
            steps = keys.argsort(axis=1).argsort(axis=1).astype(np.int32)
        yield chunk, steps


def _difference(after: Array, before: Array) -> Array:
    """Subtracts outputs. Equal rows may round differently within a batch, which must not count as a contribution."""
    changes = after - before
    return np.asarray(np.where(abs(changes) > _ROUNDING * abs(before), changes, 0))
