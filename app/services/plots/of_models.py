"""Pictures of a model of any family."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from app.messages import tr
from app.ml.families import FAMILIES
from app.ml.model import FrozenModel
from app.ml.rules.models import Ruleset
from app.plots import bars
from app.plots.figure import Figure
from app.plots.points import Scatter
from app.plots.variables import Variable
from app.services.datasets import DatasetService
from app.services.plots.columns import MAX_POINTS
from app.services.plots.of_recommenders import recommender_pictures
from app.services.plots.of_searches import search_picture
from app.services.plots.of_supervised import ClassifierPictures, RegressorPictures
from app.services.plots.of_unsupervised import ClustererPictures, DetectorPictures, ReducerPictures
from app.services.plots.pictures import Picture, PlotOptions

GROUPS: dict[str, Callable[[Any, DatasetService], Iterable[Picture]]] = {
    "classification": lambda model, datasets: ClassifierPictures(model, datasets).listed(),
    "regression": lambda model, datasets: RegressorPictures(model, datasets).listed(),
    "clusters": lambda model, datasets: ClustererPictures(model, datasets).listed(),
    "coordinates": lambda model, datasets: ReducerPictures(model, datasets).listed(),
    "anomalies": lambda model, datasets: DetectorPictures(model, datasets).listed(),
    "rules": lambda model, _: _ruleset_pictures(model),
    "offers": lambda model, _: recommender_pictures(model),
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
    """Lists the pictures of a ruleset, whose rules are sorted by descending lift."""
    rules, total = model.rules, len(model.rules.counts)

    def strongest(_: PlotOptions) -> Figure:
        top = np.arange(min(total, bars.MAX_BARS))
        sides = zip(*(rules.itemsets.names(side[top]) for side in (rules.antecedents, rules.consequents)), strict=True)
        return bars.rules(list(sides), rules.measures(top), total)

    def scatter(_: PlotOptions) -> Figure:
        # The strongest go last, to lie on top.
        shown = np.arange(min(total, MAX_POINTS))[::-1]
        measures = rules.measures(shown)
        x, y = Variable(tr("support"), measures["support"]), Variable(tr("confidence"), measures["confidence"])
        points = Scatter(x, y, Variable(tr("lift"), measures["lift"]))
        return points.figure(tr("Each point is a rule."), bars.top_rules_note(len(shown), total))

    pictures = [
        Picture("rules", tr("Strongest rules"), strongest),
        Picture("scatter", tr("Rules by support and confidence"), scatter),
    ]
    return pictures if total else []
