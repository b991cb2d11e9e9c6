"""The target column, and what differs between predicting a class and predicting a number."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import joined, tr
from app.ml.arrays import Array
from app.ml.features.feature import LARGEST_NUMBER
from app.ml.metrics import Metrics, classification_metrics, label_text, positive_class, regression_metrics
from app.schema import Notice, Scalar
from app.tables.table import Table
from app.tables.values.convert import convert

UNLABELLED = -1
_MANY_CLASSES = 20
_RARE = 0.2
_WILD_FROM_ROWS, _MOST_WILD, _WILD_GAP = 50, 0.005, 50
_USE_A_REGRESSOR = tr("To predict a number, use /v1/regressors.")


class Target(ABC):
    y: Array
    """For every row of the table: the number (NaN if it has none), or the class's index (UNLABELLED if it has none)."""
    classes: Sequence[Scalar] = ()
    positive: int | None = None

    @property
    def is_labelled(self) -> Array:
        return np.asarray(self.y != UNLABELLED if self.classes else ~np.isnan(self.y))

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
    wild: dict[int, float] = field(default_factory=dict)
    """The values that lie far beyond all others, by their rows."""

    @classmethod
    def of(cls, table: Table, name: str, leaves_out_wild: bool = False) -> "Numbers":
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
        rows = _wild_rows(y)
        wild = dict(zip(rows.tolist(), y[rows].tolist(), strict=True))
        if wild and leaves_out_wild:
            y = y.copy()
            y[rows] = np.nan
        return cls(y, wild)

    def warnings(self, name: str) -> list[Notice]:
        if not self.wild:
            return []
        found = tr(
            "The target {name} has {values} in the rows {rows}, over {times} times as far from its median as any other "
            "value.",
            name=shown(name),
            values=listed(list(self.wild.values())),
            rows=listed(list(self.wild)),
            times=_WILD_GAP,
        )
        effect = (
            tr("They outweigh all other rows: correct or drop them.")
            if self.is_labelled[[*self.wild]].any()
            else tr("They were left out of the training and the scores. To keep them, name an `algorithm`.")
        )
        return [Notice(code="wild_target", detail=joined([found, effect]))]

    def baseline(self, rows: Array) -> Array:
        return np.array([self.y[rows].mean()])

    def score(self, rows: Array, outputs: Array, threshold: float | Array | None = None) -> Metrics:
        return regression_metrics(self.y[rows], outputs[:, 0])


def _wild_rows(y: Array) -> Array:
    """Returns the few rows beyond a gap too wide for a long tail, such as a slip or a code like 999999 makes."""
    rows = np.flatnonzero(~np.isnan(y))
    if len(rows) < _WILD_FROM_ROWS:
        return rows[:0]
    low, middle, high = np.quantile(y[rows], [0.25, 0.5, 0.75])
    if low == high:  # Where most values are equal, as with claims, the rare others are what is to be learned.
        return rows[:0]
    distances = abs(y[rows] - middle)
    largest = np.sort(distances)[-2 - int(_MOST_WILD * len(rows)) :]
    # The longer the tail of the others, the wider a gap it can make by itself.
    least_gaps = np.maximum(_WILD_GAP, largest[:-1] / (high - low))
    gaps = np.flatnonzero(largest[1:] > least_gaps * largest[:-1])
    return rows[distances > largest[gaps[0]]] if len(gaps) else rows[:0]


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
        return self.positive is not None and bool(np.mean(self.y[self.is_labelled] == self.positive) < _RARE)

    def warnings(self, name: str) -> list[Notice]:
        if len(self.classes) > _MANY_CLASSES and type(self.classes[0]) is int:
            detail = tr(
                "Each of the {n_classes} numbers in {name} counts as a class. {advice}",
                n_classes=len(self.classes),
                name=shown(name),
                advice=_USE_A_REGRESSOR,
            )
            return [Notice(code="many_classes", detail=detail)]
        counts = np.bincount(self.y[self.is_labelled])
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
