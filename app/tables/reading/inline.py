"""Reads tables written in JSON: in a request, or in a JSON or JSON Lines file."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Self

import orjson
import polars as pl
from pydantic import ConfigDict, Field, model_validator

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import tr, trn
from app.schema import Input, Name, Notice
from app.tables.reading.assemble import Source, assemble
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import ReadAs, Reading, ReadOptions
from app.tables.table import ColumnType, check_size
from app.tables.values.cells import LARGEST_EXACT, cell_text
from app.tables.values.convert import lists_of
from app.tables.values.numbers import DecimalMark
from app.tables.values.wording import at_row

BASKET_COLUMN = "items"


class InlineTable(Input):
    """A table in JSON: objects in `rows`, or `columns` with lists in `rows`, or `baskets`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "fruit", "rows": [{"weight": 150, "kind": "apple"}, {"weight": 120, "kind": "pear"}]},
                {"columns": ["zip", "price"], "rows": [[10115, 3.5], [80331, 4.2]], "types": {"zip": "category"}},
                {"baskets": [["beer", "nappies"], ["milk"]]},
            ]
        }
    )

    name: Name | None = None
    columns: list[str] | None = None
    """The column names. If the rows are objects, the keys to keep."""
    rows: list[Any] | None = None
    """An object or a list per row. A key that a row lacks is a missing value."""
    baskets: list[list[Any]] | None = None
    """A list of items per row."""
    types: dict[str, ColumnType] = Field(default_factory=dict)
    """Types for some of the columns. The other types are inferred."""

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.rows is None) == (self.baskets is None) or (self.baskets is not None and self.columns is not None):
            raise ValueError(tr("give either rows (with columns, if the rows are lists) or baskets"))
        return self


def read_inline(inline: InlineTable, limits: Limits, options: ReadOptions | None = None) -> Reading:
    options = options or ReadOptions()
    source = inline_source(inline, ReadAs(format="json"), options, limits)
    return assemble(source, options, options.column_types() | inline.types, None)


def inline_source(
    inline: InlineTable, read_as: ReadAs, options: ReadOptions, limits: Limits, is_file: bool = False
) -> Source:
    rows: list[Any] = inline.rows or inline.baskets or []
    check_size(len(rows), len(inline.columns or ()), limits)
    if inline.baskets is not None or (options.layout == "baskets" and all(isinstance(row, list) for row in rows)):
        read_as.layout = "baskets"
        return Source([BASKET_COLUMN], [series_from_json(BASKET_COLUMN, rows)], read_as)
    row_type = type(rows[0]) if rows else list
    for position, row in enumerate(rows):
        if type(row) is not row_type or row_type not in (dict, list):
            raise InvalidInput(
                tr(
                    "Row {row} (counting from 0) is {value}. Rows must be all objects or all lists.",
                    row=position,
                    value=shown(row),
                )
            )
    names = _names_of_objects(rows, inline.columns) if row_type is dict else _names_of_lists(rows, inline.columns)
    check_size(len(rows), len(names), limits)
    cells = (
        [row.get(name) for row in rows] if row_type is dict else [row[position] for row in rows]
        for position, name in enumerate(names)
    )
    decimal = DecimalMark(options.decimal or ".", settled=bool(options.decimal))
    flat_names, columns, notices, name_bytes = [], [], [], 0
    for name, values in chain.from_iterable(map(_flattened, names, cells)):
        flat_names.append(name)
        check_size(len(rows), len(flat_names), limits)
        check_unpacked(name_bytes := name_bytes + len(name), limits)
        # A file of one row with nested lists is more likely a table in a layout that is not known.
        if is_file and len(rows) > 1 and _has_nested_lists(values):
            values = [None if value is None else orjson.dumps(value).decode() for value in values]
            detail = tr("Column {name} holds lists of objects or of lists, which stay JSON text.", name=shown(name))
            notices.append(Notice(code="nested_values", detail=detail))
        columns.append(series_from_json(name, values, decimal.mark))
    return Source(flat_names, columns, read_as, notices, decimal, is_typed=is_file)


def _flattened(name: str, values: list[Any]) -> Iterator[tuple[str, list[Any]]]:
    """Yields a column, or, where its cells are objects, a column such as `user.city` for each of their keys."""
    if dict not in set(map(type, values)):
        yield name, values
        return
    objects = [value if type(value) is dict else {} for value in values]
    others = [None if type(value) is dict else value for value in values]
    keys = dict.fromkeys(chain.from_iterable(objects))
    if not keys or any(value not in (None, "", []) for value in others):
        yield name, others
    for key in keys:
        yield from _flattened(f"{name}.{key}", [each.get(key) for each in objects])


def _has_nested_lists(values: list[Any]) -> bool:
    return list in set(map(type, values)) and any(
        type(item) in (dict, list) for value in values if type(value) is list for item in value
    )


def _names_of_objects(rows: list[dict[str, Any]], stated: list[str] | None) -> list[str]:
    keys = dict.fromkeys(key for row in rows for key in row)
    for name in stated or ():
        if name not in keys:
            raise InvalidInput(tr("columns names {name}, which no row has.", name=shown(name)), code="unknown_column")
    return list(dict.fromkeys(stated or keys))


def _names_of_lists(rows: list[list[Any]], stated: list[str] | None) -> list[str]:
    names = stated or [""] * (len(rows[0]) if rows else 0)
    for position, row in enumerate(rows):
        if len(row) != len(names):
            detail = trn(
                "Row {row} (counting from 0) has {n:,} cell for {columns}. Write null for a missing value.",
                "Row {row} (counting from 0) has {n:,} cells for {columns}. Write null for a missing value.",
                len(row),
                row=position,
                columns=trn("{n:,} column", "{n:,} columns", len(names)),
            )
            raise InvalidInput(detail, code="ragged_row")
    return names


def series_from_json(name: str, values: Sequence[Any], decimal: str = ".") -> pl.Series:
    """Converts JSON cells to their common dtype, or else to text with `decimal` as its mark. Lists become items."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list}:
        return _lists(name, values)
    if kinds == {bool}:
        return pl.Series(name, values, pl.Boolean)
    if kinds and kinds <= {int, float}:
        largest = max((abs(value) for value in values if type(value) is int), default=0)
        if kinds == {int} and largest < 2**63:
            return pl.Series(name, values, pl.Int64)
        if float in kinds and largest <= LARGEST_EXACT:
            return pl.Series(name, values, pl.Float64, strict=False)
    if kinds - {str}:
        values = [None if value is None else cell_text(value, decimal) for value in values]
    return pl.Series(name, values, pl.String)


def _lists(name: str, values: Sequence[Any]) -> pl.Series:
    lists = [value if value is None or isinstance(value, list) else [value] for value in values]
    if {dict, list} & set(map(type, chain.from_iterable(filter(None, lists)))):
        row = next(row for row, items in enumerate(lists) if {dict, list} & set(map(type, items or ())))
        detail = tr(
            "Column {name} has the nested value {example}. "
            "A cell is a number, a string, true, false, null or a list of items.",
            name=shown(name),
            example=at_row(row, values[row]),
        )
        raise InvalidInput(detail, code="bad_value")
    flat = pl.Series([cell_text(item) for items in lists if items for item in items], dtype=pl.String)
    lengths = pl.Series([None if items is None else len(items) for items in lists], dtype=pl.Int64)
    return lists_of(flat, lengths).alias(name)
