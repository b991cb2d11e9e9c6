"""95% confidence intervals of scores. Rows of one group or period err together, and count for less."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array
from app.ml.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from app.ml.supervised.scored import Scored
from app.ml.supervised.splits import Splitter
from app.ml.supervised.targets import Target, decide

special = Deferred("scipy.special")

_TAIL, _Z = 0.025, 1.959963984540054
_MOST_UNITS = 4_096
_PERIODS, _MOMENTS_IN_A_PERIOD = (5, 10), 100
_BISECTIONS = 32

Interval = tuple[float, float]


@dataclass(frozen=True)
class Units:
    """Ways to divide rows into units that err independently: each row alone, and then by group or period."""

    divisions: list[Array]
    """Each has every row's unit."""
    rows_per_group: float = 1.0

    @classmethod
    def of(cls, n_rows: int, groups: Array | None = None, order: Array | None = None) -> "Units":
        if order is not None:
            moments, moment_of_row = np.unique(order, return_inverse=True)
            n_periods = min(np.clip(len(moments) // _MOMENTS_IN_A_PERIOD, *_PERIODS), len(moments))
            return cls([_pooled(n_rows), moment_of_row * n_periods // len(moments)])
        if groups is not None:
            names, group_of_row = np.unique(groups, return_inverse=True)
            return cls([_pooled(n_rows), _pooled(len(names))[group_of_row]], n_rows / len(names))
        return cls([_pooled(n_rows)])

    def take(self, rows: Array) -> "Units":
        return replace(self, divisions=[each[rows] for each in self.divisions])

    def sums(self, influence: Array) -> Array:
        """Adds up the rows' values by unit, with a row of sums for each division."""
        return np.array([np.bincount(each, influence, _MOST_UNITS) for each in self.divisions])


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    influence: Array
    """How far each unit's rows move the value, from `Units.sums`. Those of two models can be subtracted."""


Estimates = dict[str, Estimate]


def intervals_of(estimates: Estimates) -> dict[str, Interval]:
    return {name: (each.low, each.high) for name, each in estimates.items()}


def held_out_intervals(
    target: Target, splitter: Splitter, test: Scored, metrics: Metrics, threshold: float | Array | None
) -> dict[str, Interval]:
    """Returns an interval for each single figure of `metrics`, which are those of `test`."""
    groups, order = (None if each is None else each[test.rows] for each in (splitter.groups, splitter.order))
    units, actual = Units.of(len(test.rows), groups, order), target.y[test.rows]
    if isinstance(metrics, RegressionMetrics):
        return intervals_of(estimate_regression(metrics, actual, test.outputs[:, 0], units))
    predicted = decide(test.outputs, target.positive, threshold)
    return intervals_of(estimate_classification(metrics, actual, predicted, test.outputs, target.positive, units))


@np.errstate(all="ignore")
def estimate_regression(metrics: RegressionMetrics, actual: Array, predicted: Array, units: Units) -> Estimates:
    if len(actual) < 2:
        return {}
    errors, ones = abs(predicted - actual), np.ones(len(actual))
    mse, unexplained = _ratio(errors**2, ones, units), _ratio(errors**2, (actual - actual.mean()) ** 2, units)
    rmse = Estimate(mse.value**0.5, mse.low**0.5, mse.high**0.5, mse.influence / (2 * mse.value**0.5 or 1))
    return _around(metrics, mse=mse, rmse=rmse, mae=_ratio(errors, ones, units), r2=_complement(unexplained))


@np.errstate(all="ignore")
def estimate_classification(
    metrics: ClassificationMetrics,
    actual: Array,
    predicted: Array,
    probabilities: Array,
    positive: int | None,
    units: Units,
) -> Estimates:
    """`actual`, `predicted` and `positive` are indices into the columns of `probabilities`."""
    n_rows, n_classes = probabilities.shape
    is_right, occurs = actual == predicted, np.bincount(np.r_[actual, predicted], minlength=n_classes) > 0
    weights = occurs / occurs.sum() if positive is None else 1.0 * (np.arange(n_classes) == positive)
    accuracy = _share(is_right, [np.zeros(n_rows, np.intp)], np.ones(1), units)
    found = {
        "accuracy": accuracy,
        "error_rate": _complement(accuracy),
        "precision": _share(is_right, [predicted], weights, units),
        "recall": _share(is_right, [actual], weights, units),
        "f1": _share(is_right, [actual, predicted], weights, units),
    }
    if metrics.roc_auc is not None:
        found["roc_auc"] = _roc_auc(actual, probabilities, positive, units)
    if n_rows > 1:
        tiny = np.finfo(float).eps
        losses = -np.log(probabilities[np.arange(n_rows), actual].clip(tiny, 1 - tiny))
        found["log_loss"] = _ratio(losses, np.ones(n_rows), units)
    return _around(metrics, **found)


def margin(influence: Array, tail: float = _TAIL, has_long_tail: bool = False) -> float:
    """Returns the half-width of Student's interval, in whichever division of the rows it is widest.

    With `has_long_tail`, a variance that comes from a few units has only their degrees of freedom (Satterthwaite).
    """
    widest = 0.0
    for sums in influence:
        if (n_units := np.count_nonzero(sums)) > 1:
            largest = abs(sums).max()
            squares, freedom = (sums / largest) ** 2, n_units - 1
            if has_long_tail:
                freedom = min(freedom, 1 + squares.sum() ** 2 / (squares @ squares))
            error = largest * np.sqrt(squares.sum() * n_units / (n_units - 1))
            widest = max(widest, float(-special.stdtrit(freedom, tail) * error))
    return widest


def _pooled(count: int) -> Array:
    """Numbers things, and gives several the same number if there are many. That bounds the size of an `Estimate`."""
    return np.arange(count) if count <= _MOST_UNITS else np.random.default_rng(0).integers(_MOST_UNITS, size=count)


def _around(metrics: Metrics, **estimates: Estimate) -> Estimates:
    """Keeps the estimates of figures that are defined, with exactly those figures' values."""
    return {
        name: Estimate(value, min(each.low, value), max(each.high, value), each.influence)
        for name, each in estimates.items()
        if (value := getattr(metrics, name)) is not None and np.isfinite([each.low, each.high]).all()
    }


def _complement(estimate: Estimate) -> Estimate:
    return Estimate(1 - estimate.value, 1 - estimate.high, 1 - estimate.low, -estimate.influence)


def _ratio(losses: Array, totals: Array, units: Units) -> Estimate:
    """Estimates a ratio of sums on the log scale. Losses have a long tail, which a sample tends to understate."""
    value = float(losses.sum() / totals.sum())
    relative = units.sums(np.nan_to_num(losses / losses.sum() - totals / totals.sum()))
    low, high = np.exp([-margin(relative), margin(relative, has_long_tail=True)]).tolist()
    return Estimate(value, value * low, value * high, value * relative)


def _share(is_right: Array, labels: list[Array], weights: Array, units: Units) -> Estimate:
    """Estimates a weighted mean over classes of the share that is right among the rows with the class in `labels`.

    With both the true and the predicted labels, that share is F1.
    """
    totals = np.bincount(np.concatenate(labels), minlength=len(weights))
    weights, totals = weights * (totals > 0), totals.clip(1)
    shares = len(labels) * np.bincount(labels[0], is_right, len(weights)) / totals
    influence = np.sum([(weights / totals)[each] * (is_right - shares[each]) for each in labels], axis=0)

    def variance(share: Array) -> Array:
        return np.asarray(share * (1 - share) * (2 - share if len(labels) == 2 else 1) / totals)

    return _score_interval(shares, variance, weights, influence, units)


def _roc_auc(actual: Array, probabilities: Array, positive: int | None, units: Units) -> Estimate:
    """Estimates the ROC AUC with DeLong's influence values, and Newcombe's variance for few rows or a high AUC."""
    labels = np.unique(actual) if positive is None else np.array([positive])
    areas, influence = np.zeros(len(labels)), np.zeros(len(actual))
    for index, label in enumerate(labels):
        _, rank = np.unique(probabilities[:, label], return_inverse=True)
        inside = actual == label
        beaten = _share_below(rank, ~inside)[inside]
        areas[index] = beaten.mean()
        influence[inside] += (beaten - areas[index]) / inside.sum()
        influence[~inside] += (1 - _share_below(rank, inside)[~inside] - areas[index]) / (~inside).sum()
    n_inside, n_rows = np.bincount(actual)[labels], len(actual)

    def variance(area: Array) -> Array:
        shape = 1 + (n_rows / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area))
        return np.asarray(area * (1 - area) * shape / (n_inside * (n_rows - n_inside)))

    return _score_interval(areas, variance, np.full(len(labels), 1 / len(labels)), influence / len(labels), units)


def _share_below(rank: Array, among: Array) -> Array:
    """Returns for each row the share of the rows `among` that have a lower rank. A tie counts half."""
    counts = np.bincount(rank, among)
    return np.asarray((counts.cumsum() - counts / 2)[rank] / counts.sum())


def _score_interval(
    values: Array, variance: Callable[[Array], Array], weights: Array, influence: Array, units: Units
) -> Estimate:
    """Estimates a weighted mean of shares from each one's Wilson interval, which stays wide at 9 of 9.

    They widen by as much as the rows show more variance than `variance` expects.
    """
    sums, expected = units.sums(influence), float(weights**2 @ variance(values))
    if expected > 0:
        z_squared = max(_Z**2, _Z**2 * float(influence @ influence) / expected, margin(sums[1:]) ** 2 / expected)
    else:
        z_squared = _Z**2 * units.rows_per_group  # No error shows whether a group's rows would err together.
    inner, outer = np.array([values, values]), np.array([[0.0], [1.0]])
    for _ in range(_BISECTIONS):
        middle = (inner + outer) / 2
        is_inside = (middle - values) ** 2 <= z_squared * variance(middle)
        inner, outer = np.where(is_inside, middle, inner), np.where(is_inside, outer, middle)
    value, (below, above) = float(weights @ values), np.sqrt((inner - values) ** 2 @ weights**2).tolist()
    return Estimate(value, max(0.0, value - below), min(1.0, value + above), sums)
