"""Fitted preprocessing: from feature values to the matrix that an algorithm sees."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise, repeat
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, Matrix, row_chunks, sparse_matrix, within
from app.ml.features import loops
from app.ml.features.dates import PART_VALUES, PARTS, Cycle, DatePart, date_part
from app.ml.features.feature import FIRST_LEVEL, Feature, moment_text
from app.ml.features.grams import MOST_CHARACTERS, Grams
from app.ml.features.logs import LogScale
from app.ml.features.reader import FeatureValues
from app.ml.features.text import Bag
from app.ml.stored import FloatRows, Floats, Indices, Stored, require
from app.tables.table import unused_name

MISSING_NUMBER = -1e120
"""Stands for a missing value where the learner handles those itself. It is below any number that a row can hold."""
MOST_CODES = 256
"""In a column of codes, with the 0 that stands for a missing or unseen level."""
_NO_IDF = np.zeros(0)


class Column(NamedTuple):
    """One column of the matrix."""

    feature: int
    kind: Literal["number", "date", "level", "code", "term", "effect"]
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
    """One-hot columns for a category, or the values of its one column of codes."""

    names: list[str]
    slots: Indices
    """For each of the feature's codes, its index in `names`, or -1 for none."""


class Vocabulary(Stored):
    """TF-IDF columns for text (sublinear counts, rows of length 1), or 0/1 columns for items."""

    terms: list[str]
    idf: Floats | None

    @cached_property
    def indices(self) -> dict[str, int]:
        return {term: index for index, term in enumerate(self.terms)}

    def transform(self, bag: Bag) -> Matrix:
        return sparse_matrix(*self.entries(bag), (len(bag), len(self.terms)))

    def entries(self, bag: Bag) -> tuple[Array, Array, Array]:
        """Returns the row, column and value of each cell that is not 0."""
        terms, inverse = bag.terms, bag.indices
        if len(terms) > len(inverse):  # A few rows of a large bag.
            used, inverse = np.unique(inverse, return_inverse=True)
            terms, inverse = [terms[term] for term in used.tolist()], inverse.astype(np.int32)
        column_of = np.fromiter(map(self.indices.get, terms, repeat(-1)), np.int32, len(terms))
        idf, size = _NO_IDF if self.idf is None else self.idf, len(inverse)
        rows, columns, weights = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        n_cells = loops.weigh_terms(bag.starts, inverse, bag.counts, column_of, idf, rows, columns, weights)
        return rows[:n_cells], columns[:n_cells], weights[:n_cells]


class Effects(Stored):
    """What the levels or terms of a feature say about the target, as a few number columns."""

    feature: int
    weights: FloatRows
    """A row for each of a category's codes, or for each term. A text gets the sum, weighted by its `Vocabulary`.

    For terms, the last column holds ones, and so gives a text's length.
    """
    grams: Grams | None = None
    """If set, these stand in for a text's terms."""


class Encoder(Stored):
    """Builds the matrix: numbers and date parts, then each category's levels, each text's terms, and the effects."""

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
    has_codes: bool = False
    """Whether each category is one column, which holds 1 more than the index in its `Levels`."""
    effects: list[Effects] = []  # noqa: RUF012
    """A text that has them has no columns for its terms."""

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
        require(not (self.has_codes and self.is_sparse) and (self.has_codes or not self.effects), "the layout is mixed")
        require(not self.has_codes or all(len(each.names) < MOST_CODES for each in self.levels), "too many codes")
        sizes = {at: len(each.slots) for at, each in zip(self._level_features, self.levels, strict=True)}
        sizes |= {at: len(each.terms) for at, each in self.vocabulary_of.items()}
        for effects in self.effects:
            size = sizes.get(effects.feature)
            if effects.grams:
                size = len(effects.grams.keys) if effects.feature in self.vocabulary_of else None
            require(len(effects.weights) == size and effects.weights.size, "effects differ")
        return self

    @cached_property
    def columns(self) -> list[Column]:
        columns = list(self._numeric_columns)
        for at, levels in zip(self._level_features, self.levels, strict=True):
            name = self.features[at].name
            one_hot = [Column(at, "level", f"{name}={level}", level) for level in levels.names]
            columns += [Column(at, "code", name)] if self.has_codes else one_hot
        for at, vocabulary in self._term_columns.items():
            columns += [Column(at, "term", f"{self.features[at].name}:{term}", term) for term in vocabulary.terms]
        effects = self.owners[len(columns) :].tolist()
        return columns + [Column(at, "effect", self.features[at].name) for at in effects]

    @cached_property
    def owners(self) -> Array:
        """For each column, the position of the feature that it comes from."""
        blocks = [(column.feature, 1) for column in self._numeric_columns]
        for at, levels in zip(self._level_features, self.levels, strict=True):
            blocks.append((at, 1 if self.has_codes else len(levels.names)))
        blocks += [(at, len(each.terms)) for at, each in self._term_columns.items()]
        blocks += [(each.feature, each.weights.shape[1]) for each in self.effects]
        features, sizes = np.array(blocks, np.intp).reshape(-1, 2).T
        return np.repeat(features, sizes)

    @cached_property
    def n_codes(self) -> Array:
        """For each column, how many codes it can hold, or 0 if it holds no codes."""
        counts = np.zeros(self.width, np.intp)
        if self.has_codes:
            counts[self.n_numeric :][: len(self.levels)] = [len(each.names) + 1 for each in self.levels]
        return counts

    @cached_property
    def may_be_missing(self) -> Array:
        """For each column, whether it can hold MISSING_NUMBER."""
        return np.pad(self.fill == MISSING_NUMBER, (0, self.width - self.n_numeric))

    @cached_property
    def effect_columns(self) -> list[tuple[Effects, slice]]:
        sizes = [each.weights.shape[1] for each in self.effects]
        edges = (self.width - sum(sizes) + np.cumsum([0, *sizes])).tolist()
        return [(each, slice(*edges[at : at + 2])) for at, each in enumerate(self.effects)]

    @cached_property
    def text_effects(self) -> list[tuple[Effects, slice]]:
        """Those of `effect_columns` that belong to text or items."""
        return [(each, columns) for each, columns in self.effect_columns if each.feature in self.vocabulary_of]

    def with_nan(self, x: Array) -> Array:
        """Returns a matrix with NaN for its missing numbers, as libraries take them."""
        return np.where(x == MISSING_NUMBER, np.nan, x)

    @cached_property
    def n_numeric(self) -> int:
        return len(self.fill)

    @cached_property
    def width(self) -> int:
        return len(self.owners)

    @cached_property
    def known_terms(self) -> dict[int, Collection[str]]:
        """The terms that have a column, by the position of their feature."""
        return {at: each.indices for at, each in self.vocabulary_of.items()}

    def transform(self, feature_values: FeatureValues, may_be_sparse: bool = True) -> Matrix:
        is_sparse = self.is_sparse and may_be_sparse
        values = self.logs.forward(feature_values.values) if self.logs else feature_values.values
        x = np.zeros((len(values), self.n_numeric if is_sparse else self.width))
        loops.set_numbers(values, *self._number_lookup, x)
        if not self.levels and not self.vocabularies:
            return x
        if is_sparse:
            return self._sparse(feature_values, x)
        loops.set_levels(values, *self._level_lookup, x)
        for at, vocabulary in self._term_columns.items():
            loops.set_cells(*vocabulary.entries(feature_values.bags[at]), self._first_columns.get(at, 0), x)
        if self.text_effects and len(x) == 1:
            self._add_text_effects(feature_values, x)
        elif self.text_effects:
            for chunk in row_chunks(len(x), MOST_CHARACTERS):
                self._add_text_effects(feature_values.take(chunk), x[chunk])
        return x

    def _add_text_effects(self, feature_values: FeatureValues, x: Array) -> None:
        for effects, own in self.text_effects:
            source = effects.grams or self.vocabulary_of[effects.feature]
            loops.add_effects(*source.entries(feature_values.bags[effects.feature]), effects.weights, own.start, x)

    def _sparse(self, feature_values: FeatureValues, numbers: Array) -> Matrix:
        layout, lookup, _ = self._level_lookup
        size = numbers.size + len(numbers) * len(layout)
        found = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        n_cells = loops.find_cells(numbers, feature_values.values, layout, lookup, *found)
        cells = zip([each[:n_cells] for each in found], *self._term_cells(feature_values), strict=True)
        rows, columns, weights = map(np.concatenate, cells)
        return sparse_matrix(rows, columns, weights, (len(numbers), self.width))

    def _term_cells(self, feature_values: FeatureValues) -> Iterator[tuple[Array, Array, Array]]:
        """Yields, for each text whose terms are columns, the row, column and value of each cell that is not 0."""
        for at, vocabulary in self._term_columns.items():
            rows, terms, weights = vocabulary.entries(feature_values.bags[at])
            yield rows, terms + self._first_columns.get(at, 0), weights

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
    def vocabulary_of(self) -> dict[int, Vocabulary]:
        return dict(zip(self._bag_features, self.vocabularies, strict=True))

    @cached_property
    def _term_columns(self) -> dict[int, Vocabulary]:
        """The vocabularies whose terms are columns."""
        with_effects = {each.feature for each in self.effects}
        return {at: each for at, each in self.vocabulary_of.items() if at not in with_effects}

    @cached_property
    def _first_columns(self) -> dict[int, int]:
        """The first column of each feature that has one, by the feature's position."""
        return dict(zip(*(each.tolist() for each in np.unique(self.owners, return_index=True)), strict=True))

    @cached_property
    def _number_lookup(self) -> tuple[Array, Array, Array, Array]:
        """What `loops.set_numbers` takes: the features, the date parts, their table, and the scaling."""
        parts = [(at, 1, PARTS.index(part)) for at, part in self.dates]
        parts += [(cycle.feature, cycle.units_a_day, PARTS.index(cycle.part)) for cycle in self.cycles]
        tables = [PART_VALUES[:, None]] * len(self.dates) + [cycle.table for cycle in self.cycles]
        bounds = pairwise(accumulate((table.shape[1] for table in tables), initial=0))
        layout = np.array([(*part, *own) for part, own in zip(parts, bounds, strict=True)], np.int64).reshape(-1, 5)
        table = np.hstack([np.empty((len(PART_VALUES), 0)), *tables])
        return self._numeric_features, layout, table, np.array([self.fill, self.offset, self.scale])

    @cached_property
    def _level_lookup(self) -> tuple[Array, Array, Array]:
        """The tables that give a category's code a column, or -1, and a value; each as its feature, offset and size."""
        tables: list[tuple[Any, ...]] = []
        for at, levels in zip(self._level_features, self.levels, strict=True):
            slots, first = levels.slots, self._first_columns.get(at, 0)
            one_hot = np.where(slots < 0, -1, first + slots), np.ones(len(slots))
            tables.append((at, *((np.full(len(slots), first), slots + 1) if self.has_codes else one_hot)))
        for effects, own in self.effect_columns:
            if self.features[effects.feature].has_levels:
                pairs = enumerate(effects.weights.T, own.start)
                tables += [(effects.feature, np.full(len(each), column), each) for column, each in pairs]
        offsets = np.cumsum([0, *(len(values) for _, _, values in tables)])
        layout = [(at, offsets[index], len(values)) for index, (at, _, values) in enumerate(tables)]
        columns, values = (np.concatenate([[], *(table[part] for table in tables)]) for part in (1, 2))
        return np.array(layout, np.int32).reshape(-1, 3), columns.astype(np.int32), values


def numeric_positions(features: Sequence[Feature]) -> Array:
    return np.flatnonzero([feature.is_numeric for feature in features])


def numeric_block(positions: Array, dates: Sequence[tuple[int, DatePart]], values: Array) -> Array:
    """Returns the numeric features and the date parts as they are, before any scaling."""
    block = values if len(positions) == values.shape[1] else values.take(positions, axis=1)
    return np.column_stack([block, *(date_part(values[:, at], part) for at, part in dates)]) if dates else block
