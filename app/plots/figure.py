"""The parts that all pictures share: the palette, the fonts, the title and notes, and helpers for encodings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.messages import joined, translate
from app.plots.narrow import LINE_WIDTH, fitted, is_narrow, legends_below, narrowed
from app.plots.text import label, width_of, wrapped

Spec = dict[str, Any]
Array = NDArray[Any]

# Okabe and Ito's colours, then three of Paul Tol's: both sets were made for colour-blind readers.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#DDCC33")
BLUE, ORANGE, RED = PALETTE[0], PALETTE[1], PALETTE[5]
GREY, INK = "#9AA0A6", "#202124"
WIDTH, HEIGHT = 560, 380
PANEL = {"width": 340, "height": 300}
"""The size of each of two panels that stand side by side."""

_NOTE_WIDTH = 108
_GUIDE = {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal", "labelLimit": 0, "titleLimit": 0}
_CONFIG: Spec = {
    # Vega-Lite pastes titles into the expression that describes each mark, and does not escape their backslashes.
    "aria": False,
    "font": "Noto Sans CJK SC, Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "title": {
        "anchor": "start",
        "fontSize": 18,
        "fontWeight": "normal",
        "color": INK,
        "subtitleFontSize": 12,
        "subtitleColor": "#5F6368",
        "subtitlePadding": 6,
        "subtitleLineHeight": 17,
        "offset": 14,
    },
    "axis": _GUIDE | {"gridColor": "#ECEEF0", "domainColor": GREY, "tickColor": GREY, "titlePadding": 8},
    "axisX": {"labelFlush": False, "labelSeparation": 6},
    "legend": _GUIDE | {"symbolOpacity": 1, "symbolSize": 90},
    "text": {"fontSize": 12, "color": INK},
    "mark": {"color": BLUE},
}


@dataclass
class Figure:
    body: Spec
    notes: list[str] = field(default_factory=list)
    """Sentences under the title: how to read it, and what was left out."""
    title: str | None = None
    """Replaces the picture's general title with one that names the columns."""
    is_to_scale: bool = False
    """Whether its marks were sized for its width, so that it cannot be narrowed afterwards."""

    def with_notes(self, *notes: str) -> "Figure":
        return replace(self, notes=[*notes, *self.notes])

    def spec(self, title: str) -> Spec:
        notes = translate(joined(label(note, 3 * _NOTE_WIDTH) for note in self.notes))
        title = label(self.title or title, 70)
        subtitle = {"subtitle": wrapped(notes, fitted(_NOTE_WIDTH, LINE_WIDTH))} if notes else {}
        body = self.body if "hconcat" in self.body else {"width": WIDTH, "height": HEIGHT} | self.body
        config = _CONFIG
        if is_narrow.get():
            body = body if self.is_to_scale else narrowed(body)
            config = config | {"legend": config["legend"] | legends_below(body)}
        return {
            "$schema": "https://vega.github.io/schema/vega-lite/v6.json",
            "title": {"text": fitted(title, wrapped(title, LINE_WIDTH * 2 // 3))} | subtitle,
            "background": "white",
            "padding": fitted(16, 6),
            **body,
            "config": config,
        }


def layer(name: str, columns: dict[str, Any], mark: Spec, **encoding: Spec) -> Spec:
    """Builds a layer with inline data. `name` lets a reader of the spec find it."""
    lists = (values.tolist() if isinstance(values, np.ndarray) else values for values in columns.values())
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
    return {"name": name, "data": {"values": rows}, "mark": mark, "encoding": encoding}


def quantitative(name: str, title: str | None = None, **more: Any) -> Spec:
    """Encodes a numeric field."""
    return {"field": name, "type": "quantitative"} | ({"title": label(title)} if title else {}) | more


def slant(names: Sequence[str], room: float) -> int:
    """Returns the angle for names along an x axis, which has room for this many letters in all."""
    return fitted(-40, -90) if len(names) * max(map(width_of, names)) > room else 0


def whole_ticks(span: float, **axis: Any) -> Spec:
    """Returns an axis with ticks at whole numbers only. Over a span under 3, `tickMinStep` still lets halves in."""
    return axis | {"tickMinStep": 1} | ({"tickCount": max(1, int(span))} if span < 3 else {})


def nominal(name: str, title: str | None, levels: Sequence[str], **more: Any) -> Spec:
    """Encodes a categorical field, whose `levels` have been through `labels`.

    They are ordered by the domain, as `sort` would make them an expression.
    """
    scale = {"domain": list(levels)} | more.pop("scale", {})
    return {"field": name, "type": "nominal", "title": title and label(title), "scale": scale} | more


def colours(name: str, title: str | None, levels: Sequence[str], palette: Sequence[str] = PALETTE) -> Spec:
    return nominal(name, title and label(title, 30), levels, scale={"range": list(palette[: len(levels)])})


def ticks_at(values: Sequence[float]) -> Spec:
    """Puts an axis's ticks at these values. Without a count, Vega thins them."""
    return {"values": list(values), "tickCount": len(values)}


def unscaled(name: str) -> Spec:
    return {"field": name, "type": "nominal", "scale": None}


def pale(colour: str, strength: float = 0.25) -> str:
    channels = (int(colour[offset : offset + 2], 16) for offset in (1, 3, 5))
    return "#" + "".join(f"{round(255 - (255 - channel) * strength):02X}" for channel in channels)


def reference_line(name: str, xs: Sequence[float], ys: Sequence[float]) -> Spec:
    """Builds a dashed reference line."""
    mark = {"type": "line", "color": "#5F6368", "strokeDash": [5, 4], "strokeWidth": 1.2, "clip": True}
    return layer(name, {"x": xs, "y": ys}, mark, x=quantitative("x"), y=quantitative("y"))


def commonest(counts: Array, most: int) -> Array:
    """Returns the indices of the `most` largest counts, in ascending order."""
    return np.sort(np.argsort(-counts, kind="stable")[:most])
