"""Diagnoses overfitting, underfitting, and features that leak the target."""

from collections.abc import Sequence

import numpy as np

from app.errors import shown
from app.messages import Message, tr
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

_ADVICE: dict[Diagnosis | None, Message] = {
    "good_fit": tr("It has learned something, and does about as well on new rows as on those it learned from."),
    "overfitting": (
        tr(
            "It does much better on the rows it learned from than on new ones, so go by `test`. More rows, or "
            "a simpler or more strongly regularised model, would narrow the gap."
        )
    ),
    "underfitting": (
        tr(
            "It hardly beats the baseline, even on the rows it learned from. Try a more flexible algorithm, or "
            "features that say more about the target."
        )
    ),
    None: tr("It was not validated, so how it does on new rows is unknown."),
}


def diagnose(train: Metrics, test: Metrics | None) -> tuple[Diagnosis | None, Message]:
    diagnosis: Diagnosis | None = None
    if _skill(train) < _LITTLE_SKILL:
        diagnosis = "underfitting"
    elif test is not None:
        diagnosis = "overfitting" if _skill(train) - _skill(test) > _WIDE_GAP else "good_fit"
    return diagnosis, _ADVICE[diagnosis]


def _skill(metrics: Metrics) -> float:
    """Returns R², or Cohen's kappa, which unequal classes do not inflate. A constant scores 0 and no error scores 1."""
    if not isinstance(metrics, ClassificationMetrics):
        return metrics.r2 if metrics.r2 is not None else float(metrics.mse == 0)
    shares = np.array(metrics.confusion_matrix) / metrics.n_rows
    by_chance = float(shares.sum(axis=0) @ shares.sum(axis=1))
    return 1 - metrics.error_rate / (1 - by_chance) if by_chance < 1 else 1.0


def target_leaks(
    features: Sequence[Feature], feature_values: FeatureValues, target: Target, rows: Array, seed: int
) -> list[Notice]:
    """Warns of features that leak the target: sorted by one, each row has nearly the previous row's target."""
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
            detail = tr(
                "Column {name} alone gives the target away. If it is not known at the time of predicting, the "
                "scores are too good: put it in `exclude`.",
                name=shown(feature.name),
            )
            notices.append(Notice(code="target_leak", detail=detail))
    return notices[:10]


def _error_of_order(values: Array, y: Array, feature: Feature, target: Target) -> float:
    """Returns the error of guessing each row's target from its neighbour, relative to a random order."""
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
