"""A table whose columns have been given learnd's types."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from app.errors import InvalidInput, shown, suggestion

ColumnType = Literal["number", "category", "boolean", "text", "datetime", "items"]


@dataclass(frozen=True)
class Table:
    """A gap is always null, never NaN, an infinity or an empty string.

    | type | dtype |
    |---|---|
    | number | Int64 if every value is whole, else Float64 |
    | category | String, or Int64 where a typed source gave whole numbers and the user declared a category |
    | text | String |
    | boolean | Boolean |
    | datetime | Date, or Datetime("us") with no zone |
    | items | List(String), without repeats |

    Polars reads a name like `*` or `^x$` in `pl.col` as a pattern, so users' columns are reached through `column`.
    """

    frame: pl.DataFrame
    types: dict[str, ColumnType]
    label: str | None = None
    """The answer column of a built-in or generated table, which learning without labels leaves out."""
    quoted: frozenset[str] = frozenset()
    """Number columns that JSON or Parquet gave as strings. As class labels they are returned as strings."""

    def column(self, name: str, pointer: str | None = None) -> pl.Series:
        if name not in self.types:
            detail = f"The dataset has no column {shown(name)}. {suggestion(name, self.types)}"
            raise InvalidInput(detail, code="unknown_column", pointer=pointer)
        return self.frame.get_column(name)
