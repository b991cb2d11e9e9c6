"""An agent's values and best actions over two dimensions of its states."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.messages import tr
from app.plots.figure import PALETTE, PANEL, Array, Figure, Spec, colours, commonest, layer, quantitative
from app.plots.matrices import value_shades
from app.plots.text import labels


class Axis(NamedTuple):
    title: str | None
    """None if the states have no second dimension."""
    edges: Array


def values_and_actions(x: Axis, y: Axis, values: Array, best: Array, actions: Sequence[str]) -> Figure:
    """Draws two maps. `values` and `best` have a row for each step along `x`, and NaN leaves a square blank."""
    known = ~np.isnan(values)
    across, up = np.nonzero(known)
    corners = {"x": x.edges[across], "x2": x.edges[across + 1], "y": y.edges[up], "y2": y.edges[up + 1]}
    position = {"x": _encoding("x", x), "y": _encoding("y", y), "x2": {"field": "x2"}, "y2": {"field": "y2"}}

    def panel(name: str, column: Spec, fill: Spec) -> Spec:
        # An outline in the square's own colour hides the seams between squares.
        mark = {"type": "rect", "strokeWidth": 0.6}
        return layer(name, corners | column, mark, **position, fill=fill, stroke=fill) | PANEL

    shown = commonest(np.bincount(best[known], minlength=len(actions)), len(PALETTE) - 1)
    names = labels([*(actions[index] for index in shown), tr("(other)")])
    name_of = dict(zip(shown.tolist(), names, strict=False))
    chosen = [name_of.get(action, names[-1]) for action in best[known].tolist()]
    levels = names if len(shown) < len(actions) else names[:-1]
    panels = [
        panel("values", {"value": values[known]}, value_shades(values)[0]),
        panel("actions", {"action": chosen}, colours("action", tr("best action"), levels)),
    ]
    separate = {"scale": {"fill": "independent", "stroke": "independent"}}
    return Figure({"hconcat": panels, "spacing": 30, "resolve": separate})


def _encoding(channel: str, axis: Axis) -> Spec:
    scale = {"domain": [float(axis.edges[0]), float(axis.edges[-1])], "nice": False, "zero": False}
    return quantitative(channel, axis.title, scale=scale, axis={"grid": False, "tickCount": 6} if axis.title else None)
