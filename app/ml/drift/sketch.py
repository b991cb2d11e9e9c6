"""The sketch that a model holds of its training rows: it counts other rows into the same bins, and compares."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import compress, repeat
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array
from app.ml.drift import loops
from app.ml.drift.histograms import AnyHistogram, LevelHistogram, NumberHistogram
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN, Feature
from app.ml.features.reader import FeatureValues
from app.ml.features.text import Bag
from app.ml.stored import Stored, require
from app.schema import Scalar

Answers = Sequence[Any] | Array
"""An answer for each row: a class, a cluster, whether it is an anomaly, or a number."""

_FALSE_ALARM_RATE = 0.02
"""Of a whole report. It is divided among all its tests, which overlap, so that the real rate is lower."""
_MOST_COUNTED_ROWS = 20_000
_MOVED_ON = 0.1
_TERM_MEASURES = ("known_terms", "length")


class Findings(NamedTuple):
    """The result of a comparison. Each array has an entry for each histogram."""

    distances: Array
    drifted: Array
    worst_bins: Array


class Chosen(list[Any]):
    """Labels that remember their `indices` among the model's, so that counting them needs no look-up for each."""

    __slots__ = ("indices",)

    def __init__(self, labels: Array, indices: Array) -> None:
        self += labels.take(indices).tolist()
        self.indices = indices


def answers_of(reply: Mapping[str, Any]) -> Answers:
    """Returns the answers in a prediction's reply. A reducer's is the first coordinate."""
    answers: Answers = reply["predictions"] if "predictions" in reply else reply["coordinates"][:, 0]
    return answers


def rows_per_entity(sizes: Array) -> float:
    """Returns how many rows the entity of an average row has. `sizes` has each entity's number of rows."""
    return float(np.average(sizes, weights=sizes)) if len(sizes) else 1.0


def term_measure(bag: Bag, known: Collection[str] | None) -> Array:
    """Returns the share of each row's terms that are `known`, or else their number. It is NaN for a row with none."""
    starts, weights = bag.starts, bag.counts

    def by_row(values: Array) -> Array:
        running = np.concatenate(([0], values.cumsum()))[starts]
        return np.asarray(running[1:] - running[:-1])

    lengths = by_row(weights)
    lengths[lengths == 0] = np.nan
    if known is None:
        return lengths
    return np.asarray(by_row(weights * np.array([term in known for term in bag.terms])[bag.indices]) / lengths)


def _term_measure_of_a_row(bag: Bag, known: Collection[str] | None) -> float:
    """As `term_measure`, for a single row, on which NumPy would take ten times as long."""
    weights: list[float] = bag.counts.tolist()
    if known is None or not weights:
        return sum(weights) or np.nan
    terms = map(bag.terms.__getitem__, bag.indices.tolist())
    return sum(compress(weights, map(known.__contains__, terms))) / sum(weights)


class Sketch(Stored):
    histograms: list[AnyHistogram] = Field(min_length=2)
    """One for each feature, two for a text or items, and lastly one of the answers."""
    labels: list[Scalar] | None = None
    """The possible answers, unless those are numbers."""
    answers_are_held_out: bool
    """Whether the training answers are like those for new rows. If not, they drift only together with a feature."""
    entity: str | None = None
    """The column of ids behind the histograms' `design_effect`."""

    @model_validator(mode="after")
    def _ends_with_answers(self) -> Self:
        last = self.histograms[-1]
        n_labels = len(last.bins) if isinstance(last, LevelHistogram) else None
        require(last.feature is None and last.kind in ("level", "number"), "the answers have no histogram")
        require(n_labels == (None if self.labels is None else len(self.labels)), "the answers differ")
        return self

    def fits(self, features: Sequence[Feature]) -> bool:
        def fits_one(histogram: AnyHistogram) -> bool:
            if histogram.feature is None or not 0 <= histogram.feature < len(features):
                return False
            feature = features[histogram.feature]
            if isinstance(histogram, LevelHistogram):
                return feature.has_levels and len(histogram.bins) == len(feature.levels)
            return feature.type in ("text", "items") if histogram.kind in _TERM_MEASURES else feature.is_numeric

        return all(map(fits_one, self.histograms[:-1]))

    @cached_property
    def training(self) -> Array:
        """The training rows' counts. All counts have this shape: the bins of every histogram, end to end."""
        return np.concatenate([each.counts for each in self.histograms]).astype(float)

    def bins_of(self, index: int) -> slice:
        first, n_bins = self._layout[index, loops.FIRST_BIN], self._layout[index, loops.N_BINS]
        return slice(first, first + n_bins)

    def column_of(self, index: int) -> int:
        """Returns the column of `measured` that a feature's histogram counts."""
        return int(self._layout[index, loops.COLUMN])

    def changed(self, changes: Mapping[int, Mapping[str, Any]], **fields: Any) -> "Sketch":
        """Returns a sketch with other `fields`, and with `changes` to the histograms that have these indices."""
        histograms = self.histograms.copy()
        for at, change in changes.items():
            histograms[at] = type(histograms[at])(**vars(histograms[at]) | dict(change))
        kept: dict[str, Any] = {name: getattr(self, name) for name in Sketch.model_fields} | {"histograms": histograms}
        # Validating would check every histogram once more.
        return Sketch.model_construct(**kept | fields)

    def n_rows(self, counts: Array) -> int:
        return round(float(counts[self.bins_of(0)].sum()))

    def measured(self, feature_values: FeatureValues) -> Array:
        """Returns the values to count: the measures of texts and items, followed by the features' own."""
        if not feature_values.bags:
            return feature_values.values
        if len(feature_values.values) == 1:
            of_row = [_term_measure_of_a_row(feature_values.bags[at], known) for at, known in self._term_measures]
            return np.array([of_row + feature_values.values[0].tolist()])
        measures = [term_measure(feature_values.bags[at], known) for at, known in self._term_measures]
        return np.column_stack([*measures, feature_values.values])

    def add_rows(self, counts: Array, measured: Array) -> None:
        loops.count_rows(measured, self._layout[:-1], self._entries, counts)

    def add_answers(self, counts: Array, answers: Answers) -> None:
        loops.count_rows(self.coded(answers)[:, None], self._layout[-1:], self._entries, counts)

    def coded(self, answers: Answers) -> Array:
        if self.labels is None:
            return np.array(answers, float)
        if isinstance(answers, Chosen):
            return answers.indices + float(FIRST_LEVEL)
        codes, listed = self._codes, answers.tolist() if isinstance(answers, np.ndarray) else answers
        return np.fromiter(map(codes.get, listed, repeat(UNSEEN)), np.int32, len(listed)).astype(float)

    def count(self, feature_values: FeatureValues, answers: Answers | None) -> Array:
        """Counts a batch of rows. A large one is counted from a random sample, scaled up."""
        counts, n_rows = np.zeros(len(self.training)), len(feature_values)
        if n_rows > _MOST_COUNTED_ROWS:
            sample = np.sort(np.random.default_rng(n_rows).choice(n_rows, _MOST_COUNTED_ROWS, replace=False))
            answers = None if answers is None else [answers[row] for row in sample.tolist()]
            return self.count(feature_values.take(sample), answers) * (n_rows / _MOST_COUNTED_ROWS)
        self.add_rows(counts, self.measured(feature_values))
        if answers is not None:
            self.add_answers(counts, answers)
        return counts

    def compare(self, counts: Array, hidden: Collection[int] = (), repeats: float = np.inf) -> Findings:
        """Compares counts with those of training. Of the `hidden` features, only missing values are looked at.

        `repeats` is `rows_per_entity` of the counted rows. At most, they are taken to repeat as in training.
        """
        tolerances, criteria = self._tolerances, self._criteria
        if hidden:
            tolerances, criteria = tolerances.copy(), criteria.copy()
            for index, histogram in enumerate(self.histograms):
                if histogram.feature in hidden and histogram.kind != "length":
                    tolerances[self.bins_of(index)][1:] = criteria[index, loops.TOLERANCE] = 1
        found = self._compared(self.training, counts, repeats, tolerances, criteria)
        drifted = found[:, loops.HAS_DRIFTED] > 0
        if drifted[-1] and not drifted[:-1].any():
            # Answers that depend on a date move on with it.
            has_moved_on = (found[self._clocks, loops.VALUE_DISTANCE] >= _MOVED_ON).any()
            drifted[-1] = self.answers_are_held_out and not has_moved_on
        return Findings(found[:, loops.DISTANCE], drifted, found[:, loops.WORST_BIN].astype(int))

    def has_drifted(self, counts: Array) -> bool:
        return bool(self.compare(counts).drifted.any())

    def distances(self, first: Array, second: Array) -> Array:
        """Returns, for each histogram, the distance of two counts in their missing values, and in the others."""
        found = self._compared(first, second, 1.0, self._tolerances, self._criteria)
        return found[:, [loops.MISSING_DISTANCE, loops.VALUE_DISTANCE]]

    def _compared(self, first: Array, second: Array, repeats: float, tolerances: Array, criteria: Array) -> Array:
        found = np.zeros((len(self.histograms), loops.WORST_BIN + 1))
        loops.compare_counts(first, second, repeats, self._layout, tolerances, criteria, found)
        return found

    @cached_property
    def _codes(self) -> dict[Scalar | None, int]:
        return {None: MISSING} | {label: code for code, label in enumerate(self.labels or (), FIRST_LEVEL)}

    @cached_property
    def _clocks(self) -> list[int]:
        return [index for index, each in enumerate(self.histograms) if each.kind == "clock"]

    @cached_property
    def _term_measures(self) -> list[tuple[int, frozenset[str] | None]]:
        return [
            (each.feature or 0, None if each.kind == "length" else frozenset(each.terms))
            for each in self.histograms
            if isinstance(each, NumberHistogram) and each.kind in _TERM_MEASURES
        ]

    @cached_property
    def _entries(self) -> Array:
        return np.concatenate([_entries_of(each) for each in self.histograms]).astype(float)

    @cached_property
    def _layout(self) -> Array:
        layout, n_measures, first_bin, first_entry = [], 0, 0, 0
        for each in self.histograms:
            if each.kind in _TERM_MEASURES:
                column, n_measures = n_measures, n_measures + 1
            else:
                column = 0 if each.feature is None else len(self._term_measures) + each.feature
            n_bins, n_entries = len(each.counts), len(_entries_of(each))
            layout.append((column, each.kind == "level", first_bin, n_bins, first_entry, n_entries))
            first_bin, first_entry = first_bin + n_bins, first_entry + n_entries
        return np.array(layout, np.int64)

    @cached_property
    def _tolerances(self) -> Array:
        tolerances = []
        for each in self.histograms:
            own = np.full(len(each.counts), each.tolerance)
            own[MISSING] = each.missing_tolerance
            if isinstance(each, NumberHistogram) and each.tolerated_range:
                low, high = each.tolerated_range
                own[1:-1][(each.edges <= low) | (each.edges >= high)] = 0
            tolerances.append(own)
        return np.concatenate(tolerances)

    @cached_property
    def _criteria(self) -> Array:
        """Bonferroni's correction: half of a histogram's part of the rate is for its shares, half for the whole."""
        rate, normal = _FALSE_ALARM_RATE / len(self.histograms) / 2, NormalDist()
        criteria = []
        for each in self.histograms:
            n_shares = np.count_nonzero(each.counts) + 1
            of_a_share, of_the_whole = -normal.inv_cdf(rate / n_shares / 2), -normal.inv_cdf(rate / 2)
            criteria.append((each.tolerance, of_a_share, of_the_whole, each.design_effect))
        return np.array(criteria)


def _entries_of(histogram: AnyHistogram) -> Array:
    return histogram.bins if isinstance(histogram, LevelHistogram) else histogram.edges
