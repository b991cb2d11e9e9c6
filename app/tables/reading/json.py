"""Reads a JSON or JSON Lines file."""

import re
from typing import Any

import orjson
from pydantic import ValidationError

from app.errors import InvalidInput, listed
from app.limits import Limits
from app.messages import joined, tr, trn
from app.schema import Notice
from app.tables.reading.assemble import Source
from app.tables.reading.inline import InlineTable, inline_source
from app.tables.reading.json_text import checked_json, without_non_finite
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.table import ColumnType, check_size
from app.validation import message_of

# "[id],[name]" and "{x},y" start delimited files.
_START = re.compile(rb"""\s*(?://[^\n]*\n\s*)*(?:\{\s*["'}]|\[\s*(?:[\[{"\]]|-?\d[^\]]*\]\s*\Z|\Z))""")
_USUAL_KEYS = {"data", "records", "results", "items", "rows", "features", "value", "list"}
_FILLED_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+[^\r\n]++")


def is_json(data: bytes) -> bool:
    return bool(_START.match(data[:4_096]))


def read_json(data: bytes, encoding: str, options: ReadOptions, limits: Limits) -> tuple[Source, dict[str, ColumnType]]:
    """Returns the file's columns, and the types that it declares."""
    read_as = ReadAs(format="json", encoding=encoding)
    data, n_infinite = without_non_finite(checked_json(data, limits))
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        document = _read_lines(data, error, limits)
        read_as.format = "jsonl"
    try:
        inline = InlineTable.model_validate(_as_inline(document, limits))
    except ValidationError as error:
        first = error.errors()[0]
        fault = joined([".".join(map(str, first["loc"])), message_of(first)])
        raise InvalidInput(tr("The JSON is not a table: {fault}", fault=fault)) from None
    source = inline_source(inline, read_as, options, limits, is_file=True)
    if n_infinite:
        detail = trn("Read {n:,} Infinity as a missing value.", "Read Infinity as missing {n:,} times.", n_infinite)
        source.notices.append(Notice(code="unreadable_values", detail=detail))
    return source, inline.types


def _read_lines(data: bytes, whole_error: orjson.JSONDecodeError, limits: Limits) -> list[Any]:
    rows: list[Any] = []
    for line in _FILLED_LINE.finditer(data):
        try:
            rows.append(orjson.loads(line[0]))
        except orjson.JSONDecodeError as error:
            number = len(data[: line.start() + 1].splitlines())
            number, cause = (number, error) if rows else (whole_error.lineno, whole_error)
            detail = tr(
                "The file is not valid JSON at line {line}, column {column}: {diagnostic}. "
                "JSON has no comments, trailing commas or single quotes; a missing value is null.",
                line=number,
                column=cause.colno,
                diagnostic=cause.msg,
            )
            raise InvalidInput(detail, code="unreadable_file") from None
        check_size(len(rows), 1, limits)
    return rows


def _as_inline(document: Any, limits: Limits) -> dict[str, Any]:
    """Converts a JSON document to the fields of `InlineTable`. Accepts the layouts of pandas and web APIs too."""
    if not isinstance(document, dict):
        return {"rows": document}
    if any(isinstance(document.get(key), list) for key in ("rows", "baskets")):
        return {key: value for key, value in document.items() if key in ("columns", "rows", "baskets", "types")}
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return {"columns": document["columns"], "rows": document["data"]}
    kinds = set(map(type, document.values()))
    if kinds == {dict} and all(map(str.isdigit, document)):
        return {"rows": list(document.values())}
    if (
        kinds == {dict}
        and len(document) > 1
        and len({frozenset(inner) for inner in document.values()}) == 1
        and (keyed := _keyed_table(document))
    ):
        return keyed
    if rows := _wrapped_rows(document):
        return {"rows": rows}
    if kinds == {list} and len(set(map(len, document.values()))) == 1:
        return {"columns": list(document), "rows": [list(row) for row in zip(*document.values(), strict=True)]}
    if kinds == {list}:
        lengths = listed(map(len, document.values()))
        raise InvalidInput(tr("The JSON's columns differ in length: {lengths}.", lengths=lengths))
    if kinds == {dict} and all(key.isdigit() for cells in document.values() for key in cells):
        index = dict.fromkeys(key for cells in document.values() for key in cells)
        check_size(len(index), len(document), limits)
        return {"columns": list(document), "rows": [[cells.get(key) for cells in document.values()] for key in index]}
    inner = [value for value in document.values() if isinstance(value, dict) and len(value) > 1]
    of_lists = [value for value in inner if set(map(type, value.values())) == {list}]
    if len(of_lists) == 1:
        return _as_inline(of_lists[0], limits)
    return {"rows": [document]}


def _wrapped_rows(document: dict[str, Any]) -> list[Any] | None:
    """Returns the least deeply nested list of objects, as in `{"result": {"records": [{…}]}}`."""
    level = list(document.items())
    while level:
        tables = [(key, value) for key, value in level if isinstance(value, list) and value and type(value[0]) is dict]
        usual = [(key, value) for key, value in tables if key.lower() in _USUAL_KEYS]
        if len(tables) > 1 and len(usual) != 1:
            names = listed([key for key, _ in tables])
            raise InvalidInput(tr("The JSON holds several tables: {names}. Send one of them.", names=names))
        if tables:
            return (usual or tables)[0][1]
        level = [pair for _, value in level if isinstance(value, dict) for pair in value.items()]
    return None


def _keyed_table(document: dict[str, dict[str, Any]]) -> dict[str, Any] | None:
    """Reads objects that all have the same keys. Each is a row or a column, whichever gives columns of one type.

    The rows' keys become the first column. Returns None if they are digits, which only count the rows.
    """
    outer, inner = list(document), list(next(iter(document.values())))
    if all(map(str.isdigit, inner)):
        return None
    by_outer = [[document[first][second] for second in inner] for first in outer]
    by_inner = [list(cells) for cells in zip(*by_outer, strict=True)]
    outer_are_rows = all(map(_has_one_type, by_inner))
    if outer_are_rows == all(map(_has_one_type, by_outer)):
        raise InvalidInput(
            tr(
                "The JSON's keys {names} could be its rows or its columns. Send a list of objects, one for each row.",
                names=listed(outer, 3),
            )
        )
    keys, names, rows = (outer, inner, by_outer) if outer_are_rows else (inner, outer, by_inner)
    return {"columns": ["", *names], "rows": [[key, *row] for key, row in zip(keys, rows, strict=True)]}


def _has_one_type(cells: list[Any]) -> bool:
    return len({float if type(cell) is int else type(cell) for cell in cells if cell is not None}) <= 1
