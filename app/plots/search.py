"""Plots the scores of a hyperparameter search against the values that were tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from app.messages import tr
from app.plots.figure import (
    BLUE,
    INK,
    ORANGE,
    PANEL,
    Figure,
    Spec,
    colours,
    layer,
    nominal,
    quantitative,
    slant,
    ticks_at,
)
from app.plots.narrow import fitted
from app.plots.text import labels

Scores = Sequence[float | None]

_RING = {"type": "point", "size": 330, "color": INK, "strokeWidth": 1.5, "opacity": 1}
_RING_NOTE = tr("The ring marks the choice.")


@dataclass(frozen=True)
class SearchAxis:
    parameter: str | None
    """The parameter on the axis, or None if the trials are separate candidates, which no line should join."""
    settings: Sequence[float] | Sequence[str]
    chosen: int


def errors(search_axis: SearchAxis, measure: str, train: Scores, test: Scores) -> Figure:
    series = dict(zip(labels([tr("test (cross-validated)"), tr("train")]), (test, train), strict=True))
    return Figure(_panel("errors", search_axis, measure, series), [_RING_NOTE])


def elbow(search_axis: SearchAxis, inertia: Scores, silhouette: Scores) -> Figure:
    panels = [
        _panel("inertia", search_axis, tr("inertia (sum of squared distances)"), {"inertia": inertia}) | PANEL,
        _panel("silhouette", search_axis, tr("silhouette"), {"silhouette": silhouette}) | PANEL,
    ]
    return Figure(
        {"hconcat": panels, "spacing": 40},
        [tr("For inertia, look for the elbow. For the silhouette, higher is better."), _RING_NOTE],
    )


def _panel(name: str, search_axis: SearchAxis, measure: str, series: Mapping[str, Scores]) -> Spec:
    settings, along = _settings(search_axis)
    columns = {
        "setting": [*settings] * len(series),
        "score": [score for scores in series.values() for score in scores],
        "series": [each for each in series for _ in settings],
    }
    across = quantitative(
        "score", measure, scale={"zero": len(series) > 1, "padding": 10, "nice": False}, axis={"tickCount": 6}
    )
    axes = {"x": along, "y": across} if search_axis.parameter else {"x": across, "y": along}
    color = {"color": colours("series", None, list(series), [BLUE, ORANGE])} if len(series) > 1 else {}
    dots = {"filled": True, "size": 60 if len(settings) < 40 else 15, "opacity": 1}
    mark = {"type": "line", "point": dots} if search_axis.parameter else {"type": "point", **dots, "size": 110}
    chosen = {key: [values[search_axis.chosen]] for key, values in columns.items()}
    layers = [layer(name, columns, mark, **axes, **color), layer(f"chosen_{name}", chosen, _RING, **axes)]
    return {"layer": layers} | ({} if search_axis.parameter else {"width": 420, "height": {"step": 30}})


def _settings(search_axis: SearchAxis) -> tuple[Sequence[float] | Sequence[str], Spec]:
    if isinstance(search_axis.settings[0], str):
        names = labels(map(str, search_axis.settings), 24 if search_axis.parameter else 60)
        angle = slant(names, fitted(70, 38)) if search_axis.parameter else 0
        return names, nominal("setting", search_axis.parameter, names, axis={"labelAngle": angle, "grid": True})
    values = np.array(search_axis.settings)
    is_wide = values.min() > 0 and values.max() >= 30 * values.min() and np.median(values) < values.max() / 4
    scale = {"type": "log" if is_wide else "linear", "zero": False, "nice": False, "padding": 16}
    ticks = ticks_at(values.tolist()) | {"format": ".6~g"} if len(values) <= 16 else {}
    return search_axis.settings, quantitative(
        "setting",
        tr("{name} (log scale)", name=str(search_axis.parameter)) if is_wide else str(search_axis.parameter),
        scale=scale,
        axis=ticks | {"labelOverlap": "greedy"},
    )
