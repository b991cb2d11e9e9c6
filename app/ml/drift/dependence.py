"""Allows for training rows that are not independent: those of a series, and several rows of one entity.

Both compare blocks of related rows with the rest, and do the same for blocks of random rows. A histogram whose related
blocks lie clearly further out depends on the time, or on the entity.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from app.ml.arrays import Array
from app.ml.drift.histograms import NumberHistogram
from app.ml.drift.sketch import Sketch, rows_per_entity
from app.ml.features.date_names import names_a_birth, names_an_attribute
from app.ml.features.feature import as_floats
from app.ml.features.ids import holds_entities
from app.tables.table import Table

_BLOCK_ROWS = (4, 50)
_LEAST_BLOCKS, _USUAL_BLOCKS, _MOST_BLOCKS = 3, 12, 400
_STANDARD_ERRORS = 3
_ANY_DISTANCE_FROM = 0.8
_TREND_CORRELATION = 0.5
_SPANS_TOLERATED, _SPANS_TOLERATED_OF_A_TREND = 0.5, 3
_RATIO_TOLERATED = 5
_LEAST_SORTED = 0.8
"""The share of steps in one direction, less that of steps in the other."""


def sorted_date(table: Table) -> str | None:
    """Finds a date that the rows follow, which makes them a series even if no validation said so.

    A few steps may go the other way: late entries, or the start of the next shop's rows.
    """
    for name, kind in table.types.items():
        if kind == "datetime" and not (names_a_birth(name) or names_an_attribute(name)):
            steps = np.diff(as_floats(table.values(name).drop_nulls()).to_numpy())
            if steps.any() and abs(np.sign(steps[steps != 0]).mean()) >= _LEAST_SORTED:
                return name
    return None


def repeated_id(table: Table) -> str | None:
    """Finds the column of ids with the most rows to an entity."""
    names = [name for name in table.types if holds_entities(table, name)]
    return min(names, key=lambda name: table.values(name).n_unique(), default=None)


def with_series(sketch: Sketch, measured: Array, answers: Array, times: pl.Series, rng: np.random.Generator) -> Sketch:
    """Tolerates the distance that the furthest stretch of the series had. The rows come in random order."""
    order = np.argsort(times.rank("dense").fill_null(0).to_numpy(), kind="stable")
    n_blocks = len(order) // int(np.clip(len(order) // _USUAL_BLOCKS, *_BLOCK_ROWS))
    if n_blocks < _LEAST_BLOCKS:
        return sketch
    related, random = _block_distances(sketch, measured, answers, np.array_split(order, n_blocks), rng)
    furthest, by_chance = related.max(axis=0), random.max(axis=0)
    beyond_chance = np.sqrt(np.maximum(furthest**2 - by_chance**2, 0))
    tolerances = np.where(furthest >= _ANY_DISTANCE_FROM, 1, beyond_chance) * _depends(related, random)
    changes: dict[int, dict[str, Any]] = {}
    for index, (histogram, (of_missing, of_values)) in enumerate(zip(sketch.histograms, tolerances, strict=True)):
        change = changes[index] = {"missing_tolerance": of_missing}
        if of_values and histogram.tolerance < 1:
            change["tolerance"] = 1 if histogram.feature is None else of_values
            if isinstance(histogram, NumberHistogram) and histogram.feature is not None:
                change["tolerated_range"] = _tolerated_range(measured[order, sketch.column_of(index)])
    return sketch.changed(changes)


def with_entities(sketch: Sketch, measured: Array, answers: Array, ids: pl.Series, rng: np.random.Generator) -> Sketch:
    """Counts an entity's rows as one, in each histogram where they are alike."""
    groups = pl.DataFrame({"id": ids}).with_row_index().drop_nulls().group_by("id", maintain_order=True).agg("index")
    sizes = groups["index"].list.len().to_numpy()
    blocks = [rows.to_numpy() for rows in groups.filter(sizes > 1)["index"].head(_MOST_BLOCKS)]
    if len(blocks) < _LEAST_BLOCKS:
        return sketch
    are_alike = _depends(*_block_distances(sketch, measured, answers, blocks, rng)).any(axis=1)
    changes = {int(index): {"design_effect": rows_per_entity(sizes)} for index in np.flatnonzero(are_alike)}
    return sketch.changed(changes, entity=ids.name)


def _block_distances(
    sketch: Sketch,
    measured: Array,
    answers: Array,
    blocks: Sequence[Array],
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Returns `Sketch.distances` from each block to the other rows, and the same for random blocks of those sizes."""

    def count(rows: Array) -> Array:
        counts = np.zeros(len(sketch.training))
        sketch.add_rows(counts, measured[rows])
        sketch.add_answers(counts, answers[rows])
        return counts

    whole, shuffled = count(np.arange(len(measured))), rng.permutation(len(measured))

    def distances(rows: Array) -> Array:
        counts = count(rows)
        return sketch.distances(whole - counts, counts)

    return np.array([distances(rows) for rows in blocks]), np.array([distances(shuffled[rows]) for rows in blocks])


def _depends(related: Array, random: Array) -> Array:
    standard_error = np.sqrt(2 * random.var(axis=0, ddof=1) / len(random))
    return np.asarray(related.mean(axis=0) > random.mean(axis=0) + _STANDARD_ERRORS * standard_error + 1e-9)


def _tolerated_range(values: Array) -> tuple[float, float]:
    """Returns the range that a feature of a series may reach by moving on. `values` are in the order of time."""
    values = values[~np.isnan(values)]
    low, high = float(values.min()), float(values.max())
    ranks = pl.Series(values).rank().to_numpy()
    has_trend = high > low and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > _TREND_CORRELATION
    margin = (high - low) * (_SPANS_TOLERATED_OF_A_TREND if has_trend else _SPANS_TOLERATED)
    return max(low - margin, low / _RATIO_TOLERATED) if low > 0 else low - margin, high + margin
