"""The target column, and what differs between predicting a class and predicting a number."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.features.feature import LARGEST_NUMBER
from app.ml.metrics import Metrics, classification_metrics, label_text, positive_class, regression_metrics
from app.schema import Notice, Scalar
from app.tables.table import Table
from app.tables.values.convert import convert

UNLABELLED = -1
_MANY_CLASSES = 20
_RARE = 0.2
_USE_A_REGRESSOR = tr("To predict a number, use /v1/regressors.")


class Target(ABC):
    y: Array
    """For every row of the table: the number (NaN if it has none), or the class's index (UNLABELLED if it has none)."""
    classes: Sequence[Scalar] = ()
    positive: int | None = None

    @property
    def is_positive_rare(self) -> bool:
        return False

    def warnings(self, name: str) -> list[Notice]:
        return []

    @abstractmethod
    def baseline(self, rows: Array) -> Array:
        """Returns the constant output of a model that is trained on `rows` without features."""

    @abstractmethod
    def score(self, rows: Array, outputs: Array, threshold: float | Array | None = None) -> Metrics: ...


@dataclass
class Numbers(Target):
    y: Array

    @classmethod
    def of(cls, table: Table, name: str) -> "Numbers":
        column = table.values(name)
        try:
            y = (
                (column if column.dtype == pl.Boolean else convert(table.column(name), "number").alias(""))
                .cast(pl.Float64)
                .to_numpy()
            )
        except InvalidInput as error:
            detail = tr(
                "A regressor predicts numbers. {detail} To predict a category, use /v1/classifiers.",
                detail=error.detail,
            )
            raise InvalidInput(detail, pointer="/target") from None
        if (abs(y) > LARGEST_NUMBER).any():
            raise InvalidInput(
                tr(
                    "The target {name} holds numbers beyond ±{largest_number:g}.",
                    name=shown(name),
                    largest_number=LARGEST_NUMBER,
                ),
                pointer="/target",
            )
        return cls(y)

    def baseline(self, rows: Array) -> Array:
        return np.array([self.y[rows].mean()])

    def score(self, rows: Array, outputs: Array, threshold: float | Array | None = None) -> Metrics:
        return regression_metrics(self.y[rows], outputs[:, 0])


@dataclass
class Classes(Target):
    y: Array
    classes: Sequence[Scalar]
    positive: int | None

    @classmethod
    def of(cls, table: Table, name: str, positive: Scalar | None, max_classes: int) -> "Classes":
        column, kind = table.values(name), table.types[name]
        if kind in ("datetime", "items"):
            raise InvalidInput(
                tr("The target {name} is of type {kind}, which holds no classes.", name=shown(name), kind=kind),
                pointer="/target",
            )
        if name in table.quoted:
            column = convert(column, "category")
        labels = column.drop_nulls().unique().sort()
        n_labelled = len(column) - column.null_count()
        advice = _USE_A_REGRESSOR if kind == "number" else tr("Group them with `recode` first.")
        found = tr(
            "The target {name} has {n_labels:,} different values in {n_labelled:,} rows",
            name=shown(name),
            n_labels=len(labels),
            n_labelled=n_labelled,
        )
        if len(labels) < 2:
            detail = tr(
                "The target {name} has one class only, {labels}. A classifier needs two or more.",
                name=shown(name),
                labels=listed(labels),
            )
            raise InvalidInput(detail, pointer="/target")
        if len(labels) > _MANY_CLASSES and (len(labels) > n_labelled / 2 or column.dtype == pl.Float64):
            raise InvalidInput(
                tr("{found}, so they are not classes. {advice}", found=found, advice=advice), pointer="/target"
            )
        if len(labels) > max_classes:
            raise OverLimit(
                tr(
                    "{found}, over the limit max_classes ({max_classes:,}). {advice}",
                    found=found,
                    max_classes=max_classes,
                    advice=advice,
                ),
                pointer="/target",
            )
        y = (column.rank("dense").cast(pl.Int64) - 1).fill_null(UNLABELLED).to_numpy()
        counts = np.bincount(y[y != UNLABELLED]).tolist()
        return cls(y, labels.to_list(), positive_class(labels.to_list(), positive, counts))

    @property
    def is_positive_rare(self) -> bool:
        return self.positive is not None and bool(np.mean(self.y[self.y != UNLABELLED] == self.positive) < _RARE)

    def warnings(self, name: str) -> list[Notice]:
        if len(self.classes) > _MANY_CLASSES and type(self.classes[0]) is int:
            detail = tr(
                "Each of the {n_classes} numbers in {name} counts as a class. {advice}",
                n_classes=len(self.classes),
                name=shown(name),
                advice=_USE_A_REGRESSOR,
            )
            return [Notice(code="many_classes", detail=detail)]
        counts = np.bincount(self.y[self.y != UNLABELLED])
        single = [self.classes[index] for index in np.flatnonzero(counts == 1).tolist()]
        detail = tr(
            "These classes have one row each, which is too few to both learn and test them: {single}.",
            single=listed(single),
        )
        return [Notice(code="rare_classes", detail=detail)] if single else []

    def baseline(self, rows: Array) -> Array:
        return np.bincount(self.y[rows], minlength=len(self.classes)) / len(rows)

    def score(self, rows: Array, outputs: Array, threshold: float | Array | None = None) -> Metrics:
        predicted = decide(outputs, self.positive, threshold)
        return classification_metrics(self.y[rows], predicted, self.classes, self.positive, outputs)


def decide(probabilities: Array, positive: int | None, threshold: float | Array | None) -> Array:
    """Returns each row's class index: the likeliest, unless a threshold is given, for all rows or for each."""
    if threshold is None or positive is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)


def spread(outputs: Array, present: Array, n_classes: int) -> Array:
    """Widens probabilities of the `present` classes to all classes, with zeros for the others."""
    if len(present) == n_classes:
        return outputs
    full = np.zeros((len(outputs), n_classes))
    full[:, present] = outputs
    return full


def class_texts(classes: Sequence[Scalar]) -> list[str]:
    return [label_text(label) for label in classes]
