"""Finds the table among the rows of a text file or a sheet: first its longest block, then its header and its end."""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, takewhile

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.schema import Notice
from app.tables.reading.assemble import Expected
from app.tables.reading.layout import warnings
from app.tables.reading.layout.block import Row, Shape, extent, is_blank, longest_block, rows_upwards
from app.tables.reading.layout.footer import find_footer
from app.tables.reading.layout.header import is_header, may_be_header_instead
from app.tables.reading.layout.header_rows import Header, find_header_top, read_header
from app.tables.reading.layout.neighbours import find_bounds
from app.tables.reading.layout.top import find_top
from app.tables.reading.options import ReadOptions
from app.tables.reading.records import Record
from app.tables.table import check_size
from app.tables.values.cells import clean_text

TAIL_LINES = 300
"""How many of the last lines are searched for a footer."""
_HEAD_ROWS = 1_000
_HEAD_CELLS = 50_000
_FEW_ROWS = 30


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
    first, next_table, doubtful = find_bounds(
        rows + _last_rows(tail, rows[-1].line, options), 0 if options.header_line else block.start
    )
    # Each row that is sent to a model needs its answer.
    if options.last_line or options.keep_all_rows or expected is not None:
        next_table, doubtful = None, []
    last_line = next_table.line - 1 if next_table else options.last_line or sys.maxsize
    if ends_in_head := last_line < rows[-1].line:
        rows = [row for row in rows if row.line <= last_line]
        block = block if block.stop <= len(rows) else longest_block(rows)
    shape = Shape(rows, block)

    start = 0 if options.header_line else first + find_top(rows[first:], block.start - first, shape)
    start, header, notices = _find_header(rows, start, shape, options, known, expected)
    data = rows[start + (header.n_rows if header else 0) :]
    first_line = data[0].line if data else sys.maxsize
    if start:
        notices.insert(0, warnings.of_skipped_rows(rows[0], rows[start]))
    notices += [warnings.of_possible_table(row) for row in doubtful if row.line > first_line][:1]

    if not (options.last_line or options.keep_all_rows):
        end = [record for record in tail if first_line <= record.line <= last_line]
        if footer := find_footer(reversed(data) if ends_in_head else rows_upwards(end), shape, expected is not None):
            last_line = footer[0].line - 1
            notices.append(warnings.of_footer(footer))
    if next_table:
        notices.append(warnings.of_other_table(next_table))
    names = header.names if header else [""] * _unnamed_width(data, options)
    return Layout(names, rows[start].line, header is not None, first_line, last_line, notices)


def _unnamed_width(data: Sequence[Row], options: ReadOptions) -> int:
    widths = sorted(len(row.cells) for row in data)
    return max(len(data[0].cells), widths[len(widths) // 2], min(len(options.column_names() or ()), widths[-1]))


def _last_rows(tail: Sequence[Record], after_line: int, options: ReadOptions) -> list[Row]:
    """Returns the last rows from the first blank line among them, where another table could start."""
    records = dropwhile(lambda record: record.line <= after_line or not is_blank(record), stated_lines(tail, options))
    return [*rows_upwards([*records])][::-1]


def _first_rows(records: Iterable[Record], known: set[str], limits: Limits) -> list[Row]:
    """Returns the first rows that are not blank."""
    rows: list[Row] = []
    n_cells, after_blank, most = 0, False, _HEAD_ROWS
    for record in records:
        line, cells = record
        if len(cells) > limits.max_columns:
            check_size(0, extent(cells), limits)
        if not (is_empty := is_blank(record)):
            rows.append(Row(line, cells[: limits.max_columns], after_blank))
            n_cells += rows[-1].n_filled + len(rows[-1].cells) // 20
            if len(rows) == 1 and known and known.issubset(rows[0].cells):
                most = _FEW_ROWS
        after_blank = is_empty
        if len(rows) >= most or (n_cells > _HEAD_CELLS and len(rows) > 10):
            break
    # A blank line sets nothing off in a file that has one after each row.
    if len(rows) > 3 and all(row.after_blank for row in rows[1:]):
        for row in rows:
            row.after_blank = False
    return rows


def _find_header(
    rows: list[Row], start: int, shape: Shape, options: ReadOptions, known: set[str], expected: Expected
) -> tuple[int, Header | None, list[Notice]]:
    """Returns the index of the table's first row, its header if it has one, and the warnings about that header."""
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
        header = read_header(rows[best:], shape, False, options.keep_all_rows)
        return best, header, warnings.of_header(header)
    # Whoever has names of their own for the columns most likely has a file without any.
    if not is_sure and (options.columns or (known and all(re.fullmatch(r"c\d+", name) for name in known))):
        has_header = False
    notices = [] if is_sure else [warnings.of_guess(rows[start], has_header)]
    if not has_header:
        return start, None, notices
    data = rows[start + header.n_rows :]
    if data and is_sure and not options.header_line and may_be_header_instead(data[0], rows[start], shape):
        notices.append(warnings.of_possible_header(data[0]))
    return start, header, notices + warnings.of_header(header)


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
