"""Histograms of numbers, dates and categories."""

import math

import numpy as np

from app.messages import tr, trn
from app.plots.figure import Array, Figure, Spec, colours, layer, nominal, quantitative, whole_ticks
from app.plots.text import label, labels
from app.plots.variables import MAX_LEVELS_ON_AN_AXIS, MILLISECONDS_A_DAY, Variable, missing_notes

_MIN_BINS, _MAX_BINS = 8, 40
_BAR = {"type": "bar", "stroke": "white", "strokeWidth": 0.5}


def histogram(x: Variable, color: Variable | None) -> Figure:
    """Draws a histogram of every row, stacked by the levels of `color`."""
    known = ~np.isnan(x.values)
    x, color = x.take(known).pooled(MAX_LEVELS_ON_AN_AXIS), color and color.take(known).for_legend()
    title = tr("Distribution of {name}", name=label(x.name, 50))
    notes = [trn("{n:,} row.", "{n:,} rows.", len(x.values)), *missing_notes(known)]
    if x.levels is not None:
        names = labels(x.levels)
        bins, columns, encoding = _stacks(x.values.astype(np.intp), len(names), color)
        across = {"x": _count(x.values.astype(np.intp)), "x2": {"field": "to"}, "y": nominal("level", x.name, names)}
        bars = layer("bars", columns | {"level": [names[index] for index in bins]}, _BAR, **across, **encoding)
        return Figure({"layer": [bars], "height": {"step": 34 if len(names) < 10 else 22}}, notes, title)
    edges = _calendar_edges(x.values) if x.is_date else bin_edges(x.values)
    bin_indices = (np.searchsorted(edges, x.values, side="right") - 1).clip(0, len(edges) - 2)
    bins, columns, encoding = _stacks(bin_indices, len(edges) - 1, color)
    encoding |= {"x": x.position("x", (edges[0], edges[-1])), "x2": {"field": "x2"}}
    encoding |= {"y": _count(bin_indices), "y2": {"field": "to"}}
    bars = layer("bars", columns | {"x": edges[bins], "x2": edges[bins + 1]}, _BAR | {"type": "rect"}, **encoding)
    return Figure({"layer": [bars]}, notes, title)


def bin_edges(values: Array) -> Array:
    """Returns bin edges at round numbers. Every bin spans equally many integers, or the bars would alternate."""
    low, high = float(values.min()), float(values.max())
    is_whole = not (values % 1).any()
    wanted = (high - low) / np.clip(1.5 * math.sqrt(len(values)), _MIN_BINS, _MAX_BINS)
    wanted = max(wanted, max(-low, high) * 1e-14, 1e-300, is_whole or low == high)
    power = math.floor(math.log10(wanted))
    multiple = next(each for each in (1, 2, 5, 10) if each * 10.0**power >= wanted * (1 - 1e-9))
    step = multiple * 10.0**power
    if is_whole and step == 1:
        return np.arange(low - 0.5, high + 1)
    # Dividing gives the 0.3 that the data holds, where 3 × 0.1 would not.
    counts = np.arange(math.floor(low / step) - 1, math.floor(high / step) + 3, dtype=float) * multiple
    edges = counts * 10.0**power if power >= 0 else counts / 10.0**-power
    first, last = np.searchsorted(edges, [low, high], side="right")
    return edges[first - 1 : last + 1]


def _calendar_edges(moments: Array) -> Array:
    """Returns bin edges at whole years, months, days or shorter units: the longest that gives enough bins."""
    ends = np.array([moments.min(), moments.max()]).astype("datetime64[ms]")
    for unit in ("Y", "M", "D") if not (moments % MILLISECONDS_A_DAY).any() else ("Y", "M", "D", "h", "m", "s"):
        first, last = ends.astype(f"datetime64[{unit}]").astype(np.int64)
        if last - first >= _MIN_BINS:
            break
    step = math.ceil((last - first + 1) / (1.5 * _MAX_BINS))
    return np.arange(first, last + step + 1, step).astype(f"datetime64[{unit}]").astype("datetime64[ms]").astype(float)


def _stacks(bin_indices: Array, n_bins: int, color: Variable | None) -> tuple[Array, dict[str, object], Spec]:
    levels = color.levels if color and color.levels else [""]
    groups = color.values.astype(np.intp) if color else 0
    counts = np.bincount(bin_indices * len(levels) + groups, minlength=n_bins * len(levels)).reshape(n_bins, -1)
    filled, tops = np.nonzero(counts), counts.cumsum(axis=1)
    columns: dict[str, object] = {"count": counts[filled], "from": (tops - counts)[filled], "to": tops[filled]}
    if color is None:
        return filled[0], columns, {}
    hues = colours("color", color.name, levels, color.palette)
    return filled[0], columns | {"color": [levels[index] for index in filled[1]]}, {"color": hues}


def _count(bin_indices: Array) -> Spec:
    tallest = np.bincount(bin_indices).max(initial=0)
    return quantitative("from", tr("rows"), axis=whole_ticks(tallest, tickCount=7, format=",d"))
