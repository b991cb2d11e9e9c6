"""Reads delimited text: with Polars where the file is regular, and record by record where it is not."""

import re
from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.compiled import compiled
from app.limits import Limits
from app.schema import Notice
from app.tables.assemble import Expected, Source
from app.tables.cells import PADDING, clean_text, counted
from app.tables.delimiter import doubts, find_basket_delimiter, find_delimiter, stated_delimiter
from app.tables.grid import Body, Plan, basket_source, collect, plan_table, table_source
from app.tables.output import GUARDED_FORMULA
from app.tables.reading import ReadAs, ReadOptions
from app.tables.records import WHITESPACE, Records
from app.tables.table import check_size

_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_HEAD_BYTES = 2**16
_UNUSED_SEPARATOR = "\x1f"
_LONE_CR = re.compile(rb"\r(?!\n)")
_LF, _CR, _QUOTE = b'\n\r"'
_IRREGULAR = -1


def read_delimited(data: bytes, encoding: str, options: ReadOptions, limits: Limits, expected: Expected) -> Source:
    """`data` is UTF-8, whatever `encoding` the file came in."""
    if b"\r" in data and (b"\n" not in data or (b'"' not in data and _LONE_CR.search(data, 0, _HEAD_BYTES))):
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    declared = _SEPARATOR_LINE.match(data)
    if declared:
        data = data[declared.end() :]  # Its line end stays, so that lines keep their numbers.
    head = _head(data, _HEAD_BYTES)
    if options.delimiter:
        delimiter = stated_delimiter(options.delimiter)
    elif declared:
        delimiter = stated_delimiter(declared[1].decode())
    else:
        delimiter = (
            find_basket_delimiter(head)
            if options.layout == "baskets"
            else find_delimiter(head, [*map(clean_text, expected or ())])
        )
    read_as = ReadAs(format="csv", encoding=encoding, delimiter=delimiter or None)
    if options.layout == "baskets":
        return basket_source(Records(data.decode(), delimiter), read_as, options, limits)
    plan = plan_table(Records(_head(data, 16 * _HEAD_BYTES), delimiter), options, limits, expected)
    body = _read_regular(data, delimiter, plan, limits)
    if body is None:
        records = Records(data.decode(), delimiter)
        body = collect(records, plan, limits)
        if lines := records.stray_quote_lines:
            detail = (
                f"Kept as text: {counted(len(lines), 'opening quote')} without a closing one at the end of the cell, "
                f"first on line {lines[0]}."
            )
            plan.notices.append(Notice(code="stray_quotes", detail=detail))
    if not (options.delimiter or declared or expected):
        plan.notices += doubts(head, delimiter)
    if b"'" in data or b"=" in data:
        plan.names = [re.sub(GUARDED_FORMULA, r"\1", name) for name in plan.names]
        body.frame = pl.DataFrame([_unguarded(cells) for cells in body.frame])
    return table_source(plan, body, read_as, options, expected)


def _unguarded(cells: pl.Series) -> pl.Series:
    """Exports keep a spreadsheet from reading a cell by writing '=1+1 or ="007". The guard is no part of the value."""
    if cells.str.starts_with('="').any():
        cells = cells.str.replace('^="([^"]*)"$', "$1")
    return cells.str.replace(GUARDED_FORMULA, "$1") if cells.str.starts_with("'").any() else cells


def _head(data: bytes, size: int) -> str:
    """Whole lines from the start: about `size` bytes of them, and a few however long they are."""
    end = 0
    for least in (0, 0, 0, size):
        line_end = re.compile(rb"[\r\n]{1,100}").search(data, max(end, least))
        end = line_end.end() if line_end else len(data)
    return data[:end].decode()


def _read_regular(data: bytes, delimiter: str, plan: Plan, limits: Limits) -> Body | None:
    """None wherever Polars might read the file differently from `Records`, or could not name the line at fault."""
    separator = delimiter or _UNUSED_SEPARATOR
    start, width = _start_of_line(data, plan.first_line), len(plan.names)
    if delimiter == WHITESPACE or not separator.isascii() or start == len(data) or _LONE_CR.search(data, 0, start):
        return None
    scan = cache(
        lambda: _count_short_rows(np.frombuffer(data, np.uint8, offset=start), ord(separator), plan.named_width)
    )
    quoted = data.find(b'"', start) >= 0
    if (quoted or b"\r" in data) and scan() == _IRREGULAR:
        return None
    most_rows = min(limits.max_rows, limits.max_cells // width) + 1
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            skip_lines=plan.first_line - 1,
            schema=dict.fromkeys(map(str, range(width)), pl.String),
            missing_columns="insert",
            n_rows=most_rows,
        )
    except pl.exceptions.PolarsError:
        return None
    blank = _blank_rows(frame)
    check_size(frame.height - len(blank), width, limits)
    if frame.height == most_rows:
        return None
    filled = frame.filter(~pl.int_range(pl.len()).is_in(blank.implode())) if len(blank) else frame
    return Body(filled, len(blank), scan() if filled.to_series(plan.named_width - 1).has_nulls() else 0)


@compiled
def _count_short_rows(text: NDArray[np.uint8], separator: int, width: int) -> int:
    """Polars pads short rows without a word, and reads stray quotes and lone CRs in its own way: those are irregular.

    So is a quoted cell with both a line break and a separator, which may be several rows between two stray quotes.
    """
    short_rows, cells, line_start, position, end = 0, 1, 0, 0, len(text)
    while position <= end:
        # Most bytes need no more than this. An unsigned index spares numba its check for negative ones.
        while position < end and text[np.uintp(position)] > _QUOTE:
            cells += text[np.uintp(position)] == separator
            position += 1
        byte = text[position] if position < end else _LF
        cells += byte == separator
        if byte == _LF:
            if cells < width:
                line = text[line_start:position]
                short_rows += ((line > _QUOTE) & (line != separator)).any()
            cells, line_start = 1, position + 1
        elif byte == _CR and position + 1 < end and text[position + 1] != _LF:
            return _IRREGULAR
        elif byte == _QUOTE:
            if position > line_start and text[position - 1] != separator:
                return _IRREGULAR
            position = _closing_quote(text, position, separator)
            if position == _IRREGULAR:
                return _IRREGULAR
        position += 1
    return short_rows


@compiled
def _closing_quote(text: NDArray[np.uint8], opening: int, separator: int) -> int:
    position, has_break, has_separator = opening + 1, False, False
    while position < len(text):
        byte = text[position]
        if byte == _QUOTE:
            following = text[position + 1] if position + 1 < len(text) else _LF
            if following != _QUOTE:
                closes = following in (_LF, _CR) or following == separator
                return position if closes and not (has_break and has_separator) else _IRREGULAR
            position += 1
        has_break |= byte in (_LF, _CR)
        has_separator |= byte == separator
        position += 1
    return _IRREGULAR


def _start_of_line(data: bytes, line: int) -> int:
    position = 0
    while line > 1 and position < len(data):
        position, line = data.find(b"\n", position) + 1 or len(data), line - 1
    return position


def _blank_rows(frame: pl.DataFrame) -> pl.Series:
    blank = pl.all().str.strip_chars(PADDING).str.len_bytes().fill_null(0) == 0
    rows = frame[:, :1].select(blank).to_series().arg_true()
    return rows.filter(frame[rows].select(pl.all_horizontal(blank)).to_series()) if len(rows) else rows
