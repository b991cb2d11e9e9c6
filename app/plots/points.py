"""Scatter plots, with the regions, curves and markers that are drawn under and over the points."""

from dataclasses import replace

import numpy as np

from app.messages import tr
from app.plots.figure import (
    INK,
    PALETTE,
    RED,
    Array,
    Figure,
    Spec,
    colours,
    layer,
    nominal,
    pale,
    reference_line,
    unscaled,
)
from app.plots.variables import MAX_LEVELS_ON_AN_AXIS, Variable, missing_notes, padded

Extent = tuple[float, float]

# Shapes repeat what the colours say, for readers who see few colours and for print.
_SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down")
_JITTER = 0.22
_RARE = 0.08


class Scatter:
    def __init__(
        self, x: Variable, y: Variable, color: Variable | None = None, extents: tuple[Extent, Extent] | None = None
    ) -> None:
        x, y = x.pooled(MAX_LEVELS_ON_AN_AXIS), y.pooled(MAX_LEVELS_ON_AN_AXIS)
        self._extents = extents or (x.extent(), y.extent())
        self._axes = {"x": x.position("x", self._extents[0]), "y": y.position("y", self._extents[1])}
        self._params = x.params("x") + y.params("y")
        is_gradient = color is not None and color.levels is None
        self._shown = ~np.isnan(x.values + y.values + (color.values if color and is_gradient else 0))
        random = np.random.default_rng(0)
        self._positions = {
            channel: each.values + (random.uniform(-_JITTER, _JITTER, len(each.values)) if each.levels else 0)
            for channel, each in (("x", x), ("y", y))
        }
        self._notes = missing_notes(self._shown)
        if (x.levels or y.levels) and self._shown.any():
            self._notes.append(tr("Points are spread within their category."))
        self._layers = [self._points(color and color.take(self._shown))] if len(x.values) else []

    def figure(self, *notes: str, **size: int) -> Figure:
        for each in self._layers:
            each["encoding"] |= self._axes
        body = {"layer": self._layers, **size} | ({"params": self._params} if self._params else {})
        return Figure(body, [*notes, *self._notes])

    def reference_line(self, name: str, xs: Extent, ys: Extent) -> None:
        self._layers.append(reference_line(name, xs, ys))

    def curve(self, xs: Array, ys: Array) -> None:
        self._layers.append(layer("model", {"x": xs, "y": ys}, {"type": "line", "color": RED, "strokeWidth": 2.5}))

    def rings(self, is_ringed: Array) -> None:
        positions = {channel: values[self._shown & is_ringed] for channel, values in self._positions.items()}
        size = 3.2 * self._size()
        self._layers.append(
            layer("rings", positions, {"type": "point", "color": INK, "size": size, "strokeWidth": 0.9})
        )

    def centres(self, xs: Array, ys: Array) -> None:
        mark = {"type": "point", "shape": "cross", "angle": 45, "size": 220, "fill": INK, "stroke": "white"}
        self._layers.append(layer("centres", {"x": xs, "y": ys}, mark | {"opacity": 1, "strokeWidth": 1.5}))

    def regions(self, classes: Variable, shape: tuple[int, int], has_legend: bool) -> None:
        """Draws the predicted classes as the background.

        `classes` fill a grid over the whole picture, row by row from the bottom. A run of one class is one block.
        """
        classes, (n_rows, n_columns) = classes.for_legend(), shape
        starts = np.flatnonzero(
            (np.diff(classes.values, prepend=-1) != 0) | (np.arange(n_rows * n_columns) % n_columns == 0)
        )
        rows, first = np.divmod(starts, n_columns)
        last = first + np.diff(starts, append=n_rows * n_columns)
        xs, ys = np.linspace(*self._extents[0], n_columns + 1), np.linspace(*self._extents[1], n_rows + 1)
        blocks: Spec = {"x": xs[first], "x2": xs[last], "y": ys[rows], "y2": ys[rows + 1]}
        blocks["predicted"], tints = classes.take(starts).names(), [pale(each) for each in classes.palette]
        fill = colours("predicted", tr("predicted"), classes.levels or [], tints)
        if not has_legend:
            # The points' legend serves for both. Vega-Lite would merge it with that of a second scale.
            blocks["tint"], fill = np.array(tints)[classes.values[starts].astype(np.intp)], unscaled("tint")
        # A stroke of the block's own colour closes the hairlines between blocks.
        encoding = {"x2": {"field": "x2"}, "y2": {"field": "y2"}, "fill": fill, "stroke": fill}
        self._layers.insert(0, layer("regions", blocks, {"type": "rect"}, **encoding))

    def _size(self) -> float:
        return float(np.clip(1_100 / np.sqrt(self._shown.sum() + 1), 16, 100))

    def _points(self, color: Variable | None) -> Spec:
        positions = {channel: values[self._shown] for channel, values in self._positions.items()}
        opacity = 0.85 if self._shown.sum() <= 1_000 else 0.7
        mark = {"type": "point", "filled": True, "size": self._size(), "opacity": opacity}
        if color is None:
            return layer("points", positions, mark)
        if color.levels is None:
            return layer("points", positions | {"color": color.values}, mark, color=color.gradient())
        color = color.for_legend()
        levels = color.levels or []
        hues = colours("color", color.name, levels, color.palette)
        shapes = nominal("color", hues["title"], levels, scale={"range": list(_SHAPES)})
        points = layer("points", positions | {"color": color.names()}, mark, color=hues, shape=shapes)
        # Rare classes, such as anomalies, are drawn last so that they are not hidden.
        sizes = np.bincount(color.values.astype(np.intp))[color.values.astype(np.intp)]
        order = np.argsort(sizes < _RARE * len(sizes), kind="stable")
        return points | {"data": {"values": [points["data"]["values"][index] for index in order]}}


def against_diagonal(x: Variable, y: Variable, color: Variable | None = None) -> Scatter:
    """Plots two measures of one quantity on the same scale, with the line y = x."""
    both = np.concatenate([x.values, y.values])
    extent = padded(float(np.nanmin(both)), float(np.nanmax(both)))
    scatter = Scatter(x, y, color, (extent, extent))
    scatter.reference_line("diagonal", extent, extent)
    return scatter


def with_same_levels(first: Variable, second: Variable) -> tuple[Variable, Variable]:
    """Pools the same rare classes in both, so that a class has one colour."""
    both = replace(second, values=np.concatenate([first.values, second.values])).pooled(len(PALETTE))
    return both.take(np.arange(len(first.values))), both.take(np.arange(len(first.values), len(both.values)))
