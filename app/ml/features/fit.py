"""Fits the preprocessing, on the rows of one fold or of the whole table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit
from app.messages import tr
from app.ml.arrays import CACHED_CELLS, Array, row_chunks
from app.ml.features.dates import Seasons, fit_dates
from app.ml.features.encoder import Encoder, Levels, Vocabulary, numeric_block, numeric_positions
from app.ml.features.feature import FIRST_LEVEL, MISSING, Feature, is_ticked
from app.ml.features.reader import FeatureValues
from app.ml.features.text import Bag

Scale = Literal["standard", "minmax", "none"]

_ALL_LEVELS_KEPT = 32
_RARE_BELOW = 3
_MOST_LEVELS = 1_000
_SINGLE_TERMS_KEPT_UP_TO_ROWS = 200
_SPARSE_FROM_COLUMNS = 300


@dataclass(frozen=True)
class Recipe:
    scale: Scale
    takes_sparse: bool
    most_terms: int
    """Per text or items feature. It also bounds a category's levels."""
    max_bytes: int
    seasons: Seasons = "numbers"
    most_codes: int = 0
    """If set, a category is one column of codes, for so many levels at most. The matrix is then dense."""
    codes_from_rows: int = 0
    """Fewer rows get one-hot columns all the same."""


def fit_encoder(features: Sequence[Feature], feature_values: FeatureValues, recipe: Recipe) -> Encoder:
    if len(feature_values) < recipe.codes_from_rows:
        recipe = replace(recipe, most_codes=0)
    dates, cycles = fit_dates(features, feature_values.values, recipe.seasons)
    numbers = numeric_block(numeric_positions(features), dates, feature_values.values)
    scalings = [fit_numbers(numbers, recipe.scale)]
    # A cycle is left unscaled, like a category, so that all its columns together weigh about as much as one number.
    for cycle in cycles:
        means = np.nanmean(cycle.transform(feature_values.values), axis=0)
        scalings.append(np.array([means, np.zeros_like(means), np.ones_like(means)]))
    fill, offset, scale = np.hstack(scalings)
    levels = [
        _fit_levels(each, feature_values.values[:, at], recipe) for at, each in enumerate(features) if each.has_levels
    ]
    vocabularies = [fit_terms(features[at], bag, recipe.most_terms) for at, bag in sorted(feature_values.bags.items())]
    n_indicators = sum(1 if recipe.most_codes else len(each.names) for each in levels)
    n_indicators += sum(len(each.terms) for each in vocabularies)
    width = len(fill) + n_indicators
    dense_bytes = len(feature_values) * width * 8
    is_large = n_indicators > _SPARSE_FROM_COLUMNS or (n_indicators > len(fill) and dense_bytes > recipe.max_bytes / 4)
    is_sparse = recipe.takes_sparse and is_large and not recipe.most_codes
    if not is_sparse:
        check_dense_size(len(feature_values), width, recipe.max_bytes)
    return Encoder(
        features=list(features),
        dates=dates,
        cycles=cycles,
        fill=fill,
        offset=offset,
        scale=scale,
        levels=levels,
        vocabularies=vocabularies,
        is_sparse=is_sparse,
        has_codes=recipe.most_codes > 0,
    )


def check_dense_size(n_rows: int, width: int, max_bytes: int) -> None:
    """Refuses a matrix that has no columns, or too many bytes."""
    if width == 0:
        raise InvalidInput(tr("The features hold nothing to learn from: no word or item occurs in more than one row."))
    if (dense_bytes := n_rows * width * 8) > max_bytes:
        raise OverLimit(
            tr(
                "{n_rows:,} rows of {width:,} encoded columns need {dense_bytes:,} bytes, over the limit "
                "max_training_bytes ({max_bytes:,}). {most:,} rows would fit: take a sample, or fewer features.",
                n_rows=n_rows,
                width=width,
                dense_bytes=dense_bytes,
                max_bytes=max_bytes,
                most=max_bytes // (width * 8),
            )
        )


def fit_numbers(numbers: Array, scale: Scale) -> Array:
    """Returns three rows: the fill value, the offset and the scale of each column."""
    scalings = np.empty((3, numbers.shape[1]))
    for chunk in row_chunks(numbers.shape[1], len(numbers), CACHED_CELLS):
        scalings[:, chunk] = _scalings(np.ascontiguousarray(numbers.T[chunk]), scale)
    return scalings


def _scalings(columns: Array, scale: Scale) -> tuple[Array, Array, Array]:
    """As `fit_numbers`, with a row of `columns` for each column."""
    # Polars skips missing values, and selects a median in a fraction of NumPy's time.
    medians = pl.Series(columns.ravel(), nan_to_null=True).reshape(columns.shape).arr.median()
    fill = np.nan_to_num(medians.to_numpy())
    for at in np.flatnonzero(fill == 1):
        fill[at] = 0 if is_ticked(columns[at]) else 1
    if scale == "none":
        return fill, np.zeros(len(fill)), np.ones(len(fill))
    filled = np.where(np.isnan(columns), fill[:, None], columns)
    low, high = filled.min(axis=1), filled.max(axis=1)
    offset, spread = (low, high - low) if scale == "minmax" else (filled.mean(axis=1), filled.std(axis=1))
    return fill, np.where(low < high, offset, low), np.where((low < high) & (spread > 0), spread, 1)


def _fit_levels(feature: Feature, codes: Array, recipe: Recipe) -> Levels:
    if recipe.most_codes:
        return pooled_levels(feature, codes, recipe.most_codes, recipe.most_codes - 1, _RARE_BELOW)
    levels = pooled_levels(feature, codes, _ALL_LEVELS_KEPT, min(_MOST_LEVELS, recipe.most_terms), _RARE_BELOW)
    if not (codes == MISSING).any():
        return levels
    slots = np.where(np.arange(len(levels.slots)) == MISSING, len(levels.names), levels.slots)
    return Levels(names=[*levels.names, "(missing)"], slots=slots)


def pooled_levels(feature: Feature, codes: Array, all_kept: int, most: int, rare_below: int) -> Levels:
    """Keeps up to `all_kept` levels as they are. Of more, it keeps the `most` commonest that are not rare."""
    counts = np.bincount(codes.astype(np.intp), minlength=FIRST_LEVEL + len(feature.levels))
    seen = np.flatnonzero(counts[FIRST_LEVEL:]) + FIRST_LEVEL
    kept = seen
    if len(seen) > all_kept:
        commonest = seen[np.argsort(-counts[seen], kind="stable")[:most]]
        kept = np.sort(commonest[counts[commonest] >= rare_below])
    names = [feature.levels[code - FIRST_LEVEL] for code in kept]
    slots = np.full(len(counts), -1)
    if len(kept) < len(seen):
        # A level that was never seen is the rarest of all.
        slots[MISSING + 1 :] = len(names)
        names.append("(other)")
    slots[kept] = np.arange(len(kept))
    return Levels(names=names, slots=slots)


def fit_terms(feature: Feature, bag: Bag, most: int) -> Vocabulary:
    n_rows = len(bag)
    rows_with = np.bincount(bag.indices, minlength=len(bag.terms))
    candidates = np.flatnonzero(rows_with >= (1 if n_rows <= _SINGLE_TERMS_KEPT_UP_TO_ROWS else 2)).tolist()
    # In the order of the alphabet first, so that rows outside the fold have no influence on which terms stay.
    ordered = np.array(sorted(candidates, key=bag.terms.__getitem__), np.intp)
    kept = ordered[np.sort(np.argsort(-rows_with[ordered], kind="stable")[:most])]
    idf = np.log((1 + n_rows) / (1 + rows_with[kept])) + 1 if feature.type == "text" else None
    return Vocabulary(terms=[bag.terms[term] for term in kept], idf=idf)
