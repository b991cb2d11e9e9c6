"""Pictures of a model of any family."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from app.ml.families import FAMILIES
from app.ml.model import FrozenModel
from app.ml.rules.models import Ruleset
from app.plots import bars
from app.plots.figure import Figure
from app.plots.points import Scatter
from app.plots.variables import Variable
from app.services.datasets import DatasetService
from app.services.plots.columns import MOST_POINTS
from app.services.plots.of_searches import search_picture
from app.services.plots.of_supervised import ClassifierPictures, RegressorPictures
from app.services.plots.of_unsupervised import ClustererPictures, DetectorPictures, ReducerPictures
from app.services.plots.pictures import Chosen, Picture

GROUPS: dict[str, Callable[[Any, DatasetService], Iterable[Picture]]] = {
    "classification": lambda model, datasets: ClassifierPictures(model, datasets).listed(),
    "regression": lambda model, datasets: RegressorPictures(model, datasets).listed(),
    "clusters": lambda model, datasets: ClustererPictures(model, datasets).listed(),
    "coordinates": lambda model, datasets: ReducerPictures(model, datasets).listed(),
    "anomalies": lambda model, datasets: DetectorPictures(model, datasets).listed(),
    "rules": lambda model, _: _ruleset_pictures(model),
    "search": lambda model, _: _search_pictures(model),
}
"""The groups that a family can name in its `pictures`."""


def model_pictures(model: FrozenModel, datasets: DatasetService) -> list[Picture]:
    groups = FAMILIES[model.description.family].pictures
    return [picture for group in groups for picture in GROUPS[group](model, datasets)]


def _search_pictures(model: FrozenModel) -> list[Picture]:
    report = model.description.search
    return [search_picture(report)] if report and report.trials else []


def _ruleset_pictures(model: Ruleset) -> list[Picture]:
    """The rules are kept by falling lift."""
    rules, total = model.rules, len(model.rules.counts)

    def strongest(_: Chosen) -> Figure:
        top = np.arange(min(total, bars.MOST_BARS))
        sides = zip(*(rules.itemsets.names(side[top]) for side in (rules.antecedents, rules.consequents)), strict=True)
        return bars.rules(list(sides), rules.measures(top), total)

    def scatter(_: Chosen) -> Figure:
        # The strongest go last, to lie on top.
        shown = np.arange(min(total, MOST_POINTS))[::-1]
        measures = rules.measures(shown)
        x, y, color = (Variable(name, measures[name]) for name in ("support", "confidence", "lift"))
        cut = f"Showing the {len(shown):,} with the highest lift, of {total:,} rules." if len(shown) < total else ""
        return Scatter(x, y, color).figure("Each point is a rule.", cut)

    return (
        [Picture("rules", "Strongest rules", strongest), Picture("scatter", "Rules by support and confidence", scatter)]
        if total
        else []
    )
