"""A decision tree, as boxes from the root down."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.plots.figure import GREY, INK, Figure, Spec, amount, colours, layer, pale, unscaled
from app.plots.matrices import value_shades
from app.plots.text import counted, label, number, width_of, wrapped
from app.plots.variables import Variable

_MOST_SPLITS, _MOST_LEVELS = 14, 7
MOST_NODES = 2**_MOST_LEVELS - 1
"""Of a tree that is listed level by level, no later one is needed."""
_LINE_WIDTH = 21
_LETTER, _LINE, _GAP = 6.4, 16, 10
"""In pixels."""


@dataclass(frozen=True)
class Node:
    n_rows: int
    question: tuple[str, str, str] | None
    """A column, a sign and a value."""
    children: tuple[int, int] | None
    """For yes, and for no."""
    purity: float | None
    """The share of its rows that are in the predicted class."""


def tree(nodes: Sequence[Node], predictions: Variable, n_leaves: int) -> Figure:
    """`predictions` has a value per node. The root is first."""
    splits, depths = _largest_splits(nodes)
    shown, across = list(depths), _placed(0, splits)[0]
    predictions = predictions.take(np.array(shown))
    answers = predictions.names() if predictions.levels else [number(value, 4) for value in predictions.values]
    texts = [_lines(nodes[at], answer, at in splits) for at, answer in zip(shown, answers, strict=True)]
    box_width = _LETTER * max(width_of(line) for lines in texts for line in lines) + _GAP
    heights = np.array([len(lines) * _LINE + 10 for lines in texts])
    level_height = heights.max() + 38
    xs = (np.array([across[at] for at in shown]) - min(across.values()) + 0.5) * (box_width + _GAP)
    tops = np.array([depths[at] for at in shown]) * level_height
    size = {"width": float(xs.max() + box_width / 2), "height": float((tops + heights).max())}
    x = amount("x", axis=None, scale={"domain": [0, size["width"]], "nice": False})
    y = amount("y", axis=None, scale={"domain": [size["height"], 0], "nice": False})
    ends = {"x": x, "y": y, "x2": {"field": "x2"}, "y2": {"field": "y2"}}

    parents = np.array([shown.index(at) for at in splits for _ in range(2)], np.intp)
    children = np.array([shown.index(child) for pair in splits.values() for child in pair], np.intp)
    edges = {"x": xs[parents], "y": (tops + heights)[parents], "x2": xs[children], "y2": tops[children]}
    turns = {"x": (edges["x"] + edges["x2"]) / 2, "y": (edges["y"] + edges["y2"]) / 2}
    fills, shade, inks = _shades(predictions)
    boxes = {"x": xs - box_width / 2, "x2": xs + box_width / 2, "y": tops, "y2": tops + heights, "value": fills}
    is_split = np.array([at in splits for at in shown])
    inks, boxes["strength"] = np.where(is_split, INK, inks), np.where(is_split, 0.3, 1)
    words = {"node": shown, "x": xs, "y": tops + 5 + _LINE / 2, "text": texts, "ink": inks}
    text = {"x": x, "y": y, "text": {"field": "text"}}
    layers = [
        layer("edges", edges, {"type": "rule", "color": GREY, "strokeWidth": 1.2}, **ends),
        layer("gaps", turns, {"type": "circle", "color": "white", "size": 420, "opacity": 1}, x=x, y=y),
        layer("turns", turns | {"text": ["yes", "no"] * len(splits)}, {"type": "text", "fontSize": 11}, **text),
        layer(
            "boxes",
            boxes,
            {"type": "rect", "cornerRadius": 6, "stroke": GREY},
            **ends,
            fill=shade,
            fillOpacity=amount("strength", scale=None),
        ),
        layer("nodes", words, {"type": "text", "lineHeight": _LINE}, **text, color=unscaled("ink")),
    ]
    cut = f"Showing {len(splits)} of {n_leaves - 1:,} splits, the largest near the root; ⋯ marks a branch that goes on."
    return Figure({"layer": layers, **size}, [cut] if len(splits) < n_leaves - 1 else [])


def _largest_splits(nodes: Sequence[Node]) -> tuple[dict[int, tuple[int, int]], dict[int, int]]:
    """The children of each split that is shown, and the depth of each node that is."""
    splits: dict[int, tuple[int, int]] = {}
    depths, waiting = {0: 0}, [(0, 0)]
    is_small = len(nodes) <= 2 * _MOST_SPLITS + 1
    while waiting and len(splits) < _MOST_SPLITS:
        _, at = heapq.heappop(waiting)
        if (children := nodes[at].children) and (is_small or depths[at] < _MOST_LEVELS - 1):
            splits[at] = children
            for child in children:
                depths[child] = depths[at] + 1
                heapq.heappush(waiting, (-nodes[child].n_rows, child))
    return splits, depths


def _placed(at: int, splits: dict[int, tuple[int, int]]) -> tuple[dict[int, float], list[list[int]]]:
    """Each node's distance to the right of `at`, in boxes, and the nodes level by level. Branches lie close."""
    if at not in splits:
        return {at: 0.0}, [[at]]
    (left, left_levels), (right, right_levels) = (_placed(child, splits) for child in splits[at])
    facing = list(zip(left_levels, right_levels, strict=False))
    half = (max(left[ours[-1]] - right[theirs[0]] for ours, theirs in facing) + 1) / 2
    places = {at: 0.0} | {node: x - half for node, x in left.items()} | {node: x + half for node, x in right.items()}
    deeper = left_levels[len(facing) :] + right_levels[len(facing) :]
    return places, [[at], *(ours + theirs for ours, theirs in facing), *deeper]


def _lines(node: Node, answer: str, is_split: bool) -> list[str]:
    purity = "" if node.purity is None else f" ({node.purity:.0%})"
    about = [label(answer, _LINE_WIDTH - len(purity)) + purity, counted(node.n_rows, "row")]
    if not is_split or node.question is None:
        return [*about, "⋯"] if node.children else about
    column, sign, value = node.question
    parts = label(column, 2 * _LINE_WIDTH - 6), f"{sign}\u00a0{label(value, 2 * _LINE_WIDTH - 8)}?"
    lines = [" ".join(parts)] if sum(map(width_of, parts)) < _LINE_WIDTH else parts
    return [*(each for line in lines for each in wrapped(line, _LINE_WIDTH)), *about]


def _shades(predictions: Variable) -> tuple[Any, Spec, Any]:
    """Each box's value, the colour that it gives, and the ink that can be read on it."""
    if predictions.levels is None:
        shade, is_dark = value_shades(predictions.values)
        return predictions.values, shade | {"title": label(predictions.name, 30)}, np.where(is_dark, "white", INK)
    classes = predictions.for_legend()
    shade = colours("value", classes.name, classes.levels or [], [pale(each, 0.35) for each in classes.palette])
    return classes.names(), shade, [INK] * len(classes.values)
