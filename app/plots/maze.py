"""Draws an agent's policy on its map, as arrows over the states' values."""

import math
from dataclasses import dataclass

import numpy as np

from app.messages import tr, trn
from app.plots.figure import INK, ORANGE, RED, Array, Figure, Spec, colours, layer, quantitative, ticks_at, unscaled
from app.plots.matrices import value_shades
from app.plots.narrow import fitted
from app.plots.text import labels, number

ANGLES = {"up": 0, "right": 90, "down": 180, "left": 270}

_SQUARES = {
    "G": (tr("goal"), ORANGE),
    "H": (tr("hole"), "#882255"),
    "C": (tr("cliff"), "#882255"),
    "#": (tr("wall"), "#3C4043"),
}
_ARROW = "M0,-1L0.62,-0.1L0.18,-0.1L0.18,1L-0.18,1L-0.18,-0.1L-0.62,-0.1Z"
MAX_SQUARES_ACROSS = 60
_SMALLEST_SQUARE_WITH_TEXT = 44


@dataclass(frozen=True)
class Maze:
    letters: Array
    """Rows of `S` start, `G` goal, `H` hole, `C` cliff, `#` wall and `.` floor. The arrays below have its shape."""
    values: Array
    angles: Array
    """The best action's angle, clockwise from up. NaN where all actions are worth the same."""
    route: list[int]
    """The squares that the best actions lead through, if the world is deterministic and they end the episode."""


def policy(maze: Maze) -> Figure:
    is_floor = np.isin(maze.letters, ["S", "."])
    values = np.where(is_floor, maze.values, np.nan)
    if max(values.shape) > MAX_SQUARES_ACROSS:
        return _overview(values)
    side = int(np.clip(min(fitted(760, 290) // values.shape[1], 560 // values.shape[0]), 15, 90))
    has_text = side >= _SMALLEST_SQUARE_WITH_TEXT
    x, y = _axes(values.shape, 1)
    inks = np.where(value_shades(values)[1], "white", INK)

    def square_layer(name: str, where: Array, mark: Spec, columns: dict[str, Array], **encoding: Spec) -> Spec:
        down, across = np.nonzero(where)
        chosen = {key: each[where] for key, each in columns.items()}
        return layer(name, {"x": across, "y": down} | chosen, mark, x=x, y=y, **encoding)

    ink, text = unscaled("ink"), {"field": "text"}
    layers = [_floor(values, 1), *_other_squares(maze.letters, ~is_floor)]
    notes: list[str] = [tr("Colour shows a square's value, the arrow its best action. S is the start.")]
    is_on_route = np.isin(np.arange(values.size), maze.route).reshape(values.shape)
    if maze.route and maze.letters.flat[maze.route[-1]] == "H":
        notes.append(tr("The red arrows lead from it into a hole."))
    elif maze.route:
        notes.append(
            trn(
                "The red arrows lead from it to the end in {n:,} step.",
                "The red arrows lead from it to the end in {n:,} steps.",
                len(maze.route) - 1,
            )
        )
    is_undecided = is_floor & np.isnan(maze.angles)
    size = (side * (0.46 if has_text else 0.75)) ** 2
    arrow = {"type": "point", "shape": _ARROW, "filled": True, "opacity": 1, "size": size, "strokeWidth": 1.2}
    arrows = {"angle": maze.angles, "ink": np.where(is_on_route, RED, inks), "on_route": is_on_route}
    outline = {"condition": {"test": "datum.on_route", "value": "white"}, "value": None}
    turned = {"angle": quantitative("angle", scale=None), "color": ink, "stroke": outline}
    layers.append(square_layer("arrows", is_floor & ~is_undecided, arrow, arrows, **turned))
    if is_undecided.any():
        layers.append(
            square_layer("undecided", is_undecided, {"type": "circle", "size": side / 2}, {"ink": inks}, color=ink)
        )
        notes.append(tr("A dot means no preference yet."))
    if has_text:
        texts = {"text": np.vectorize(number)(maze.values), "ink": inks}
        mark = {"type": "text", "dy": side * 0.35, "fontSize": 12 if side > 60 else 10}
        layers.append(square_layer("numbers", is_floor, mark, texts, text=text, color=ink))
    corner = {"type": "text", "dx": -side * 0.35, "dy": -side * 0.33, "fontSize": max(9, side // 4)}
    layers.append(
        square_layer("starts", maze.letters == "S", corner, {"text": maze.letters, "ink": inks}, text=text, color=ink)
    )
    centre = {"type": "text", "fontSize": side * 0.45, "color": "white"}
    layers.append(square_layer("ends", np.isin(maze.letters, ["G", "H"]), centre, {"text": maze.letters}, text=text))
    frame = {"width": side * values.shape[1], "height": side * values.shape[0]}
    return Figure({"layer": layers, **frame, "resolve": {"scale": {"fill": "independent"}}}, notes, is_to_scale=True)


def _overview(values: Array) -> Figure:
    block = math.ceil(max(values.shape) / MAX_SQUARES_ACROSS)
    starts = [np.arange(0, length, block) for length in values.shape]
    sums, counts = (
        np.add.reduceat(np.add.reduceat(each, starts[0], axis=0), starts[1], axis=1)
        for each in (np.nan_to_num(values), (~np.isnan(values)).astype(float))
    )
    means = sums / np.where(counts > 0, counts, np.nan)
    body = {"layer": [_floor(means, block, values.shape)], "width": 10 * means.shape[1], "height": 10 * means.shape[0]}
    note = tr(
        "A map of {rows:,} × {columns:,} is too large for arrows. "
        "Each block shows the mean value of up to {side:,} × {side:,} squares.",
        rows=values.shape[0],
        columns=values.shape[1],
        side=block,
    )
    return Figure(body, [note])


def _floor(values: Array, block: int, shape: tuple[int, ...] | None = None) -> Spec:
    where = ~np.isnan(values)
    return _squares("values", where, {"value": values[where]}, value_shades(values)[0], block, shape or values.shape)


def _other_squares(letters: Array, where: Array) -> list[Spec]:
    present = [letter for letter in _SQUARES if letter in letters]
    names = dict(zip(present, labels(_SQUARES[letter][0] for letter in present), strict=True))
    kinds = {"square": [names[letter] for letter in letters[where]]}
    fill = colours("square", None, list(names.values()), [_SQUARES[letter][1] for letter in present])
    return [_squares("squares", where, kinds, fill, 1, letters.shape)] if present else []


def _squares(name: str, where: Array, columns: Spec, fill: Spec, block: int, shape: tuple[int, ...]) -> Spec:
    top, left = (indices * block - 0.5 for indices in np.nonzero(where))
    far = {"x2": np.minimum(left + block, shape[1] - 0.5), "y2": np.minimum(top + block, shape[0] - 0.5)}
    x, y = _axes(shape, block)
    mark = {"type": "rect", "stroke": "white", "strokeWidth": 1 if block == 1 else 0}
    return layer(
        name, {"x": left, "y": top} | far | columns, mark, x=x, y=y, x2={"field": "x2"}, y2={"field": "y2"}, fill=fill
    )


def _axes(shape: tuple[int, ...], block: int) -> tuple[Spec, Spec]:
    def axis(channel: str, title: str, length: int) -> Spec:
        every = block * math.ceil(length / block / (20 if block == 1 else 10))
        ticks = ticks_at(range(0, length, every)) | {"format": ",d"}
        scale = {"domain": [-0.5, length - 0.5], "nice": False, "zero": False, "reverse": channel == "y"}
        return quantitative(
            channel,
            title,
            scale=scale,
            axis=ticks | {"grid": False, "domain": False, "ticks": False, "labelPadding": 5},
        )

    return axis("x", tr("column"), shape[1]), axis("y", tr("row"), shape[0])
