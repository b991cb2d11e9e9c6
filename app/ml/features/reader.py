"""Reads rows into feature values, which are checked against a model's features but not yet encoded."""

import re
import struct
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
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
from app.ml.features.feature import FIRST_LEVEL, LARGEST_NUMBER, MISSING, UNSEEN, Feature, as_floats
from app.ml.features.privacy import MOST_PUBLIC_LEVELS
from app.ml.features.rows import JsonRows, RawRows
from app.ml.features.text import Bag, terms_of
from app.schema import Notice
from app.tables.values.convert import is_missing_word

_PLAIN_NUMBERS = TypeAdapter(Annotated[list[StrictFloat | None], FailFast()]).validator
_TEXT_CELLS = {str, type(None)}
_BOOLEAN_CELLS = {bool, type(None)}
_WHOLE_CELLS = {int, type(None)}
_TRUTHS = {True: "true", False: "false", None: None}
_ISO_DATE = re.compile("[12][0-9]{3}-[0-9]{2}-[0-9]{2}")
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
        self._only_numbers = all(feature.type == "number" for feature in features)
        self._may_be_plain = all(feature.type == "number" or feature.has_levels for feature in features)
        self._categories = [(at, feature) for at, feature in enumerate(features) if feature.has_levels]
        self._readers = [_numbers if each.is_numeric else _codes if each.has_levels else None for each in features]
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
        values = self._at_once(cells) if cells else rows.numbers() if self._only_numbers else None
        feature_values = self._by_column(rows, cells, notices) if values is None else FeatureValues(values, {})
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
            is_known |= bag.counts @ np.array([term in terms for term in bag.terms], float) > 0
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

    def _at_once(self, cells: Sequence[Sequence[Any]]) -> Array | None:
        """Reads all cells in one pass, or returns None unless each is a number, a known level or missing."""
        if not self._may_be_plain:
            return None
        flat: list[Any] = reduce(iadd, cells, [])
        width = len(self.features)
        for position, feature in self._categories:
            if (codes := _plain_codes(feature, flat[position::width])) is None:
                return None
            flat[position::width] = codes
        if not _PLAIN_NUMBERS.isinstance_python(flat):
            return None
        values = np.empty((len(cells), width))
        try:  # In under half of NumPy's time, but it takes no null.
            struct.Struct(f"{len(flat)}d").pack_into(values.data, 0, *flat)
        except struct.error:
            values.ravel()[:] = flat
        return values

    def _by_column(self, rows: RawRows, cells: Sequence[Sequence[Any]], notices: list[Notice]) -> FeatureValues:
        if isinstance(rows, JsonRows) and not cells:
            empty = {position: Bag.of(()) for position, read in enumerate(self._readers) if read is None}
            return FeatureValues(np.zeros((0, len(self.features))), empty)
        columns = zip(*cells, strict=True) if cells else [()] * len(self.features)
        values, bags = np.zeros((len(self.features), len(rows))), {}
        for position, (feature, read, column) in enumerate(zip(self.features, self._readers, columns, strict=True)):
            if read is None:
                bags[position] = _bag(feature, rows, column, notices)
            else:
                values[position] = read(feature, rows, column, [] if position in self.hidden else notices)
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
    if cells and feature.type == "number" and _PLAIN_NUMBERS.isinstance_python(list(cells)):
        return cells
    if cells and feature.type == "datetime":
        with suppress(TypeError, ValueError):
            return list(map(_plain_days, cells))
    return as_floats(rows.typed(feature.name, feature.type, feature.day_first, feature.zone)).to_numpy()


def _plain_days(cell: Any) -> int | None:
    if cell is not None and not _ISO_DATE.fullmatch(cell):
        raise ValueError
    return None if cell is None else (date.fromisoformat(cell) - date(1970, 1, 1)).days


def _plain_codes(feature: Feature, cells: Sequence[Any]) -> list[int] | None:
    """Returns the cells' codes, or None unless each is a known level or missing."""
    known = feature.codes
    try:
        return [known[cell] for cell in cells]
    except (KeyError, TypeError):
        pass
    if feature.type == "boolean" and _BOOLEAN_CELLS.issuperset(map(type, cells)):
        codes = [feature.codes.get(_TRUTHS[cell], UNSEEN) for cell in cells]
    elif feature.type == "category" and _WHOLE_CELLS.issuperset(map(type, cells)):
        by_cell = {cell: feature.code_of(None if cell is None else str(cell), was_number=True) for cell in set(cells)}
        codes = [by_cell[cell] for cell in cells]
    else:
        return None
    return None if UNSEEN in codes else codes


def _codes(feature: Feature, rows: RawRows, cells: Sequence[Any], notices: list[Notice]) -> Any:
    if cells and (plain := _plain_codes(feature, cells)):
        return plain
    column = rows.typed(feature.name, feature.type).cast(pl.String)
    were_numbers = feature.type == "category" and rows.column(feature.name).dtype.is_numeric()
    codes = {value: feature.code_of(value, were_numbers) for value in column.drop_nulls().unique(maintain_order=True)}
    if rows.were_typed and column.has_nulls():
        notices += _lost_levels(feature, codes)
    if unseen := [value for value, code in codes.items() if code == UNSEEN]:
        detail = tr(
            "Column {name} has values that training never saw: {unseen}. They count as none of the known ones "
            "({levels}).",
            name=shown(feature.name),
            unseen=listed(unseen, 5),
            levels=listed(feature.levels, 5),
        )
        notices.append(Notice(code="unseen_category", detail=detail))
    return column.replace_strict(codes, default=MISSING, return_dtype=pl.Int32).to_numpy()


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
