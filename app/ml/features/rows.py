"""The rows to predict, as they were sent: in JSON, as a tensor, or as a table."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from types import MappingProxyType
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, listed, nearest, shown, suggestion
from app.messages import joined, tr
from app.ml.arrays import Array
from app.ml.features.spellings import ColumnSpelling
from app.tables.output import to_records
from app.tables.reading.inline import series_from_json
from app.tables.table import ColumnType, Table
from app.tables.values.convert import convert, written_times
from app.tables.values.missing_codes import code_numbers, without_codes

_NO_SPELLING = ColumnSpelling()
_SCALARS = (int, float, str)


class RawRows(ABC):
    decimal = "."
    day_first: bool | None = None
    """The date order that came with the rows. It overrides the order of the training column."""
    were_typed = False
    """Whether the columns were given their types without the model, as a stored dataset's were."""
    spellings: Mapping[str, ColumnSpelling] = MappingProxyType({})
    """How the model's training table was written."""
    has_codes = False
    """Whether any of `spellings` has missing codes."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def column(self, name: str) -> pl.Series:
        """Returns a column as it was sent. Refuses one that the rows lack."""

    def cells(self, names: Sequence[str]) -> Sequence[Sequence[Any]]:
        """Each row's values for `names`, if the rows are Python objects."""
        return ()

    def numbers(self) -> Array | None:
        """Returns all the values, if they came as one array of numbers."""
        return None

    def typed(self, name: str, kind: ColumnType, day_first: bool | None = None, zone: str = "UTC") -> pl.Series:
        """Returns a column as `kind`. Datetimes are what a clock in `zone` shows."""
        column, spelling = self.column(name), self.spellings.get(name, _NO_SPELLING)
        if spelling.missing:
            column = without_codes(column.alias(""), spelling.missing).alias(name)
        if self.were_typed and kind == "number" and column.dtype.is_numeric():
            return column.alias("")
        if kind == "datetime":
            order = day_first if self.day_first is None else self.day_first
            return written_times(column, order, spelling.last_day(name)).clocks_in(zone)
        if kind != "number" or column.dtype != pl.String:
            return convert(column, kind).alias("")
        mark = None if self._settles_decimal(name) else spelling.decimal_for(column.alias(""))
        return without_codes(convert(column, kind, decimal=mark or self.decimal).alias(""), spelling.missing)

    def is_plainly_spelled(self, name: str) -> bool:
        """Whether the training file had neither a decimal comma nor missing codes in this column."""
        spelling = self.spellings.get(name, _NO_SPELLING)
        return spelling.decimal != "," and not spelling.missing

    def _settles_decimal(self, name: str) -> bool:
        """Whether the rows show that a column's decimal mark is `decimal`."""
        return False

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame([self.column(name) for name in dict.fromkeys(names)])

    def records(self, names: Sequence[str]) -> list[dict[str, Any]]:
        return to_records(self.frame(names))


@dataclass
class TableRows(RawRows):
    table: pl.DataFrame
    decimal: str = "."
    day_first: bool | None = None
    were_typed: bool = False
    decimal_is_guess: bool = True

    @classmethod
    def of(cls, table: Table) -> "TableRows":
        return cls(table.frame, were_typed=True)

    def __len__(self) -> int:
        return self.table.height

    def names(self) -> list[str]:
        return self.table.columns

    def _settles_decimal(self, name: str) -> bool:
        return not self.decimal_is_guess

    def column(self, name: str) -> pl.Series:
        with suppress(pl.exceptions.ColumnNotFoundError):
            return self.table.get_column(name)
        alike = [other for other in self.names() if other.casefold() == name.casefold()]
        if len(alike) != 1:
            raise _no_column(name, self.names())
        return self.table.get_column(alike[0]).alias(name)


@dataclass
class ArrayRows(RawRows):
    """Numbers or booleans in the order of a model's features, with NaN for a missing value."""

    values: Array
    order: list[str]

    def __len__(self) -> int:
        return len(self.values)

    def names(self) -> list[str]:
        return self.order

    def numbers(self) -> Array | None:
        if self.values.dtype == bool:
            return None
        # Compiled code takes no array that is read-only.
        values = self.values.astype(np.float64, copy=self.has_codes or not self.values.flags.writeable)
        for index, name in enumerate(self.order if self.has_codes else ()):
            for code in code_numbers(self.spellings.get(name, _NO_SPELLING).missing):
                # In the array's own precision: a 32-bit -999.9 is not the 64-bit one.
                values[self.values[:, index] == code, index] = np.nan
        return values

    def column(self, name: str) -> pl.Series:
        if name not in self.order:
            raise _no_column(name, self.order)
        values = self.values[:, self.order.index(name)]
        return pl.Series(name, values.astype(np.float64) if values.dtype.kind == "f" else values, nan_to_null=True)


@dataclass
class JsonRows(RawRows):
    rows: list[Any]
    order: Sequence[str]
    """The columns of a row that is an array."""

    def __len__(self) -> int:
        return len(self.rows)

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in (row if type(row) is dict else self.order)))

    def column(self, name: str) -> pl.Series:
        return series_from_json(name, self._values(name))

    def records(self, names: Sequence[str]) -> list[dict[str, Any]]:
        """Returns the rows exactly as they were sent."""
        return [dict(zip(names, values, strict=True)) for values in zip(*map(self._values, names), strict=True)]

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.order)}

    def _values(self, name: str) -> list[Any]:
        if name in self._indices or not self.rows:
            return [cells[0] for cells in self._as_sent([name])]
        rows = [row if type(row) is dict else {} for row in self.rows]
        if not any(name in row for row in rows):
            detail = tr("The rows have no key {name}. {hint}", name=shown(name), hint=suggestion(name, self.names()))
            raise InvalidInput(detail, code="missing_column")
        return [row.get(name) for row in rows]

    def _settles_decimal(self, name: str) -> bool:
        """A number among strings is spelled with a point."""
        return float in map(type, self._values(name))

    def cells(self, names: Sequence[str]) -> Sequence[Sequence[Any]]:
        rows = self._as_sent(names)
        if not self.has_codes:
            return rows
        codes = [self.spellings.get(name, _NO_SPELLING).coded_cells for name in names]
        return [
            [None if type(cell) in _SCALARS and cell in coded else cell for cell, coded in zip(row, codes, strict=True)]
            for row in rows
        ]

    def _as_sent(self, names: Sequence[str]) -> Sequence[Sequence[Any]]:
        """Returns each row's values for `names`, which are all in `order`."""
        if not self.rows:
            return []
        kinds = set(map(type, self.rows))
        keys: Sequence[Any] = names
        if kinds == {list} and set(map(len, self.rows)) == {len(self.order)}:
            if names == self.order:
                return self.rows
            rows, keys = self.rows, [self._indices[name] for name in names]
        else:
            rows = self.rows if kinds == {dict} else self.objects()
        try:
            picked = list(map(itemgetter(*keys), rows))
        except KeyError:
            return _nested_cells(rows, names)
        return picked if len(names) > 1 else [(value,) for value in picked]

    def objects(self) -> list[dict[str, Any]]:
        return [self._as_object(row, position) for position, row in enumerate(self.rows)]

    def _as_object(self, row: Any, position: int) -> dict[str, Any]:
        if type(row) is dict:
            return row
        if type(row) is list and len(row) == len(self.order):
            return dict(zip(self.order, row, strict=True))
        found = (
            tr("Row {position} has {n_values} values.", position=position, n_values=len(row))
            if type(row) is list
            else tr("Row {position} is {row}.", position=position, row=shown(row))
        )
        raise InvalidInput(
            joined(
                [
                    found,
                    tr(
                        "A row is an object, or an array of {n_columns}: {columns}.",
                        n_columns=len(self.order),
                        columns=listed(self.order),
                    ),
                ]
            ),
            pointer=f"/rows/{position}",
        )


def _no_column(name: str, names: Sequence[str]) -> InvalidInput:
    detail = tr("The rows have no column {name}. They have {names}.", name=shown(name), names=listed(names))
    return InvalidInput(detail, code="missing_column")


def _nested_cells(rows: Sequence[dict[str, Any]], names: Sequence[str]) -> list[list[Any]]:
    """Returns each row's values for `names`, where `user.city` may be in `{"user": {"city": …}}`."""
    found = []
    for row in rows:
        found.append(row | {name: value for name in names for value in _at_path(row, name)})
        if not found[-1].keys() >= set(names):
            raise _missing_key(found, names)
    return [[row[name] for name in names] for row in found]


def _at_path(row: dict[str, Any], path: str) -> list[Any]:
    """Returns a list of the value at a dotted path, or an empty list. All paths through a null lead to null."""
    if path in row:
        return [row[path]]
    for dot in (at for at, sign in enumerate(path) if sign == "." and path[:at] in row):
        if (inner := row[path[:dot]]) is None or type(inner) is dict:
            return [None] if inner is None else _at_path(inner, path[dot + 1 :])
    return []


def _missing_key(rows: Sequence[dict[str, Any]], names: Sequence[str]) -> InvalidInput:
    position, row = next((at, row) for at, row in enumerate(rows) if not row.keys() >= set(names))
    missing = [name for name in names if name not in row]
    misspelt = nearest(missing[0], row.keys() - set(names))
    hint = (
        tr("Is {misspelt} meant for {missing}?", misspelt=shown(misspelt), missing=shown(missing[0]))
        if misspelt
        else ""
    )
    detail = tr(
        "Row {position} has no {missing}. Send null for a value that is not known.",
        position=position,
        missing=listed(missing),
    )
    return InvalidInput(joined([detail, hint]), code="missing_column", pointer=f"/rows/{position}")
