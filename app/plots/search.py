"""Scores against the setting that was searched."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.plots.figure import BLUE, INK, ORANGE, PANEL, Figure, Spec, amount, category, colours, layer, ticks_at
from app.plots.text import labels

Scores = Sequence[float | None]

_RING = {"type": "point", "size": 330, "color": INK, "strokeWidth": 1.5, "opacity": 1}
_CHOSEN = "The ring marks the choice."


@dataclass(frozen=True)
class Tried:
    parameter: str | None
    """None where the trials are whole candidates, which no line should join."""
    settings: Sequence[float] | Sequence[str]
    chosen: int


def errors(tried: Tried, measure: str, train: Scores, test: Scores) -> Figure:
    series = {"test (cross-validated)": test, "train": train}
    return Figure(_panel("errors", tried, measure, series), [_CHOSEN])


def elbow(tried: Tried, inertia: Scores, silhouette: Scores) -> Figure:
    panels = [
        _panel("inertia", tried, "inertia (sum of squared distances)", {"inertia": inertia}) | PANEL,
        _panel("silhouette", tried, "silhouette", {"silhouette": silhouette}) | PANEL,
    ]
    return Figure({"hconcat": panels, "spacing": 40}, ["Left: look for the elbow. Right: higher is better.", _CHOSEN])


def _panel(name: str, tried: Tried, measure: str, series: Mapping[str, Scores]) -> Spec:
    settings, along = _settings(tried)
    columns = {
        "setting": [*settings] * len(series),
        "score": [score for scores in series.values() for score in scores],
        "series": [each for each in series for _ in settings],
    }
    across = amount(
        "score", measure, scale={"zero": len(series) > 1, "padding": 10, "nice": False}, axis={"tickCount": 6}
    )
    places = {"x": along, "y": across} if tried.parameter else {"x": across, "y": along}
    color = {"color": colours("series", None, list(series), [BLUE, ORANGE])} if len(series) > 1 else {}
    dots = {"filled": True, "size": 60 if len(settings) < 40 else 15, "opacity": 1}
    mark = {"type": "line", "point": dots} if tried.parameter else {"type": "point", **dots, "size": 110}
    chosen = {key: [values[tried.chosen]] for key, values in columns.items()}
    layers = [layer(name, columns, mark, **places, **color), layer(f"chosen_{name}", chosen, _RING, **places)]
    return {"layer": layers} | ({} if tried.parameter else {"width": 420, "height": {"step": 30}})


def _settings(tried: Tried) -> tuple[Sequence[float] | Sequence[str], Spec]:
    if isinstance(tried.settings[0], str):
        names = labels(map(str, tried.settings), 24 if tried.parameter else 60)
        is_crowded = tried.parameter and len(names) * max(map(len, names)) > 70
        return names, category(
            "setting", tried.parameter, names, axis={"labelAngle": -40 * bool(is_crowded), "grid": True}
        )
    values = np.array(tried.settings)
    is_wide = values.min() > 0 and values.max() >= 30 * values.min() and np.median(values) < values.max() / 4
    scale = {"type": "log" if is_wide else "linear", "zero": False, "nice": False, "padding": 16}
    ticks = ticks_at(values.tolist()) | {"format": ".6~g"} if len(values) <= 16 else {}
    return tried.settings, amount(
        "setting",
        f"{tried.parameter}{' (log scale)' * bool(is_wide)}",
        scale=scale,
        axis=ticks | {"labelOverlap": "greedy"},
    )
