"""Reads a JSON or JSON Lines file."""

import re
from typing import Any

import orjson
from pydantic import ValidationError

from app.errors import InvalidInput, listed
from app.limits import Limits
from app.messages import joined, tr
from app.tables.reading.assemble import Source
from app.tables.reading.inline import InlineTable, inline_source
from app.tables.reading.json_text import checked_json
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.table import ColumnType, check_size

# "[id],[name]" and "{x},y" start delimited files.
_START = re.compile(rb"""\s*(?://[^\n]*\n\s*)*(?:\{\s*["'}]|\[\s*(?:[\[{"\]]|-?\d[^\]]*\]\s*\Z|\Z))""")
_FILLED_LINE = re.compile(rb"(?<![^\r\n])[ \t]*+[^\r\n]++")


def is_json(data: bytes) -> bool:
    return bool(_START.match(data[:4_096]))


def read_json(data: bytes, encoding: str, options: ReadOptions, limits: Limits) -> tuple[Source, dict[str, ColumnType]]:
    """Returns the file's columns, and the types that it declares."""
    read_as = ReadAs(format="json", encoding=encoding)
    data = checked_json(data, limits)
    try:
        document = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        document = _read_lines(data, error, limits)
        read_as.format = "jsonl"
    try:
        inline = InlineTable.model_validate(_as_inline(document, limits))
    except ValidationError as error:
        first = error.errors()[0]
        # Pydantic's own text for a validator's error is a plain copy, which cannot be translated.
        cause = first["ctx"]["error"].args[0] if first["type"] == "value_error" else first["msg"]
        fault = joined([".".join(map(str, first["loc"])), cause])
        raise InvalidInput(tr("The JSON is not a table: {fault}", fault=fault)) from None
    return inline_source(inline, read_as, options, limits), inline.types


def _read_lines(data: bytes, whole_error: orjson.JSONDecodeError, limits: Limits) -> list[Any]:
    rows: list[Any] = []
    for line in _FILLED_LINE.finditer(data):
        try:
            rows.append(orjson.loads(line[0]))
        except orjson.JSONDecodeError as error:
            number = len(data[: line.start() + 1].splitlines())
            number, cause = (number, error) if rows else (whole_error.lineno, whole_error)
            detail = tr(
                "The file is not valid JSON at line {line}, column {column}: {cause}. "
                "JSON has no comments, trailing commas, single quotes or NaN; a gap is null.",
                line=number,
                column=cause.colno,
                cause=cause.msg,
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
    tables = [key for key, value in document.items() if isinstance(value, list) and value and type(value[0]) is dict]
    if len(tables) > 1:
        raise InvalidInput(tr("The JSON holds several tables: {names}. Send one of them.", names=listed(tables)))
    if tables:
        return {"rows": document[tables[0]]}
    kinds = set(map(type, document.values()))
    if kinds == {list} and len(set(map(len, document.values()))) == 1:
        return {"columns": list(document), "rows": [list(row) for row in zip(*document.values(), strict=True)]}
    if kinds == {list}:
        lengths = listed(map(len, document.values()))
        raise InvalidInput(tr("The JSON's columns differ in length: {lengths}.", lengths=lengths))
    if kinds == {dict} and all(map(str.isdigit, document)):
        return {"rows": list(document.values())}
    if kinds == {dict} and all(key.isdigit() for cells in document.values() for key in cells):
        index = dict.fromkeys(key for cells in document.values() for key in cells)
        check_size(len(index), len(document), limits)
        return {"columns": list(document), "rows": [[cells.get(key) for cells in document.values()] for key in index]}
    return {"rows": [document]}
