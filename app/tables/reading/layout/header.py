"""Judges whether a row holds the names of the columns. Names are words where the data has numbers or dates."""

import re
from collections.abc import Sequence

from app.tables.reading.layout.block import Row, Shape, extent
from app.tables.reading.layout.vocabulary import (
    are_details,
    has_name_word,
    has_title_word,
    is_detail_label,
    is_latin,
    is_note,
    is_year,
)
from app.tables.reading.records import digit_pattern


def is_header(top: Row, below: Sequence[Row], shape: Shape) -> tuple[bool, bool]:
    """Returns whether the table's first row is a header, and whether that is certain."""
    alike, unlike = shape.compare_as_names(top)
    if unlike and len(unlike) >= len(alike) + bool(alike and shape.recurring(top)):
        return True, True
    if alike or any(top.cells[at] for at in shape.typed if at < len(top.cells)):
        has_year = any(is_year(top.cells[at]) and not any(map(is_year, shape.columns[at])) for at in alike)
        return False, not (unlike or has_year)
    if shape.typed and extent(top.cells) == 1:
        return False, False
    return _is_header_by_words(top, below[:100])


def is_evident_header(row: Row, above: Row, shape: Shape) -> bool:
    """Whether the row cannot be a data row that has words, such as `absent`, in place of its numbers.

    A data row keeps its key, which is its first cell, and does not say `Date` or `Amount`.
    """
    alike, unlike = shape.compare_as_names(row)
    if alike or not unlike or shape.recurring(row):
        return False
    if len(unlike) == 1:
        return has_name_word(row.cells[unlike[0]], whole=True)
    if shape.compare(row)[0]:
        return sum(is_year(row.cells[at]) for at in unlike) > 2
    n_words = count_words(row, shape)
    if not row.cells[0]:
        return shape.typed.keys() - unlike <= {0} or n_words > 2
    # Below possible names, a word may be a key among numbers, as `control` is among doses.
    may_be_key = shape.typed.get(0) != "date" and may_name(above, row, shape) and not is_detail_label(above.first)
    return n_words > 1 and ((0 in unlike and not may_be_key) or has_name(row, unlike))


def may_be_header_instead(row: Row, header: Row, shape: Shape) -> bool:
    """Whether the first data row has words for all its values, and the header is no more like names than it is."""
    return count_words(row, shape) > 1 and not any(map(has_name_word, header.cells[: len(header.kinds)]))


def may_name(row: Row, below: Row, shape: Shape) -> bool:
    """Whether the row has words over the cells of the row below, and is no title, note or row of details."""
    if row.n_filled < below.n_filled - 1 or row.has_values:
        return False
    return not (is_note(row.first) or are_details(row.cells) or is_title(row, below, shape))


def is_title(row: Row, below: Row, shape: Shape) -> bool:
    """Whether a wide row above a row of possible names is a title: one phrase, or one cell merged across the table."""
    if not count_words(below, shape):
        return False
    filled = [cell for cell in row.cells if cell]
    if (row.is_spaced and not below.is_spaced) or (len(filled) > 1 and len(set(filled)) == 1):
        return True
    is_sentence = bool(re.search(r"(?:\b[a-z]{4,}\.|。)$", filled[-1][-40:]))
    return is_sentence or (has_title_word(row.first) and not any(map(has_name_word, filled[1:])))


def count_words(row: Row, shape: Shape) -> int:
    """Counts the different words that a row has in place of values. It is 0 if the row has anything of the data."""
    alike, unlike = shape.compare_as_names(row)
    return 0 if alike or shape.recurring(row) else len({row.cells[at] for at in unlike})


def has_name(row: Row, unlike: list[int]) -> bool:
    """Whether a cell reads as a column's name. Among words, `Time` does and `Time Warner` does not."""
    return any(has_name_word(row.cells[at], whole=at not in unlike) for at in range(len(row.kinds)))


def _is_header_by_words(top: Row, below: Sequence[Row]) -> tuple[bool, bool]:
    """Judges a table of text only."""
    columns = [
        (cell, cells)
        for at, cell in enumerate(top.cells[: len(top.kinds)])
        if cell and (cells := [row.cells[at] for row in below if at < len(row.cells) and row.cells[at]])
    ]
    recurring = sum(cell in cells for cell, cells in columns)
    strange = sum(cell not in cells and 2 * len(set(cells)) <= len(cells) for cell, cells in columns)
    if recurring:
        return strange > recurring, not strange
    for cell, cells in columns:
        pattern = digit_pattern(cell)
        if pattern != cell and 2 * [*map(digit_pattern, cells)].count(pattern) > len(cells):
            return False, len(columns) == 1
    if any(len(cell) > 40 or re.search(r"\w[.!。！]$|，", cell) for cell, _ in columns):
        return bool(strange), bool(strange)
    return True, bool(strange) or (bool(columns) and all(_is_name_of(cell, cells) for cell, cells in columns))


def _is_name_of(cell: str, cells: list[str]) -> bool:
    """Whether the cell is written unlike all the cells below it: much shorter, in another case, or without digits."""
    styles = (str.islower, str.isupper, is_latin, lambda text: digit_pattern(text) == text, lambda text: " " in text)
    is_short = 2 * len(cell) < sorted(map(len, cells))[len(cells) // 2] and cell.count(" ") < 2
    return is_short or any(10 * sum(style(other) == style(cell) for other in cells) < len(cells) for style in styles)
