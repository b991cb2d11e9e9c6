"""Makes a model's sketch from its training rows and its answers for them."""

import re
from collections.abc import Callable, Collection
from typing import Any, Literal

import numpy as np
import polars as pl

from app.ml.arrays import Array
from app.ml.description import Description
from app.ml.drift.dependence import repeated_id, sorted_date, with_entities, with_series
from app.ml.drift.histograms import AnyHistogram, LevelHistogram, NumberHistogram, level_bins, median, number_edges
from app.ml.drift.sketch import Answers, Sketch, term_measure
from app.ml.features.encoder import Encoder
from app.ml.features.feature import FIRST_LEVEL, UNSEEN, Feature
from app.ml.features.ids import in_words
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import TableRows
from app.ml.features.text import Bag
from app.schema import Scalar
from app.tables.table import Table

_SKETCHED_ROWS = (5_000, 20_000)
_SKETCHED_CELLS = 1_000_000
_ROWS_PREDICTED_AGAIN = 1_000
_MOST_KNOWN_TERMS = 2_000
_ANSWER_COLUMNS = ("prediction", "cluster", "anomaly")
_CALENDAR_PART = re.compile(
    "(?:(?:year|yr|season|quarter|qtr|month|mnth|week|weekday|dow|day|date|hour|hr|of|"
    "年份?|年度|季度|季节|月份?|周|星期|日期?) ?)+"
)
_FAR_FUTURE, _DAYS_OF_A_CENTURY = 1e300, 36_525


def fit_sketch(
    encoder: Encoder,
    description: Description,
    table: Table,
    results: pl.DataFrame,
    predict: Callable[[FeatureValues], Answers],
) -> Sketch:
    """`results` are the model's own, with a row for each training row."""
    rng, evaluation = np.random.default_rng(description.seed), description.row_evaluation
    trained_on = results["row"].to_numpy()
    most = int(np.clip(_SKETCHED_CELLS // len(encoder.features), *_SKETCHED_ROWS))
    results = results[rng.permutation(results.height)[:most]]
    sample = table.take(results["row"])
    feature_values = FeatureReader(encoder.features).read(TableRows.of(sample))[0]
    group_by, order_by = (evaluation.group_by, evaluation.order_by) if evaluation else (None, None)
    if not (order_by or group_by):
        order_by, group_by = sorted_date(table), repeated_id(table)

    histograms: list[AnyHistogram] = []
    term_measures: list[Array] = []
    for at, feature in enumerate(encoder.features):
        moves_on = bool(order_by) and (feature.name == order_by or _is_calendar_part(feature.name))
        if feature.has_levels:
            alone = int(table.values(feature.name).gather(trained_on).drop_nulls().is_unique().sum()) / len(trained_on)
            histograms.append(_of_levels(at, feature_values.values[:, at], len(feature.levels), alone, moves_on))
        elif feature.is_numeric:
            is_clock = moves_on or feature.type == "datetime"
            histograms.append(_of_number(at, feature, feature_values.values[:, at], is_clock))
        else:
            bag = feature_values.bags[at]
            terms, shares = _known_terms(bag, encoder.known_terms.get(at, ()))
            term_measures += [shares, term_measure(bag, None)]
            histograms += [_of_numbers(at, "known_terms", shares, terms=terms)]
            histograms += [_of_numbers(at, "length", term_measures[-1])]

    labels, answers = _answers(description, results)
    # A detector scores each training row against the others, and so as it would a new row.
    is_held_out = (results["split"] == "test").to_numpy() if "split" in results else np.full(len(answers), False)
    is_held_out = is_held_out | ("anomaly" in results)
    answered = np.flatnonzero(is_held_out) if is_held_out.any() else np.arange(len(answers))
    sketch = _empty_sketch(histograms, labels, answers[answered], bool(is_held_out.any()))
    measured = np.column_stack([*term_measures, feature_values.values])
    sketch = _with_counts(sketch, measured, answers[answered])
    if sketch.answers_are_held_out:
        again = answered[:_ROWS_PREDICTED_AGAIN]
        sketch = _with_answer_tolerance(sketch, answers[again], predict(feature_values.take(again)))
    if order_by:
        return with_series(sketch, measured, answers, sample.values(order_by), rng)
    return with_entities(sketch, measured, answers, sample.column(group_by), rng) if group_by else sketch


def _is_calendar_part(name: str) -> bool:
    return _CALENDAR_PART.fullmatch(in_words(name)) is not None


def _of_numbers(
    at: int | None, kind: Literal["number", "clock", "known_terms", "length"], values: Array, **fields: Any
) -> NumberHistogram:
    ordered = np.sort(values)
    ordered = ordered[~np.isnan(ordered)]
    edges, middle = number_edges(ordered), float(f"{median(ordered):.6g}")
    return NumberHistogram(feature=at, kind=kind, edges=edges, counts=np.zeros(len(edges) + 2), median=middle, **fields)


def _of_number(at: int, feature: Feature, values: Array, is_clock: bool) -> NumberHistogram:
    if not is_clock or feature.span is None:
        return _of_numbers(at, "number", values)
    first, last = feature.span
    latest = last + _DAYS_OF_A_CENTURY if feature.type == "datetime" else _FAR_FUTURE
    return _of_numbers(at, "clock", values, tolerance=1, tolerated_range=(first - (last - first), latest))


def _of_levels(
    at: int | None, codes: Array, n_levels: int, share_alone: float, moves_on: bool = False
) -> LevelHistogram:
    """`share_alone` is that of the rows whose level no other has: Good and Turing's estimate of unseen ones."""
    bins = level_bins(np.bincount(codes.astype(np.intp), minlength=FIRST_LEVEL + n_levels)[FIRST_LEVEL:])
    counts = np.zeros(bins.max(initial=UNSEEN) + 1)
    counts[UNSEEN] = np.ceil(share_alone * len(codes) - 1e-9)
    return LevelHistogram(feature=at, bins=bins, counts=counts, tolerance=float(moves_on))


def _known_terms(bag: Bag, vocabulary: Collection[str]) -> tuple[list[str], Array]:
    """Returns the commonest terms of the model's vocabulary, and their share in each training row.

    For that share, a term must be common enough without the row itself, as it must for a new row.
    """
    n_rows_with = np.bincount(bag.indices, minlength=len(bag.terms))
    n_rows_with = n_rows_with * np.array([term in vocabulary for term in bag.terms], bool)
    # Some terms as rare as the rarest that is kept were left out of the vocabulary.
    least = np.sort(n_rows_with[n_rows_with > 0])[-_MOST_KNOWN_TERMS:][:1].sum() + 1
    least = min(least, max(2, len(bag) // 50))

    def in_rows(at_least: int) -> list[str]:
        return [bag.terms[term] for term in np.flatnonzero(n_rows_with >= at_least)]

    return sorted(in_rows(least)), term_measure(bag, set(in_rows(least + 1)))


def _answers(description: Description, results: pl.DataFrame) -> tuple[list[Scalar] | None, Array]:
    """Returns the possible answers, unless those are numbers, and the answer for each row."""
    name = next((name for name in _ANSWER_COLUMNS if name in results), None)
    if name is None:
        return None, results["coordinates"].list.first().to_numpy()
    if name == "prediction" and not description.classes:
        return None, results[name].to_numpy()
    labels = description.classes or ([False, True] if name == "anomaly" else results[name].drop_nulls().unique().sort())
    return list(labels), np.array(results[name].to_list(), object)


def _empty_sketch(
    histograms: list[AnyHistogram], labels: list[Scalar] | None, answers: Array, is_held_out: bool
) -> Sketch:
    if labels is None:
        last: AnyHistogram = _of_numbers(None, "number", answers)
    else:
        codes = {label: code for code, label in enumerate(labels, FIRST_LEVEL)}
        last = _of_levels(None, np.array([codes.get(answer, 0) for answer in answers]), len(labels), 0)
    return Sketch(histograms=[*histograms, last], labels=labels, answers_are_held_out=is_held_out)


def _with_counts(sketch: Sketch, measured: Array, answers: Array) -> Sketch:
    counts = sketch.training.copy()
    sketch.add_rows(counts, measured)
    sketch.add_answers(counts, answers)
    filled = range(len(sketch.histograms))
    return sketch.changed({index: {"counts": counts[sketch.bins_of(index)].astype(np.int32)} for index in filled})


def _with_answer_tolerance(sketch: Sketch, held_out: Answers, served: Answers) -> Sketch:
    """Tolerates the distance between held-out answers and the served model's, for the same rows.

    The former come from the models of the folds, and the latter from one that knows these rows. The served model's
    answers for new rows are like a mixture of the two.
    """
    first, second = np.zeros((2, len(sketch.training)))
    sketch.add_answers(first, held_out)
    sketch.add_answers(second, served)
    return sketch.changed({len(sketch.histograms) - 1: {"tolerance": min(1, sketch.distances(first, second)[-1, 1])}})
