"""Lays a picture out for a phone: panels one above another, legends below, and each bar's name above it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from app.plots.text import width_of, wrapped

T = TypeVar("T")
Spec = dict[str, Any]

is_narrow: ContextVar[bool] = ContextVar("is_narrow", default=False)
"""Whether the picture that is being drawn is for a phone."""

PLOT_WIDTH = 260
"""The width inside the axes, in pixels."""
LINE_WIDTH = 52
"""The letters in a line of small text."""
_LOWEST_PLOT = 230
_LINE, _BAR, _GAP = 15, 14, 10


@contextmanager
def narrow_layout(is_wanted: bool = True) -> Iterator[None]:
    token = is_narrow.set(is_wanted)
    try:
        yield
    finally:
        is_narrow.reset(token)


def fitted(wide: T, narrow: T) -> T:
    return narrow if is_narrow.get() else wide


def narrowed(body: Spec) -> Spec:
    if "hconcat" in body:
        rest = {key: value for key, value in body.items() if key != "hconcat"}
        return rest | {"vconcat": list(map(narrowed, body["hconcat"])), "spacing": 24}
    width, height = body["width"], body["height"]
    if isinstance(width, dict) or width <= PLOT_WIDTH:
        return body
    axes = body.get("layer", [body])[0]["encoding"]
    if (axes["x"]["type"], axes["y"]["type"]) == ("quantitative", "nominal"):
        return _with_names_above(body, axes["y"], 2 * _BAR if "yOffset" in axes else _BAR)
    return body | {"width": PLOT_WIDTH, "height": max(height * PLOT_WIDTH // width, min(height, _LOWEST_PLOT))}


def legends_below(body: Spec) -> Spec:
    """Returns the legends' settings, with as many columns as their longest entry allows."""
    entries = [
        entry
        for panel in body.get("vconcat", [body])
        for each in panel.get("layer", [panel])
        for name, channel in each["encoding"].items()
        if name in ("color", "fill") and channel["type"] == "nominal" and channel["scale"]
        for entry in channel["scale"]["domain"]
    ]
    columns = max(1, (LINE_WIDTH - 8) // (max(map(width_of, entries), default=0) + 4))
    return {"orient": "bottom", "columns": columns, "layout": {"bottom": {"direction": "vertical"}}}


def _with_names_above(body: Spec, y: Spec, bar: int) -> Spec:
    names = y["scale"]["domain"]
    lines = [wrapped(name, LINE_WIDTH - 6) for name in names]
    n_lines = max(map(len, lines), default=1)
    step = n_lines * _LINE + bar + _GAP
    scale = y["scale"] | {"type": "band", "paddingInner": 1 - bar / step, "paddingOuter": 1 - bar / step, "align": 0.8}
    y = y | {"scale": scale, "axis": y.get("axis", {}) | {"labels": False, "ticks": False, "domain": False}}
    rows = [
        {y["field"]: name, "lines": [""] * (n_lines - len(own)) + own} for name, own in zip(names, lines, strict=True)
    ]
    mark = {"type": "text", "align": "left", "lineHeight": _LINE, "dy": 6 - bar / 2 - n_lines * _LINE}
    text = {"x": {"value": 0}, "text": {"field": "lines"}}
    above: dict[str, Any] = {"name": f"{y['field']}_names", "data": {"values": rows}, "mark": mark, "encoding": text}
    layers = [each | {"encoding": each["encoding"] | {"y": y}} for each in [*body["layer"], above]]
    return body | {"layer": layers, "width": PLOT_WIDTH, "height": step * (len(names) + 1) - bar}
