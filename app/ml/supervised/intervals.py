"""Prediction intervals: cross-conformal, with each held-out error measured against the size expected for its row."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from app.libraries import Deferred
from app.ml.arrays import Array
from app.ml.features.dates import date_part
from app.ml.features.feature import Feature
from app.ml.frozen.trees import Nodes, Trees
from app.ml.stored import Floats, Stored, require
from app.ml.supervised.fitting import Task
from app.ml.supervised.scored import Scored
from app.ml.supervised.skill import squared_errors
from app.ml.supervised.targets import Target
from app.ml.supervised.training import Outcome
from app.ml.supervised.validation import Scheme

special = Deferred("scipy.special")
sklearn_tree = Deferred("sklearn.tree")

_MOST_ERRORS = 20_000
_LEAST_ROWS_FOR_TREES = 100
_ROUNDS, _PARTS = 8, 3
"""Each round divides the rows into parts, and grows a tree on each part."""
_TREE_ROWS, _LEAF_ROWS, _MOST_LEAVES, _SPLIT_COLUMNS = 2_000, 10, 100, 16
_PERIODS = 9
_SHRINKAGE = 0.1
_BANDS, _BAND_LEVEL, _BAND_PRIOR_ROWS = 5, 0.9, 50
_LARGEST_INPUT, _LARGEST_ERROR = 1e30, 1e150


class Growth(Stored):
    """How errors grow with a size, such as the prediction: as a power, which unlike a tree holds beyond its range."""

    least: float = Field(gt=0)
    """Smaller sizes count as this."""
    power: float = Field(ge=0, le=1)

    @classmethod
    def fit(cls, sizes: Array, errors: Array, usual_power: float = 0) -> "Growth":
        sizes = abs(sizes).clip(max=_LARGEST_ERROR)
        least = max(float(np.quantile(sizes, 0.1)), 0.1 * float(sizes.mean()), 1 / _LARGEST_ERROR)
        options = [cls(least=least, power=tenths / 10) for tenths in range(11)]

        def loss(growth: Growth) -> float:
            """The negative log-likelihood of exponential errors. An unusual power has to gain more than chance."""
            scales = growth.of(sizes)
            per_row = float(np.log((errors / scales).mean()) + np.log(scales).mean())
            return len(errors) * per_row + (growth.power != usual_power)

        return min(options, key=loss) if errors.any() else options[0]

    def of(self, sizes: Array) -> Array:
        return np.asarray(np.fmax(abs(sizes) / self.least, 1) ** self.power)


class Horizon(Stored):
    """How the errors of a forecast grow with the time since the last training row."""

    feature: int = Field(ge=0)
    start: float
    growth: Growth

    def of(self, values: Array) -> Array:
        return self.growth.of((values[:, self.feature] - self.start).clip(0))


class ErrorModel(Stored):
    """How far a regressor's predictions are off. A row's scale is the product of the parts below."""

    is_nonnegative: bool
    """Whether the target was never negative."""
    growth: Growth
    horizon: Horizon | None = None
    trees: Trees | None
    """The scale below and above the prediction. None if there were too few rows."""
    band_centres: Floats
    band_factors: Floats
    """For these predictions, the factors that even out the coverage. Between them they are interpolated."""
    scores: Floats
    """The held-out errors over their scales, sorted."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(len(self.scores) and self.scores[0] >= 0 and (np.diff(self.scores) >= 0).all(), "errors are unsorted")
        require(len(self.band_centres) == len(self.band_factors) > 0 and self.band_factors.min() > 0, "bands differ")
        if (trees := self.trees) is not None:
            require(trees.leaves.shape[1] == 2 and trees.link == "identity", "the error trees have other outputs")
            require(trees.leaves.min() >= 0 and trees.bias.min() >= 0, "an expected error is negative")
        return self

    def fits(self, features: Sequence[Feature]) -> bool:
        n_columns = _inputs(features, np.zeros((0, len(features))), np.zeros(0)).shape[1]
        has_time = self.horizon is None or self.horizon.feature < len(features)
        return has_time and (self.trees is None or self.trees.accepts(n_columns))

    @np.errstate(all="ignore")
    def intervals(self, features: Sequence[Feature], values: Array, predictions: Array, level: float) -> Array:
        """Returns each row's low and high end. There must be `rows_needed(level)` scores."""
        score = self.scores[_rounded_up((len(self.scores) + 1) * level, len(self.scores)) - 1]
        tops = _top_centres(predictions, self.is_nonnegative)
        scales = self.growth.of(tops) * np.interp(predictions, self.band_centres, self.band_factors)
        if self.horizon is not None:
            scales *= self.horizon.of(values)
        sides = np.ones((1, 2)) if self.trees is None else self.trees.predict(_inputs(features, values, predictions))
        below, above = np.nan_to_num(score * scales[:, None] * sides).T
        low = predictions - below
        if self.is_nonnegative:
            low = np.where(predictions >= 0, low.clip(0), low)
        return np.asarray(np.nan_to_num(np.column_stack([low, tops + above])))


def rows_needed(level: float) -> int:
    """Returns the fewest held-out errors whose largest is exceeded by no more than 1 - `level` of new ones."""
    return _rounded_up(level / (1 - level), math.inf)


def fit_error_model(task: Task, outcome: Outcome, scheme: Scheme) -> ErrorModel | None:
    """Learns the size of a training's held-out errors, if it has any."""
    if (test := outcome.test) is None:
        return None
    n_learned = float(np.mean([len(train) for train, _ in scheme.splits]))
    if scheme.method == "holdout" and scheme.order_by is None and outcome.out_of_fold:
        # A holdout of a few hundred rows would miss the share by several points.
        test = Scored.pooled([test, outcome.out_of_fold])
        n_folds = (outcome.search and outcome.search.folds) or math.inf
        n_learned *= 1 - len(outcome.out_of_fold.rows) / len(test.rows) / n_folds
    features, y, random = task.features, task.target.y, np.random.default_rng(task.request.seed)
    kept = random.permutation(len(test.rows))[:_MOST_ERRORS]
    rows, predictions, is_nonnegative = test.rows[kept], test.outputs[kept, 0], bool(np.nanmin(y) >= 0)
    tops = _top_centres(predictions, is_nonnegative)
    errors = np.column_stack([predictions - y[rows], y[rows] - tops]).clip(0, _LARGEST_ERROR)
    # A series soon leaves the range that was tested, and its errors usually keep in proportion.
    growth = Growth.fit(tops, errors.sum(axis=1), usual_power=is_nonnegative and scheme.order_by is not None)
    errors /= growth.of(tops)[:, None]
    time = next((index for index, each in enumerate(features) if each.name == scheme.order_by and each.span), None)
    horizon = None
    if time is not None:
        moments = task.feature_values.values[:, time]
        ahead = _time_ahead(moments, scheme)[rows]
        horizon = Horizon(
            feature=time, start=np.nanmax(moments[outcome.served_rows]), growth=Growth.fit(ahead, errors.sum(axis=1))
        )
        errors /= horizon.growth.of(ahead)[:, None]
    trees, units = None, _units(scheme, rows)
    if len(rows) >= _LEAST_ROWS_FOR_TREES and units.max() >= _PARTS - 1 and errors.any():
        x = _inputs(features, task.feature_values.values[rows], predictions)
        if time is not None:
            x[:, time] = 0  # New rows lie beyond all tested moments, where what held at one of them says nothing.
        trees, expected = _fit_trees(x.astype(np.float32), errors, units, random)
        errors /= expected
    scores = errors.max(axis=1)
    centres, factors = _fit_bands(predictions, scores)
    scores /= np.interp(predictions, centres, factors)
    scores *= _widening(np.copysign(scores, y[rows] - predictions), units)
    if scheme.order_by is None and len(rows) >= _LEAST_ROWS_FOR_TREES:
        scores *= _narrowing(task.target, outcome.train, test, n_learned / len(outcome.served_rows))
    return ErrorModel(
        is_nonnegative=is_nonnegative,
        growth=growth,
        horizon=horizon,
        trees=trees,
        band_centres=centres,
        band_factors=factors,
        scores=np.sort(scores),
    )


def _rounded_up(count: float, most: float) -> int:
    """Rounds up to between 1 and `most`, but not for the noise of floats: 0.9 / (1 - 0.9) is 9."""
    return int(min(max(1, math.ceil(count * (1 - 1e-9))), most))


def _top_centres(predictions: Array, is_nonnegative: bool) -> Array:
    """Returns what errors above are measured from. A negative prediction of a price is known to be that much off."""
    return predictions.clip(0) if is_nonnegative else predictions


def _inputs(features: Sequence[Feature], values: Array, predictions: Array) -> Array:
    """Returns the trees' matrix: the feature values, each date's weekday and hour, and the prediction."""
    dates = [values[:, index] for index, each in enumerate(features) if each.type == "datetime"]
    parts = [part for days in dates for part in (date_part(days, "weekday"), date_part(days, "hour"))]
    # A missing value becomes the lowest.
    return np.asarray(np.fmin(np.fmax(np.column_stack([values, *parts, predictions]), -_LARGEST_INPUT), _LARGEST_INPUT))


def _units(scheme: Scheme, rows: Array) -> Array:
    """Numbers the periods, groups or rows. A tree that had seen one row of a unit would know the others' errors."""
    splitter = scheme.splitter
    if splitter.order is not None:
        moments, moment_of_row = np.unique(splitter.order[rows], return_inverse=True)
        if len(moments) >= _PARTS:
            return np.asarray(moment_of_row * min(_PERIODS, len(moments)) // len(moments))
    if splitter.groups is not None:
        return np.asarray(np.unique(splitter.groups[rows], return_inverse=True)[1])
    return np.arange(len(rows))


def _time_ahead(moments: Array, scheme: Scheme) -> Array:
    """Returns for each tested row the time since the last row that its model learned from."""
    ahead = np.zeros(len(moments))
    for train, test in scheme.splits:
        ahead[test] = moments[test] - np.fmax.reduce(moments[train])
    return np.asarray(np.nan_to_num(ahead))


def _widening(signed: Array, units: Array) -> float:
    """Allows for errors that move together within units, and so tell as little as a few independent ones would.

    It is the ratio of Student's 90% prediction intervals for that number of rows and for all.
    """
    if units.max() == len(units) - 1 or not np.ptp(signed):
        return 1.0
    signed = signed / abs(signed).max()
    # Not centred: an error that all rows share is one draw too.
    sums = np.bincount(units, signed)
    counts = np.clip([len(signed) * (signed @ signed) / max(sums @ sums, 1e-300), len(signed)], 2, len(signed))
    few, all_rows = special.stdtrit(counts - 1, 0.95) * np.sqrt(1 + 1 / counts)
    return float(few / all_rows)


def _narrowing(target: Target, train: Scored, test: Scored, share: float) -> float:
    """Allows for the served model erring less than those that were tested, which had only `share` of its rows.

    Half the gap between the squared errors on held-out and on training rows is for want of rows. That part is taken
    to shrink with the square root of their number.
    """
    on_train, on_test = (float(squared_errors(target, each).mean()) for each in (train, test))
    gap = 1 - on_train / on_test if on_train < on_test else 0
    return math.sqrt(1 - gap / 2 * (1 - math.sqrt(share)))


def _fit_trees(x: Array, errors: Array, units: Array, random: np.random.Generator) -> tuple[Trees, Array]:
    """Fits a forest to the errors below and above. Also returns its outputs by the trees that did not see each row."""
    sizes = errors.sum(axis=1, keepdims=True)
    # A few wild errors would take all the splits, and scikit-learn does not split on tiny numbers.
    targets = errors.clip(max=np.quantile(sizes[sizes > 0], 0.98))
    targets /= targets.mean()
    # No side and no leaf may seem certain just because its few rows did not err.
    values = (errors + _SHRINKAGE * sizes) / sizes.mean()
    bias, trees, unseen = _SHRINKAGE * values.mean(axis=0), [], np.zeros_like(errors)
    state, n_columns = np.random.RandomState(random.integers(2**32)), min(_SPLIT_COLUMNS, math.ceil(x.shape[1] / 3))
    for _ in range(_ROUNDS):
        part_of_row = (random.permutation(units.max() + 1) % _PARTS)[units]
        for part in range(_PARTS):
            own = np.flatnonzero(part_of_row == part)[:_TREE_ROWS]
            leaf_rows = max(_LEAF_ROWS, len(own) // _MOST_LEAVES)
            estimator = sklearn_tree.DecisionTreeRegressor(
                min_samples_leaf=leaf_rows, max_features=max(2, n_columns), random_state=state
            )
            tree = estimator.fit(x[own], targets[own], check_input=False).tree_
            leaves, sums = tree.apply(x), np.zeros((tree.node_count, 2))
            np.add.at(sums, leaves[own], values[own])
            means = sums / tree.n_node_samples[:, None]
            unseen += means[leaves] * (part_of_row != part)[:, None]
            left, right = tree.children_left, tree.children_right
            trees.append(Nodes(left < 0, tree.feature, tree.threshold, left, right, means))
    return Trees.of(trees, bias=bias, divisor=len(trees)), unseen / (len(trees) - _ROUNDS) + bias


def _fit_bands(predictions: Array, scores: Array) -> tuple[Array, Array]:
    """Returns the middle of each band of predictions, and how much larger its high scores are than those of all."""
    overall = np.quantile(scores, _BAND_LEVEL)
    if len(scores) < _LEAST_ROWS_FOR_TREES or not overall > 0:
        return np.zeros(1), np.ones(1)
    # By value, so that equal predictions share a band.
    band_of_row = np.searchsorted(np.quantile(predictions, np.arange(1, _BANDS) / _BANDS), predictions)
    centres, factors = [], []
    for rows in (np.flatnonzero(band_of_row == band) for band in np.unique(band_of_row)):
        ratio = np.clip(np.quantile(scores[rows], _BAND_LEVEL) / overall, 0.01, 100)
        centres.append(np.median(predictions[rows]))
        factors.append(ratio ** (len(rows) / (len(rows) + _BAND_PRIOR_ROWS)))
    return np.array(centres), np.array(factors)
