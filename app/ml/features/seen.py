"""Recognises the rows that a model was trained on, by 64-bit hashes that are the same in every version."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import reduce

import numpy as np
import polars as pl
from pydantic import Field

from app.compiled import compiled, compiled_for
from app.errors import InvalidInput
from app.ml.arrays import Array
from app.ml.features.feature import Zone, as_floats
from app.ml.features.rows import RawRows, TableRows
from app.ml.stored import Hashes, Stored
from app.tables.table import ColumnType, Table
from app.tables.values.convert import is_missing_word
from app.tables.values.zones import zone_of

_FEW_BY_CHANCE = 0.05


class RowHashes(Stored):
    columns: dict[str, tuple[ColumnType, bool | None]] = Field(min_length=1)
    """Each one's type and date order."""
    zones: dict[str, Zone] = {}  # noqa: RUF012
    """The zone of each datetime column. UTC if it is not listed."""
    hashes: Hashes
    """The sorted hashes of the training rows."""
    by_chance: float = Field(ge=0, le=1)
    """How often a new row would equal one of them: as often as they equal each other, unless those are copies."""

    @classmethod
    def of(cls, table: Table, names: Iterable[str], rows: Array, has_copies: bool) -> "RowHashes":
        columns = {name: (table.types[name], table.day_first.get(name)) for name in names}
        zones = {name: zone_of(table.values(name)) for name in columns if table.types[name] == "datetime"}
        hashes = np.sort(_hash_rows(TableRows.of(table), columns, zones)[rows])
        n_single = (np.unique(hashes, return_counts=True)[1] == 1).sum()
        by_chance = 0 if has_copies else 1 - n_single / len(hashes)
        return cls(columns=columns, zones=zones, hashes=hashes, by_chance=by_chance)

    def holds(self, rows: RawRows, among: Array) -> Array:
        """Those of `among` that equal a training row, or none if no more do than chance would give."""
        hashes, chance = _hash_rows(rows, self.columns, self.zones)[among], self.by_chance
        order = np.argsort(hashes, kind="stable")
        ordered = hashes[order]
        times = np.searchsorted(self.hashes, ordered, side="right") - np.searchsorted(self.hashes, ordered)
        noise = np.sqrt(chance * (1 - chance) * (1 / max(1, len(hashes)) + 2 / max(1, len(self.hashes))))
        if np.count_nonzero(times) <= (chance + 3 * noise) * len(times) and not np.array_equal(ordered, self.hashes):
            return among[:0]
        # Where rows repeat by nature, each training row accounts for one of its equals.
        repeat = np.arange(len(ordered)) - np.searchsorted(ordered, ordered) if chance > _FEW_BY_CHANCE else 0
        return np.asarray(among[order[repeat < times]])


class SeenRows(Stored):
    whole: RowHashes
    """Over every column, so that an id tells two otherwise equal rows apart."""
    used: RowHashes
    """Over the features and the target, for rows whose other columns are absent, or changed like a row counter."""

    @classmethod
    def of(cls, table: Table, used: Sequence[str], rows: Array, has_copies: bool) -> "SeenRows":
        whole = RowHashes.of(table, table.types, rows, has_copies)
        own = whole if list(used) == list(table.types) else RowHashes.of(table, used, rows, has_copies)
        return cls(whole=whole, used=own)

    @property
    def is_certain(self) -> bool:
        return self.whole.by_chance <= _FEW_BY_CHANCE

    def holds(self, rows: RawRows) -> Array:
        seen = np.zeros(len(rows), bool)
        if self.whole.columns.keys() != self.used.columns.keys():
            with suppress(InvalidInput):
                seen[self.whole.holds(rows, np.arange(len(rows)))] = True
        seen[self.used.holds(rows, np.flatnonzero(~seen))] = True
        return seen


def hash_column(rows: RawRows, name: str, kind: ColumnType, day_first: bool | None, zone: str = "UTC") -> Array:
    return _scrambled(_hash_cells(rows.typed(name, kind, day_first, zone)))


def mixed(first: Array, second: Array) -> Array:
    return np.asarray(_scrambled(first) ^ second)


def _hash_rows(rows: RawRows, columns: Mapping[str, tuple[ColumnType, bool | None]], zones: Mapping[str, str]) -> Array:
    hashes = (hash_column(rows, name, *read_as, zones.get(name, "UTC")) for name, read_as in columns.items())
    return reduce(mixed, hashes)


def _hash_cells(column: pl.Series) -> Array:
    if isinstance(column.dtype, pl.List):
        column = column.list.sort().list.join("\x1f")
    if column.dtype != pl.String:
        # Adding zero makes -0.0 into 0.0; no cell is infinite, so that can stand for a null.
        values = as_floats(column).to_numpy()
        return np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)
    # A missing value is null in a dataset, but may still be "?" or "NA" in a file that is sent for scoring.
    short = column.filter(column.str.len_bytes() <= 8).unique()
    missing_words = [word for word in short.filter(~short.str.contains(r"\d{2}")) if is_missing_word(word)]
    column = (
        column.replace(missing_words, [""] * len(missing_words)).fill_null("")
        if missing_words
        else column.fill_null("")
    )
    text = np.frombuffer(column.str.join("").item().encode(), np.uint8)
    return _fnv1a(text, np.cumsum(column.str.len_bytes().to_numpy(), dtype=np.int64))


@compiled_for("uint64[::1](uint64[::1])")
def _scrambled(values: Array) -> Array:
    """The finaliser of SplitMix64."""
    scrambled = np.empty_like(values)
    for at in range(len(values)):
        value = values[at] + np.uint64(0x9E3779B97F4A7C15)
        value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        scrambled[at] = value ^ (value >> np.uint64(31))
    return scrambled


@compiled
def _fnv1a(text: Array, ends: Array) -> Array:
    hashes = np.empty(len(ends), np.uint64)
    for cell in range(len(ends)):
        value = np.uint64(0xCBF29CE484222325)
        for at in range(ends[cell - 1] if cell else 0, ends[cell]):
            value = (value ^ np.uint64(text[at])) * np.uint64(0x100000001B3)
        hashes[cell] = value
    return hashes
