"""Bar charts of feature importances, items, rules and principal components."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.messages import tr
from app.plots.figure import BLUE, ORANGE, Array, Figure, Spec, colours, layer, nominal, quantitative, whole_ticks
from app.plots.narrow import fitted
from app.plots.text import label, labels

MAX_BARS = 20
_BESIDE = {"type": "text", "align": "left", "dx": 5}


def importances(shares: Mapping[str, float], measure: str) -> Figure:
    """Ranks the features. `measure` names what they have shares of."""
    ranked = sorted(shares, key=lambda name: -shares[name])[:MAX_BARS]
    values = [shares[name] for name in ranked]
    x = quantitative("value", measure, axis={"format": "%"})
    body = _ranking(labels(ranked, 40), values, [f"{value:.1%}" for value in values], x)
    cut = tr("Showing the first {count} of {total:,} features.", count=len(ranked), total=len(shares))
    return Figure(body, [cut] if len(ranked) < len(shares) else [])


def items(counts: Mapping[str, int], n_items: int, n_baskets: int, measure: str | None = None) -> Figure:
    """Ranks items by their baskets, or by what `measure` names. The picture's own title then stays."""
    texts = [f"{count:,} ({count / n_baskets:.0%})" for count in counts.values()]
    x = quantitative(
        "value", measure or tr("baskets"), axis=whole_ticks(max(counts.values(), default=0), format=",d", tickCount=7)
    )
    cut = tr("Showing {count} of {total:,} items.", count=len(counts), total=n_items)
    body = _ranking(labels(counts, 40), list(counts.values()), texts, x)
    return Figure(body, [cut] if len(counts) < n_items else [], None if measure else tr("Commonest items"))


def side_by_side(measures: Sequence[str], series: Mapping[str, Sequence[float]]) -> Figure:
    """Compares two series, with a pair of bars for each measure."""
    names, sides = labels(measures, 40), labels(series)
    values = [value for each in series.values() for value in each]
    columns = {"name": names * len(sides), "series": [side for side in sides for _ in names], "value": values}
    y = nominal("name", None, names, axis={"ticks": False, "labelPadding": 6}, scale={"paddingInner": 0.25})
    axes = {"x": quantitative("value", axis={"title": None}), "y": y, "yOffset": nominal("series", None, sides)}
    color = colours("series", None, sides, [BLUE, ORANGE]) | {"legend": {"orient": "bottom"}}
    bars = layer("bars", columns, {"type": "bar"}, **axes, color=color)
    numbers = layer("numbers", columns, _BESIDE, **axes, text={"field": "value", "format": ".3f"})
    return Figure({"layer": [bars, numbers], "width": 460, "height": 70 * len(names)})


def rules(sides: Sequence[tuple[Sequence[str], Sequence[str]]], measures: Mapping[str, Array], total: int) -> Figure:
    names = labels((f"{label(' + '.join(given), 56)} → {label(' + '.join(then), 26)}" for given, then in sides), 90)
    found = zip(measures["lift"], measures["confidence"], measures["count"], strict=True)
    texts = [f"{lift:,.2f} ({confidence:.0%}, {count:,})" for lift, confidence, count in found]
    body = _ranking(names, measures["lift"], texts, quantitative("value", tr("lift (1 is chance)")))
    notes = tr("Beside each bar: lift (confidence, baskets)."), top_rules_note(len(sides), total)
    return Figure(body | {"width": 300}, [*notes])


def top_rules_note(n_shown: int, n_rules: int) -> str:
    note = tr("Showing the {count:,} with the highest lift, of {total:,} rules.", count=n_shown, total=n_rules)
    return note if n_shown < n_rules else ""


def variance(ratios: Sequence[float]) -> Figure:
    shown = np.array(ratios[: 2 * MAX_BARS])
    components = {"component": np.arange(1, len(shown) + 1)}
    x = {
        "field": "component",
        "type": "ordinal",
        "title": label(tr("principal component")),
        "axis": {"labelAngle": 0, "labelOverlap": True},
    }
    y = quantitative("share", tr("share of the variance"), scale={"domain": [0, 1]}, axis={"format": "%"})
    series = labels([tr("each"), tr("running total")])
    color = colours("series", None, series, [BLUE, ORANGE])
    each = components | {"share": shown, "series": series[:1] * len(shown)}
    total = components | {"share": shown.cumsum(), "series": series[1:] * len(shown)}
    layers = [
        layer("each", each, {"type": "bar", "width": {"band": 0.7}}, x=x, y=y, color=color),
        layer("total", total, {"type": "line", "point": {"size": 50}}, x=x, y=y, color=color),
    ]
    if len(shown) <= fitted(12, 6):
        text = {"field": "share", "format": ".1%"}
        layers.append(layer("numbers", total, {"type": "text", "dy": -12}, x=x, y=y, text=text))
    notes: list[str] = [tr("The model's components keep {share:.1%} of the variance.", share=sum(ratios))]
    if len(shown) < len(ratios):
        notes.append(tr("Showing the first {count} of {total:,}.", count=len(shown), total=len(ratios)))
    return Figure({"layer": layers, "width": int(np.clip(90 * len(shown), 300, 700))}, notes)


def _ranking(names: list[str], values: Sequence[float] | Array, texts: list[str], x: Spec) -> Spec:
    columns = {"name": names, "value": values, "text": texts}
    y = nominal("name", None, names, axis={"ticks": False, "labelPadding": 6}, scale={"paddingInner": 0.25})
    bars = layer("bars", columns, {"type": "bar"}, x=x, y=y)
    numbers = layer("numbers", columns, _BESIDE, x=x, y=y, text={"field": "text"})
    return {"layer": [bars, numbers], "width": 460, "height": {"step": 36 if len(names) < 8 else 24}}
