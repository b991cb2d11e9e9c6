"""Recognises the rows that a model was trained on, by 64-bit hashes that are the same in every version."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from app.compiled import compiled
from app.errors import InvalidInput
from app.ml.features import as_floats
from app.ml.rows import Rows, TableRows
from app.ml.stored import Array, Hashes, Stored
from app.tables.convert import is_missing_word
from app.tables.table import ColumnType, Table


class RowHashes(Stored):
    columns: dict[str, tuple[ColumnType, bool | None]]
    """Each one's type and date order."""
    hashes: Hashes

    @classmethod
    def of(cls, table: Table, names: Iterable[str], rows: Array) -> "RowHashes":
        columns = {name: (table.types[name], table.day_first.get(name)) for name in names}
        return cls(columns=columns, hashes=np.unique(hash_rows(TableRows(table.frame), columns)[rows]))

    def holds(self, rows: Rows) -> Array:
        return np.isin(hash_rows(rows, self.columns), self.hashes)


class SeenRows(Stored):
    whole: RowHashes
    """Over every column, so that an id tells two otherwise equal rows apart."""
    used: RowHashes
    """Over the features and the target, for rows that come without the other columns."""

    @classmethod
    def of(cls, table: Table, used: Iterable[str], rows: Array) -> "SeenRows":
        return cls(whole=RowHashes.of(table, table.types, rows), used=RowHashes.of(table, used, rows))

    def holds(self, rows: Rows) -> Array:
        try:
            return self.whole.holds(rows)
        except InvalidInput:
            return self.used.holds(rows)


def hash_rows(rows: Rows, columns: Mapping[str, tuple[ColumnType, bool | None]]) -> Array:
    hashes = np.zeros(len(rows), np.uint64)
    for name, (kind, day_first) in columns.items():
        hashes = _scrambled(hashes ^ _hash_cells(rows.typed(name, kind, day_first)))
    return hashes


def _hash_cells(column: pl.Series) -> Array:
    if isinstance(column.dtype, pl.List):
        column = column.list.sort().list.join("\x1f")
    if column.dtype != pl.String:
        # Adding zero makes -0.0 into 0.0; no cell is infinite, so that can stand for a gap.
        return np.asarray(as_floats(column).fill_null(np.inf).to_numpy() + 0.0).view(np.uint64)
    # A gap is null in a dataset, but may still be "?" or "NA" in a file that is sent for scoring.
    short = column.filter(column.str.len_bytes() <= 8).unique()
    gaps = [word for word in short.filter(~short.str.contains(r"\d{2}")) if is_missing_word(word)]
    column = column.replace(gaps, [""] * len(gaps)).fill_null("") if gaps else column.fill_null("")
    text = np.frombuffer(column.str.join("").item().encode(), np.uint8)
    return _fnv1a(text, np.cumsum(column.str.len_bytes().to_numpy(), dtype=np.int64))


def _scrambled(values: Array) -> Array:
    """The finaliser of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(values ^ (values >> np.uint64(31)))


@compiled
def _fnv1a(text: Array, ends: Array) -> Array:
    hashes = np.empty(len(ends), np.uint64)
    for cell in range(len(ends)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(ends[cell - 1] if cell else 0, ends[cell]):
            value = (value ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        hashes[cell] = value
    return hashes
