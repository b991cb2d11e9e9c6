"""Reads rows into feature values, which are checked against a model's features but not yet encoded."""

import struct
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import FailFast, StrictFloat, TypeAdapter

from app.compiled import compiled_for
from app.errors import InvalidInput, listed, shown
from app.messages import joined, tr, trn
from app.ml.arrays import Array
from app.ml.features.cells import NotPlain, read_cell
from app.ml.features.feature import FIRST_LEVEL, LARGEST_NUMBER, MISSING, UNSEEN, Feature, as_floats
from app.ml.features.privacy import MOST_PUBLIC_LEVELS
from app.ml.features.rows import JsonRows, RawRows
from app.ml.features.text import Bag, terms_of
from app.schema import Notice
from app.tables.values.convert import clean_text, is_missing_word

_PLAIN_NUMBERS = TypeAdapter(Annotated[list[StrictFloat | None], FailFast()]).validator
_TEXT_CELLS = {str, type(None)}
_FEW_CELLS = 100
_FAR_OUTSIDE = 0.5
"""How far outside a value gets a warning, as a share of the range seen in training."""
_MOST_NAMED = 20
_HAS_FAR_VALUE, _HAS_UNEXPECTED_MISSING, _HAS_ROW_WITHOUT_VALUES = 1, 2, 4


@dataclass(slots=True)
class FeatureValues:
    values: Array
    """A column per feature: a number (NaN if missing), days since 1970, or a level's code. Unused for bags."""
    bags: dict[int, Bag]
    """The text and items features, by position."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "FeatureValues":
        return FeatureValues(self.values[rows], {position: bag.take(rows) for position, bag in self.bags.items()})


class FeatureReader:
    """Reads rows for a model. Plain JSON cells are taken as they are; others are converted as in a file."""

    def __init__(
        self,
        features: Sequence[Feature],
        known_terms: Mapping[int, Collection[str]] | None = None,
        is_restricted: bool = False,
    ) -> None:
        """`known_terms` are those that the model uses, by the position of their feature.

        If `is_restricted`, no warning shows a personal value, or depends on whether training saw one.
        """
        self.features, self._known_terms = features, known_terms or {}
        self.hidden = {at for at, each in enumerate(features) if is_restricted and each.is_personal}
        self.hidden |= {
            at for at, terms in self._known_terms.items() if is_restricted and len(terms) > MOST_PUBLIC_LEVELS
        }
        self.names = [feature.name for feature in features]
        self._readers = [_numbers if each.is_numeric else _codes if each.has_levels else None for each in features]
        self._not_numbers = [(at, each, self._readers[at]) for at, each in enumerate(features) if each.type != "number"]
        self.reads_only_numbers = not self._not_numbers
        low, high = np.array([feature.span or (0.0, 0.0) for feature in features]).T
        margin = np.where(high > low, (high - low) * _FAR_OUTSIDE, LARGEST_NUMBER)
        least_known = [-np.inf if each.is_numeric else FIRST_LEVEL for each in features]
        for at in self.hidden - self._known_terms.keys():
            least_known[at] = UNSEEN
        is_complete = [each.has_missing is False and (each.is_numeric or each.has_levels) for each in features]
        self._bounds = np.array([low - margin, high + margin, least_known, is_complete])
        # A blank in a column of ticks is a value.
        has_ticks = any(each.has_missing and each.span == (1, 1) for each in features)
        self._reports_empty_rows = not has_ticks and all(each.has_missing is not None for each in features)

    def read(self, rows: RawRows) -> tuple[FeatureValues, list[Notice]]:
        notices: list[Notice] = []
        cells = rows.cells(self.names)
        feature_values = self._from_cells(rows, cells, notices) if cells else self._from_columns(rows, notices)
        if findings := _check(feature_values.values, self._bounds):
            notices += self._warnings(feature_values, findings)
        return feature_values, notices

    def _warnings(self, feature_values: FeatureValues, findings: int) -> list[Notice]:
        values, bounds, notices = feature_values.values, self._bounds, []
        if findings & _HAS_FAR_VALUE:
            far = (values < bounds[0]) | (values > bounds[1])
            notices += [self._far_outside(values, far, at) for at in np.flatnonzero(far.any(axis=0))[:_MOST_NAMED]]
        if findings & _HAS_UNEXPECTED_MISSING:
            missing = (np.isnan(values) | ((values == MISSING) & (bounds[2] > MISSING))) & (bounds[3] > 0)
            positions = np.flatnonzero(missing.any(axis=0))[:_MOST_NAMED]
            notices += [_unexpected_missing(self.features[at], np.flatnonzero(missing[:, at])) for at in positions]
        if findings & _HAS_ROW_WITHOUT_VALUES and self._reports_empty_rows:
            notices += self._nothing_known(feature_values)
        return notices

    def _nothing_known(self, feature_values: FeatureValues) -> list[Notice]:
        sent = feature_values.bags
        bags = [
            (sent[at], set(sent[at].terms) if at in self.hidden else terms) for at, terms in self._known_terms.items()
        ]
        if len(feature_values.values) == 1 and any(any(map(terms.__contains__, bag.terms)) for bag, terms in bags):
            return []
        is_known = (feature_values.values >= self._bounds[2]).any(axis=1)
        for bag, terms in bags:
            is_known |= bag.matrix @ np.array([term in terms for term in bag.terms], float) > 0
        if not len(rows := np.flatnonzero(~is_known)):
            return []
        detail = trn(
            "Row {row} has no value or word that the model knows, so its answer says nothing about that row.",
            "{n:,} rows, the first being row {row}, have no value or word that the model knows, so their answers "
            "say nothing about them.",
            len(rows),
            row=int(rows[0]),
        )
        return [Notice(code="nothing_known", detail=detail)]

    def _from_cells(self, rows: RawRows, cells: Sequence[Sequence[Any]], notices: list[Notice]) -> FeatureValues:
        """Replaces the cells that are not numbers yet, a column at a time, and then takes all in one pass."""
        flat: list[Any] = reduce(iadd, cells, [])
        width, bags = len(self.features), {}
        for at, feature, read in self._not_numbers:
            if read is None:
                bags[at], flat[at::width] = _bag(feature, rows, flat[at::width], notices), [0] * len(cells)
            else:
                flat[at::width] = read(feature, rows, flat[at::width], [] if at in self.hidden else notices)
        if not _PLAIN_NUMBERS.isinstance_python(flat):
            for at, feature in enumerate(self.features):
                if not _PLAIN_NUMBERS.isinstance_python(column := flat[at::width]):
                    flat[at::width] = _numbers(feature, rows, column, notices)
        values = np.empty((len(cells), width))
        try:  # In under half of NumPy's time, but it takes no null.
            struct.Struct(f"{len(flat)}d").pack_into(values.data, 0, *flat)
        except struct.error:
            values.ravel()[:] = flat
        return FeatureValues(values, bags)

    def _from_columns(self, rows: RawRows, notices: list[Notice]) -> FeatureValues:
        if self.reads_only_numbers and (numbers := rows.numbers()) is not None:
            return FeatureValues(numbers, {})
        if isinstance(rows, JsonRows):
            empty = {position: Bag.of(()) for position, read in enumerate(self._readers) if read is None}
            return FeatureValues(np.zeros((0, len(self.features))), empty)
        values, bags = np.zeros((len(self.features), len(rows))), {}
        for position, (feature, read) in enumerate(zip(self.features, self._readers, strict=True)):
            if read is None:
                bags[position] = _bag(feature, rows, (), notices)
            else:
                values[position] = read(feature, rows, (), [] if position in self.hidden else notices)
        return FeatureValues(values.T, bags)

    def _far_outside(self, values: Array, far: Array, position: int) -> Notice:
        feature, rows = self.features[position], np.flatnonzero(far[:, position])
        row = rows[abs(values[rows, position]).argmax()]
        name, value = shown(feature.name), feature.spelled(values[row, position])
        if abs(values[row, position]) > LARGEST_NUMBER or feature.span is None:
            raise InvalidInput(
                tr(
                    "Column {name} is {value} in row {row}, which is too large to compute with.",
                    name=name,
                    value=value,
                    row=row,
                )
            )
        low, high = map(feature.spelled, feature.span)
        detail = tr(
            "Column {name} is {value} in row {row}, far outside {low} to {high} as seen in training.",
            name=name,
            value=value,
            row=row,
            low=low,
            high=high,
        )
        n_others = len(rows) - 1
        others = trn("So is {n} more row.", "So are {n:,} more rows.", n_others) if n_others else None
        return Notice(code="out_of_range", detail=joined([detail, others]))


@compiled_for("int64(float64[:, :], float64[:, ::1])")
def _check(values: Array, bounds: Array) -> int:
    """Returns a flag for each kind of finding. `bounds` has the rows low, high, least known value and is complete."""
    findings = 0
    for row in range(values.shape[0]):
        has_value = False
        for column in range(values.shape[1]):
            value = values[row, column]
            if value >= bounds[2, column]:
                has_value = True
                if value < bounds[0, column] or value > bounds[1, column]:
                    findings |= _HAS_FAR_VALUE
            elif bounds[3, column] and value != UNSEEN:
                findings |= _HAS_UNEXPECTED_MISSING
        if not has_value:
            findings |= _HAS_ROW_WITHOUT_VALUES
    return findings


def _unexpected_missing(feature: Feature, rows: Sequence[int] | Array) -> Notice:
    detail = trn(
        "Column {name} is missing in row {row}, but never was in training. The answer may be far off.",
        "Column {name} is missing in {n:,} rows, the first being row {row}, but never was in training. "
        "Their answers may be far off.",
        len(rows),
        name=shown(feature.name),
        row=int(rows[0]),
    )
    return Notice(code="unexpected_gaps", detail=detail)


def _numbers(feature: Feature, rows: RawRows, cells: Sequence[Any], _notices: list[Notice]) -> Any:
    if 0 < len(cells) <= _FEW_CELLS and rows.is_plainly_spelled(feature.name):
        try:
            return [read_cell(feature, cell) for cell in cells]
        except NotPlain:
            pass
    values = as_floats(rows.typed(feature.name, feature.type, feature.day_first, feature.zone)).to_numpy()
    return values.tolist() if cells else values


def _codes(feature: Feature, rows: RawRows, cells: Sequence[Any], notices: list[Notice]) -> Any:
    if cells:
        known = feature.codes
        try:
            return [known[cell] for cell in cells]
        except (KeyError, TypeError):
            pass
    if cells and (texts := _levels_as_text(feature, rows, cells)):
        were_numbers = feature.type == "category" and int in map(type, cells)
        codes = _codes_of(feature, dict.fromkeys(texts), were_numbers, notices)
        return [codes[text] for text in texts]
    column = rows.typed(feature.name, feature.type).cast(pl.String)
    were_numbers = feature.type == "category" and rows.column(feature.name).dtype.is_numeric()
    present = column.drop_nulls().unique(maintain_order=True).to_list()
    if rows.were_typed and column.has_nulls():
        notices += _lost_levels(feature, set(present))
    found = column.replace_strict(
        _codes_of(feature, present, were_numbers, notices), default=MISSING, return_dtype=pl.Int32
    )
    return found.to_list() if cells else found.to_numpy()


def _levels_as_text(feature: Feature, rows: RawRows, cells: Sequence[Any]) -> list[str | None] | None:
    """Returns JSON cells as clean text, if they are all of one plain kind."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {str} and feature.type == "category" and rows.is_plainly_spelled(feature.name):
        return [(cell and clean_text(cell)) or None for cell in cells]
    if kinds == {bool} or (kinds == {int} and feature.type == "category"):
        return [None if cell is None else str(cell).lower() for cell in cells]
    return None


def _codes_of(
    feature: Feature, values: Iterable[str | None], were_numbers: bool, notices: list[Notice]
) -> dict[str | None, int]:
    codes = {value: feature.code_of(value, were_numbers) for value in values}
    if unseen := [value for value, code in codes.items() if code == UNSEEN]:
        detail = tr(
            "Column {name} has values that training never saw: {unseen}. They count as none of the known ones "
            "({levels}).",
            name=shown(feature.name),
            unseen=listed(unseen, 5),
            levels=feature.first_levels,
        )
        notices.append(Notice(code="unseen_category", detail=detail))
    return codes


def _lost_levels(feature: Feature, present: Collection[str]) -> list[Notice]:
    """Warns of levels like NA (Namibia), which a small upload may have stored as missing values."""
    lost = [level for level in feature.levels if level not in present and is_missing_word(level)]
    detail = tr(
        "Column {name} has gaps, which in its file may have been {lost}, a value that the model knows. "
        "Send that file itself, and it is read as the model's own was.",
        name=shown(feature.name),
        lost=listed(lost),
    )
    return [Notice(code="gap_or_level", detail=detail)] if lost else []


def _bag(feature: Feature, rows: RawRows, cells: Sequence[Any], notices: list[Notice]) -> Bag:
    is_plain = feature.type == "text" and cells and _TEXT_CELLS.issuperset(map(type, cells))
    cells = cells if is_plain else rows.typed(feature.name, feature.type).to_list()
    if feature.has_missing is False and (missing := [row for row, cell in enumerate(cells) if cell in (None, "")]):
        notices.append(_unexpected_missing(feature, missing))
    return Bag.of(map(terms_of, cells), cells) if feature.type == "text" else Bag.of(items or () for items in cells)
