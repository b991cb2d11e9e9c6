"""The picture of how a model's recent rows differ from its training rows."""

from functools import partial
from itertools import pairwise

import numpy as np

from app.errors import InvalidInput, LearndError, shown, suggestion
from app.messages import tr, trn
from app.ml.arrays import Array
from app.ml.drift.histograms import LevelHistogram, NumberHistogram
from app.ml.drift.report import Comparison
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN
from app.plots.drift import MAX_BARS, Distance, Group, drift
from app.plots.figure import Figure
from app.services.drift import DEFAULT_DAYS, DriftService
from app.services.models import LoadedModel
from app.services.plots.pictures import Picture, PlotOptions

_MOST_RANGES, _MOST_LEVELS = 8, 9


def drift_pictures(loaded: LoadedModel, service: DriftService) -> list[Picture]:
    try:
        comparison = service.recent(loaded)
    except LearndError:  # The model has no sketch, or the database is away. Its other pictures can still be drawn.
        return []
    picture = Picture("drift", tr("Drift"), partial(_draw, comparison), ("x",))
    return [picture] if comparison.counts.any() else []


def _draw(comparison: Comparison, options: PlotOptions) -> Figure:
    worst, (distances, drifted, _) = comparison.worst_first, comparison.findings
    name = options.x or next(iter(worst))
    if name not in worst:
        hint = suggestion(name, worst)
        raise InvalidInput(tr("The model has no feature {name}. {hint}", name=shown(name), hint=hint))
    indices = [*list(worst.values())[:MAX_BARS], -1]
    bars = [Distance(comparison.name_of(at), round(float(distances[at]), 4), bool(drifted[at])) for at in indices]
    rows = trn(
        "{n:,} row was predicted in the last {days} days.",
        "{n:,} rows were predicted in the last {days} days.",
        comparison.sketch.n_rows(comparison.counts),
        days=DEFAULT_DAYS,
    )
    cut = tr("Showing the first {count} of {total:,} features.", count=MAX_BARS, total=len(worst))
    titles = {"known_terms": tr("familiar terms in a row"), "length": tr("terms in a row")}
    title = titles.get(comparison.sketch.histograms[worst[name]].kind, name)
    detail = tr("{details}.", details=comparison.detail(worst[name]))
    figure = drift(bars, title, _groups(comparison, worst[name]))
    return figure.with_notes(rows, detail, cut if len(worst) > MAX_BARS else "")


def _groups(comparison: Comparison, index: int) -> list[Group]:
    histogram = comparison.sketch.histograms[index]
    counts = np.array([histogram.counts, comparison.counts[comparison.sketch.bins_of(index)]])
    if isinstance(histogram, LevelHistogram):
        counts[0, UNSEEN] = 0
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    if isinstance(histogram, LevelHistogram):
        groups = _levels(comparison, index, histogram, shares)
    else:
        groups = _ranges(comparison, index, histogram, shares[:, 1:])
    return [each for each in (*groups, Group(tr("(missing)"), *shares[:, MISSING])) if each.training or each.recent]


def _levels(comparison: Comparison, index: int, histogram: LevelHistogram, shares: Array) -> list[Group]:
    """Lists the commonest levels. `shares` has a row for training and one for the recent rows."""
    bins = FIRST_LEVEL + np.argsort(-shares[:, FIRST_LEVEL:].max(axis=0), kind="stable")
    levels = {at: comparison.levels_in(index, histogram, at) for at in bins.tolist()}
    named = [at for at, names in levels.items() if len(names) == 1][:_MOST_LEVELS]
    others = Group(tr("(other)"), *shares[:, np.setdiff1d(bins, named)].sum(axis=1))
    return [*(Group(levels[at][0], *shares[:, at]) for at in named), others, Group(tr("(unseen)"), *shares[:, UNSEEN])]


def _ranges(comparison: Comparison, index: int, histogram: NumberHistogram, shares: Array) -> list[Group]:
    """Joins the bins into ranges that hold about equal parts of both kinds of rows together."""
    below = shares.sum(axis=0).cumsum()
    cuts = np.searchsorted(below, np.arange(1, _MOST_RANGES) / _MOST_RANGES * below[-1]).clip(max=len(below) - 2)
    edges = {comparison.spelled(index, histogram.edges[cut]): cut for cut in cuts.tolist()}
    texts = list(edges)
    between = (tr("{low} to {high}", low=low, high=high) for low, high in pairwise(texts))
    names = [tr("up to {high}", high=texts[0]), *between, tr("over {low}", low=texts[-1])]
    parts = np.split(shares, [cut + 1 for cut in edges.values()], axis=1)
    return [Group(name, *part.sum(axis=1)) for name, part in zip(names, parts, strict=True)]
