"""Reads delimited text: with Polars where the file is regular, and record by record where it is not."""

import re

import polars as pl

from app.limits import Limits
from app.schema import Notice
from app.tables.assemble import Expected, Source
from app.tables.cells import PADDING, counted
from app.tables.delimiter import find_basket_delimiter, find_delimiter, stated_delimiter
from app.tables.grid import Body, Plan, basket_source, collect, plan_table, table_source
from app.tables.output import GUARDED_FORMULA
from app.tables.reading import ReadAs, ReadOptions
from app.tables.records import ONE_COLUMN, WHITESPACE, Records
from app.tables.table import check_size

_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n\x80-\xff])"?[,;\t]*(?=[\r\n])', re.IGNORECASE)
_HEAD_BYTES = 2**16
_UNUSED_SEPARATOR = "\x1f"


def read_delimited(data: bytes, encoding: str, options: ReadOptions, limits: Limits, expected: Expected) -> Source:
    """`data` is UTF-8, whatever `encoding` the file came in."""
    declared = _SEPARATOR_LINE.match(data)
    if declared:
        data = data[declared.end() :]  # Its line end stays, so that lines keep their numbers.
    head = _head(data, _HEAD_BYTES)
    if options.delimiter:
        delimiter = stated_delimiter(options.delimiter)
    elif declared:
        delimiter = stated_delimiter(declared[1].decode())
    else:
        delimiter = find_basket_delimiter(head) if options.layout == "baskets" else find_delimiter(head, expected or ())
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
    if b"'" in data:
        # A download guards formulas with an apostrophe, which is no part of the value.
        plan.names = [re.sub(GUARDED_FORMULA, r"\1", name) for name in plan.names]
        guarded = [cells for cells in body.frame if cells.str.starts_with("'").any()]
        body.frame = body.frame.with_columns(cells.str.replace(GUARDED_FORMULA, "$1") for cells in guarded)
    return table_source(plan, body, read_as, options, expected)


def _head(data: bytes, size: int) -> str:
    """Whole lines from the start: about `size` bytes of them, and a few however long they are."""
    end = 0
    for least in (0, 0, 0, size):
        line_end = re.compile(rb"[\r\n]+").search(data, max(end, least))
        end = line_end.end() if line_end else len(data)
    return data[:end].decode()


def _read_regular(data: bytes, delimiter: str, plan: Plan, limits: Limits) -> Body | None:
    """None wherever Polars might read the file differently from `Records`, or could not name the line at fault."""
    separator = delimiter or _UNUSED_SEPARATOR
    if delimiter == WHITESPACE or not separator.isascii() or any("\n" in name for name in plan.names):
        return None
    quoted, width = b'"' in data, len(plan.names)
    if (quoted or b"\r" in data) and not _is_regular(data, separator, quoted):
        return None
    start = _start_of_line(data, plan.first_line)
    if start == len(data) or data.count(b'"', 0, start) % 2:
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
            n_rows=most_rows,
        )
    except pl.exceptions.PolarsError:
        return None
    blank = _blank_rows(frame)
    check_size(frame.height - len(blank), width, limits)
    if frame.height == most_rows:
        return None
    filled = frame.filter(~pl.int_range(pl.len()).is_in(blank.implode())) if len(blank) else frame
    if delimiter != ONE_COLUMN and filled.to_series(width - 1).has_nulls():
        # Polars pads short rows without a word. The count of separators shows whether there were any.
        in_cells = sum(cells.str.count_matches(separator, literal=True).sum() for cells in frame) if quoted else 0
        separators = data.count(separator.encode(), start) - in_cells
        if separators not in (frame.height * (width - 1), filled.height * (width - 1)):
            return None
    return Body(filled, len(blank))


def _is_regular(data: bytes, separator: str, quoted: bool) -> bool:
    """No lone CR, quotes only around whole cells, and no quoted cell that might be several rows."""
    text = pl.Series([data]).cast(pl.String)
    if not quoted:
        return not text.str.contains(r"\r[^\n]").item()
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"\r\n]|"")*"|"(?:[^"\r{mark}]|\r\n|"")*"|(?: *[^ "\r\n{mark}][^"\r\n{mark}]*| *))'
    return bool(text.str.contains(rf"\A{cell}(?:(?:{mark}|\r?\n){cell})*\z").item())


def _start_of_line(data: bytes, line: int) -> int:
    position = 0
    for _ in range(line - 1):
        position = data.find(b"\n", position) + 1 or len(data)
    return position


def _blank_rows(frame: pl.DataFrame) -> pl.Series:
    blank = pl.all().str.strip_chars(PADDING).str.len_bytes().fill_null(0) == 0
    rows = frame[:, :1].select(blank).to_series().arg_true()
    return rows.filter(frame[rows].select(pl.all_horizontal(blank)).to_series()) if len(rows) else rows
