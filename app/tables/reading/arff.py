"""Reads ARFF, the format of Weka and OpenML: a list of attributes, and then dense or sparse rows."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from typing import NamedTuple

import polars as pl

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import Message, tr
from app.tables.reading.assemble import Source
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import ReadAs
from app.tables.table import ColumnType, check_size
from app.tables.values.numbers import DecimalMark

_START = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
# A comment may follow the last cell of a line.
_CELL = re.compile(rf"\s*+({_QUOTED}|[^,%]*+)\s*+(?:(,)|%.*|$)")
_SPARSE_CELL = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,}}]*+)\s*+(?:(,)|\}}\s*+(?:%.*)?$)")
_NEEDS_PATTERN = re.compile(r"""['"%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_BATCH_CELLS = 100_000

Line = tuple[int, str]


class _Attribute(NamedTuple):
    name: str
    is_nominal: bool
    omitted: str | None
    """The value of a cell that a sparse row leaves out."""


def is_arff(data: bytes) -> bool:
    return bool(_START.match(data))


def read_arff(data: bytes, encoding: str, limits: Limits) -> tuple[Source, dict[str, ColumnType]]:
    """Returns the file's columns, and the types that it declares."""
    stripped = (line.decode().strip() for line in BytesIO(data))
    lines = ((number, line) for number, line in enumerate(stripped, 1) if line and line[0] != "%")
    attributes = _read_attributes(lines, limits)
    width, omitted = len(attributes), [attribute.omitted for attribute in attributes]
    # Each sparse row is counted as if it left out every cell.
    row_bytes, n_sparse = sum(len(cell or "") for cell in omitted), 0
    batches, n_rows = [pl.Series(dtype=pl.String)], 0
    while batch := list(islice(lines, _BATCH_CELLS // width + 1)):
        n_rows, n_sparse = n_rows + len(batch), n_sparse + sum(text[0] == "{" for _, text in batch)
        check_size(n_rows, width, limits)
        check_unpacked(n_sparse * row_bytes, limits)
        rows = (_sparse_row(line, omitted) if line[1][0] == "{" else _dense_row(line, width) for line in batch)
        batches.append(pl.Series([cell for row in rows for cell in row], dtype=pl.String))
    cells = pl.concat(batches, rechunk=True)
    source = Source(
        [attribute.name for attribute in attributes],
        [cells.gather_every(width, index) for index in range(width)],
        ReadAs(format="arff", encoding=encoding, header=True),
        decimal=DecimalMark(),
        is_typed=True,
    )
    return source, {attribute.name: "category" for attribute in attributes if attribute.is_nominal}


def _read_attributes(lines: Iterator[Line], limits: Limits) -> list[_Attribute]:
    """Reads the lines up to and including @data."""
    attributes: list[_Attribute] = []
    for number, text in islice(lines, 1, None):
        if text.lower().startswith("@data") and attributes:
            return attributes
        if not (match := _ATTRIBUTE.fullmatch(text)) or match[2].lower().startswith("relational"):
            raise _bad_line((number, text), tr("an @attribute of numbers, labels, strings or dates"))
        kind, is_nominal = match[2], match[2].startswith("{")
        if is_nominal:
            first = _CELL.match(kind[1:].rpartition("}")[0])
            omitted = _unquoted(first[1]) if first else None
        else:
            omitted = None if kind.lower().startswith(("string", "date")) else "0"
        attributes.append(_Attribute(_unquoted(match[1]) or "", is_nominal, omitted))
        check_size(0, len(attributes), limits)
    raise InvalidInput(tr("The ARFF file has no @data line."), code="unreadable_file")


def _dense_row(line: Line, width: int) -> list[str | None]:
    text = line[1]
    if "," not in text and "\t" in text:
        text = text.replace("\t", ",")
    if _NEEDS_PATTERN.search(text):
        cells = [_unquoted(match[1]) for match in islice(_matches(_CELL, text, 0), width + 2)]
    else:
        cells = [None if cell == "?" else cell for cell in text.split(",", width + 1)]
    if len(cells) == width + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != width:
        raise _bad_line(line, tr("a row with a value for each of the {count:,} attributes", count=width))
    return cells


def _sparse_row(line: Line, omitted: list[str | None]) -> list[str | None]:
    cells, is_closed = omitted.copy(), line[1][1:].strip() == "}"
    for match in _matches(_SPARSE_CELL, line[1], 1):
        if int(match[1]) >= len(cells):
            break
        cells[int(match[1])], is_closed = _unquoted(match[2]), not match[3]
    if not is_closed:
        raise _bad_line(line, tr("a sparse row with indices below {count:,}", count=len(cells)))
    return cells


def _matches(pattern: re.Pattern[str], text: str, position: int) -> Iterator[re.Match[str]]:
    """Yields consecutive matches, for as long as each ends in a comma."""
    while match := pattern.match(text, position):
        yield match
        if not match[pattern.groups]:
            return
        position = match.end()


def _unquoted(cell: str) -> str | None:
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return None if cell == "?" else cell


def _bad_line(line: Line, expected: Message) -> InvalidInput:
    detail = tr(
        "Line {line} of the ARFF file is {text}, which is not {expected}.",
        line=line[0],
        text=shown(line[1]),
        expected=expected,
    )
    return InvalidInput(detail, code="unreadable_file")
