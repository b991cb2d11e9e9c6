"""Ranked amounts: features, items, rules and components."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.plots.figure import BLUE, ORANGE, Array, Figure, Spec, amount, category, colours, layer
from app.plots.text import label, labels

MOST_BARS = 20
_BESIDE = {"type": "text", "align": "left", "dx": 5}


def importances(shares: Mapping[str, float]) -> Figure:
    ranked = sorted(shares, key=lambda name: -shares[name])[:MOST_BARS]
    values = [shares[name] for name in ranked]
    x = amount("value", "share of the total importance", axis={"format": "%"})
    body = _ranking(labels(ranked, 40), values, [f"{value:.1%}" for value in values], x)
    cut = f"Showing the first {len(ranked)} of {len(shares):,} features."
    return Figure(body, [cut] if len(ranked) < len(shares) else [])


def items(counts: Mapping[str, int], n_items: int, n_baskets: int) -> Figure:
    texts = [f"{count:,} ({count / n_baskets:.0%})" for count in counts.values()]
    x = amount("value", "baskets", axis={"tickMinStep": 1, "format": ",d", "tickCount": 7})
    cut = f"Showing {len(counts)} of {n_items:,} items."
    body = _ranking(labels(counts, 40), list(counts.values()), texts, x)
    return Figure(body, [cut] if len(counts) < n_items else [], "Commonest items")


def rules(sides: Sequence[tuple[Sequence[str], Sequence[str]]], measures: Mapping[str, Array], total: int) -> Figure:
    names = labels((f"{label(' + '.join(given), 56)} → {label(' + '.join(then), 26)}" for given, then in sides), 90)
    found = zip(measures["lift"], measures["confidence"], measures["count"], strict=True)
    texts = [f"{lift:,.2f} ({confidence:.0%}, {count:,})" for lift, confidence, count in found]
    body = _ranking(names, measures["lift"], texts, amount("value", "lift (1 is chance)"))
    notes = ["Beside each bar: lift (confidence, baskets)."]
    if len(sides) < total:
        notes.append(f"Showing the {len(sides)} with the highest lift, of {total:,} rules.")
    return Figure(body | {"width": 300}, notes)


def variance(ratios: Sequence[float]) -> Figure:
    shown = np.array(ratios[: 2 * MOST_BARS])
    places = {"component": np.arange(1, len(shown) + 1)}
    x = {"field": "component", "type": "ordinal", "title": "principal component", "axis": {"labelAngle": 0}}
    y = amount("share", "share of the variance", scale={"domain": [0, 1]}, axis={"format": "%"})
    series = ["each", "running total"]
    color = colours("series", None, series, [BLUE, ORANGE])
    each = places | {"share": shown, "series": series[:1] * len(shown)}
    total = places | {"share": shown.cumsum(), "series": series[1:] * len(shown)}
    layers = [
        layer("each", each, {"type": "bar", "width": {"band": 0.7}}, x=x, y=y, color=color),
        layer("total", total, {"type": "line", "point": {"size": 50}}, x=x, y=y, color=color),
    ]
    if len(shown) <= 12:
        text = {"field": "share", "format": ".1%"}
        layers.append(layer("numbers", total, {"type": "text", "dy": -12}, x=x, y=y, text=text))
    notes = [f"The model's components keep {sum(ratios):.1%} of the variance."]
    if len(shown) < len(ratios):
        notes.append(f"Showing the first {len(shown)} of {len(ratios):,}.")
    return Figure({"layer": layers, "width": int(np.clip(90 * len(shown), 300, 700))}, notes)


def _ranking(names: list[str], values: Sequence[float] | Array, texts: list[str], x: Spec) -> Spec:
    columns = {"name": names, "value": values, "text": texts}
    y = category("name", None, names, axis={"ticks": False, "labelPadding": 6}, scale={"paddingInner": 0.25})
    bars = layer("bars", columns, {"type": "bar"}, x=x, y=y)
    numbers = layer("numbers", columns, _BESIDE, x=x, y=y, text={"field": "text"})
    return {"layer": [bars, numbers], "width": 460, "height": {"step": 36 if len(names) < 8 else 24}}
