"""Finds the notes that follow a table's last data row."""

from collections.abc import Sequence

from app.tables.reading.block import Row, Shape, is_note, is_sentence
from app.tables.reading.records import Record
from app.tables.reading.totals import is_total_label
from app.tables.values.cells import PADDING


def find_footer(records: Sequence[Record], shape: Shape, strict: bool) -> list[Row]:
    """Returns the rows after the last data row, from the first one that is evidently not data.

    With `strict`, for rows that each need an answer, that one must read as a note.
    """
    after: list[Row] = []
    for index in reversed(range(len(records))):
        follows_blank = index > 0 and not "".join(records[index - 1].cells).strip(PADDING)
        if not (last := Row(*records[index], follows_blank)).n_filled:
            continue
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
    return len(alike) > len(unlike) or (len(alike) == len(unlike) > 0 and row.n_filled >= shape.n_filled)


def _starts_footer(row: Row, shape: Shape, is_set_off: bool, strict: bool) -> bool:
    alike, unlike = shape.compare(row)
    is_narrow = row.n_filled < shape.n_filled or not shape.spans(row)
    if _stands_out(row, shape):
        return is_set_off or bool(shape.typed) or (is_narrow and not strict)
    if strict or (shape.width == 1 and not shape.typed):
        return False
    if is_set_off:
        return is_narrow or bool(unlike)
    return 0 in unlike and (is_narrow or len(unlike) > max(1, len(alike)))


def _stands_out(row: Row, shape: Shape) -> bool:
    """Whether the row's first cell is a note or a sentence, unlike the cells of that column."""
    at = row.cells.index(row.first)
    if at >= len(shape.columns) or at in shape.prose or row.kinds[at] not in ("word", "measure"):
        return False
    cells = shape.columns[at]
    if is_note(row.first):
        return not any(map(is_note, cells))
    return is_sentence(row.first) and len(row.first) > 2 * max(map(len, cells), default=100) and row.n_filled < 3
