"""Rows as numbers, checked against a model's features but not yet preprocessed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, listed, shown
from app.ml.features import LARGEST_NUMBER, MISSING, UNSEEN, Feature, as_floats
from app.ml.rows import ArrayRows, JsonRows, Rows
from app.ml.stored import Array
from app.ml.text import Bag, terms_of
from app.schema import Notice
from app.tables.convert import is_missing_word

_NUMBER_CELLS = {int, float, type(None)}
_TEXT_CELLS = {str, type(None)}
_FAR_OUTSIDE = 0.5
"""As a share of the range seen in training."""


@dataclass(frozen=True)
class Inputs:
    values: Array
    """A column per feature: a number (NaN for a gap), days since 1970, or a level's code. Unused for bags."""
    bags: dict[int, Bag]
    """The text and items features, by position."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array | slice) -> "Inputs":
        return Inputs(self.values[rows], {position: bag.take(rows) for position, bag in self.bags.items()})


class InputReader:
    """Plain JSON cells are taken as they are. Any other column is converted just as it would be in a file."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.names = [feature.name for feature in features]
        self._only_numbers = all(feature.type == "number" for feature in features)
        low, high = np.array([feature.span or (0.0, 0.0) for feature in features]).T
        margin = np.where(high > low, (high - low) * _FAR_OUTSIDE, LARGEST_NUMBER)
        self._lowest, self._highest = low - margin, high + margin

    def read(self, rows: Rows) -> tuple[Inputs, list[Notice]]:
        notices: list[Notice] = []
        cells = rows.cells(self.names) if isinstance(rows, JsonRows) else None
        if isinstance(rows, ArrayRows) and self._only_numbers and rows.values.dtype != bool:
            inputs = Inputs(rows.values.astype(np.float64), {})
        elif cells and self._only_numbers and set(map(type, chain.from_iterable(cells))) <= _NUMBER_CELLS:
            inputs = Inputs(np.array(cells, np.float64), {})
        else:
            inputs = Inputs(np.zeros((len(rows), len(self.features)), order="F"), {})
            columns: Sequence[Any] = list(zip(*cells, strict=True)) if cells else [None] * len(self.features)
            for position, (feature, column) in enumerate(zip(self.features, columns, strict=True)):
                if feature.is_numeric:
                    inputs.values[:, position] = _numbers(feature, rows, column)
                elif feature.has_levels:
                    inputs.values[:, position] = _codes(feature, rows, column, notices)
                else:
                    inputs.bags[position] = _bag(feature, rows, column)
        far = (inputs.values < self._lowest) | (inputs.values > self._highest)
        if far.any():
            notices += [self._far_outside(inputs.values, far, at) for at in np.flatnonzero(far.any(axis=0))[:20]]
        return inputs, notices

    def _far_outside(self, values: Array, far: Array, position: int) -> Notice:
        feature, rows = self.features[position], np.flatnonzero(far[:, position])
        row = rows[abs(values[rows, position]).argmax()]
        found = f"Column {shown(feature.name)} is {feature.spelled(values[row, position])} in row {row}"
        if abs(values[row, position]) > LARGEST_NUMBER or feature.span is None:
            raise InvalidInput(f"{found}, which is too large to compute with.")
        others = f" So are {len(rows) - 1:,} more rows." if len(rows) > 1 else ""
        detail = f"{found}, far outside {' to '.join(map(feature.spelled, feature.span))} as seen in training.{others}"
        return Notice(code="out_of_range", detail=detail)


def _numbers(feature: Feature, rows: Rows, cells: Sequence[Any] | None) -> Any:
    if cells and feature.type == "number" and set(map(type, cells)) <= _NUMBER_CELLS:
        return cells
    return as_floats(rows.typed(feature.name, feature.type, feature.day_first)).to_numpy()


def _codes(feature: Feature, rows: Rows, cells: Sequence[Any] | None, notices: list[Notice]) -> Any:
    if cells and set(map(type, cells)) <= _TEXT_CELLS and None not in (known := list(map(feature.codes.get, cells))):
        return known
    column = rows.typed(feature.name, feature.type).cast(pl.String)
    were_numbers = feature.type == "category" and rows.column(feature.name).dtype.is_numeric()
    codes = {value: feature.code_of(value, were_numbers) for value in column.drop_nulls().unique(maintain_order=True)}
    if rows.were_typed and column.has_nulls():
        notices += _lost_levels(feature, codes)
    if unseen := [value for value, code in codes.items() if code == UNSEEN]:
        detail = (
            f"Column {shown(feature.name)} has values that training never saw: {listed(unseen, 5)}. "
            f"They count as none of the known ones ({listed(feature.levels, 5)})."
        )
        notices.append(Notice(code="unseen_category", detail=detail))
    return column.replace_strict(codes, default=MISSING, return_dtype=pl.Int32).to_numpy()


def _lost_levels(feature: Feature, present: Collection[str]) -> list[Notice]:
    """A small upload may not show that its NA is Namibia, and then it was stored as a gap."""
    lost = [level for level in feature.levels if level not in present and is_missing_word(level)]
    detail = (
        f"Column {shown(feature.name)} has gaps, which in its file may have been {listed(lost)}, a value that the "
        "model knows. Send that file itself, and it is read as the model's own was."
    )
    return [Notice(code="gap_or_level", detail=detail)] if lost else []


def _bag(feature: Feature, rows: Rows, cells: Sequence[Any] | None) -> Bag:
    if feature.type == "items":
        return Bag.of(items or () for items in rows.typed(feature.name, "items").to_list())
    is_plain = cells and set(map(type, cells)) <= _TEXT_CELLS
    return Bag.of(map(terms_of, cells if cells and is_plain else rows.typed(feature.name, "text")))
