"""Learns the size of a regressor's errors from its held-out rows, for its prediction intervals."""

import math

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array
from app.ml.frozen.trees import Nodes, Trees
from app.ml.supervised.fitting import Task
from app.ml.supervised.intervals import ErrorModel, Growth, Horizon, top_centres, tree_inputs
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
_LARGEST_ERROR = 1e150
_WILD = 5
"""One error of many times the usual large ones would widen the intervals of all rows like its own."""


def fit_error_model(task: Task, outcome: Outcome, scheme: Scheme) -> ErrorModel | None:
    """Fits the parts of an `ErrorModel` in turn, each to what the ones before left over. None without held-out rows."""
    if outcome.test is None:
        return None
    test, n_learned = _held_out(outcome.test, outcome, scheme)
    y, random, is_series = task.target.y, np.random.default_rng(task.request.seed), scheme.order_by is not None
    kept = random.permutation(len(test.rows))[:_MOST_ERRORS]
    rows, predictions, is_nonnegative = test.rows[kept], test.outputs[kept, 0], bool(np.nanmin(y) >= 0)
    tops, units = top_centres(predictions, is_nonnegative), _units(scheme, rows)
    below, above = np.clip([predictions - y[rows], y[rows] - tops], 0, _LARGEST_ERROR)
    sizes = below + above
    # The side to which a series strayed while it was tested says nothing of the side that it will stray to next.
    errors = np.column_stack([sizes, sizes] if is_series else [below, above])

    # A series soon leaves the range that was tested, and its errors usually keep in proportion.
    growth = _fit_growth(tops, errors, flat_share=0.1, usual_power=is_nonnegative and is_series)
    errors /= growth.of(tops)[:, None]

    horizon = None
    if (time := _time_feature(task, scheme)) is not None:
        moments = task.feature_values.values[:, time]
        ahead, start = _time_ahead(moments, scheme)[rows], np.nanmax(moments[outcome.served_rows])
        # The rows just after a training are few and err together, so they cannot show that an interval may be narrow.
        horizon = Horizon(feature=time, start=start, growth=_fit_growth(ahead, errors, flat_share=0.5))
        errors /= horizon.growth.of(ahead)[:, None]

    trees = None
    if len(rows) >= _LEAST_ROWS_FOR_TREES and units.max() >= _PARTS - 1 and errors.any():
        x = tree_inputs(task.features, task.feature_values.values[rows], predictions)
        if time is not None:
            x[:, time] = 0  # New rows lie beyond all tested moments, where what held at one of them says nothing.
        trees, expected = _fit_trees(x.astype(np.float32), errors, units, random)
        errors /= expected

    scores = errors.max(axis=1)
    centres, factors = _fit_bands(predictions, scores)
    scores /= np.interp(predictions, centres, factors)
    scores *= _widening(np.copysign(scores, y[rows] - predictions), units)
    if not is_series and len(rows) >= _LEAST_ROWS_FOR_TREES:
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


def _held_out(test: Scored, outcome: Outcome, scheme: Scheme) -> tuple[Scored, float]:
    """Returns the outputs to learn from, and the mean number of rows that the models behind them were fitted on."""
    n_learned = float(np.mean([len(train) for train, _ in scheme.splits]))
    if scheme.method != "holdout" or scheme.order_by is not None or outcome.out_of_fold is None:
        return test, n_learned
    # A holdout of a few hundred rows would miss the share by several points, so the search's folds join it.
    pooled = Scored.pooled([test, outcome.out_of_fold])
    n_folds = (outcome.search and outcome.search.folds) or math.inf
    return pooled, n_learned * (1 - len(outcome.out_of_fold.rows) / len(pooled.rows) / n_folds)


def _time_feature(task: Task, scheme: Scheme) -> int | None:
    return next((at for at, each in enumerate(task.features) if each.name == scheme.order_by and each.span), None)


def _fit_growth(sizes: Array, errors: Array, flat_share: float, usual_power: float = 0) -> Growth:
    """Finds the power of the sizes that the errors follow. Among the smallest `flat_share` of them, nothing grows."""
    sizes, errors = abs(sizes).clip(max=_LARGEST_ERROR), _capped(errors, _WILD).max(axis=1)
    least = max(float(np.quantile(sizes, flat_share)), 0.1 * float(sizes.mean()), 1 / _LARGEST_ERROR)
    options = [Growth(least=least, power=tenths / 10) for tenths in range(11)]

    def loss(growth: Growth) -> float:
        """The negative log-likelihood of exponential errors. An unusual power has to gain more than chance."""
        scales = growth.of(sizes)
        per_row = float(np.log((errors / scales).mean()) + np.log(scales).mean())
        return len(errors) * per_row + (growth.power != usual_power)

    return min(options, key=loss) if errors.any() else options[0]


def _capped(errors: Array, times: float) -> Array:
    """Cuts the errors off at a multiple of their 98th percentile."""
    sizes = errors.max(axis=1)
    return errors.clip(max=times * np.quantile(sizes[sizes > 0], 0.98)) if sizes.any() else errors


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
    errors = _capped(errors, _WILD)
    sizes = errors.max(axis=1, keepdims=True)
    # A few large errors would take all the splits, and scikit-learn does not split on tiny numbers.
    targets = _capped(errors, 1)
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
