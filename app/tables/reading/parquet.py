"""Reads a Parquet file, once its footer shows that it is within the limits."""

from io import BytesIO
from typing import Any

import polars as pl

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.tables.reading.assemble import Source
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import ReadAs
from app.tables.table import check_size

# Field numbers in parquet.thrift.
_N_ROWS, _ROW_GROUPS, _CHUNKS, _CHUNK_DETAILS, _N_VALUES, _UNPACKED_BYTES = 3, 4, 1, 3, 5, 6


def read_parquet(data: bytes, limits: Limits) -> Source:
    if not data.endswith(b"PAR1"):
        raise InvalidInput(tr("The Parquet file is cut short or encrypted."), code="unreadable_file")
    footer = _Thrift(data[-8 - int.from_bytes(data[-8:-4], "little") : -8]).struct()
    chunks = [chunk[_CHUNK_DETAILS] for group in footer[_ROW_GROUPS] for chunk in group[_CHUNKS]]
    check_size(footer[_N_ROWS], len(pl.read_parquet_schema(BytesIO(data))), limits)
    check_unpacked(sum(max(chunk[_UNPACKED_BYTES], 8 * chunk[_N_VALUES]) for chunk in chunks), limits)
    frame = pl.read_parquet(BytesIO(data))
    # pandas stores an index that is not 0, 1, 2… under this name.
    names = ["" if name.startswith("__index_level_") else name for name in frame.columns]
    return Source(names, frame.get_columns(), ReadAs(format="parquet"))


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
