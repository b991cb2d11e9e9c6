"""Heat maps: correlations, confusion matrices and Q tables."""

from collections.abc import Sequence

import numpy as np

from app.messages import tr
from app.plots.figure import INK, Array, Figure, Spec, commonest, layer, nominal, quantitative, slant, unscaled
from app.plots.narrow import fitted
from app.plots.text import labels, number

_MAX_CLASSES = 25
_MAX_STATES, _MAX_ACTIONS = 25, 12
_SMALLEST_CELL_WITH_TEXT = 30

Side = tuple[str | None, Sequence[str]]
"""An axis's title and labels."""


def correlation(names: Sequence[str], matrix: Array) -> Figure:
    shade = quantitative("value", tr("Pearson's r"), scale={"scheme": "blueorange", "domain": [-1, 1]})
    texts = [f"{round(value, 2) + 0.0:.2f}".replace("-", "−") for value in matrix.ravel()]
    width = fitted(0, 16) if len(names) > 10 else 0
    return Figure(_shaded((None, names), (None, names), matrix, texts, shade, abs(matrix) > 0.75, width))


def confusion_matrix(classes: Sequence[str], counts: Array) -> Figure:
    """Draws a confusion matrix, shaded within each row so that a rare class is as easy to read as a common one."""
    totals = counts.sum(axis=1)
    kept = commonest(totals, _MAX_CLASSES)
    names, shown = [classes[index] for index in kept], counts[np.ix_(kept, kept)]
    shares = shown / np.maximum(totals[kept, None], 1)
    scale = {"range": ["#F7FBFF", "#08519C"], "domain": [0, 1], "interpolate": "rgb"}
    shade = quantitative("value", tr("share of the true class"), scale=scale, legend={"format": "%"})
    texts = [f"{count:,}" if count or len(kept) <= 10 else "" for count in shown.ravel()]
    body = _shaded((tr("true class"), names), (tr("predicted class"), names), shares, texts, shade, shares > 0.6)
    cut = tr("Showing the {count} commonest of {total:,} classes.", count=len(kept), total=len(classes))
    return Figure(body, [cut] if len(kept) < len(classes) else [])


def q_table(states: Sequence[object], actions: Sequence[str], values: Array, visits: Array) -> Figure:
    """Draws the values of the most visited states and actions. NaN marks an action that a state does not offer."""
    acting = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows = acting[commonest(visits[acting].sum(axis=1), _MAX_STATES)]
    columns = commonest(visits[rows].sum(axis=0), _MAX_ACTIONS)
    shown, best = values[np.ix_(rows, columns)], np.nanmax(values[rows], axis=1, keepdims=True)
    is_best = (shown == best) & (np.nanmin(values[rows], axis=1, keepdims=True) < best)
    texts = ["★ " * int(star) + number(value) for value, star in zip(shown.ravel(), is_best.ravel(), strict=True)]
    shade, is_dark = value_shades(shown)
    sides = (
        (tr("state"), [str(states[index]) for index in rows]),
        (tr("action"), [actions[index] for index in columns]),
    )
    notes: list[str] = [tr("★ marks a state's best action.")]
    if len(rows) < len(acting):
        notes.append(tr("Showing the {count} most visited of {total:,} states.", count=len(rows), total=len(acting)))
    if len(columns) < len(actions):
        notes.append(
            tr("Showing the {count} most visited of {total:,} actions.", count=len(columns), total=len(actions))
        )
    body = _shaded(*sides, shown, texts, shade, is_dark, fitted(80, 64))
    return Figure(body | {"height": {"step": 36 if len(rows) < 10 else 24}}, notes)


def value_shades(values: Array) -> tuple[Spec, Array]:
    """Returns the colour encoding of a field `value`, and a mask of where it is too dark for black text."""
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    high = high if high > low else low + max(1, abs(low))
    scale = {"range": ["#FFFFE5", "#A1DAB4", "#41B6C4", "#225EA8"], "domain": np.linspace(low, high, 4).tolist()}
    return quantitative("value", tr("value"), scale=scale | {"interpolate": "lab"}), values > low + 0.76 * (high - low)


def _shaded(
    rows: Side, columns: Side, values: Array, texts: Sequence[str], shade: Spec, is_dark: Array, width: int = 0
) -> Spec:
    """Draws a grid of cells. Without a `width` for each, they are squares that fit the picture."""
    down, across = labels(rows[1], fitted(30, 14)), labels(columns[1], fitted(30, 14))
    smallest = 22 if len(across) > fitted(16, 6) else 38
    size = width or int(np.clip(fitted(400, 220) // len(across), smallest, 130))
    angle = slant(across, size * len(across) / 6.5)
    bare = {"ticks": False, "domain": False, "labelPadding": 6}
    x = nominal("column", columns[0], across, axis=bare | {"labelAngle": angle})
    y = nominal("row", rows[0], down, axis=bare)
    filled = np.nonzero(~np.isnan(values))
    cells = {"row": [down[index] for index in filled[0]], "column": [across[index] for index in filled[1]]}
    mark = {"type": "rect", "stroke": "white", "strokeWidth": 1.5}
    layers = [layer("cells", cells | {"value": values[filled]}, mark, x=x, y=y, fill=shade)]
    written = np.array(texts).reshape(values.shape)[filled]
    if size >= _SMALLEST_CELL_WITH_TEXT or max(map(len, written), default=0) <= 3:
        words: Spec = cells | {"text": written, "ink": np.where(is_dark[filled], "white", INK)}
        mark = {"type": "text", "fontSize": 18 if size >= 130 and max(map(len, texts)) < 9 and len(down) < 4 else 12}
        words = {key: np.array(each)[written != ""] for key, each in words.items()}
        layers.append(layer("numbers", words, mark, x=x, y=y, text={"field": "text"}, color=unscaled("ink")))
    return {"layer": layers, "width": {"step": size}, "height": {"step": size}}
