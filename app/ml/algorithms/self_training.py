"""Self-training, round for round as scikit-learn's, around any of learnd's own classifiers."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, TypeAdapter, model_validator

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.algorithms import algorithms_of
from app.ml.arrays import Array
from app.ml.features.fit import Recipe, Scale
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.supervised.targets import UNLABELLED
from app.ml.training.algorithm import Count
from app.ml.training.typed_params import typed_by_algorithm
from app.schema import Input, Notice

_ONE_SIDED_FROM_ROWS = 20
_BASES = {
    name: each
    for name, each in algorithms_of("classifier").items()
    if isinstance(each, Supervised) and not each.learns_from_unlabelled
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
    threshold: float = Field(0.75, ge=0, lt=1)
    """A row takes its likeliest class as a label once the probability is above this."""
    k_best: Count = 10
    """With the criterion `k_best`, each round labels this many of the most confident rows."""
    max_iter: Count | None = 10
    """The most rounds. Null runs for as long as rows gain labels."""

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
        y, added = examples.y.copy(), list[int]()
        fitted = _fit_base(params.base, examples, y)
        while len(unlabelled := np.flatnonzero(y == UNLABELLED)) and len(added) != params.max_iter:
            probabilities = fitted.frozen.predict_values(examples.encoder, examples.feature_values.take(unlabelled))
            sure = _confident_rows(probabilities.max(axis=1), params)
            if not len(sure):
                break
            y[unlabelled[sure]] = probabilities[sure].argmax(axis=1)
            added.append(len(sure))
            fitted = _fit_base(params.base, examples, y)

        def summary() -> dict[str, Any]:
            own = {"n_pseudo_labelled": sum(added), "added_per_round": added}
            return fitted.summary() | examples.label_counts | own

        used = params.model_copy(update={"base": params.base.model_copy(update={"params": fitted.params})})
        return Fitted(fitted.frozen, used, fitted.reference, summary, fitted.warnings + _warnings(params, examples, y))


def _warnings(params: SelfTrainingParams, examples: Examples, y: Array) -> list[Notice]:
    given = y[examples.y == UNLABELLED]
    counts = np.bincount(given[given != UNLABELLED])
    if len(given) and not counts.any():
        detail = tr(
            "No unlabelled row got a probability above the threshold ({threshold:g}), so the model learned "
            "from the labelled rows alone. Lower `params.threshold`, or label more rows.",
            threshold=params.threshold,
        )
        return [Notice(code="no_confident_rows", detail=detail)]
    if np.count_nonzero(counts) == 1 and counts.sum() >= _ONE_SIDED_FROM_ROWS:
        detail = tr(
            "All {n_rows:,} rows that the model labelled for itself got the class {label}, which tilts it "
            'that way. Raise `params.threshold`, give the base a `class_weight` of "balanced", or try '
            "label_spreading.",
            n_rows=counts.sum(),
            label=shown(examples.classes[int(counts.argmax())]),
        )
        return [Notice(code="one_sided_labels", detail=detail)]
    return []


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
