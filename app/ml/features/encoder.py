"""Fitted preprocessing: from feature values to the matrix that an algorithm sees."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix, within
from app.ml.features.dates import Cycle, DatePart, date_part
from app.ml.features.feature import FIRST_LEVEL, Feature, moment_text
from app.ml.features.logs import LogScale
from app.ml.features.reader import FeatureValues
from app.ml.features.text import Bag
from app.ml.stored import Floats, Indices, Stored, require
from app.tables.table import unused_name


@dataclass(frozen=True)
class Column:
    """One column of the matrix."""

    feature: int
    kind: Literal["number", "date", "level", "term"]
    name: str
    """`age`, `sold.month`, `island=Dream` or `review:好吃`."""
    value: str = ""
    """The level or the term."""

    def condition(self, threshold: float, goes_left: bool) -> str:
        """Writes one side of a tree's split on this column, like `age <= 30` or `island = Dream`."""
        if self.kind == "level":
            return f"{self.name.removesuffix('=' + self.value)} {'!=' if goes_left else '='} {self.value}"
        bound = moment_text(threshold) if self.kind == "date" else np.format_float_positional(threshold, trim="-")
        return f"{self.name} {'<=' if goes_left else '>'} {bound}"


class Levels(Stored):
    """One-hot columns for a category."""

    names: list[str]
    slots: Indices
    """For each code, the column that it sets, or -1 for none."""


class Vocabulary(Stored):
    """TF-IDF columns for text (sublinear counts, rows of length 1), or 0/1 columns for items."""

    terms: list[str]
    idf: Floats | None

    @cached_property
    def indices(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}

    def transform(self, bag: Bag) -> Matrix:
        counts, n_rows = bag.counts, bag.counts.shape[0]
        terms, inverse = bag.terms, counts.indices
        if len(terms) > len(inverse):  # A few rows of a large bag.
            used, inverse = np.unique(inverse, return_inverse=True)
            terms = [terms[term] for term in used.tolist()]
        indices = np.array([self.indices.get(term, -1) for term in terms], np.int32)[inverse]
        known = indices >= 0
        rows = np.repeat(np.arange(n_rows, dtype=np.int32), np.diff(counts.indptr))[known]
        weights = np.ones(len(rows))
        if self.idf is not None:
            weights = (1 + np.log(counts.data[known])) * self.idf[indices[known]]
            weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        return sparse.csr_array((weights, (rows, indices[known])), shape=(n_rows, len(self.terms)))


class Encoder(Stored):
    """Builds the matrix: numbers and date parts first, then each category's levels, then each text's terms."""

    features: list[Feature] = Field(min_length=1)
    dates: list[tuple[int, DatePart]]
    """The parts of datetime features that have a column, beside the feature's own."""
    cycles: list[Cycle] = []  # noqa: RUF012
    """The parts that have several columns, which follow those of `dates`."""
    logs: LogScale | None = None
    """The features that go on a log scale before anything else."""
    fill: Floats
    offset: Floats
    scale: Floats
    """A numeric column is (value or fill - offset) / scale."""
    levels: list[Levels]
    vocabularies: list[Vocabulary]
    is_sparse: bool

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        dated = [at for at, _ in self.dates] + [cycle.feature for cycle in self.cycles]
        require(all(at in self._numeric_features for at in dated), "a date is out of range")
        require(len(self.fill) == len(self.offset) == len(self.scale) == len(self._numeric_columns), "numbers differ")
        require((self.scale > 0).all(), "a scale is not positive")
        require(not self.logs or np.isin(self.logs.features, self._numeric_features).all(), "a log is out of range")
        for position, levels in zip(self._level_features, self.levels, strict=True):
            require(len(levels.slots) == FIRST_LEVEL + len(self.features[position].levels), "levels differ")
            require(within(levels.slots, len(levels.names), start=-1), "a level is out of range")
        for _, each in zip(self._bag_features, self.vocabularies, strict=True):
            require(each.idf is None or (len(each.idf) == len(each.terms) and (each.idf > 0).all()), "terms differ")
        return self

    @cached_property
    def columns(self) -> list[Column]:
        columns = list(self._numeric_columns)
        for at, levels in zip(self._level_features, self.levels, strict=True):
            columns += [Column(at, "level", f"{self.features[at].name}={name}", name) for name in levels.names]
        for at, vocabulary in zip(self._bag_features, self.vocabularies, strict=True):
            columns += [Column(at, "term", f"{self.features[at].name}:{term}", term) for term in vocabulary.terms]
        return columns

    @cached_property
    def owners(self) -> Array:
        """For each column, the position of the feature that it comes from."""
        sizes = [len(each.names) for each in self.levels] + [len(each.terms) for each in self.vocabularies]
        indicators = np.repeat(np.array(self._level_features + self._bag_features, np.intp), sizes)
        return np.concatenate([np.array([column.feature for column in self._numeric_columns], np.intp), indicators])

    @cached_property
    def n_numeric(self) -> int:
        return len(self.fill)

    @cached_property
    def width(self) -> int:
        return len(self.owners)

    @cached_property
    def known_terms(self) -> dict[int, Collection[str]]:
        """The terms that have a column, by the position of their feature."""
        return {at: each.indices for at, each in zip(self._bag_features, self.vocabularies, strict=True)}

    def transform(self, feature_values: FeatureValues) -> Matrix:
        values = self.logs.forward(feature_values.values) if self.logs else feature_values.values
        x = np.zeros((len(values), self.n_numeric if self.is_sparse else self.width))
        _scale_numbers(numeric_block(self._numeric_features, self.dates, values, self.cycles), self._scaling, x)
        if not self.levels and not self.vocabularies:
            return x
        layout, lookup, n_levels = self._level_lookup
        hot = np.empty((len(values), len(self.levels)), np.int32)
        _find_levels(values, layout, lookup, hot)
        bags = [
            each.transform(feature_values.bags[at])
            for at, each in zip(self._bag_features, self.vocabularies, strict=True)
        ]
        if self.is_sparse:
            is_set = hot >= 0
            rows = np.nonzero(is_set)[0].astype(np.int32)
            levels = sparse.csr_array((np.ones(len(rows)), (rows, hot[is_set])), shape=(len(values), n_levels))
            return sparse.hstack([sparse.csr_array(x), levels, *bags], format="csr")
        _set_levels(hot, self.n_numeric, x)
        if bags:
            x[:, self.n_numeric + n_levels :] = sparse.hstack(bags).toarray()
        return x

    def coefficients(self, weights: Array, intercept: float) -> tuple[dict[str, float], float]:
        """Converts the weights and intercept of a linear function of the matrix to the data's own units."""
        own = weights.copy()
        own[: self.n_numeric] /= self.scale
        named: dict[str, float] = {}
        for column, weight in zip(self.columns, own.tolist(), strict=True):
            named[unused_name(column.name, named)] = weight
        return named, float(intercept - own[: self.n_numeric] @ self.offset)

    @cached_property
    def _numeric_columns(self) -> list[Column]:
        own = [
            Column(at, "date" if self.features[at].type == "datetime" else "number", self.features[at].name)
            for at in self._numeric_features.tolist()
        ]
        parts = [*self.dates, *((cycle.feature, name) for cycle in self.cycles for name in cycle.names)]
        return own + [Column(at, "number", f"{self.features[at].name}.{part}") for at, part in parts]

    @cached_property
    def _numeric_features(self) -> Array:
        return numeric_positions(self.features)

    @cached_property
    def _level_features(self) -> list[int]:
        return [at for at, feature in enumerate(self.features) if feature.has_levels]

    @cached_property
    def _bag_features(self) -> list[int]:
        return [at for at, feature in enumerate(self.features) if feature.type in ("text", "items")]

    @cached_property
    def _scaling(self) -> Array:
        return np.array([self.fill, self.offset, self.scale])

    @cached_property
    def _level_lookup(self) -> tuple[Array, Array, int]:
        """One lookup table for all categories: each one's feature, offset and size; the table; its width."""
        layout, lookup, n_codes, width = [], [np.zeros(0, np.int32)], 0, 0
        for at, levels in zip(self._level_features, self.levels, strict=True):
            layout.append((at, n_codes, len(levels.slots)))
            lookup.append(np.where(levels.slots < 0, -1, levels.slots + width))
            n_codes, width = n_codes + len(levels.slots), width + len(levels.names)
        return np.array(layout, np.int32).reshape(-1, 3), np.concatenate(lookup), width


@compiled_for("void(float64[:, :], float64[:, ::1], float64[:, ::1])")
def _scale_numbers(numbers: Array, scaling: Array, x: Array) -> None:
    for row in range(numbers.shape[0]):
        for column in range(numbers.shape[1]):
            value = scaling[0, column] if np.isnan(numbers[row, column]) else numbers[row, column]
            x[row, column] = (value - scaling[1, column]) / scaling[2, column]


@compiled_for("void(float64[:, :], int32[:, ::1], int32[::1], int32[:, ::1])")
def _find_levels(values: Array, layout: Array, lookup: Array, hot: Array) -> None:
    """Fills `hot` with each category's one-hot column, or -1 for none."""
    for row in range(hot.shape[0]):
        for category in range(hot.shape[1]):
            code = values[row, layout[category, 0]]
            hot[row, category] = lookup[layout[category, 1] + int(code)] if 0 <= code < layout[category, 2] else -1


@compiled_for("void(int32[:, ::1], int64, float64[:, ::1])")
def _set_levels(hot: Array, first_column: int, x: Array) -> None:
    for row in range(hot.shape[0]):
        for category in range(hot.shape[1]):
            if hot[row, category] >= 0:
                x[row, first_column + hot[row, category]] = 1


def numeric_positions(features: Sequence[Feature]) -> Array:
    return np.flatnonzero([feature.is_numeric for feature in features])


def numeric_block(
    positions: Array, dates: Sequence[tuple[int, DatePart]], values: Array, cycles: Sequence[Cycle] = ()
) -> Array:
    block = values if len(positions) == values.shape[1] else values.take(positions, axis=1)
    if not dates and not cycles:
        return block
    parts = [date_part(values[:, at], part) for at, part in dates]
    return np.column_stack([block, *parts, *(cycle.transform(values) for cycle in cycles)])
