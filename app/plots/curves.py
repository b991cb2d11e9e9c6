"""Line charts: ROC curves, and an agent's returns and convergence."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.messages import tr
from app.plots.figure import (
    BLUE,
    PANEL,
    Array,
    Figure,
    Spec,
    colours,
    layer,
    pale,
    quantitative,
    reference_line,
    ticks_at,
    whole_ticks,
)
from app.plots.points import against_diagonal
from app.plots.text import label, labels
from app.plots.variables import Variable

_MAX_CORNERS = 400
_SMALLEST_CHANGE = 1e-9
"""The smallest change that is drawn, as a share of the largest. A logarithmic axis has no 0."""


class Roc(NamedTuple):
    name: str
    false_positive: Array
    true_positive: Array
    area: float


def roc(curves: Sequence[Roc]) -> Figure:
    names = labels((f"{label(curve.name, 24)} (AUC {curve.area:.3f})" for curve in curves), 40)
    corners: dict[str, list[object]] = {"x": [], "y": [], "class": [], "order": []}
    for name, (_, xs, ys, _) in zip(names, curves, strict=True):
        # Evenly along the curve, so that no corner moves by as much as two pixels.
        kept = np.unique(np.searchsorted(xs + ys, np.linspace(0, 2, _MAX_CORNERS)).clip(max=len(xs) - 1))
        kept = kept if len(xs) > _MAX_CORNERS else np.arange(len(xs))
        for key, values in zip(corners, (xs[kept], ys[kept], np.full(len(kept), name), kept), strict=True):
            corners[key] += values.tolist()
    x, y = quantitative("x", tr("false positive rate")), quantitative("y", tr("true positive rate (recall)"))
    color = colours("class", tr("class"), names)
    lines = layer("curves", corners, {"type": "line"}, x=x, y=y, color=color, order=quantitative("order"))
    body = {"layer": [reference_line("chance", [0, 1], [0, 1]), lines], "width": 400, "height": 400}
    return Figure(body, [tr("The dashed line is guessing.")])


def returns(episodes: Array, totals: Array) -> Figure:
    return Figure(_progress(episodes, totals, quantitative("y", tr("return (sum of rewards)"), scale={"zero": False})))


def convergence(episodes: Array, changes: Array, values: tuple[Array, Array] | None) -> Figure:
    """Plots each episode's largest update and, given `values`, each state's exact value against its learned one."""
    floor = 10 ** np.floor(
        np.log10(max(changes.max() * _SMALLEST_CHANGE, changes[changes > 0].min()) if changes.any() else 1e-9)
    )
    axis = ticks_at((floor * 10.0 ** np.arange(12)).tolist()) | {"format": "~g"}
    y = quantitative("y", tr("largest change to a value (log scale)"), scale={"type": "log"}, axis=axis)
    body = _progress(episodes, changes, y, floor)
    clipped = tr("A change of less than {floor:g}, or none, is drawn at the bottom.", floor=floor)
    notes: list[str] = [clipped] if changes.min() < floor else []
    if values is None:
        return Figure(body, notes)
    exact, learned = Variable(tr("exact value of a state"), values[0]), Variable(tr("learned value"), values[1])
    scatter = against_diagonal(exact, learned).figure(**PANEL)
    lead = tr("Updates shrink as the values settle. A state on the dashed line has reached its exact value.")
    return Figure({"hconcat": [body | PANEL, scatter.body], "spacing": 40}, [lead, *notes])


def _progress(episodes: Array, values: Array, y: Spec, floor: float = -np.inf) -> Spec:
    """Plots a value per episode, and its mean over a trailing window."""
    window = int(np.clip(len(values) // 20, 1, 50))
    means = np.convolve(values, np.ones(window))[: len(values)] / np.minimum(np.arange(1, len(values) + 1), window)
    series = labels([tr("one episode"), tr("running mean")])[: 1 + (window > 1)]
    color = colours("series", None, series, [pale(BLUE, 0.4), BLUE][-len(series) :]) | {"legend": {"orient": "bottom"}}
    axis = whole_ticks(episodes.max(initial=1) - 1, format=",d", tickCount=5)
    x = quantitative("x", tr("episode"), scale={"nice": False}, axis=axis)
    dots: Spec = {"type": "circle", "size": 14 if window > 1 else 50, "opacity": 0.8}
    marks: list[Spec] = [dots, {"type": "line"}]
    parts = zip(("episodes", "mean"), series, (values, means), marks, strict=False)
    return {
        "layer": [
            layer(name, {"x": episodes, "y": ys.clip(floor), "series": [each] * len(ys)}, mark, x=x, y=y, color=color)
            for name, each, ys, mark in parts
        ]
    }
