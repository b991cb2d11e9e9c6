"""A table whose columns have been given learnd's types."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self, TypeVar

import polars as pl

from app.budget import reserve
from app.errors import InvalidInput, OverLimit, shown, suggestion
from app.limits import BYTES_PER_CELL, Limits
from app.messages import tr

ColumnType = Literal["number", "category", "boolean", "text", "datetime", "time", "items"]
T = TypeVar("T")
_ITEM_BYTES = 16
_COLUMNS, _ROWS, _CELLS = tr("columns"), tr("rows"), tr("cells")


class Spelling(NamedTuple):
    """How a column's file wrote its values. A model reads the rows that it is asked about in the same way."""

    decimal: str | None = None
    """The decimal mark, if numbers were parsed from text."""
    missing: tuple[str, ...] = ()
    """The codes that stood for a missing value."""
    twins: tuple[str, ...] = ()
    """Two cells that differed as written but are one number, as 1.1 and 1.10 are, if the column had any."""


_UNKNOWN = Spelling()


@dataclass(frozen=True)
class Column:
    """One column of a `Table`, with its type and metadata. `values` is unnamed, for the reason given in `Table`."""

    name: str
    type: ColumnType
    values: pl.Series
    quoted: bool = False
    day_first: bool | None = None
    spelling: Spelling = _UNKNOWN
    is_key: bool = False


@dataclass(frozen=True)
class Table:
    """A data frame with a type for each column. A missing value is null, never NaN, an infinity or an empty string.

    | type | dtype |
    |---|---|
    | number | Int64 if every value is whole, else Float64 |
    | category | String, or Int64 where a typed source gave whole numbers and the user declared a category |
    | text | String |
    | boolean | Boolean |
    | datetime | Date, or Datetime("us"), with a zone if the times were written in one |
    | time | String, as it was written: `hours_of` parses it |
    | items | List(String), without repeats |

    Polars reads a name like `*` or `^x$` in `pl.col` as a pattern, so users' columns are reached through `column`.
    Most methods of a Series named `^x$` fail for the same reason: compute on `values`, which has no name.
    """

    frame: pl.DataFrame
    types: dict[str, ColumnType]
    label: str | None = None
    """The target column of a built-in or generated table, which unsupervised training leaves out."""
    quoted: frozenset[str] = frozenset()
    """Number columns that JSON or Parquet gave as strings. As class labels they are returned as strings."""
    day_first: dict[str, bool] = field(default_factory=dict)
    """The order in which each date column was written, where its spelling had one (31/01/2024)."""
    spellings: dict[str, Spelling] = field(default_factory=dict)
    keys: frozenset[str] = frozenset()
    """The columns that rows were grouped by. They name a row, and do not measure it."""

    @classmethod
    def of(cls, columns: Sequence[Column], label: str | None = None) -> Self:
        types = {column.name: column.type for column in columns}
        return cls(
            pl.DataFrame([column.values.alias(column.name) for column in columns]),
            types,
            label if label in types else None,
            frozenset(column.name for column in columns if column.quoted),
            {column.name: column.day_first for column in columns if column.day_first is not None},
            {column.name: column.spelling for column in columns if column.spelling != _UNKNOWN},
            frozenset(column.name for column in columns if column.is_key),
        )

    def column(self, name: str, pointer: str | None = None) -> pl.Series:
        if name not in self.types:
            detail = tr("The dataset has no column {name}. {hint}", name=shown(name), hint=suggestion(name, self.types))
            raise InvalidInput(detail, code="unknown_column", pointer=pointer)
        return self.frame.get_column(name)

    def values(self, name: str, pointer: str | None = None) -> pl.Series:
        return self.column(name, pointer).alias("")

    def present(self, name: str) -> pl.Series:
        """Returns the `values` that are not missing. `drop_nulls` starts Polars' query engine even if none is."""
        values = self.values(name)
        return values.drop_nulls() if values.has_nulls() else values

    def described(self, name: str, pointer: str | None = None) -> Column:
        """Returns a column with its type and metadata."""
        values = self.values(name, pointer)
        spelling, is_key = self.spellings.get(name, _UNKNOWN), name in self.keys
        return Column(name, self.types[name], values, name in self.quoted, self.day_first.get(name), spelling, is_key)

    def columns(self) -> list[Column]:
        return [self.described(name) for name in self.types]

    def by_position(self) -> pl.DataFrame:
        """Returns the frame with its columns named 0, 1, 2…, which no method can take for patterns."""
        frame = self.frame.clone()
        frame.columns = list(map(str, range(frame.width)))
        return frame

    def take(self, rows: pl.Series) -> Self:
        """Returns the rows at these indices, in this order."""
        return replace(self, frame=self.frame[rows])


def check_size(n_rows: int, n_columns: int, limits: Limits) -> None:
    """Refuses a table that is over a limit, and otherwise waits until there is memory to make it."""
    for count, limit, unit, setting in (
        (n_columns, limits.max_columns, _COLUMNS, "max_columns"),
        (n_rows, limits.max_rows, _ROWS, "max_rows"),
        (n_rows * n_columns, limits.max_cells, _CELLS, "max_cells"),
    ):
        if count > limit:
            raise OverLimit(
                tr(
                    "The table would have at least {count:,} {unit}, and {setting} is {limit:,}.",
                    count=count,
                    unit=unit,
                    setting=setting,
                    limit=limit,
                )
            )
    reserve("table", n_rows * n_columns * BYTES_PER_CELL)


def check_items(n_items: int, limits: Limits) -> None:
    """Refuses more basket items than `max_cells`, since an item takes as much memory as a cell."""
    if n_items > limits.max_cells:
        raise OverLimit(
            tr(
                "The table would have about {count:,} items, and max_cells is {limit:,}.",
                count=n_items,
                limit=limits.max_cells,
            )
        )
    reserve("table", n_items * BYTES_PER_CELL)


def text_bytes(values: pl.Series, rows: pl.Series | None = None) -> int:
    """Returns the size in bytes of a column's text and items, or of those in `rows`, which may repeat."""
    if values.dtype == pl.String:
        sizes = values.alias("").str.len_bytes()
    elif values.dtype in (pl.Categorical, pl.Enum):
        sizes = values.alias("").cat.len_bytes()
    elif values.dtype == pl.List(pl.String):
        sizes = values.alias("").list.eval(pl.element().str.len_bytes().cast(pl.Int64) + _ITEM_BYTES).list.sum()
    else:
        return 0
    return int((sizes if rows is None else sizes.gather(rows)).cast(pl.Int64).sum())


def each_column(work: Callable[..., T], columns: Iterable[object], n_rows: int) -> list[T]:
    """Applies `work` to each column, in threads if the columns are long.

    Polars processes a Series on one core, and releases the GIL.
    """
    if n_rows < 30_000:
        return [work(column) for column in columns]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(work, columns))


def unused_name(name: str, taken: Collection[str]) -> str:
    """Returns `name`, with a numeric suffix if it is taken."""
    candidate, copy = name, 1
    while candidate in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    return candidate
