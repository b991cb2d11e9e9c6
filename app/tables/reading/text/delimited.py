"""Reads delimited text: column by column where the file is regular, and record by record where it is not."""

import re

import numpy as np
import polars as pl

from app.errors import OverLimit
from app.limits import Limits
from app.messages import tr, trn
from app.schema import Notice
from app.tables.output import GUARDED_FORMULA
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.grid import basket_source, collect, table_source
from app.tables.reading.layout.find import TAIL_LINES, find_layout
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record, Records, with_doubled_quotes
from app.tables.reading.text.delimiter import find_basket_delimiter, find_delimiter, stated_delimiter
from app.tables.reading.text.regular import LONE_CR, UNUSED_SEPARATOR, read_regular, start_of_line
from app.tables.reading.text.scan import count_line_ends, count_lines
from app.tables.table import check_items, check_size
from app.tables.values.cells import clean_text

_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_HEAD_BYTES = 2**16
_SHEET_COLUMNS = 16_384


def read_delimited(data: bytes, encoding: str, options: ReadOptions, limits: Limits, expected: Expected) -> Source:
    """Reads delimited text into untyped columns. `data` is UTF-8, whatever `encoding` the file came in."""
    if b"\r" in data and (b"\n" not in data or (b'"' not in data and LONE_CR.search(data, 0, _HEAD_BYTES))):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    declared = _SEPARATOR_LINE.match(data)
    if declared:
        data = data[declared.end() :]  # Its line end stays, so that lines keep their numbers.
    delimiter, notices = _delimiter(data, declared and declared[1].decode(), options, expected)
    data = with_doubled_quotes(data, delimiter)
    read_as = ReadAs(format="csv", encoding=encoding, delimiter=delimiter or None)
    n_lines, n_filled = _count_within_limits(data, delimiter, options, limits)
    if options.layout == "baskets":
        return basket_source(Records(data.decode(), delimiter), read_as, options, limits)
    head = Records(_head(data, start_of_line(data, options.header_line or 1) + 16 * _HEAD_BYTES), delimiter)
    layout = find_layout(head, _tail(data, delimiter), options, limits, expected, head.exact_lines)
    check_size(max(0, min(n_filled, layout.last_line) - layout.first_line + 1), len(layout.names), limits)
    # Polars would set aside a whole row for each blank line.
    mostly_blank = (n_lines - n_filled) * len(layout.names) > len(data) + _HEAD_BYTES
    # A declared type and a model each need the cells as they are written.
    may_parse = expected is None and not options.types and options.decimal != ","
    body = None if mostly_blank else read_regular(data, delimiter, layout, limits, n_lines, may_parse)
    if body is None:
        records = Records(data.decode(), delimiter)
        body = collect(records, layout, limits)
        if lines := [line for line in records.stray_quote_lines if layout.top_line <= line <= layout.last_line]:
            detail = trn(
                "Kept as text: {n:,} opening quote without a closing one at the end of the cell, first on line {line}.",
                "Kept as text: {n:,} opening quotes without a closing one at the end of the cell, first on line "
                "{line}.",
                len(lines),
                line=lines[0],
            )
            layout.notices.append(Notice(code="stray_quotes", detail=detail))
    layout.notices += [] if expected else notices
    if b"'" in data or b"=" in data:
        layout.names = _unescape_formulas(pl.Series(layout.names)).to_list()
        body.columns = [_unescape_formulas(cells) if cells.dtype == pl.String else cells for cells in body.columns]
    return table_source(layout, body, read_as, options, expected)


def _delimiter(data: bytes, declared: str | None, options: ReadOptions, expected: Expected) -> tuple[str, list[Notice]]:
    if given := options.delimiter or declared:
        return stated_delimiter(given), []
    start = start_of_line(data, options.header_line or 1)
    end = start_of_line(data, options.last_line + 1) if options.last_line else len(data)
    head = _head(data[start : min(end, start + 16 * _HEAD_BYTES)], _HEAD_BYTES)
    if options.layout == "baskets":
        return find_basket_delimiter(head), []
    return find_delimiter(head, [*map(clean_text, expected or ())])


def _count_within_limits(data: bytes, delimiter: str, options: ReadOptions, limits: Limits) -> tuple[int, int]:
    """Counts all lines and the non-blank ones. A file far past a limit is refused before it is split."""
    # A delimiter of several bytes is counted by its last, which is near enough.
    separator = (delimiter or UNUSED_SEPARATOR).encode()[-1]
    n_lines, n_filled, widest = count_lines(np.frombuffer(data, np.uint8), separator)
    # A spreadsheet may save separators for all its empty columns, and a basket has no columns.
    if widest > limits.max_columns + _SHEET_COLUMNS and options.layout == "table":
        check_size(0, widest, limits)
    if n_lines - n_filled > limits.max_rows + _HEAD_BYTES:
        raise OverLimit(
            tr(
                "The file has {count:,} blank lines, and max_rows is {limit:,}.",
                count=n_lines - n_filled,
                limit=limits.max_rows,
            )
        )
    if options.layout == "baskets":
        check_size(n_filled - bool(options.header), 1, limits)
        check_items(data.count(delimiter.encode()) if delimiter else 0, limits)
    return n_lines, n_filled


def _unescape_formulas(cells: pl.Series) -> pl.Series:
    """Removes the escapes that keep a spreadsheet from evaluating a cell, as in '=1+1 and ="007"."""
    if cells.str.starts_with('="').any():
        cells = cells.str.replace('^="([^"]*)"$', "$1")
    return cells.str.replace(GUARDED_FORMULA, "$1") if cells.str.starts_with("'").any() else cells


def _head(data: bytes, size: int) -> str:
    """Decodes the first lines: about `size` bytes of them, and a few however long they are."""
    end = 0
    for least in (0, 0, 0, size):
        line_end = re.compile(rb"[\r\n]{1,100}").search(data, max(end, least))
        end = line_end.end() if line_end else len(data)
    return data[:end].decode(errors="ignore")  # `data` may end within a character.


def _tail(data: bytes, delimiter: str) -> list[Record]:
    """Splits the last lines into records."""
    start, window = len(data), max(0, len(data) - 2 * _HEAD_BYTES)
    for count in range(TAIL_LINES):
        start = data.rfind(b"\n", 0, start - 1) + 1 if start else 0
        if start <= window and count > 3:
            break
    offset = count_line_ends(np.frombuffer(data, np.uint8)[: start + 1])
    return [Record(offset + line, cells) for line, cells in Records(data[start:].decode(), delimiter)]
