"""Finds the notes that follow a table's last data row."""

from collections.abc import Iterable

from app.tables.reading.layout.block import Row, Shape
from app.tables.reading.layout.totals import is_total_label
from app.tables.reading.layout.vocabulary import is_marked_note, is_note, is_sentence


def find_footer(upwards: Iterable[Row], shape: Shape, strict: bool) -> list[Row]:
    """Returns the rows after the last data row, from the first one that is evidently not data.

    `upwards` starts with the last row. With `strict`, for rows that each need an answer, that one must read as a note.
    """
    after: list[Row] = []
    for last in upwards:
        if _is_data(last, shape):
            break
        after.insert(0, last)
    else:
        return []
    follows_total = False
    for index, row in enumerate(after):
        if is_total_label(row.first) and shape.compare(row)[0]:
            follows_total = True
        # A blank line shows nothing in a file that has one above its data rows too.
        elif _starts_footer(row, shape, follows_total or (row.after_blank and not last.after_blank), strict):
            return after[index:]
    return []


def _is_data(row: Row, shape: Shape) -> bool:
    alike, unlike = shape.compare(row)
    if is_total_label(row.first):
        return False
    if _stands_out(row, shape):
        return len(alike) > 1 + len(unlike) or (bool(alike) and not unlike and shape.spans(row))
    if not shape.typed:
        return shape.spans(row) or bool(shape.recurring(row))
    if not unlike:
        return bool(alike) or (row.n_filled > 1 and bool(shape.recurring(row)))
    if row.n_filled >= shape.n_filled and (0 in alike or row.first in shape.keys):
        return True
    # `Pending, Shop, -5.00,` fills a column of words too, which `Closing balance,,, 120.25` does not.
    is_full = row.n_filled >= shape.n_filled or (row.n_filled > len(alike) + len(unlike) and shape.spans(row))
    return len(alike) > len(unlike) or (len(alike) == len(unlike) and is_full)


def _starts_footer(row: Row, shape: Shape, is_set_off: bool, strict: bool) -> bool:
    alike, unlike = shape.compare(row)
    is_narrow = row.n_filled < shape.n_filled or not shape.spans(row)
    if _stands_out(row, shape):
        if strict and not (is_marked_note(row.first) or 0 in unlike or len(row.cells) < shape.width):
            return is_set_off
        return is_set_off or bool(shape.typed) or (is_narrow and not strict)
    if strict or (shape.width == 1 and not shape.typed):
        return False
    if is_set_off:
        return is_narrow or bool(unlike)
    if 0 in unlike and shape.typed[0] == "date":
        return is_narrow or len(unlike) > max(1, len(alike))
    # Among numbers, `85 and over` and `Not stated` are keys too. Such a row has the table's delimiters.
    return 0 in unlike and len(row.cells) < shape.width and not any(row.cells[1:2])


def _stands_out(row: Row, shape: Shape) -> bool:
    """Whether the row's first cell is a note or a sentence, unlike the cells of that column."""
    at = row.cells.index(row.first)
    if at >= len(shape.columns) or at in shape.prose or row.kinds[at] not in ("word", "measure"):
        return False
    cells = shape.columns[at]
    if is_note(row.first):
        # A colon alone makes no note of a label that has its row's other cells beside it.
        is_record = at not in shape.typed and len(row.cells) == shape.width and row.n_filled > 1
        is_title = is_record and not is_marked_note(row.first) and not any(map(is_note, row.cells[at + 1 :]))
        return not is_title and not any(map(is_note, cells))
    return is_sentence(row.first) and len(row.first) > 2 * max(map(len, cells), default=100) and row.n_filled < 3
