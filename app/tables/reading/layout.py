"""Finds the table among the rows of a text file or a sheet: first its longest block, then its header and its end."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from app.errors import InvalidInput, listed, shown
from app.limits import Limits
from app.messages import tr, trn
from app.schema import Notice
from app.tables.reading.assemble import Expected
from app.tables.reading.block import Row, Shape, extent, longest_block
from app.tables.reading.footer import find_footer
from app.tables.reading.header import Header, find_first_row, find_header_top, is_header, read_header
from app.tables.reading.options import ReadOptions
from app.tables.reading.records import Record
from app.tables.reading.totals import left_out_warning
from app.tables.table import check_size
from app.tables.values.cells import PADDING, clean_text

TAIL_LINES = 300
"""How many of the last lines are searched for a footer."""
_HEAD_ROWS = 1_000
_HEAD_CELLS = 50_000
_FEW_ROWS = 30
_BELOW_HEADER = {
    "units": ("units_row", tr("Left out as units or a rule below the header")),
    "translation": ("repeated_header", tr("Left out as the header in another language")),
}


@dataclass
class Layout:
    """Where the table is, and what its columns are called."""

    names: list[str]
    """The column names, blank where the file gives none."""
    top_line: int
    """The line of the header, or else of the first data row."""
    header: bool
    first_line: int
    last_line: int
    """The data rows are those that start from `first_line` to this line."""
    notices: list[Notice] = field(default_factory=list)

    @property
    def named_width(self) -> int:
        """The number of columns up to the last named one. A row with fewer cells counts as short."""
        return extent(self.names) or len(self.names)


def empty_file() -> InvalidInput:
    return InvalidInput(tr("The file is empty: it has no rows."), code="empty_table")


def stated_lines(records: Iterable[Record], options: ReadOptions) -> Iterator[Record]:
    """Yields the records from `header_line` to `last_line`."""
    first, last = options.header_line or 1, options.last_line or sys.maxsize
    return (record for record in takewhile(lambda each: each.line <= last, records) if record.line >= first)


def find_layout(
    head: Iterable[Record],
    tail: Sequence[Record],
    options: ReadOptions,
    limits: Limits,
    expected: Expected,
    exact_lines: Collection[int] = (),
) -> Layout:
    """Finds the table from the file's first and last records. `exact_lines` are as in `Records`."""
    known = {clean_text(name) for name in options.column_names() or expected or ()}
    rows = _first_rows(stated_lines(head, options), known, limits)
    if options.header_line and (not rows or rows[0].line != options.header_line):
        raise InvalidInput(tr("header_line is {line}, but no row starts on that line.", line=options.header_line))
    if not rows:
        raise empty_file()
    if _has_row_names(rows, exact_lines):
        rows[0] = Row(rows[0].line, ["", *rows[0].cells])
    block = longest_block(rows)
    shape = Shape(rows, block)
    start, header, notices = _find_start(rows, block.start, shape, options, known, expected)
    top, data = rows[start], rows[start + (len(header.rows) + len(header.left_out) if header else 0) :]
    if header:
        names = header.names
        notices += _header_warnings(header)
    else:
        widths = sorted(len(row.cells) for row in data)
        names = [""] * max(len(top.cells), widths[len(widths) // 2], min(len(options.column_names() or ()), widths[-1]))
    if start:
        detail = trn(
            "Skipped {n:,} row above the table, starting with {text}. If it starts elsewhere, send header_line.",
            "Skipped {n:,} rows above the table, starting with {text}. If it starts elsewhere, send header_line.",
            top.line - 1,
            text=shown(rows[0].first),
        )
        notices.insert(0, Notice(code="skipped_rows", detail=detail))
    first_line, last_line = data[0].line if data else sys.maxsize, options.last_line or sys.maxsize
    if not (options.last_line or options.keep_all_rows):
        body = [record for record in tail if record.line >= first_line]
        if footer := find_footer(body, shape, strict=expected is not None):
            last_line, lines = footer[0].line - 1, [(row.line, row.first) for row in footer]
            notices.append(left_out_warning("footer_rows", tr("Left out as notes below the table"), lines))
    return Layout(names, top.line, header is not None, first_line, last_line, notices)


def _first_rows(records: Iterable[Record], known: set[str], limits: Limits) -> list[Row]:
    """Returns the first rows that are not blank."""
    rows: list[Row] = []
    n_cells, after_blank, most = 0, False, _HEAD_ROWS
    for line, cells in records:
        if len(cells) > limits.max_columns:
            check_size(0, extent(cells), limits)
        if is_filled := bool("".join(cells).strip(PADDING)):
            rows.append(Row(line, cells[: limits.max_columns], after_blank))
            n_cells += rows[-1].n_filled + len(rows[-1].cells) // 20
            if len(rows) == 1 and known and known.issubset(rows[0].cells):
                most = _FEW_ROWS
        after_blank = not is_filled
        if len(rows) >= most or (n_cells > _HEAD_CELLS and len(rows) > 10):
            break
    return rows


def _find_start(
    rows: list[Row], block_start: int, shape: Shape, options: ReadOptions, known: set[str], expected: Expected
) -> tuple[int, Header | None, list[Notice]]:
    """Returns the index of the table's first row, its header if it has one, and a warning if that was a guess."""
    start = 0 if options.header_line else find_first_row(rows, block_start, shape)
    if options.header is False:
        return start, None, []
    has_header, is_sure = (
        (True, True) if options.header or options.header_line else is_header(rows[start], rows[start + 1 :], shape)
    )
    if has_header and not options.header_line:
        start = find_header_top(rows, start, shape)
    header = read_header(rows[start:], shape, True, options.keep_all_rows)
    # A row with the names that the user or the model knows is the header, whatever it looks like.
    matches = [len(known.intersection(row.cells)) for row in (rows[:1] if options.header_line else rows)]
    most, best = max(matches), matches.index(max(matches))
    if most >= max(1, len(known.intersection(header.names))) and (best in (0, start) or 2 * most > len(known)):
        # The model takes any word in these columns, so no word there shows that a row is not data.
        for at, name in enumerate(rows[best].cells):
            if (expected or {}).get(name) in ("category", "text", "items"):
                shape.typed.pop(at, None)
            if (expected or {}).get(name) == "text":
                shape.prose.add(at)
        return best, read_header(rows[best:], shape, False, options.keep_all_rows), []
    # Whoever has names of their own for the columns most likely has a file without any.
    if not is_sure and (options.columns or (known and all(re.fullmatch(r"c\d+", name) for name in known))):
        has_header = False
    return start, header if has_header else None, [] if is_sure else [_guess_warning(rows[start], has_header)]


def _has_row_names(rows: list[Row], exact_lines: Collection[int]) -> bool:
    """Whether each row starts with a name for which the header has no cell, as R's write.table saves it."""
    top, *data = rows[:_FEW_ROWS]
    if not any(row.cells[-1] for row in data) or any(len(row.cells) != len(top.cells) + 1 for row in data):
        return False
    if top.has_values or data[0].after_blank or any(row.line not in exact_lines for row in (top, *data)):
        return False
    labels = [row.cells[0] for row in data]
    # Otherwise the second row is the header, below a title.
    starts_as_data = data[0].has_values or (top.n_filled > 1 and not any(row.has_values for row in data))
    return starts_as_data and len(set(labels)) == len(labels)


def _header_warnings(header: Header) -> list[Notice]:
    notices = [left_out_warning(*_BELOW_HEADER[kind], [(row.line, row.first)]) for kind, row in header.left_out]
    if len(header.rows) > 1:
        detail = tr(
            "Lines {first} to {last} were joined into the column names. To take one alone, send header_line={last}.",
            first=header.rows[0].line,
            last=header.rows[-1].line,
        )
        notices.append(Notice(code="joined_header", detail=detail))
    return notices


def _guess_warning(row: Row, has_header: bool) -> Notice:
    line, cells = row.line, listed(row.cells, 4)
    if has_header:
        detail = tr(
            "Line {line} ({cells}) was read as the column names. If it holds data, send header=false.",
            line=line,
            cells=cells,
        )
    else:
        detail = tr(
            "Line {line} ({cells}) was read as data. If it holds names, send header=true.", line=line, cells=cells
        )
    return Notice(code="header_guessed", detail=detail)
