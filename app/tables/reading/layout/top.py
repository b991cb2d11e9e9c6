"""Follows a table upwards from its longest block to its first row, which is its header if it has one."""

from collections.abc import Sequence

from app.tables.reading.layout.block import Row, Shape, extent
from app.tables.reading.layout.header import count_words, is_evident_header, is_header, is_title, may_name
from app.tables.reading.layout.vocabulary import COMMENT, has_name_word, is_detail_label, is_note, states_details

_ROWS_THAT_RESUME = 4
"""So many data rows above a row of words show that the table goes on, however far above they are."""


def find_top(rows: Sequence[Row], block_start: int, shape: Shape) -> int:
    """Returns the index of the table's first row."""
    first = _end_of_details(rows[:block_start], shape)
    rows, top = rows[first:], block_start - first
    while True:
        find_above = _above_data if shape.may_be_data(rows[top]) else _above_words
        if (above := find_above(rows, top, shape)) is None:
            return first + top
        top = above


def _above_data(rows: Sequence[Row], top: int, shape: Shape) -> int | None:
    """Finds the nearest row of the table above a data row. Narrow rows between the two are stray lines."""
    if top and not rows[top].after_blank and _is_partial(rows[top - 1], rows[top], shape):
        return top - 1
    return next((at for at in reversed(range(top)) if shape.spans(rows[at]) or shape.may_be_data(rows[at])), None)


def _above_words(rows: Sequence[Row], top: int, shape: Shape) -> int | None:
    """Finds a row of the table above one that looks like its header. If there is none, it is the header."""
    words, n_data_rows, is_near = rows[top], 0, True
    # A blank line sets off a header, but not a row that has a value or a key of the data.
    has_data = words.has_values or words.first in shape.keys
    for index in reversed(range(top)):
        row = rows[index]
        is_near &= has_data or not rows[index + 1].after_blank
        alike, unlike = shape.compare(row)
        if not shape.spans(row) or COMMENT.match(row.first) or row.n_filled < min(2, words.n_filled):
            is_near &= len(row.cells) == shape.width and not is_note(row.first)
            n_data_rows = 0
        elif alike and not unlike:
            n_data_rows += 1
            if is_near or n_data_rows == _ROWS_THAT_RESUME:
                return index
        elif is_near and not is_evident_header(words, row, shape):
            if _precedes(row, words, shape):
                return index
        elif row.cells == words.cells or (n_data_rows and not row.has_values):
            return index
        else:
            n_data_rows = 0
    return None


def _precedes(row: Row, words: Row, shape: Shape) -> bool:
    """Whether the row is the header of a data row that has words in place of values, or another such row."""
    if count_words(words, shape) > 2:  # Most likely names, unless the row above has one for each column.
        return may_name(row, words, shape) and extent(row.cells) >= extent(words.cells)
    alike, unlike = shape.compare(row)
    is_alike = len(alike) >= max(1, len(unlike)) or row.agrees_with(words)
    return may_name(row, words, shape) or (is_alike and not is_title(row, words, shape))


def _is_partial(row: Row, below: Row, shape: Shape) -> bool:
    """Whether a narrow row right above the data is a header with few names, or a data row with few values."""
    if row.cells[0] == "#":
        return len(row.cells) == shape.width + 1
    if is_note(row.first) or row.n_filled == 1 == len(row.cells):
        return False
    if shape.typed and not is_header(below, [], shape)[0]:
        return row.n_filled > 1 or not shape.compare(row)[1] or not row.cells[0]
    return not row.cells[0] and row.n_filled == shape.n_filled - 1


def _end_of_details(rows: Sequence[Row], shape: Shape) -> int:
    """Returns the index after the details that open the file, such as `Account, 5500112233` and `Currency, EUR`.

    Above a table without a header, the last of them would pass for one.
    """
    end = n_labels = 0
    for index, row in enumerate(rows):
        n_labels *= not row.after_blank
        is_pair = row.n_filled <= 2 and not any(has_name_word(cell, whole=True) for cell in row.cells[1:2])
        is_label = is_pair and is_detail_label(row.first) and not shape.recurring(row)
        if _is_narrow_pair(row, shape):
            is_detail = is_label or (index > 0 and _is_narrow_pair(rows[index - 1], shape))
        elif is_label:
            is_no_key = 0 in shape.compare(row)[1]
            is_detail = n_labels > 1 if row.n_filled == 1 else is_no_key and (n_labels > 0 or row.has_values)
        else:
            is_detail = states_details(row.cells) and not shape.may_be_data(row)
        if is_detail:
            end = index + 1
        elif shape.may_be_data(row) or (shape.spans(row) and not (is_label or (is_pair and n_labels))):
            break
        n_labels += is_label
    return end


def _is_narrow_pair(row: Row, shape: Shape) -> bool:
    """Whether the row has a word and one more cell: too few for the header, and unlike data that was cut short."""
    is_narrow = row.n_filled == len(row.cells) == 2 < shape.extent
    return is_narrow and bool(shape.typed) and row.kinds[0] == "word" and not shape.may_be_data(row)
