"""From the rows of a text file or a sheet to named columns of text."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from app.errors import InvalidInput, listed, shown
from app.limits import Limits
from app.schema import Notice
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.header import extent, find_start
from app.tables.reading.inline import BASKET_COLUMN
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record
from app.tables.table import check_size
from app.tables.values.cells import PADDING, at_row, clean_text, counted
from app.tables.values.convert import lists_of

_HEAD_ROWS = 150
_HEAD_CELLS = 200_000
_BATCH_CELLS = 100_000


@dataclass
class Plan:
    """What the first rows tell about the table."""

    names: list[str]
    """One per cell of a row, blank where the file gives none."""
    first_line: int
    """Data starts at this line or after it."""
    header: bool
    skipped_rows: int
    notices: list[Notice]

    @property
    def named_width(self) -> int:
        """A row that reaches the last name is not short, whatever separators trail the header."""
        return extent(self.names) or len(self.names)


@dataclass
class Body:
    frame: pl.DataFrame
    blank_rows: int = 0
    short_rows: int = 0


def empty_file() -> InvalidInput:
    return InvalidInput("The file is empty: it has no rows.", code="empty_table")


def _head(records: Iterable[Record], limits: Limits) -> list[Record]:
    """The first rows, clean. One blank row stands for a run of them."""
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
        detail = f"Skipped {counted(line - 1, 'row')} above the table, starting with {shown(first)}."
        notices.append(Notice(code="skipped_rows", detail=detail))
    if not start.sure:
        reading, fix = (
            ("the column names", "data, send header=false") if header else ("data", "names, send header=true")
        )
        detail = f"Line {line} ({listed(top, 4)}) was read as {reading}. If it holds {fix}."
        notices.append(Notice(code="header_guessed", detail=detail))
    names = [" ".join(name.splitlines()) for name in top] if header else [""] * len(top)
    if not header:
        names += [""] * (_usual_width(head[start.row :], len(stated or ())) - len(names))
    # A header can span lines, so data starts where the next record does.
    data = head[start.row + header :]
    return Plan(names, data[0].line if data else sys.maxsize, header, line - 1, notices)


def _usual_width(records: Sequence[Record], at_least: int) -> int:
    widths = sorted(len(cells) for _, cells in records if any(cells))
    return max(widths[len(widths) // 2], min(at_least, widths[-1]))


def collect(records: Iterable[Record], plan: Plan, limits: Limits) -> Body:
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
    return InvalidInput(
        f"Line {line} has {len(cells):,} cells, but {'the header has' if plan.header else 'the first rows have'} "
        f"{len(plan.names):,}. Put quotes around a cell that holds the delimiter, or state the delimiter. "
        "If each line is a list of items, send layout=baskets.",
        code="ragged_row",
    )


def _skipped(count: int) -> list[Notice]:
    return [Notice(code="blank_rows", detail=f"Skipped {counted(count, 'blank row')}.")] if count else []


def table_source(plan: Plan, body: Body, read_as: ReadAs, options: ReadOptions, expected: Expected) -> Source:
    notices = plan.notices + _skipped(body.blank_rows)
    if body.short_rows:
        detail = f"Padded {counted(body.short_rows, 'short row')} with missing values."
        notices.append(Notice(code="short_rows", detail=detail))
    names, columns = list(plan.names), body.frame.get_columns()
    # Trailing separators leave columns with neither a name nor a value. In a file without names, a model may need them.
    fewest = len(options.column_names() or ()) or (len(names) if expected is not None and not plan.header else 1)
    while len(names) > fewest and not names[-1] and not columns[-1].str.strip_chars(PADDING).str.len_bytes().max():
        del names[-1], columns[-1]
    if plan.header and (repeats := _repeats_of_header(names, body.frame)):
        detail = (
            f"The header recurs in {counted(len(repeats), 'row')}, kept as data: first {at_row(repeats[0], names)}."
        )
        notices.append(Notice(code="repeated_header", detail=detail))
    read_as = read_as.model_copy(update={"header": plan.header, "skipped_rows": plan.skipped_rows})
    return Source(names, columns, read_as, notices)


def _repeats_of_header(names: list[str], frame: pl.DataFrame) -> list[int]:
    rows = (frame.to_series(len(names) - 1) == names[-1]).arg_true().head(1_000)
    return [row for row in rows if [cell or "" for cell in frame.row(row)[: len(names)]] == names]


def basket_source(records: Iterable[Record], read_as: ReadAs, options: ReadOptions, limits: Limits) -> Source:
    """Every row is a basket, unless the sender says that the first is a header."""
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
    return Source([BASKET_COLUMN], [baskets], read_as, _skipped(blank_rows))
