"""Puts the comparison of counts with a sketch into words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.errors import listed, shown
from app.messages import Message, joined, tr
from app.ml.arrays import Array
from app.ml.drift.histograms import LevelHistogram, NumberHistogram, roundest_equivalent
from app.ml.drift.sketch import Findings, Sketch
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN, Feature
from app.ml.features.reader import FeatureValues
from app.ml.metrics import label_text
from app.schema import Notice, Output

_MOST_DETAILS_IN_A_WARNING = 3
_TELLING_MOVE = 0.12
"""The share of rows that must have crossed the old median for the new one to describe a change."""
_HARDLY_ANY = 0.01
_ANSWERS = tr("answers")


class AnswerDrift(Output):
    drifted: bool
    """Whether the change is both beyond chance and large enough to matter."""
    distance: float
    """From 0 to 1: about the share of the rows that would have to change to look like the training rows."""
    detail: Message


class FeatureDrift(AnswerDrift):
    name: str


class DriftReport(Output):
    n_rows: int
    drifted: bool
    """Whether any feature has drifted, or the answers have."""
    features: list[FeatureDrift]
    """Worst first."""
    answers: AnswerDrift


@dataclass
class Comparison:
    sketch: Sketch
    features: Sequence[Feature]
    counts: Array
    rows: FeatureValues | None = None
    """The rows that were counted, if they are at hand. Without them, medians are estimated."""
    hidden: Collection[int] = ()
    repeats: float = np.inf
    """As for `Sketch.compare`."""

    @cached_property
    def findings(self) -> Findings:
        return self.sketch.compare(self.counts, self.hidden, self.repeats)

    @cached_property
    def worst_first(self) -> dict[str, int]:
        """The index of each feature's worst histogram, by the feature's name."""
        distances, drifted, _ = self.findings
        worst: dict[str, int] = {}
        for index in np.lexsort((-distances[:-1], ~drifted[:-1])).tolist():
            worst.setdefault(self.name_of(index), index)
        return worst

    def report(self) -> DriftReport:
        distances, drifted, _ = self.findings
        features = [
            FeatureDrift(name=name, drifted=drifted[at], distance=round(distances[at], 4), detail=self.detail(at))
            for name, at in self.worst_first.items()
        ]
        answers = AnswerDrift(drifted=drifted[-1], distance=round(distances[-1], 4), detail=self.detail(-1))
        return DriftReport(
            n_rows=self.sketch.n_rows(self.counts), drifted=drifted.any(), features=features, answers=answers
        )

    def warnings(self, with_values: bool) -> list[Notice]:
        """Returns the warning `drifted`, if it is due. Unless `with_values`, it only names the features."""
        drifted = self.findings.drifted
        if not drifted.any():
            return []
        worst = {name: index for name, index in self.worst_first.items() if drifted[index]}
        if worst:
            first = tr(
                "These rows differ from the training rows in {names}, so their answers may be off.",
                names=listed(list(worst), 5),
            )
        else:
            first = tr("The answers for these rows differ from those for the training rows.")
        details = [self.detail(index) for index in list(worst.values())[:_MOST_DETAILS_IN_A_WARNING] or [-1]]
        sentence = tr("{details}.", details=joined(details, "; ")) if with_values else None
        return [Notice(code="drifted", detail=joined([first, sentence]))]

    def name_of(self, index: int) -> str:
        feature = self._feature(index)
        return _ANSWERS if feature is None else feature.name

    def detail(self, index: int) -> Message:
        histogram, name = self.sketch.histograms[index], self.name_of(index)
        old, new, worst = histogram.counts, self.counts[self.sketch.bins_of(index)], self.findings.worst_bins[index]
        n_old, n_new = old[FIRST_LEVEL if histogram.kind == "level" else 1 :].sum(), new[1:].sum()
        if not new.any():
            return tr("{name}: no rows to compare", name=name)
        if not (n_old and n_new) or (worst == MISSING and self.findings.distances[index]):
            now, was = _shares(new[MISSING] / new.sum(), old[MISSING] / max(1, n_old + old[MISSING]))
            if histogram.feature is None:
                return tr("{name}: {now} in no cluster, was {was}", name=name, now=now, was=was)
            return tr("{name}: {now} missing, was {was}", name=name, now=now, was=was)
        if isinstance(histogram, NumberHistogram):
            return self._of_numbers(index, histogram, old[1:] / n_old, new[1:] / n_new)
        if worst == MISSING or (worst != UNSEEN and len(histogram.bins) == 2):  # Of two, the rarer says more.
            worst = FIRST_LEVEL + old[FIRST_LEVEL:].argmin()
        now, was = _shares(new[worst] / n_new, old[worst] / n_old)
        if worst == UNSEEN:
            return tr(
                "{name}: {now} are values that training never saw, where {was} was expected",
                name=name,
                now=now,
                was=was,
            )
        if len(levels := self.levels_in(index, histogram, worst)) == 1:
            return tr(
                "{name}: {level} in {now} of rows, was {was}", name=name, level=shown(levels[0]), now=now, was=was
            )
        return tr("{name}: a group of rarer values in {now} of rows, was {was}", name=name, now=now, was=was)

    def levels_in(self, index: int, histogram: LevelHistogram, bin_index: int) -> list[str]:
        feature, levels = self._feature(index), np.flatnonzero(histogram.bins == bin_index)
        if feature is not None:
            return [feature.levels[level] for level in levels]
        return [label_text((self.sketch.labels or [])[level]) for level in levels]

    def spelled(self, index: int, value: float, is_exact: bool = False) -> str:
        """Writes a value of a histogram, with the digits that its training range calls for."""
        histogram, feature = self.sketch.histograms[index], self._feature(index)
        if histogram.kind == "known_terms":
            return f"{min(max(value, 0), 1):.0%}"
        if feature and feature.type in ("datetime", "time") and abs(value) < 2_000_000:
            return feature.spelled(round(value) if feature.type == "datetime" else round(value * 60) / 60)
        span = feature.span[1] - feature.span[0] if feature and feature.span else 0
        digits = 2 + (max(0, int(np.log10(abs(value) / span) + 1)) if span and value else 0)
        if 10 ** (digits - 1) <= abs(value) < 1e15:
            return f"{value if is_exact else float(f'{value:.{digits + 1}g}'):.0f}"
        return f"{value + 0.0:.{min(digits, 15)}g}"

    def _feature(self, index: int) -> Feature | None:
        position = self.sketch.histograms[index].feature
        return None if position is None else self.features[position]

    def _of_numbers(self, index: int, histogram: NumberHistogram, old: Array, new: Array) -> Message:
        """Tells the median, or a tail if that says more. `old` and `new` are the bins' shares of the known values."""
        name, edges, worst = self.name_of(index), histogram.edges, self.findings.worst_bins[index]
        old_below, new_below = old.cumsum(), new.cumsum()
        middle = int(np.searchsorted(new_below, 0.5))
        is_exact = self.rows is not None and histogram.feature is not None and histogram.kind in ("number", "clock")
        if self.rows is not None and is_exact:
            median = float(np.nanmedian(self.rows.values[:, histogram.feature]))
        elif worst and middle in (0, len(edges)):  # The median lies beyond all edges.
            edge = min(middle, len(edges) - 1)
            return self._of_a_tail(index, edges[edge], old_below[edge], new_below[edge])
        else:
            low, high = edges[max(middle - 1, 0)], edges[min(middle, len(edges) - 1)]
            median = high - (high - low) * (new_below[middle] - 0.5) / new[middle]
        now, was = self.spelled(index, median, is_exact), self.spelled(index, histogram.median, is_exact=True)
        if worst and self.findings.drifted[index]:
            edge = min(worst, len(edges)) - 1
            if now == was or not _median_tells(old_below, new_below, edge, self.findings.distances[index]):
                value = roundest_equivalent(edges, old + new, edge)
                return self._of_a_tail(index, value, old_below[edge], new_below[edge])
        if histogram.kind == "known_terms":
            return tr(
                "{name}: in a typical row, {now} of the terms are familiar, was {was}", name=name, now=now, was=was
            )
        if histogram.kind == "length":
            return tr("{name}: a typical row has {now} terms, was {was}", name=name, now=now, was=was)
        if is_exact:
            return tr("{name}: median {now}, was {was}", name=name, now=now, was=was)
        return tr("{name}: median about {now}, was {was}", name=name, now=now, was=was)

    def _of_a_tail(self, index: int, value: float, old_below: float, new_below: float) -> Message:
        """Describes the side of an edge that has gained rows."""
        name, kind, is_lower = self.name_of(index), self.sketch.histograms[index].kind, new_below > old_below
        edge = self.spelled(index, value)
        now, was = _shares(new_below, old_below) if is_lower else _shares(1 - new_below, 1 - old_below)
        side = tr("about {edge} or less", edge=edge) if is_lower else tr("about {edge} or more", edge=edge)
        if kind == "known_terms":
            return tr(
                "{name}: in {now} of rows, {side} of the terms are familiar, was {was}",
                name=name,
                side=side,
                now=now,
                was=was,
            )
        if kind == "length":
            return tr(
                "{name}: in {now} of rows, the number of terms is {side}, was {was}",
                name=name,
                side=side,
                now=now,
                was=was,
            )
        return tr("{name}: {now} of values are {side}, was {was}", name=name, side=side, now=now, was=was)


def _median_tells(old_below: Array, new_below: Array, edge: int, distance: float) -> bool:
    """Returns whether the median describes a change that is largest at `edge`.

    It does not if few rows have crossed it, or if a minority has gone where hardly any training row was.
    """
    middle = np.searchsorted(old_below, 0.5)
    crossed = abs(new_below - old_below)[max(middle - 1, 0) : middle + 1].max()
    was, now = old_below[edge], new_below[edge]
    was, now = (was, now) if now > was else (1 - was, 1 - now)
    has_strays = was < _HARDLY_ANY and now < 0.5
    return bool(crossed >= min(_TELLING_MOVE, distance / 2)) and not has_strays


def _shares(*shares: float) -> list[str]:
    return [f"{share:.1%}" if 0.0005 <= share < 0.01 else f"{max(share, 0):.0%}" for share in shares]
