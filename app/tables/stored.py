"""A table as bytes: a Parquet file, with what Parquet does not know in its metadata."""

from io import BytesIO

import orjson
import polars as pl

from app.errors import Conflict
from app.tables.table import Table

_KEY = "learnd"
_FORMAT = 1


def table_to_bytes(table: Table) -> bytes:
    about = {
        "format": _FORMAT,
        "types": table.types,
        "label": table.label,
        "quoted": sorted(table.quoted),
        "day_first": table.day_first,
    }
    # Columns are stored by position, so that no name can be taken for a pattern.
    frame = pl.DataFrame({str(position): table.values(name) for position, name in enumerate(table.types)})
    file = BytesIO()
    frame.write_parquet(file, compression="lz4", statistics=False, metadata={_KEY: orjson.dumps(about).decode()})
    return file.getvalue()


def table_from_bytes(data: bytes) -> Table:
    about = orjson.loads(pl.read_parquet_metadata(BytesIO(data))[_KEY])
    if about["format"] > _FORMAT:
        raise Conflict("This dataset was stored by a later version of learnd. Upgrade to read it.")
    frame = pl.read_parquet(BytesIO(data))
    frame.columns = list(about["types"])
    return Table(frame, about["types"], about["label"], frozenset(about["quoted"]), about["day_first"])
