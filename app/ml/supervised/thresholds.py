"""Finds and reports thresholds on the probability of the positive class."""

import numpy as np

from app.errors import InvalidInput
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import TradeOff
from app.ml.metrics import classification_metrics
from app.ml.supervised.request import MinPrecision, MinRecall
from app.schema import Notice

_FEWEST_SELECTED = 50


def threshold_meeting(goal: MinRecall | MinPrecision, is_positive: Array, probabilities: Array) -> float:
    """Returns the highest threshold with the required recall, or the most recall at the required precision."""
    if not is_positive.any():
        raise InvalidInput(tr("No held-out row is positive, so no `threshold` can be found."), pointer="/threshold")
    order = np.argsort(-probabilities, kind="stable")
    # Rows of equal probability are selected together, so only the last of each run is a possible cut.
    cuts = np.flatnonzero(np.diff(probabilities[order], append=-1))
    hits = np.cumsum(is_positive[order])[cuts]
    if isinstance(goal, MinRecall):
        return float(probabilities[order[cuts[(hits / hits[-1] >= goal.min_recall).argmax()]]])
    # The precision of a handful of rows is luck, and would not hold on new ones.
    precision = np.where(cuts + 1 >= min(_FEWEST_SELECTED, hits[-1] // 4), hits / (cuts + 1), 0)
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
    return float(probabilities[order[cuts[np.where(precision >= goal.min_precision, hits, -1).argmax()]]])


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
