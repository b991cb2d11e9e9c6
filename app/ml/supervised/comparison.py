"""Tells a real difference between scores from chance: between models, and between new rows and the validation."""

from collections.abc import Mapping, Sequence

from app.errors import shown
from app.messages import Message, joined, tr
from app.ml.description import ModelEvaluation
from app.ml.metrics import LOWER_IS_BETTER
from app.ml.supervised.diagnosis import figure
from app.ml.supervised.uncertainty import Estimate, Estimates, Interval, margin
from app.schema import Notice, Output

_NAMES = {"rmse": "RMSE", "mae": "MAE", "roc_auc": "ROC AUC", "accuracy": tr("accuracy"), "f1": "F1"}
_LEADING = ("rmse", "roc_auc", "accuracy")
_OF_THE_POSITIVE_CLASS = ("precision", "recall", "f1")
_CLEARLY_MORE_ERROR = 1.15
_CLEARLY_LOWER = {"roc_auc": 0.03, "accuracy": 0.03, "f1": 0.05}
_ROUNDING = 1e-6


class Difference(Output):
    value: float
    """This model's figure less the other's."""
    interval: Interval
    """Its 95% interval, widened for the number of models that are compared."""
    beyond_chance: bool


class Standing(Output):
    """How a model stands against the best of the others."""

    against: str
    """That model's id."""
    metric: str
    """The figure that ranks the models: `rmse`, `roc_auc`, or without one `accuracy`."""
    is_best: bool
    beyond_chance: bool
    """Whether the two differ in `metric` by more than chance."""
    detail: Message
    differences: dict[str, Difference]
    """For each single figure, on the same rows."""


def standings(
    ids: Sequence[str], names: Sequence[str], estimates: Sequence[Estimates], share_positive: bool
) -> list[Standing | None]:
    """Compares each model with the best of the others, row by row. None if there is no other, or too few rows."""
    shared = [name for name in estimates[0] if all(name in each for each in estimates)]
    shared = [name for name in shared if share_positive or name not in _OF_THE_POSITIVE_CLASS]
    metric = next((name for name in _LEADING if name in shared), None)
    if metric is None or len(ids) < 2:
        return [None] * len(ids)
    sign = 1 if metric in LOWER_IS_BETTER else -1
    best, second, *_ = sorted(range(len(ids)), key=lambda index: sign * estimates[index][metric].value)
    # Any pair could have come out as the best and the worst (Bonferroni).
    tail = 0.05 / (len(ids) * (len(ids) - 1))

    def standing(own: int, other: int) -> Standing:
        differences = {name: _difference(estimates[own][name], estimates[other][name], tail) for name in shared}
        is_real = differences[metric].beyond_chance
        figures = tr(
            "Its {metric} is {own}, against {other} for {name}.",
            metric=_NAMES[metric],
            own=figure(estimates[own][metric].value),
            other=figure(estimates[other][metric].value),
            name=shown(names[other]),
        )
        real = tr("It is better by more than chance.") if own == best else tr("It is worse by more than chance.")
        return Standing(
            against=ids[other],
            metric=metric,
            is_best=own == best,
            beyond_chance=is_real,
            detail=joined([figures, real if is_real else tr("On these rows, that difference could be chance.")]),
            differences=differences,
        )

    return [standing(index, second if index == best else best) for index in range(len(ids))]


def worse_warnings(now: Estimates, evaluation: ModelEvaluation, intervals: Mapping[str, Interval]) -> list[Notice]:
    """Warns if a figure is worse than that of `test` by enough to matter, and their intervals do not meet."""
    for name in (name for name in _NAMES if name in now and name in intervals):
        (low, high), found, before = intervals[name], now[name], getattr(evaluation.test, name, None)
        if before is None:
            continue
        if name in LOWER_IS_BETTER:
            negligible = _ROUNDING * (getattr(evaluation.baseline, name, None) or 0)
            is_worse = found.low > high and found.value > _CLEARLY_MORE_ERROR * before + negligible
        else:
            is_worse = found.high < low and found.value < before - _CLEARLY_LOWER[name]
        if is_worse:
            detail = tr(
                "On these rows its {metric} is {now}, against {before} in its validation. That is more than chance: "
                "the rows may be of another kind, or the model may be out of date. `retrain` it on recent rows.",
                metric=_NAMES[name],
                now=figure(found.value),
                before=figure(before),
            )
            return [Notice(code="worse_than_validated", detail=detail)]
    return []


def _difference(own: Estimate, other: Estimate, tail: float) -> Difference:
    value, reach = own.value - other.value, margin(own.influence - other.influence, tail, has_long_tail=True)
    # Rows that all differ alike show no variance. Then only the two scores' own intervals can tell.
    if not reach > _ROUNDING * abs(value):
        low, high = own.low - other.high, own.high - other.low
    else:
        low, high = value - reach, value + reach
    is_real = (low > 0 or high < 0) and abs(value) > _ROUNDING * abs(own.value)
    return Difference(value=value, interval=(low, high), beyond_chance=is_real)
