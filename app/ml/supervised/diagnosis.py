"""Whether a score means what it seems to: over- and underfitting, and features that give the target away."""

from collections.abc import Sequence

import numpy as np

from app.errors import shown
from app.ml.arrays import Array
from app.ml.description import Diagnosis
from app.ml.features.feature import Feature
from app.ml.features.reader import FeatureValues
from app.ml.metrics import ClassificationMetrics, Metrics
from app.ml.supervised.targets import Target
from app.schema import Notice

_LITTLE_SKILL = 0.15
_WIDE_GAP = 0.15
_LEAK_ROWS = range(20, 20_001)
_LEAK_ERROR = 0.01

_ADVICE: dict[Diagnosis | None, str] = {
    "good_fit": "It has learned something, and does about as well on new rows as on those it learned from.",
    "overfitting": (
        "It does much better on the rows it learned from than on new ones, so go by `test`. "
        "More rows, or a simpler or more strongly regularised model, would narrow the gap."
    ),
    "underfitting": (
        "It hardly beats the baseline, even on the rows it learned from. "
        "Try a more flexible algorithm, or features that say more about the target."
    ),
    None: "It was not validated, so how it does on new rows is unknown.",
}


def diagnose(train: Metrics, test: Metrics | None) -> tuple[Diagnosis | None, str]:
    diagnosis: Diagnosis | None = None
    if _skill(train) < _LITTLE_SKILL:
        diagnosis = "underfitting"
    elif test is not None:
        diagnosis = "overfitting" if _skill(train) - _skill(test) > _WIDE_GAP else "good_fit"
    return diagnosis, _ADVICE[diagnosis]


def _skill(metrics: Metrics) -> float:
    """0 for a constant guess and 1 for no error: R², or Cohen's kappa, which unequal classes do not inflate."""
    if not isinstance(metrics, ClassificationMetrics):
        return metrics.r2 if metrics.r2 is not None else float(metrics.mse == 0)
    shares = np.array(metrics.confusion_matrix) / metrics.n_rows
    by_chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
    return 1 - metrics.error_rate / (1 - by_chance) if by_chance < 1 else 1.0


def target_leaks(
    features: Sequence[Feature], feature_values: FeatureValues, target: Target, rows: Array, seed: int
) -> list[Notice]:
    """Sorted by a feature that gives the target away, each row has nearly the target of the row before it."""
    rows = np.random.default_rng(seed).permutation(rows)[: _LEAK_ROWS[-1]]
    y = target.y[rows]
    if len(rows) not in _LEAK_ROWS or y.min() == y.max():
        return []
    notices = []
    for position, feature in enumerate(features):
        if (
            position not in feature_values.bags
            and _error_of_order(feature_values.values[rows, position], y, feature, target) < _LEAK_ERROR
        ):
            detail = (
                f"Column {shown(feature.name)} alone gives the target away. If it is not known at the time of "
                "predicting, the scores are too good: put it in `exclude`."
            )
            notices.append(Notice(code="target_leak", detail=detail))
    return notices[:10]


def _error_of_order(values: Array, y: Array, feature: Feature, target: Target) -> float:
    """The error of guessing each row's target from its neighbour, as a share of that for a random order."""
    order = np.argsort(values, kind="stable")
    errors = np.diff(y[order]).astype(float) ** 2
    by_chance = 2 * y.var()
    if target.classes:
        errors, by_chance = np.sign(errors), 1 - ((np.bincount(y) / len(y)) ** 2).sum()
    within_value = np.diff(np.nan_to_num(values[order], nan=1e300)) == 0
    if within_value.mean() >= 0.75:
        return float(errors[within_value].mean() / by_chance)
    if not feature.is_numeric:
        return 1.0
    # Even a perfect order must pass from each class to the next once.
    unavoidable = len(np.unique(y)) - 1 if target.classes and np.bincount(y)[y].min() >= 5 else 0
    return float((errors.sum() - unavoidable) / len(errors) / by_chance)
