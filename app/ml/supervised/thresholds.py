"""Finds and reports thresholds on the probability of the positive class."""

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import joined, tr
from app.ml.arrays import Array
from app.ml.description import TradeOff
from app.ml.metrics import classification_metrics
from app.ml.supervised.request import MinPrecision, MinRecall
from app.schema import Notice, Scalar

_FEWEST_SELECTED = 50


def threshold_meeting(goal: MinRecall | MinPrecision, is_positive: Array, probabilities: Array) -> float:
    """Returns the highest threshold with the required recall, or the most recall at the required precision."""
    if not is_positive.any():
        raise InvalidInput(tr("No held-out row is positive, so no `threshold` can be found."), pointer="/threshold")
    thresholds, selected, hits = _cuts(is_positive, probabilities)
    if isinstance(goal, MinRecall):
        return float(thresholds[(hits / hits[-1] >= goal.min_recall).argmax()])
    # The precision of a handful of rows is luck, and would not hold on new ones.
    precision = np.where(selected >= min(_FEWEST_SELECTED, hits[-1] // 4), hits / selected, 0)
    if precision.max() < goal.min_precision:
        best = np.floor(precision.max() * 1000) / 1000
        raise InvalidInput(
            tr(
                "No threshold gives min_precision {min_precision:g} on held-out rows; the most is {best:g}. Ask "
                "for less, or train a better model.",
                min_precision=goal.min_precision,
                best=best,
            ),
            code="threshold_unreachable",
            pointer="/threshold/min_precision",
        )
    return float(thresholds[np.where(precision >= goal.min_precision, hits, -1).argmax()])


def best_f1_threshold(is_positive: Array, probabilities: Array) -> float | None:
    """Returns the threshold with the best F1, of those that do not select every row. None if none finds a positive."""
    thresholds, selected, hits = _cuts(is_positive, probabilities)
    f1 = (2 * hits / (selected + hits[-1]))[:-1]
    if not f1.any():
        return None
    lowest_selected, highest_left = thresholds[f1.argmax() :][:2]
    # Halfway leaves the most room for new rows on both sides.
    return float(max((lowest_selected + highest_left) / 2, np.nextafter(highest_left, 1)))


def _cuts(is_positive: Array, probabilities: Array) -> tuple[Array, Array, Array]:
    """Returns each possible threshold from the highest, how many rows it selects, and how many positive ones."""
    order = np.argsort(-probabilities, kind="stable")
    # Rows of equal probability are selected together, so only the last of each run is a possible cut.
    cuts = np.flatnonzero(np.diff(probabilities[order], append=-1))
    return probabilities[order[cuts]], cuts + 1, np.cumsum(is_positive[order])[cuts]


def missed_warnings(label: Scalar, is_positive: Array, probabilities: Array, n_found: int) -> list[Notice]:
    """Warns if predicting the likeliest class finds under half of a rare class, and suggests a threshold."""
    if 2 * n_found >= (n_positive := int(is_positive.sum())):
        return []
    found = tr(
        "The class {label} is rare, and predicting the likeliest class finds {n_found:,} of its {n_positive:,} rows. "
        'To find more, set `threshold`, for example to {{"min_recall": 0.8}}.',
        label=shown(label),
        n_found=n_found,
        n_positive=n_positive,
    )
    best = best_f1_threshold(is_positive, probabilities)
    suggestion = (
        tr("On these rows, F1 is best at the threshold {best:.3g}.", best=best) if best and best < 0.5 else None
    )
    return [Notice(code="rare_class_missed", detail=joined([found, suggestion]))]


def threshold_warnings(threshold: float, probabilities: Array) -> list[Notice]:
    if (probabilities < threshold).any():
        return []
    detail = tr(
        "At the threshold {threshold:.3g} every row is predicted positive. An algorithm with finer "
        "probabilities, such as logistic, can meet a recall with fewer.",
        threshold=threshold,
    )
    return [Notice(code="threshold_selects_all", detail=detail)]


def trade_offs(is_positive: Array, probabilities: Array, chosen: float | None) -> list[TradeOff]:
    table = []
    for threshold in sorted({step / 20 for step in range(1, 20)} | ({chosen} if chosen is not None else set())):
        selected = probabilities >= threshold
        metrics = classification_metrics(is_positive.astype(np.intp), selected.astype(np.intp), [False, True], 1)
        figures = metrics.model_dump(include={"precision", "recall", "f1", "accuracy"})
        table.append(TradeOff(threshold=threshold, selected=selected.mean(), **figures))
    return table
