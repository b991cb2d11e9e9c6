"""A bandit's rewards and choices over time."""

from collections.abc import Sequence

import numpy as np

from app.messages import tr
from app.plots.figure import (
    BLUE,
    GREY,
    PALETTE,
    Array,
    Figure,
    Spec,
    colours,
    commonest,
    layer,
    pale,
    quantitative,
    whole_ticks,
)
from app.plots.text import labels


def rewards(ends: Array, counts: Array, totals: Array) -> Figure:
    """Plots the mean reward of each period, which ends at decision `ends`, and that of all periods so far."""
    series = labels([tr("one period"), tr("all so far")])
    color = colours("series", None, series, [pale(BLUE, 0.5), BLUE]) | {"legend": {"orient": "bottom"}}
    x, y = _decisions("x", ends[-1]), quantitative("y", tr("mean reward"))
    marks: list[Spec] = [{"type": "circle", "size": 36, "opacity": 1}, {"type": "line"}]
    parts = zip(("periods", "mean"), series, (totals / counts, totals.cumsum() / counts.cumsum()), marks, strict=True)
    layers = [
        layer(name, {"x": ends, "y": ys, "series": [each] * len(ys)}, mark, x=x, y=y, color=color)
        for name, each, ys, mark in parts
    ]
    return Figure({"layer": layers})


def shares(ends: Array, actions: Sequence[str], decisions: Array) -> Figure:
    """Stacks each action's share of the decisions in each period. `decisions` has a column for each action."""
    shown = commonest(decisions.sum(axis=0), len(PALETTE))
    names, counts = [actions[index] for index in shown], decisions[:, shown]
    if len(shown) < len(actions):
        names.append(tr("other actions"))
        counts = np.c_[counts, decisions.sum(axis=1) - counts.sum(axis=1)]
    names, parts = labels(names), counts / counts.sum(axis=1, keepdims=True)
    columns = {
        "start": np.repeat(np.append(0, ends[:-1]), len(names)),
        "end": np.repeat(ends, len(names)),
        "low": (parts.cumsum(axis=1) - parts).ravel(),
        "high": parts.cumsum(axis=1).ravel(),
        "action": names * len(ends),
    }
    y = quantitative("low", tr("share of decisions"), scale={"domain": [0, 1]}, axis={"format": "%"})
    color = colours("action", tr("action"), names, [*PALETTE, GREY])
    x = _decisions("start", ends[-1])
    bands = layer("shares", columns, {"type": "rect"}, x=x, x2={"field": "end"}, y=y, y2={"field": "high"}, color=color)
    return Figure({"layer": [bands]})


def _decisions(name: str, last: int) -> Spec:
    axis = whole_ticks(last, format=",d", tickCount=5)
    return quantitative(name, tr("decision"), scale={"domain": [0, int(last)], "nice": False}, axis=axis)
