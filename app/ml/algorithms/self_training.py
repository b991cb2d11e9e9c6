"""Self-training around any of learnd's own classifiers. Without `balance` it is scikit-learn's, round for round."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, model_validator

from app.errors import InvalidInput, shown
from app.messages import Message, joined, tr
from app.ml.algorithms import algorithms_of
from app.ml.algorithms._class_balance import ClassBalance
from app.ml.arrays import Array
from app.ml.features.fit import Recipe, Scale
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.supervised.targets import UNLABELLED
from app.ml.training.algorithm import Count
from app.ml.training.typed_params import typed_by_algorithm
from app.schema import Input, Notice

_ONE_SIDED_FROM_ROWS = 20
_CHECK_FOLDS = 3
_CLEARLY_WORSE = 0.02
"""In the mean recall of the classes."""
_BASES = {
    name: each
    for name, each in algorithms_of("classifier").items()
    if isinstance(each, Supervised) and not each.learns_from_unlabelled and not each.is_compact
}


class _Base(Input):
    algorithm: str
    params: Input


if TYPE_CHECKING:
    Base = _Base
else:
    Base = typed_by_algorithm(_Base, _BASES, "logistic", "base")

_DEFAULT_BASE = TypeAdapter(Base).validate_python({})


class SelfTrainingParams(Input):
    base: Base = Field(default_factory=_DEFAULT_BASE.model_copy)
    """The classifier that is trained, and labels rows for itself. `logistic` if left out."""
    criterion: Literal["threshold", "k_best"] = "threshold"
    """Whether to label the rows above `threshold`, or the `k_best` surest ones."""
    threshold: float = Field(0.75, ge=0, lt=1)
    """A row takes its likeliest class as a label once the probability is above this."""
    k_best: Count = 10
    """With the criterion `k_best`, each round labels this many of the most confident rows."""
    max_iter: Count | None = 10
    """The most rounds. Null runs for as long as rows gain labels."""
    balance: bool = True
    """Keeps each class's share of the guessed labels, and drops them if they do harm. False is scikit-learn's rule."""

    @model_validator(mode="after")
    def _fit_the_criterion(self) -> Self:
        unused = "k_best" if self.criterion == "threshold" else "threshold"
        if getattr(self, unused) != type(self).model_fields[unused].default:
            raise ValueError(
                tr(
                    "`{unused}` belongs to the criterion '{unused}', not '{criterion}'",
                    unused=unused,
                    criterion=self.criterion,
                )
            )
        return self


class SelfTraining(Supervised[SelfTrainingParams]):
    """A classifier learns from the labelled rows, labels the other rows that it is sure of, and learns again."""

    family = "classifier"
    name = "self_training"
    params = SelfTrainingParams
    learns_from_unlabelled = True

    def recipe(self, params: SelfTrainingParams, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        return _BASES[params.base.algorithm].recipe(params.base.params, scale, max_bytes)

    def fit(self, params: SelfTrainingParams, examples: Examples) -> Fitted:
        alone = _fit_base(params.base, examples, examples.y)
        fitted, y, added = _self_train(params, examples, alone)
        if params.balance and added and (harm := _harm(params.base, examples, y)):
            detail = joined([harm, tr("So the model learned from the labelled rows alone. Label more rows.")])
            fitted, added, warnings = alone, [], [Notice(code="guesses_dropped", detail=detail)]
        else:
            warnings = _warnings(params, examples, y)

        def summary() -> dict[str, Any]:
            own = {"n_pseudo_labelled": sum(added), "added_per_round": added}
            return fitted.summary() | examples.label_counts | own

        used = params.model_copy(update={"base": params.base.model_copy(update={"params": fitted.params})})
        return Fitted(fitted.frozen, used, fitted.reference, summary, fitted.warnings + warnings)


def _self_train(params: SelfTrainingParams, examples: Examples, fitted: Fitted) -> tuple[Fitted, Array, list[int]]:
    """Returns the last fit, the labels with the guesses among them, and the number of guesses in each round."""
    y, added, balance = examples.y.copy(), list[int](), None
    if params.balance and (y == UNLABELLED).any():
        balance = ClassBalance.of(y, _probabilities(fitted, examples, np.arange(len(y))), params.threshold)
    while len(unlabelled := np.flatnonzero(y == UNLABELLED)) and len(added) != params.max_iter:
        probabilities = _probabilities(fitted, examples, unlabelled)
        likeliest, guesses = probabilities.argmax(axis=1), np.full(len(unlabelled), UNLABELLED)
        # A common class is the likeliest even for rows that look more like a rare one than most do.
        allowed = np.flatnonzero(balance.leanings(probabilities) == likeliest) if balance else np.arange(len(guesses))
        sure = allowed[_confident_rows(probabilities[allowed].max(axis=1), params)]
        if not len(sure):
            break
        guesses[sure] = likeliest[sure]
        y[unlabelled] = balance.topped_up(guesses, probabilities, y[examples.y == UNLABELLED]) if balance else guesses
        added.append(int((y[unlabelled] != UNLABELLED).sum()))
        fitted = _fit_base(params.base, examples, y)
    return fitted, y, added


def _harm(base: _Base, examples: Examples, y: Array) -> Message | None:
    """Returns what is wrong with the guessed labels in `y`: they are one-sided, or they make the base worse."""
    if one_sided := _one_sided(examples, y):
        return one_sided
    by_class = [np.flatnonzero(examples.y == label) for label in range(len(examples.classes))]
    if not (by_class := [rows for rows in by_class if len(rows) > 1]):
        return None
    gains = np.zeros(len(y))
    for fold in range(min(_CHECK_FOLDS, max(map(len, by_class)))):
        held_out = np.concatenate([rows[fold::_CHECK_FOLDS] for rows in by_class])
        is_held_out = np.isin(np.arange(len(y)), held_out)
        for labels, sign in ((y, 1), (examples.y, -1)):
            try:
                fitted = _fit_base(base, examples, np.where(is_held_out, UNLABELLED, labels))
            except InvalidInput:
                return None  # The base's parameters need every labelled row.
            gains[held_out] += sign * (_probabilities(fitted, examples, held_out).argmax(axis=1) == y[held_out])
    if np.mean([gains[rows].mean() for rows in by_class]) < -_CLEARLY_WORSE:
        return tr("The labels that the model guessed made it worse on held-out labelled rows.")
    return None


def _one_sided(examples: Examples, y: Array) -> Message | None:
    counts = np.bincount(y[(examples.y == UNLABELLED) & (y != UNLABELLED)])
    if np.count_nonzero(counts) != 1 or counts.sum() < _ONE_SIDED_FROM_ROWS:
        return None
    return tr(
        "All {n_rows:,} rows that the model labelled for itself got the class {label}, which tilts it that way.",
        n_rows=counts.sum(),
        label=shown(examples.classes[int(counts.argmax())]),
    )


def _warnings(params: SelfTrainingParams, examples: Examples, y: Array) -> list[Notice]:
    if (y == UNLABELLED).any() and np.array_equal(y, examples.y):
        detail = tr(
            "No unlabelled row got a probability above the threshold ({threshold:g}), so the model learned "
            "from the labelled rows alone. Lower `params.threshold`, or label more rows.",
            threshold=params.threshold,
        )
        return [Notice(code="no_confident_rows", detail=detail)]
    if one_sided := _one_sided(examples, y):
        return [Notice(code="one_sided_labels", detail=joined([one_sided, tr("Leave out `params.balance`.")]))]
    return []


def _probabilities(fitted: Fitted, examples: Examples, rows: Array) -> Array:
    return fitted.frozen.predict_values(examples.encoder, examples.feature_values.take(rows))


def _confident_rows(confidence: Array, params: SelfTrainingParams) -> Array:
    if params.criterion == "threshold":
        return np.flatnonzero(confidence > params.threshold)
    return np.argsort(-confidence, kind="stable")[: params.k_best]


def _fit_base(base: _Base, examples: Examples, y: Array) -> Fitted:
    labelled = replace(examples, y=y).take(np.flatnonzero(y != UNLABELLED))
    try:
        return _BASES[base.algorithm].fit(base.params, labelled)
    except InvalidInput as error:
        error.pointer = error.pointer and error.pointer.replace("/params", "/params/base/params", 1)
        raise
