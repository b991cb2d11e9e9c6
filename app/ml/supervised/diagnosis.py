"""Judges a model against the baseline and against its own training rows, and says so in words."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from app.errors import shown
from app.messages import Message, joined, tr, trn
from app.ml.description import Diagnosis
from app.ml.metrics import ClassificationMetrics, Metrics
from app.ml.supervised.scored import Scored
from app.ml.supervised.skill import is_beyond_chance, last_known_values, ranking_gains, squared_errors
from app.ml.supervised.targets import Target
from app.ml.supervised.uncertainty import Interval
from app.ml.supervised.validation import Scheme
from app.schema import Notice

NO_SKILL = "no_skill"

_LITTLE_R2 = 0.15
_LITTLE_AUC = 0.6
_WIDE_AUC_GAP = 0.075
_WIDE_ERROR_GAP = 0.15
"""In squared error, as a share of the baseline's."""
_MANY_TIMES_THE_RMSE = 1.5
_WIDE_RMSE_GAP = 0.1
"""As a share of the baseline's RMSE."""
_WIDE_INTERVAL = 0.2
_VISIBLY_LESS_ERROR, _CLEARLY_LESS_ERROR = 0.97, 0.9


@dataclass(frozen=True)
class Performance:
    """How a model does on some rows, beside the baseline on the same rows."""

    metrics: Metrics
    error: float
    """The mean squared error, or the Brier score."""
    baseline_error: float
    auc: float | None
    """Unlike any error, it depends neither on how rare a class is nor on `class_weight`."""

    @classmethod
    def of(cls, target: Target, metrics: Metrics, scored: Scored, baseline: Scored) -> "Performance":
        gains = ranking_gains(target, scored)
        error, baseline_error = (float(squared_errors(target, each).mean()) for each in (scored, baseline))
        return cls(metrics, error, baseline_error, None if gains is None else 0.5 + float(gains.sum()))

    @property
    def is_weak(self) -> bool:
        return self.error >= (1 - _LITTLE_R2) * self.baseline_error if self.auc is None else self.auc < _LITTLE_AUC

    @property
    def is_ahead(self) -> bool:
        return self.error < self.baseline_error if self.auc is None else self.auc > 0.5


@dataclass(frozen=True)
class Verdict:
    diagnosis: Diagnosis | None
    advice: Message
    warnings: list[Notice]


def has_skill(target: Target, scheme: Scheme, test: Scored, baseline: Scored) -> bool:
    """Returns whether held-out outputs beat the baseline's beyond chance: in ROC AUC, or else in squared error."""
    if target.classes:
        return _tells_classes_apart(target, scheme, test, baseline)
    own, of_baseline = squared_errors(target, test), squared_errors(target, baseline)
    gains = of_baseline - own
    if own.mean() <= _VISIBLY_LESS_ERROR * of_baseline.mean():
        # Clark and West's adjustment. By chance a model does worse than the baseline, by its distance from it.
        gains += (test.outputs - baseline.outputs)[:, 0].clip(-1e150, 1e150) ** 2
    return is_beyond_chance(gains, test.rows, scheme.splitter)


def better_last_values(target: Target, scheme: Scheme, test: Scored) -> float | None:
    """Returns the RMSE of repeating the last known value, if an ordered regression does not beat that.

    A clear lead is enough. Each test block has one last value, so a short series could never prove a true lead.
    """
    if target.classes or (order := scheme.splitter.order) is None:
        return None
    last = Scored.pooled([last_known_values(target, split, order, scheme.series) for split in scheme.splits])
    own, of_last = squared_errors(target, test), squared_errors(target, last)
    if own.mean() < _CLEARLY_LESS_ERROR * of_last.mean():
        return None
    return None if is_beyond_chance(of_last - own, test.rows, scheme.splitter) else float(of_last.mean() ** 0.5)


def _tells_classes_apart(target: Target, scheme: Scheme, test: Scored, baseline: Scored) -> bool:
    gains = ranking_gains(target, test)
    if gains is None:
        # Rows of one class cannot be ranked, and any model that is sure of that class would have less error.
        is_right = [each.outputs.argmax(axis=1) == target.y[test.rows] for each in (test, baseline)]
        gains = is_right[0].astype(float) - is_right[1]
    elif scheme.splitter.order is not None and gains.sum() > 0:
        # Across periods even a constant ranks rows, by following a drift in the share of each class.
        folds = [test.among(rows) for _, rows in scheme.splits]
        ranked = [(fold.rows, own * len(own)) for fold in folds if (own := ranking_gains(target, fold)) is not None]
        if ranked:
            rows, gains = map(np.concatenate, zip(*ranked, strict=True))
            return is_beyond_chance(gains, rows, scheme.splitter)
    return is_beyond_chance(gains, test.rows, scheme.splitter)


def diagnose(
    train: Performance,
    test: Performance | None,
    baseline: Metrics,
    is_skilled: bool,
    rmse_of_last: float | None,
    is_auto: bool,
    uncertainty: Mapping[str, Interval],
) -> Verdict:
    """`is_skilled` is against the baseline. `rmse_of_last` is given if the last known value does as well."""
    if test is None:
        unknown = tr("It was not validated, so how it does on new rows is unknown.")
        advice = joined([unknown, _on_training_rows(train), _remedy_for_weakness(is_auto) if train.is_weak else None])
        return Verdict("underfitting" if train.is_weak else None, advice, [])
    # The test of skill is eased on a handful of rows, whose interval may still hold a coin's score.
    is_sure = is_skilled and rmse_of_last is None and uncertainty.get("roc_auc", (1, 1))[0] > 0.5
    diagnosis = _diagnosis(train, test, is_sure)
    lead = _against_baseline(test, baseline)
    if is_skilled and rmse_of_last is not None:
        finding = tr(
            "Repeating the last known value has an RMSE of {rmse}, so the model shows no skill at forecasting.",
            rmse=figure(rmse_of_last),
        )
        remedy = tr("Use that value, or add features that say how the target will change, or its earlier values.")
        advice = joined([lead, finding, _on_training_rows(train), remedy])
        return Verdict(diagnosis, advice, [Notice(code=NO_SKILL, detail=joined([lead, finding]))])
    if is_skilled:
        figures = [lead, _range(test.metrics, uncertainty), *_decisions(test.metrics, baseline, uncertainty)]
        parts = [*figures, _on_training_rows(train), _remedy(diagnosis, is_auto)]
        return Verdict(diagnosis, joined(parts), [])
    if test.auc is None and isinstance(baseline, ClassificationMetrics):
        finding = tr("All those rows have one class, so they cannot show whether it tells the classes apart.")
    elif test.is_ahead:
        finding = tr("On this many rows, that lead could be chance.")
    else:
        finding = tr("So it does no better than the baseline, and should not be used.")
    remedy = _remedy_for_weakness(is_auto) if train.is_weak else tr("It needs more rows, or features that say more.")
    warning = joined([tr("The model does not beat the baseline beyond chance."), lead])
    advice = joined([lead, finding, _on_training_rows(train), remedy])
    return Verdict(diagnosis, advice, [Notice(code=NO_SKILL, detail=warning)])


def _diagnosis(train: Performance, test: Performance, is_sure: bool) -> Diagnosis | None:
    if train.is_weak:
        return "underfitting"
    if _has_wide_gap(train, test):
        return "overfitting"
    if is_sure:
        return "good_fit"
    return "underfitting" if test.is_weak else None


def _has_wide_gap(train: Performance, test: Performance) -> bool:
    if isinstance(test.metrics, ClassificationMetrics):
        if train.auc is not None and test.auc is not None and train.auc - test.auc > _WIDE_AUC_GAP:
            return True
        # Each against its own baseline, since the share of a rare class differs between the two sets of rows.
        on_train, on_test = (each.error / max(each.error, each.baseline_error, 1e-12) for each in (train, test))
        return on_test - on_train > _WIDE_ERROR_GAP
    on_train, on_test, of_baseline = (error**0.5 for error in (train.error, test.error, test.baseline_error))
    is_many_times = on_test > _MANY_TIMES_THE_RMSE * on_train and on_test - on_train > _WIDE_RMSE_GAP * of_baseline
    return is_many_times or test.error - train.error > _WIDE_ERROR_GAP * test.baseline_error


def _against_baseline(test: Performance, baseline: Metrics) -> Message:
    if not isinstance(test.metrics, ClassificationMetrics) or not isinstance(baseline, ClassificationMetrics):
        return tr(
            "On new rows its RMSE is {rmse}, against {baseline} for always predicting the mean.",
            rmse=figure(test.error**0.5),
            baseline=figure(test.baseline_error**0.5),
        )
    accuracy = tr(
        "On new rows its accuracy is {accuracy:.1%}, against {baseline:.1%} for always predicting the commonest class.",
        accuracy=test.metrics.accuracy,
        baseline=baseline.accuracy,
    )
    if test.auc is None:
        return accuracy
    if test.metrics.positive is None:
        ranking = tr("Its ROC AUC, weighted by class size, is {auc:.2f}, against 0.50 for the baseline.", auc=test.auc)
        return joined([accuracy, ranking])
    return tr(
        "On new rows its ROC AUC is {auc:.2f}, against 0.50 for always predicting the commonest class, and its "
        "accuracy is {accuracy:.1%}, against {baseline:.1%}.",
        auc=test.auc,
        accuracy=test.metrics.accuracy,
        baseline=baseline.accuracy,
    )


def _range(test: Metrics, uncertainty: Mapping[str, Interval]) -> Message | None:
    """Gives the interval of the figure that the advice leads with."""
    if "rmse" in uncertainty:
        low, high = map(figure, uncertainty["rmse"])
        return tr("Allowing for chance, its RMSE is between {low} and {high}.", low=low, high=high)
    if not isinstance(test, ClassificationMetrics):
        return None
    if test.positive is not None and "roc_auc" in uncertainty:
        least, most = uncertainty["roc_auc"]
        return tr("Allowing for chance, its ROC AUC is between {low:.2f} and {high:.2f}.", low=least, high=most)
    least, most = uncertainty["accuracy"]
    return tr("Allowing for chance, its accuracy is between {low:.1%} and {high:.1%}.", low=least, high=most)


def _decisions(test: Metrics, baseline: Metrics, uncertainty: Mapping[str, Interval]) -> list[Message]:
    """Says what a good ranking does not show: how much of the positive class is found, and poor probabilities."""
    if not isinstance(test, ClassificationMetrics) or not isinstance(baseline, ClassificationMetrics):
        return []
    sentences = []
    if test.positive is not None and test.recall == 0:
        sentences.append(tr("It finds none of the rows of class {label}.", label=shown(test.positive)))
    elif test.positive is not None and test.recall is not None:
        found = tr(
            "It finds {recall:.1%} of the rows of class {label}, and is right in {precision:.1%} of the rows that it "
            "gives that class.",
            label=shown(test.positive),
            recall=test.recall,
            precision=test.precision,
        )
        sentences.append(found)
    low, high = uncertainty.get("recall", (0, 0))
    if test.positive is not None and high - low > _WIDE_INTERVAL:
        unsure = trn(
            "That rests on {n:,} row of the class, so the share that it finds could be anywhere from {low:.0%} to "
            "{high:.0%}.",
            "That rests on {n:,} rows of the class, so the share that it finds could be anywhere from {low:.0%} to "
            "{high:.0%}.",
            test.per_class[test.classes.index(test.positive)].support,
            low=low,
            high=high,
        )
        sentences.append(unsure)
    if test.log_loss is not None and baseline.log_loss is not None and test.log_loss > baseline.log_loss:
        unreliable = tr(
            "Its log loss is {log_loss}, worse than the baseline's {baseline}, so do not take its probabilities at "
            "face value.",
            log_loss=figure(test.log_loss),
            baseline=figure(baseline.log_loss),
        )
        sentences.append(unreliable)
    return sentences


def _on_training_rows(train: Performance) -> Message:
    if not isinstance(train.metrics, ClassificationMetrics):
        return tr("On the rows it learned from, its RMSE is {rmse}.", rmse=figure(train.error**0.5))
    return tr(
        "On the rows it learned from, its ROC AUC is {auc:.2f} and its accuracy {accuracy:.1%}.",
        auc=0.5 if train.auc is None else train.auc,
        accuracy=train.metrics.accuracy,
    )


def _remedy(diagnosis: Diagnosis | None, is_auto: bool) -> Message | None:
    if diagnosis == "overfitting":
        return tr(
            "It fits those more closely than new ones, so go by `test`. More rows, or a simpler or more "
            "strongly regularised model, would narrow the gap."
        )
    return _remedy_for_weakness(is_auto) if diagnosis == "underfitting" else None


def _remedy_for_weakness(is_auto: bool) -> Message:
    if is_auto:
        return tr("Even there it explains little: look for features that say more about the target.")
    return tr(
        "Even there it explains little: try a more flexible algorithm, or features that say more about the target."
    )


def figure(value: float) -> str:
    """Formats a score for a sentence: 0.123, 12.3 or 29,000."""
    return f"{value:,.0f}" if 100 <= value < 1e15 else f"{value:.3g}"
