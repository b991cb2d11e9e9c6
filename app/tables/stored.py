"""Serialises a table as Parquet, with learnd's column types in the file's metadata."""

from io import BytesIO

import orjson
import polars as pl

from app.errors import Conflict
from app.messages import tr
from app.tables.table import Spelling, Table
from app.tables.values.zones import UNMARKED_UTC

_KEY = "learnd"
_FORMAT = 2


def table_to_bytes(table: Table) -> bytes:
    metadata = {
        "format": _FORMAT,
        "types": table.types,
        "label": table.label,
        "quoted": sorted(table.quoted),
        "day_first": table.day_first,
        "spellings": {name: list(spelling) for name, spelling in table.spellings.items()},
        "keys": sorted(table.keys),
    }
    frame, file = table.by_position(), BytesIO()
    frame.write_parquet(file, compression="lz4", statistics=False, metadata={_KEY: orjson.dumps(metadata).decode()})
    return file.getvalue()


def table_from_bytes(data: bytes) -> Table:
    metadata = orjson.loads(pl.read_parquet_metadata(BytesIO(data))[_KEY])
    if metadata["format"] > _FORMAT:
        raise Conflict(tr("This dataset was stored by a later version of learnd. Upgrade to read it."))
    frame = pl.read_parquet(BytesIO(data))
    if metadata["format"] == 1:
        frame = frame.with_columns(pl.selectors.datetime().dt.replace_time_zone(UNMARKED_UTC))
    frame.columns = list(metadata["types"])
    spellings = {
        name: Spelling(mark, *map(tuple, lists)) for name, (mark, *lists) in metadata.get("spellings", {}).items()
    }
    quoted, keys = frozenset(metadata["quoted"]), frozenset(metadata.get("keys", ()))
    return Table(frame, metadata["types"], metadata["label"], quoted, metadata["day_first"], spellings, keys)
