"""Draws a decision tree as boxes, from the root down."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.messages import tr, trn
from app.plots.figure import GREY, INK, Array, Figure, Spec, colours, layer, pale, quantitative, unscaled
from app.plots.matrices import value_shades
from app.plots.narrow import fitted, is_narrow
from app.plots.text import label, labels, number, width_of, wrapped
from app.plots.variables import Variable

_MAX_SPLITS, _MAX_LEVELS = 14, 7
MAX_NODES = 2**_MAX_LEVELS - 1
"""How many nodes of a tree in breadth-first order can be drawn."""
_LINE_WIDTH = 21
_LETTER, _LINE, _SPACING = 6.4, 16, 10
"""A letter's width, a line's height and the space between boxes, in pixels."""
_INDENT = 30

Splits = dict[int, tuple[int, int]]
"""The children of each node that is shown as a split."""


@dataclass(frozen=True)
class Node:
    n_rows: int
    condition: tuple[str, str, str] | None
    """The split's column, operator and value."""
    children: tuple[int, int] | None
    """The indices of the children for yes and for no."""
    purity: float | None
    """The share of its rows that are in the predicted class."""


def tree(nodes: Sequence[Node], predictions: Variable, n_leaves: int) -> Figure:
    """Draws the largest splits of a tree. `predictions` has a value per node, and the root is first."""
    splits, depths = _largest_splits(nodes)
    shown = list(depths)
    predictions = predictions.take(np.array(shown))
    prediction_texts = predictions.names() if predictions.levels else [number(value, 4) for value in predictions.values]
    texts = [
        _lines(nodes[index], prediction, index in splits)
        for index, prediction in zip(shown, prediction_texts, strict=True)
    ]
    box_width = _LETTER * max(width_of(line) for lines in texts for line in lines) + _SPACING
    heights = np.array([len(lines) * _LINE + 10 for lines in texts])
    xs, tops = fitted(_top_down, _indented)(splits, depths, box_width, heights)
    size = {"width": float(xs.max() + box_width / 2), "height": float((tops + heights).max())}
    x = quantitative("x", axis=None, scale={"domain": [0, size["width"]], "nice": False})
    y = quantitative("y", axis=None, scale={"domain": [size["height"], 0], "nice": False})
    ends = {"x": x, "y": y, "x2": {"field": "x2"}, "y2": {"field": "y2"}}

    parents = np.array([shown.index(index) for index in splits for _ in range(2)], np.intp)
    children = np.array([shown.index(child) for pair in splits.values() for child in pair], np.intp)
    bottoms = (tops + heights)[parents]
    if is_narrow.get():
        # Down from the parent's left end, then across to the child.
        lefts, middles = xs - box_width / 2, (tops + heights / 2)[children]
        turns = {"x": lefts[parents] + _INDENT / 3, "y": middles}
        edges = {
            "x": np.tile(turns["x"], 2),
            "y": np.r_[bottoms, middles],
            "x2": np.r_[turns["x"], lefts[children]],
            "y2": np.tile(middles, 2),
        }
    else:
        edges = {"x": xs[parents], "y": bottoms, "x2": xs[children], "y2": tops[children]}
        turns = {"x": (edges["x"] + edges["x2"]) / 2, "y": (edges["y"] + edges["y2"]) / 2}
    fills, shade, inks = _shades(predictions)
    boxes = {"x": xs - box_width / 2, "x2": xs + box_width / 2, "y": tops, "y2": tops + heights, "value": fills}
    is_split = np.array([index in splits for index in shown])
    inks, boxes["strength"] = np.where(is_split, INK, inks), np.where(is_split, 0.3, 1)
    words = {"node": shown, "x": xs, "y": tops + 5 + _LINE / 2, "text": texts, "ink": inks}
    text = {"x": x, "y": y, "text": {"field": "text"}}
    layers = [
        layer("edges", edges, {"type": "rule", "color": GREY, "strokeWidth": 1.2}, **ends),
        layer("gaps", turns, {"type": "circle", "color": "white", "size": 420, "opacity": 1}, x=x, y=y),
        layer(
            "turns",
            turns | {"text": labels([tr("yes"), tr("no")]) * len(splits)},
            {"type": "text", "fontSize": 11},
            **text,
        ),
        layer(
            "boxes",
            boxes,
            {"type": "rect", "cornerRadius": 6, "stroke": GREY},
            **ends,
            fill=shade,
            fillOpacity=quantitative("strength", scale=None),
        ),
        layer("nodes", words, {"type": "text", "lineHeight": _LINE}, **text, color=unscaled("ink")),
    ]
    cut = tr(
        "Showing {count} of {total:,} splits, the largest near the root; ⋯ marks a branch that goes on.",
        count=len(splits),
        total=n_leaves - 1,
    )
    return Figure({"layer": layers, **size}, [cut] if len(splits) < n_leaves - 1 else [], is_to_scale=True)


def _largest_splits(nodes: Sequence[Node]) -> tuple[Splits, dict[int, int]]:
    """Picks the splits to show. Returns the children of each, and the depth of each node that is shown."""
    splits: Splits = {}
    depths, waiting = {0: 0}, [(0, 0)]
    is_small = len(nodes) <= 2 * _MAX_SPLITS + 1
    while waiting and len(splits) < _MAX_SPLITS:
        _, index = heapq.heappop(waiting)
        if (children := nodes[index].children) and (is_small or depths[index] < _MAX_LEVELS - 1):
            splits[index] = children
            for child in children:
                depths[child] = depths[index] + 1
                heapq.heappush(waiting, (-nodes[child].n_rows, child))
    return splits, depths


def _top_down(splits: Splits, depths: dict[int, int], box_width: float, heights: Array) -> tuple[Array, Array]:
    """Returns each box's centre and top, with a row of boxes for each level."""
    offsets = _layout(0, splits)[0]
    across = np.array([offsets[index] for index in depths])
    return (across - across.min() + 0.5) * (box_width + _SPACING), np.array([*depths.values()]) * (heights.max() + 38)


def _indented(splits: Splits, depths: dict[int, int], box_width: float, heights: Array) -> tuple[Array, Array]:
    """Returns each box's centre and top, as an outline: one box a row, indented by its level."""

    def in_order(index: int) -> list[int]:
        return [index, *(each for child in splits.get(index, ()) for each in in_order(child))]

    order = [list(depths).index(index) for index in in_order(0)]
    tops = np.zeros(len(order))
    tops[order[1:]] = (heights[order[:-1]] + _SPACING).cumsum()
    return np.array([*depths.values()]) * _INDENT + box_width / 2, tops


def _layout(index: int, splits: Splits) -> tuple[dict[int, float], list[list[int]]]:
    """Lays out a subtree compactly. Returns each node's x offset in boxes, and the nodes level by level."""
    if index not in splits:
        return {index: 0.0}, [[index]]
    (left, left_levels), (right, right_levels) = (_layout(child, splits) for child in splits[index])
    facing = list(zip(left_levels, right_levels, strict=False))
    half = (max(left[ours[-1]] - right[theirs[0]] for ours, theirs in facing) + 1) / 2
    offsets = (
        {index: 0.0} | {node: x - half for node, x in left.items()} | {node: x + half for node, x in right.items()}
    )
    deeper = left_levels[len(facing) :] + right_levels[len(facing) :]
    return offsets, [[index], *(ours + theirs for ours, theirs in facing), *deeper]


def _lines(node: Node, prediction: str, is_split: bool) -> list[str]:
    purity = "" if node.purity is None else f" ({node.purity:.0%})"
    about = [label(prediction, _LINE_WIDTH - len(purity)) + purity, label(trn("{n:,} row", "{n:,} rows", node.n_rows))]
    if not is_split or node.condition is None:
        return [*about, "⋯"] if node.children else about
    column, sign, value = node.condition
    parts = label(column, 2 * _LINE_WIDTH - 6), f"{sign}\u00a0{label(value, 2 * _LINE_WIDTH - 8)}?"
    lines = [" ".join(parts)] if sum(map(width_of, parts)) < _LINE_WIDTH else parts
    return [*(each for line in lines for each in wrapped(line, _LINE_WIDTH)), *about]


def _shades(predictions: Variable) -> tuple[Any, Spec, Any]:
    """Returns each box's value, the colour encoding, and each box's text colour."""
    if predictions.levels is None:
        shade, is_dark = value_shades(predictions.values)
        return predictions.values, shade | {"title": label(predictions.name, 30)}, np.where(is_dark, "white", INK)
    classes = predictions.for_legend()
    shade = colours("value", classes.name, classes.levels or [], [pale(each, 0.35) for each in classes.palette])
    return classes.names(), shade, [INK] * len(classes.values)
