"""Tables of numbers, shaded."""

from collections.abc import Sequence

import numpy as np

from app.plots.figure import INK, Array, Figure, Spec, amount, category, commonest, layer, unscaled
from app.plots.text import labels, number, width_of

_MOST_CLASSES = 25
_MOST_STATES, _MOST_ACTIONS = 25, 12
_SMALLEST_CELL_WITH_TEXT = 30

Side = tuple[str | None, Sequence[str]]
"""An axis's title and labels."""


def correlation(names: Sequence[str], matrix: Array) -> Figure:
    shade = amount("value", "Pearson's r", scale={"scheme": "blueorange", "domain": [-1, 1]})
    texts = [f"{round(value, 2) + 0.0:.2f}".replace("-", "−") for value in matrix.ravel()]
    return Figure(_shaded((None, names), (None, names), matrix, texts, shade, abs(matrix) > 0.75))


def confusion_matrix(classes: Sequence[str], counts: Array) -> Figure:
    """Shaded within each row, so that a rare class is as easy to read as a common one."""
    totals = counts.sum(axis=1)
    kept = commonest(totals, _MOST_CLASSES)
    names, shown = [classes[at] for at in kept], counts[np.ix_(kept, kept)]
    shares = shown / np.maximum(totals[kept, None], 1)
    scale = {"range": ["#F7FBFF", "#08519C"], "domain": [0, 1], "interpolate": "rgb"}
    shade = amount("value", "share of the true class", scale=scale, legend={"format": "%"})
    texts = [f"{count:,}" if count or len(kept) <= 10 else "" for count in shown.ravel()]
    body = _shaded(("true class", names), ("predicted class", names), shares, texts, shade, shares > 0.6)
    cut = f"Showing the {len(kept)} commonest of {len(classes):,} classes."
    return Figure(body, [cut] if len(kept) < len(classes) else [])


def q_table(states: Sequence[object], actions: Sequence[object], values: Array, visits: Array) -> Figure:
    """NaN marks an action that a state does not offer."""
    acting = np.flatnonzero(~np.isnan(values).all(axis=1))
    rows = acting[commonest(visits[acting].sum(axis=1), _MOST_STATES)]
    columns = commonest(visits[rows].sum(axis=0), _MOST_ACTIONS)
    shown, best = values[np.ix_(rows, columns)], np.nanmax(values[rows], axis=1, keepdims=True)
    is_best = (shown == best) & (np.nanmin(values[rows], axis=1, keepdims=True) < best)
    texts = ["★ " * int(star) + number(value) for value, star in zip(shown.ravel(), is_best.ravel(), strict=True)]
    shade, is_dark = value_shades(shown)
    sides = ("state", [str(states[at]) for at in rows]), ("action", [str(actions[at]) for at in columns])
    notes = ["★ marks a state's best action."]
    for kept, everything, what in ((rows, acting, "states"), (columns, actions, "actions")):
        if len(kept) < len(everything):
            notes.append(f"Showing the {len(kept)} most visited of {len(everything):,} {what}.")
    cell = {"width": {"step": 80}, "height": {"step": 36 if len(rows) < 10 else 24}}
    return Figure(_shaded(*sides, shown, texts, shade, is_dark) | cell, notes)


def value_shades(values: Array) -> tuple[Spec, Array]:
    """The colour of a field `value`, and where it is too dark for black text."""
    known = values[~np.isnan(values)]
    low, high = (float(known.min()), float(known.max())) if len(known) else (0, 1)
    high = high if high > low else low + max(1, abs(low))
    scale = {"range": ["#FFFFE5", "#A1DAB4", "#41B6C4", "#225EA8"], "domain": np.linspace(low, high, 4).tolist()}
    return amount("value", "value", scale=scale | {"interpolate": "lab"}), values > low + 0.76 * (high - low)


def _shaded(rows: Side, columns: Side, values: Array, texts: Sequence[str], shade: Spec, is_dark: Array) -> Spec:
    down, across = labels(rows[1]), labels(columns[1])
    size = int(np.clip(400 // len(across), 22 if len(across) > 16 else 38, 130))
    angle = 0 if max(map(width_of, across)) * 6.5 < size else -40
    bare = {"ticks": False, "domain": False, "labelPadding": 6}
    x = category("column", columns[0], across, axis=bare | {"labelAngle": angle})
    y = category("row", rows[0], down, axis=bare)
    filled = np.nonzero(~np.isnan(values))
    places = {"row": [down[at] for at in filled[0]], "column": [across[at] for at in filled[1]]}
    mark = {"type": "rect", "stroke": "white", "strokeWidth": 1.5}
    layers = [layer("cells", places | {"value": values[filled]}, mark, x=x, y=y, fill=shade)]
    written = np.array(texts).reshape(values.shape)[filled]
    if size >= _SMALLEST_CELL_WITH_TEXT or max(map(len, written), default=0) <= 3:
        words: Spec = places | {"text": written, "ink": np.where(is_dark[filled], "white", INK)}
        mark = {"type": "text", "fontSize": 18 if size >= 130 and max(map(len, texts)) < 9 and len(down) < 4 else 12}
        words = {key: np.array(each)[written != ""] for key, each in words.items()}
        layers.append(layer("numbers", words, mark, x=x, y=y, text={"field": "text"}, color=unscaled("ink")))
    return {"layer": layers, "width": {"step": size}, "height": {"step": size}}
