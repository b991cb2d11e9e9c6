"""Reads a Parquet file, once its footer shows that it is within the limits."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from io import BytesIO
from typing import Any
from uuid import UUID

import polars as pl

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.schema import Notice
from app.tables.reading.assemble import Source
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import ReadAs
from app.tables.table import check_size
from app.tables.values.zones import NAIVE, Times, zone_of

# Field numbers in parquet.thrift.
_SCHEMA, _N_ROWS, _ROW_GROUPS, _METADATA = 2, 3, 4, 5
_CHUNKS, _CHUNK_DETAILS, _N_VALUES, _UNPACKED_BYTES = 1, 3, 5, 6
_PHYSICAL_TYPE, _NAME, _LOGICAL_TYPE, _UUID, _KEY, _VALUE = 1, 4, 10, 14, 1, 2
_INT96 = 3
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")
# A string in Arrow's schema follows its length.
_PART_HOUR_ZONE = re.compile(rb"\x06\0\0\0([-+])([01]\d):(?!00)([0-5]\d)")
_UTC_ALIASES = ("Zulu", "UCT", "GMT0", "GMT+0", "GMT-0")


def read_parquet(data: bytes, limits: Limits) -> Source:
    if not data.endswith(b"PAR1"):
        raise InvalidInput(tr("The Parquet file is cut short or encrypted."), code="unreadable_file")
    footer = _Thrift(data[-8 - int.from_bytes(data[-8:-4], "little") : -8]).struct()
    chunks = [chunk[_CHUNK_DETAILS] for group in footer[_ROW_GROUPS] for chunk in group[_CHUNKS]]
    fields = [field for field in footer[_SCHEMA] if _PHYSICAL_TYPE in field]
    data, offsets = _without_part_hour_zones(data, footer)
    schema = pl.read_parquet_schema(BytesIO(data))
    check_size(footer[_N_ROWS], len(schema), limits)
    check_unpacked(sum(max(chunk[_UNPACKED_BYTES], 8 * chunk[_N_VALUES]) for chunk in chunks), limits)
    # Polars takes INT96 for nanoseconds, which end in the year 2262.
    int96 = {field[_NAME].decode() for field in fields if field[_PHYSICAL_TYPE] == _INT96}
    wider = {
        name: pl.Datetime("us", kind.time_zone)
        for name, kind in schema.items()
        if name in int96 and isinstance(kind, pl.Datetime)
    }
    frame = pl.read_parquet(BytesIO(data), schema=dict(schema) | wider if wider else None)

    uuids = {field[_NAME].decode() for field in fields if _UUID in field.get(_LOGICAL_TYPE, ())}
    index = [values for values in frame if _UNNAMED_INDEX.fullmatch(values.name)]
    names, columns = [], []
    for name, values in _flattened("", [values for values in frame if not _UNNAMED_INDEX.fullmatch(values.name)]):
        if values.name in uuids and values.dtype == pl.Binary:
            values = pl.Series([cell and str(UUID(bytes=cell)) for cell in values.to_list()], dtype=pl.String)
        elif zone_of(values) in offsets:
            values = _at_offset(values.alias(""), offsets[zone_of(values)])
        names.append(name)
        columns.append(values)
    check_size(frame.height, len(names), limits)
    return Source(names, columns, ReadAs(format="parquet"), _index_warnings(index), is_typed=True)


def _flattened(prefix: str, columns: list[pl.Series]) -> Iterator[tuple[str, pl.Series]]:
    """Yields each column with its name, and each field of a struct as a column such as `user.city`."""
    for values in columns:
        if isinstance(values.dtype, pl.Struct):
            yield from _flattened(f"{prefix}{values.name}.", values.struct.unnest().get_columns())
        else:
            yield prefix + values.name, values


def _index_warnings(index: list[pl.Series]) -> list[Notice]:
    if all(values.dtype.is_integer() for values in index):
        return []
    detail = tr("The unnamed index of pandas was left out. To keep it, call reset_index() before saving.")
    return [Notice(code="index_left_out", detail=detail)]


def _without_part_hour_zones(data: bytes, footer: dict[int, Any]) -> tuple[bytes, dict[str, int]]:
    """Overwrites each zone like +05:30, which Polars cannot open, with another name for UTC.

    Returns the file, and the offset in minutes that each of those names stands for.
    """
    stored = next((pair[_VALUE] for pair in footer.get(_METADATA, ()) if pair[_KEY] == b"ARROW:schema"), b"")
    schema, offsets = b64decode(stored), {}
    for alias in _UTC_ALIASES:
        if zone := _PART_HOUR_ZONE.search(schema):
            offsets[alias] = int(zone[1] + b"1") * (60 * int(zone[2]) + int(zone[3]))
            schema = schema.replace(zone[0], len(alias).to_bytes(4, "little") + alias.encode().ljust(6, b"\0"))
    return data.replace(stored, b64encode(schema)) if offsets else data, offsets


def _at_offset(instants: pl.Series, minutes: int) -> pl.Series:
    clocks = (instants.dt.epoch("us") + minutes * 60_000_000).cast(NAIVE)
    return Times(clocks, pl.repeat(minutes, len(clocks), dtype=pl.Int64, eager=True).alias("")).zoned()


class _Thrift:
    """Decodes Thrift's compact protocol, which the footer uses. Polars does not expose the sizes in it."""

    def __init__(self, data: bytes) -> None:
        self.stream = BytesIO(data)

    def struct(self) -> dict[int, Any]:
        fields, number = {}, 0
        while tag := self._byte():
            number = number + (tag >> 4) if tag >> 4 else self._signed()
            fields[number] = tag & 15 == 1 if tag & 15 in (1, 2) else self._value(tag & 15)
        return fields

    def _value(self, kind: int) -> Any:
        match kind:
            case 1 | 2 | 3:
                return self._byte()
            case 4 | 5 | 6:
                return self._signed()
            case 7 | 8:
                return self.stream.read(8 if kind == 7 else self._unsigned())
            case 9 | 10:
                tag = self._byte()
                return [self._value(tag & 15) for _ in range(tag >> 4 if tag >> 4 < 15 else self._unsigned())]
            case 12:
                return self.struct()
        raise ValueError("its footer is not valid")

    def _byte(self) -> int:
        return self.stream.read(1)[0]

    def _unsigned(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            value |= (byte & 127) << shift
            if byte < 128:
                break
        return value

    def _signed(self) -> int:
        value = self._unsigned()
        return (value >> 1) ^ -(value & 1)
