"""Scores of predictions. A score that is undefined, like precision when nothing was predicted, is None."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from app.errors import InvalidInput, OverLimit, listed, shown
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array
from app.schema import Output, Scalar

stats = Deferred("scipy.stats")

ClassificationFigure = Literal["accuracy", "error_rate", "precision", "recall", "f1", "roc_auc", "log_loss"]
RegressionFigure = Literal["mse", "rmse", "mae", "r2"]
LOWER_IS_BETTER = frozenset({"error_rate", "log_loss", "mse", "rmse", "mae"})

_YES = {"yes", "y", "t", "positive", "pos", "+", "ja", "oui", "si", "sí", "sim"}
_YES |= {"是", "有", "真", "阳性", "陽性", "はい"}
_NO = {"no", "n", "f", "false", "0", "negative", "neg", "-", "nein", "nee", "non", "não", "いいえ"}
_NO |= {"否", "不", "不是", "无", "無", "没有", "沒有", "假", "阴性", "陰性"}


class ClassFigures(Output):
    label: Scalar
    precision: float | None
    recall: float | None
    f1: float | None
    support: int
    """The number of rows that truly have this class."""


class ClassificationScores(Output):
    n_rows: int
    accuracy: float
    error_rate: float
    precision: float | None
    """The positive class's precision, or the macro average with over two classes. Likewise `recall` and `f1`."""
    recall: float | None
    f1: float | None
    positive: Scalar | None
    roc_auc: float | None = None
    """With more than two classes, the macro average of each against the rest."""
    log_loss: float | None = None


class ClassificationMetrics(ClassificationScores):
    classes: list[Scalar]
    confusion_matrix: list[list[int]]
    """A row per true class, a column per predicted class."""
    per_class: list[ClassFigures]


class RegressionMetrics(Output):
    n_rows: int
    mse: float | None
    rmse: float | None
    mae: float | None
    r2: float | None


Metrics = ClassificationMetrics | RegressionMetrics
PER_CLASS_FIELDS = ClassificationMetrics.model_fields.keys() - ClassificationScores.model_fields.keys()


def label_text(label: Scalar) -> str:
    """Returns a label as it is written in a file or a JSON key."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def positive_class(classes: Sequence[Scalar], wanted: Scalar | None, counts: Sequence[int] = ()) -> int | None:
    """Returns the index of the positive class, or None with over two classes. `counts` are the classes' sizes.

    It is `wanted`; or 1, true or the yes of a yes/no pair; or the rarer class; or the last.
    """
    texts = [label_text(label) for label in classes]
    if wanted is None:
        return _usual_positive([text.casefold() for text in texts], counts) if len(texts) <= 2 else None
    if len(texts) > 2:
        raise InvalidInput(
            tr("`positive` needs two classes, and there are {n_classes}.", n_classes=len(texts)), pointer="/positive"
        )
    if label_text(wanted) not in texts:
        detail = tr(
            "`positive` is {wanted}, which is not among the classes: {classes}.",
            wanted=shown(wanted),
            classes=listed(classes),
        )
        raise InvalidInput(detail, pointer="/positive")
    return texts.index(label_text(wanted))


def _usual_positive(words: list[str], counts: Sequence[int]) -> int:
    for index, word in enumerate(words):
        if word in ("1", "true") or (word in _YES and words[index - 1] in _NO):
            return index
    return 0 if len(counts) == 2 and counts[0] < counts[1] else len(words) - 1


def label_metrics(
    actual: Sequence[Scalar], predicted: Sequence[Scalar], positive: Scalar | None, max_classes: int
) -> ClassificationMetrics:
    """Scores labels as they were given. `positive` need not occur: a batch can be all negatives."""
    labels = [*actual, *predicted]
    if len({float if type(label) is int else type(label) for label in labels}) > 1:
        raise InvalidInput(tr("`y_true` and `y_pred` mix strings, numbers or booleans. Give all labels in one type."))
    if fractions := sorted(label for label in set(predicted) - set(actual) if isinstance(label, float) and label % 1):
        raise InvalidInput(
            tr("`y_pred` holds {fractions}. It takes labels, not probabilities.", fractions=listed(fractions, 3)),
            pointer="/y_pred",
        )
    classes: list[Any] = sorted(set(labels))
    if len(classes) > max_classes:
        raise OverLimit(
            tr(
                "There are {n_classes:,} labels, over the limit max_classes ({max_classes:,}).",
                n_classes=len(classes),
                max_classes=max_classes,
            )
        )
    if len(classes) == 1 and type(positive) is type(classes[0]):
        classes = sorted({*classes, positive})
    elif classes == [0] and positive is None:
        classes.append(type(classes[0])(1))
    indices = {label: index for index, label in enumerate(classes)}
    coded = np.array([indices[label] for label in labels]).reshape(2, -1)
    counts = np.bincount(coded[0], minlength=len(classes)).tolist()
    return classification_metrics(coded[0], coded[1], classes, positive_class(classes, positive, counts))


def classification_metrics(
    actual: Array, predicted: Array, classes: Sequence[Scalar], positive: int | None, probabilities: Array | None = None
) -> ClassificationMetrics:
    """Scores predicted classes. `actual`, `predicted` and `positive` are indices into `classes`."""
    n_classes = len(classes)
    confusion = np.bincount(actual * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, n_classes)
    hits, support, claimed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    with np.errstate(invalid="ignore"):
        scores = np.array([hits / claimed, hits / support, 2 * hits / (support + claimed)])
    # As in scikit-learn, an average counts an undefined figure as 0, and skips a class that does not occur at all.
    overall = np.nan_to_num(scores[:, support + claimed > 0]).mean(axis=1) if positive is None else scores[:, positive]
    return ClassificationMetrics(
        n_rows=len(actual),
        accuracy=hits.sum() / len(actual),
        error_rate=(len(actual) - hits.sum()) / len(actual),
        **_named(overall),
        positive=None if positive is None else classes[positive],
        classes=list(classes),
        confusion_matrix=confusion.tolist(),
        per_class=[
            ClassFigures(label=label, support=count, **_named(own))
            for label, count, own in zip(classes, support.tolist(), scores.T, strict=True)
        ],
        roc_auc=None if probabilities is None else _roc_auc(actual, probabilities, support, positive),
        log_loss=None if probabilities is None else log_loss(actual, probabilities),
    )


def regression_metrics(actual: Array, predicted: Array) -> RegressionMetrics:
    with np.errstate(all="ignore"):
        errors = predicted - actual
        mse = np.mean(errors**2)
        return RegressionMetrics(
            n_rows=len(actual),
            mse=_defined(mse),
            rmse=_defined(np.sqrt(mse)),
            mae=_defined(np.mean(abs(errors))),
            r2=_defined(1 - mse / actual.var()) if actual.min() < actual.max() else None,
        )


def log_loss(actual: Array, probabilities: Array) -> float:
    tiny = np.finfo(float).eps
    return float(-np.log(probabilities[np.arange(len(actual)), actual].clip(tiny, 1 - tiny)).mean())


def _roc_auc(actual: Array, probabilities: Array, support: Array, positive: int | None) -> float | None:
    areas = []
    for label in range(len(support)) if positive is None else [positive]:
        inside, outside = int(support[label]), len(actual) - int(support[label])
        if inside and outside:
            rank_sum = stats.rankdata(probabilities[:, label])[actual == label].sum()
            areas.append((rank_sum - inside * (inside + 1) / 2) / (inside * outside))
    return float(np.mean(areas)) if areas else None


def _named(scores: Array) -> dict[str, float | None]:
    return dict(zip(("precision", "recall", "f1"), map(_defined, scores), strict=True))


def _defined(score: float) -> float | None:
    return float(score) if np.isfinite(score) else None
