"""Turns the rows of a text file or a sheet into named columns of text."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from app.errors import InvalidInput, listed, shown
from app.limits import Limits
from app.messages import joined, tr, trn
from app.schema import Notice
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.header import extent, find_start
from app.tables.reading.inline import BASKET_COLUMN
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record
from app.tables.table import check_size
from app.tables.values.cells import PADDING, clean_text
from app.tables.values.convert import lists_of
from app.tables.values.wording import at_row

_HEAD_ROWS = 150
_HEAD_CELLS = 200_000
_BATCH_CELLS = 100_000


@dataclass
class Plan:
    """The table's header and first data line, as detected from the first rows."""

    names: list[str]
    """The column names, blank where the file gives none."""
    first_line: int
    """Data starts at this line or after it."""
    header: bool
    skipped_rows: int
    notices: list[Notice]

    @property
    def named_width(self) -> int:
        """The number of columns up to the last named one. A row with fewer cells counts as short."""
        return extent(self.names) or len(self.names)


@dataclass
class Body:
    frame: pl.DataFrame
    blank_rows: int = 0
    short_rows: int = 0


def empty_file() -> InvalidInput:
    return InvalidInput(tr("The file is empty: it has no rows."), code="empty_table")


def _head(records: Iterable[Record], limits: Limits) -> list[Record]:
    """Returns the first rows with their cells cleaned, and each run of blank rows reduced to one."""
    head: list[Record] = []
    n_cells = 0
    for line, cells in records:
        if len(cells) > limits.max_columns:
            check_size(0, extent(cells), limits)
        row = [clean_text(cell) for cell in cells[: limits.max_columns]]
        if any(row) or (head and any(head[-1].cells)):
            head.append(Record(line, row))
            n_cells += len(row)
        if len(head) >= _HEAD_ROWS or (n_cells > _HEAD_CELLS and len(head) > 10):
            break
    if not head:
        raise empty_file()
    return head


def plan_table(records: Iterable[Record], options: ReadOptions, limits: Limits, expected: Expected) -> Plan:
    head = _head(records, limits)
    stated = options.column_names()
    known = [clean_text(name) for name in stated or expected or ()]
    start = find_start([record.cells for record in head], options.header, known)
    line, top = head[start.row]
    # Whoever has names of their own for the columns most likely has a file without any.
    named_elsewhere = stated or (known and all(re.fullmatch(r"c\d+", name) for name in known))
    header = start.header and not (named_elsewhere and not start.sure)
    notices = []
    if titles := [record for record in head[: start.row] if any(record.cells)]:
        first = next(filter(None, titles[0].cells))
        detail = trn(
            "Skipped {n:,} row above the table, starting with {text}.",
            "Skipped {n:,} rows above the table, starting with {text}.",
            line - 1,
            text=shown(first),
        )
        notices.append(Notice(code="skipped_rows", detail=detail))
    if not start.sure:
        notices.append(_header_warning(line, top, header))
    names = [" ".join(name.splitlines()) for name in top] if header else [""] * len(top)
    if not header:
        names += [""] * (_usual_width(head[start.row :], len(stated or ())) - len(names))
    # A header can span lines, so data starts where the next record does.
    data = head[start.row + header :]
    return Plan(names, data[0].line if data else sys.maxsize, header, line - 1, notices)


def _header_warning(line: int, cells: list[str], is_header: bool) -> Notice:
    start = listed(cells, 4)
    if is_header:
        detail = tr(
            "Line {line} ({cells}) was read as the column names. If it holds data, send header=false.",
            line=line,
            cells=start,
        )
    else:
        detail = tr(
            "Line {line} ({cells}) was read as data. If it holds names, send header=true.", line=line, cells=start
        )
    return Notice(code="header_guessed", detail=detail)


def _usual_width(records: Sequence[Record], at_least: int) -> int:
    widths = sorted(len(cells) for _, cells in records if any(cells))
    return max(widths[len(widths) // 2], min(at_least, widths[-1]))


def collect(records: Iterable[Record], plan: Plan, limits: Limits) -> Body:
    """Gathers the data rows into columns. Skips blank rows, pads short ones and refuses long ones."""
    width, named_width, body = len(plan.names), plan.named_width, Body(pl.DataFrame())

    def rows() -> Iterator[list[str]]:
        for line, cells in records:
            if line < plan.first_line:
                continue
            if not "".join(cells).strip(PADDING):
                body.blank_rows += 1
            elif len(cells) == width:
                yield cells
            elif len(cells) < width:
                body.short_rows += len(cells) < named_width
                yield cells + [""] * (width - len(cells))
            elif any(map(clean_text, cells[width:])):
                raise _too_long(line, cells, plan)
            else:
                yield cells[:width]

    batches, n_rows, remaining = [], 0, rows()
    while batch := list(islice(remaining, _BATCH_CELLS // width + 1)):
        n_rows += len(batch)
        check_size(n_rows, width, limits)
        batches.append(pl.Series([cell for row in batch for cell in row], dtype=pl.String))
    cells = pl.concat(batches, rechunk=True) if batches else pl.Series(dtype=pl.String)
    cells = cells.replace("", None)
    body.frame = pl.DataFrame({str(index): cells.gather_every(width, index) for index in range(width)})
    return body


def _too_long(line: int, cells: list[str], plan: Plan) -> InvalidInput:
    count, width = len(cells), len(plan.names)
    if plan.header:
        cause = tr(
            "Line {line} has {count:,} cells, but the header has {width:,}.", line=line, count=count, width=width
        )
    else:
        cause = tr(
            "Line {line} has {count:,} cells, but the first rows have {width:,}.", line=line, count=count, width=width
        )
    advice = tr(
        "Put quotes around a cell that holds the delimiter, or state the delimiter. "
        "If each line is a list of items, send layout=baskets."
    )
    return InvalidInput(joined([cause, advice]), code="ragged_row")


def _blank_row_warnings(count: int) -> list[Notice]:
    detail = trn("Skipped {n:,} blank row.", "Skipped {n:,} blank rows.", count)
    return [Notice(code="blank_rows", detail=detail)] if count else []


def table_source(plan: Plan, body: Body, read_as: ReadAs, options: ReadOptions, expected: Expected) -> Source:
    notices = plan.notices + _blank_row_warnings(body.blank_rows)
    if body.short_rows:
        detail = trn(
            "Padded {n:,} short row with missing values.",
            "Padded {n:,} short rows with missing values.",
            body.short_rows,
        )
        notices.append(Notice(code="short_rows", detail=detail))
    names, columns = list(plan.names), body.frame.get_columns()
    # Trailing separators leave columns with neither a name nor a value. In a file without names, a model may need them.
    fewest = len(options.column_names() or ()) or (len(names) if expected is not None and not plan.header else 1)
    while len(names) > fewest and not names[-1] and not columns[-1].str.strip_chars(PADDING).str.len_bytes().max():
        del names[-1], columns[-1]
    if plan.header and (repeats := _repeats_of_header(names, body.frame)):
        detail = trn(
            "The header recurs in {n:,} row, kept as data: first {example}.",
            "The header recurs in {n:,} rows, kept as data: first {example}.",
            len(repeats),
            example=at_row(repeats[0], names),
        )
        notices.append(Notice(code="repeated_header", detail=detail))
    read_as = read_as.model_copy(update={"header": plan.header, "skipped_rows": plan.skipped_rows})
    return Source(names, columns, read_as, notices)


def _repeats_of_header(names: list[str], frame: pl.DataFrame) -> list[int]:
    rows = (frame.to_series(len(names) - 1) == names[-1]).arg_true().head(1_000)
    return [row for row in rows if [cell or "" for cell in frame.row(row)[: len(names)]] == names]


def basket_source(records: Iterable[Record], read_as: ReadAs, options: ReadOptions, limits: Limits) -> Source:
    """Reads each row as a basket of items. The first row is a header only if the options say so."""
    items: list[str] = []
    lengths: list[int] = []
    blank_rows, header_due = 0, bool(options.header)
    for _, cells in records:
        basket = [cell for cell in cells if cell.strip(PADDING)]
        if not basket:
            blank_rows += 1
        elif header_due:
            header_due = False
        else:
            items += basket
            lengths.append(len(basket))
            if len(lengths) > limits.max_rows:
                break
    check_size(len(lengths), 1, limits)
    baskets = lists_of(pl.Series(items, dtype=pl.String), pl.Series(lengths, dtype=pl.Int64))
    read_as = read_as.model_copy(update={"header": bool(options.header), "layout": "baskets"})
    return Source([BASKET_COLUMN], [baskets], read_as, _blank_row_warnings(blank_rows))
