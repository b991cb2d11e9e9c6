"""Turns the rows of a text file or a sheet into named columns of text."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import Message, joined, tr, trn
from app.schema import Notice
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.inline import BASKET_COLUMN
from app.tables.reading.layout.block import kind_of
from app.tables.reading.layout.find import Layout, stated_lines
from app.tables.reading.layout.totals import find_totals
from app.tables.reading.layout.warnings import of_left_out
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record
from app.tables.table import check_size
from app.tables.values.cells import PADDING, clean_text
from app.tables.values.convert import lists_of

_BATCH_CELLS = 100_000


@dataclass
class Body:
    """The table's rows. A column is text, unless its plain numbers have been parsed already."""

    columns: list[pl.Series]
    lines: pl.Series
    """The line on which each row starts."""
    blank_lines: pl.Series
    short_rows: int

    def drop(self, rows: Iterable[int]) -> None:
        kept = ~pl.int_range(len(self.lines), eager=True).is_in(list(rows))
        self.columns, self.lines = [cells.filter(kept) for cells in self.columns], self.lines.filter(kept)


def collect(records: Iterable[Record], layout: Layout, limits: Limits) -> Body:
    """Gathers the data rows into columns. Skips blank rows, pads short ones and refuses long ones."""
    width, named_width, short_rows = len(layout.names), layout.named_width, 0
    lines, blank_lines = array("q"), array("q")

    def rows() -> Iterator[list[str]]:
        nonlocal short_rows
        for line, cells in records:
            if line < layout.first_line:
                continue
            if line > layout.last_line:
                return
            if not "".join(cells).strip(PADDING):
                blank_lines.append(line)
                continue
            if len(cells) > width and any(map(clean_text, cells[width:])):
                raise _too_long(line, cells, layout)
            lines.append(line)
            short_rows += len(cells) < named_width
            yield cells if len(cells) == width else cells[:width] + [""] * (width - len(cells))

    batches, remaining = [], rows()
    while batch := list(islice(remaining, _BATCH_CELLS // width + 1)):
        check_size(len(lines), width, limits)
        batches.append(pl.Series([cell for row in batch for cell in row], dtype=pl.String))
    cells = pl.concat(batches, rechunk=True) if batches else pl.Series(dtype=pl.String)
    cells = cells.replace("", None)
    columns = [cells.gather_every(width, index) for index in range(width)]
    return Body(columns, pl.Series(np.asarray(lines)), pl.Series(np.asarray(blank_lines)), short_rows)


def _too_long(line: int, cells: list[str], layout: Layout) -> InvalidInput:
    count, width = len(cells), len(layout.names)
    if layout.header:
        cause = tr(
            "Line {line} has {count:,} cells, but the header has {width:,}.", line=line, count=count, width=width
        )
    else:
        cause = tr(
            "Line {line} has {count:,} cells, but the first rows have {width:,}.", line=line, count=count, width=width
        )
    advice = tr(
        "Put quotes around a cell that holds the delimiter, or state the delimiter. "
        "If each line is a list of items, set layout=baskets."
    )
    return InvalidInput(joined([cause, advice]), code="ragged_row")


def _blank_row_warnings(count: int) -> list[Notice]:
    detail = trn("Skipped {n:,} blank row.", "Skipped {n:,} blank rows.", count)
    return [Notice(code="blank_rows", detail=detail)] if count else []


def table_source(layout: Layout, body: Body, read_as: ReadAs, options: ReadOptions, expected: Expected) -> Source:
    """Leaves out the empty columns and the rows that are not data, and reports how the table was found."""
    names, columns = list(layout.names), body.columns
    # Trailing separators leave columns with neither a name nor a value. In a file without names, a model may need them.
    fewest = len(options.column_names() or ()) or (len(names) if expected is not None and not layout.header else 1)
    while len(names) > fewest and not names[-1] and _is_empty(columns[-1]):
        del names[-1], columns[-1]
    notices = list(layout.notices)

    def leave_out(labels: dict[int, str], code: str, reason: Message) -> None:
        if labels:
            notices.append(of_left_out(code, reason, [(body.lines[row], text) for row, text in labels.items()]))
            body.drop(labels)

    if not options.keep_all_rows:
        leave_out(_repeats_of_header(names, columns), "repeated_header", tr("Left out as a repeat of the header"))
        totals = find_totals(body.columns, options.decimal, strict=expected is not None)
        leave_out(totals, "totals_row", tr("Left out as a total of other rows"))
    last_line = body.lines[-1] if len(body.lines) else None
    notices += _blank_row_warnings(int((body.blank_lines < (last_line or 0)).sum()))
    if body.short_rows:
        detail = trn(
            "Padded {n:,} short row with missing values.",
            "Padded {n:,} short rows with missing values.",
            body.short_rows,
        )
        notices.append(Notice(code="short_rows", detail=detail))
    found = {"header": layout.header, "header_line": layout.top_line if layout.header else None, "last_line": last_line}
    read_as = read_as.model_copy(update=found | {"skipped_rows": layout.top_line - 1})
    return Source(names, body.columns, read_as, notices, has_parsed_numbers=True)


def _is_empty(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and not cells.str.strip_chars(PADDING).str.len_bytes().max()


def _repeats_of_header(names: list[str], columns: list[pl.Series]) -> dict[int, str]:
    """Finds the rows that repeat the header, as pages and joined files do. In one column, that may be a value."""
    named = [(name, cells) for name, cells in zip(names, columns, strict=True) if name]
    if len(named) < 2 or not any(kind_of(name) == "word" for name, _ in named):
        return {}
    if any(cells.dtype != pl.String and kind_of(name) == "word" for name, cells in named):
        return {}
    named = [(name, cells) for name, cells in named if cells.dtype == pl.String]
    rows = named[-1][1].str.contains(named[-1][0], literal=True).arg_true()
    for name, cells in named:
        if rows.is_empty():
            break
        rows = rows.filter(cells.gather(rows).str.strip_chars(PADDING) == name)
    return dict.fromkeys(rows, named[0][0])


def basket_source(records: Iterable[Record], read_as: ReadAs, options: ReadOptions, limits: Limits) -> Source:
    """Reads each row as a basket of items. The first row is a header only if the options say so."""
    items: list[str] = []
    lengths: list[int] = []
    blank_rows, header_due = 0, bool(options.header)
    for _, cells in stated_lines(records, options):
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
