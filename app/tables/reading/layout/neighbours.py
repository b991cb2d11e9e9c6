"""Tells the table from the others in its file. Each of those starts below a blank line, with a header of its own."""

from collections.abc import Sequence
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from app.tables.reading.layout.block import Row, extent, longest_block
from app.tables.reading.layout.vocabulary import has_name_word, is_note, replaces_value

_MAX_TITLES = 2
_ROWS_COMPARED = 10


class Bounds(NamedTuple):
    start: int
    """The index of the first row below any other table."""
    next_table: Row | None
    """The row on which another table starts below."""
    doubtful: list[Row]
    """The rows in between that may be the header of another table."""


class _Section:
    """The rows from one possible header, or the titles above it, to the next."""

    def __init__(self, rows: Sequence[Row], start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        own = rows[start:stop]
        self.header = next((row for row, below in pairwise(own) if _are_names(row, below)), None)
        self.names = [cell.casefold() for cell in (self.header.cells if self.header else ()) if cell]
        self.has_title = own[0] is not self.header
        self.words = {cell.casefold() for row in takewhile(lambda row: not row.has_values, own) for cell in row.cells}
        """The cells above its first values. They include its names, even from a header of several rows."""
        body = [row for row in own if not self.header or row.line > self.header.line]
        self.sample = [body[index] for index in longest_block(body)[-_ROWS_COMPARED:]]
        self.widths = {extent(row.cells) for row in [*self.sample, self.header] if row}
        self.has_values = any(row.has_values for row in self.sample)


def find_bounds(rows: Sequence[Row], anchor: int) -> Bounds:
    """Finds the limits of the table that has the row at `anchor`. Whatever lies between two of its parts is its own."""
    starts = [index for index in range(1, len(rows)) if _starts_section(rows, index)]
    if not starts:
        return Bounds(0, None, [])
    sections = [_Section(rows, start, stop) for start, stop in pairwise([0, *starts, len(rows)])]
    main = next(section for section in sections if anchor < section.stop)
    at = sections.index(main)
    own = [each for each in sections[:at] if not _are_apart(each, main)]
    own += [main, *(each for each in sections[at + 1 :] if not _are_apart(main, each))]
    first = next((section for section in own if section.has_values), main)
    doubtful = [
        each.header for each in own if each.header and each.start > first.start and _has_new_header(first, each)
    ]
    return Bounds(own[0].start, rows[own[-1].stop] if own[-1].stop < len(rows) else None, doubtful)


def _starts_section(rows: Sequence[Row], index: int) -> bool:
    if not rows[index].after_blank:
        return False
    for row, below in pairwise(rows[index : index + _MAX_TITLES + 2]):
        if row.n_filled > 1 or below.after_blank:
            return _are_names(row, below)
    return False


def _are_names(row: Row, below: Row) -> bool:
    """Whether the row has a word over each cell of the row right below, which has values."""
    if row.n_filled < max(2, extent(below.cells) - (not row.cells[0])) or below.after_blank or is_note(row.first):
        return False
    return below.has_values and not (row.has_values or any(map(replaces_value, row.cells[: len(row.kinds)])))


def _has_new_header(upper: _Section, lower: _Section) -> bool:
    """Whether the lower section starts with neither the upper one's header nor a row like its data."""
    if not (lower.header and upper.has_values) or upper.words.issuperset(lower.names):
        return False
    keys = {row.first for row in upper.sample + lower.sample}
    return lower.header.first not in keys and not any(map(lower.header.agrees_with, upper.sample))


def _are_apart(upper: _Section, lower: _Section) -> bool:
    """Whether the sections are evidently two tables, and not one table with a stray row of words."""
    if not _has_new_header(upper, lower):
        return False
    is_other_width = max(lower.widths) < min(upper.widths) or min(lower.widths) > max(upper.widths)
    if is_other_width or not any(a.agrees_with(b) for a, b in product(upper.sample, lower.sample)):
        return True
    key, *others = lower.names
    is_evident = (
        key in upper.words or lower.has_title or has_name_word(key, whole=True) or any(map(has_name_word, others))
    )
    return is_evident and upper.words.isdisjoint(others)
