"""The picture of drift: each feature's distance, beside one feature's rows in training and of late."""

from collections.abc import Sequence
from typing import NamedTuple

from app.messages import tr
from app.plots.figure import BLUE, GREY, RED, Figure, Spec, colours, layer, nominal, quantitative
from app.plots.text import label, labels

MAX_BARS = 15
_WIDTH = 300
_NAMES = {"ticks": False, "labelPadding": 6}


class Distance(NamedTuple):
    name: str
    distance: float
    has_drifted: bool


class Group(NamedTuple):
    """A level, or a range of values, with its share of the training rows and of the recent ones."""

    name: str
    training: float
    recent: float


def drift(distances: Sequence[Distance], name: str, groups: Sequence[Group]) -> Figure:
    panels = [_distances(distances), _shares(name, groups)]
    return Figure({"hconcat": panels, "spacing": 40, "resolve": {"scale": {"color": "independent"}}})


def _distances(distances: Sequence[Distance]) -> Spec:
    names, verdicts = labels(each.name for each in distances), labels([tr("not drifted"), tr("drifted")])
    values = [each.distance for each in distances]
    columns = {"name": names, "distance": values, "verdict": [verdicts[each.has_drifted] for each in distances]}
    x = quantitative("distance", tr("distance from training"), scale={"domain": [0, max(0.3, *values)]})
    y = nominal("name", None, names, axis=_NAMES, scale={"paddingInner": 0.25})
    color = colours("verdict", None, verdicts, [GREY, RED]) | {"legend": {"orient": "bottom"}}
    return {"layer": [layer("distances", columns, {"type": "bar"}, x=x, y=y, color=color)], **_size(len(names))}


def _shares(name: str, groups: Sequence[Group]) -> Spec:
    names, series = labels(group.name for group in groups), labels([tr("training rows"), tr("recent rows")])
    columns = {
        "group": names * 2,
        "share": [group.training for group in groups] + [group.recent for group in groups],
        "rows": [each for each in series for _ in groups],
    }
    bars = layer(
        "shares",
        columns,
        {"type": "bar"},
        x=quantitative("share", tr("share of the rows"), axis={"format": "%", "tickCount": 5}),
        y=nominal("group", label(name, 30), names, axis=_NAMES, scale={"paddingInner": 0.25}),
        yOffset={"field": "rows", "type": "nominal", "scale": {"domain": series}},
        color=colours("rows", None, series, [GREY, BLUE]) | {"legend": {"orient": "bottom"}},
    )
    return {"layer": [bars], **_size(len(names))}


def _size(n_bars: int) -> Spec:
    return {"width": _WIDTH, "height": min(360, 45 * n_bars)}
