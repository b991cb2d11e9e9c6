"""Finds the notes that follow a table's last data row."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from app.tables.reading.block import Row, Shape, extent
from app.tables.reading.records import Record
from app.tables.reading.totals import is_total_label
from app.tables.reading.vocabulary import is_marked_note, is_note, is_sentence
from app.tables.values.cells import PADDING


def find_footer(records: Sequence[Record], shape: Shape, strict: bool) -> list[Row]:
    """Returns the rows after the last data row, from the first one that is evidently not data.

    With `strict`, for rows that each need an answer, that one must read as a note.
    """
    end = len(records) if strict else _start_of_another_table(records, shape)
    below, after = [*_rows_upwards(records[end:])][::-1], list[Row]()
    for last in _rows_upwards(records[:end]):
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
            return after[index:] + below
    return below


def _is_blank(record: Record) -> bool:
    return not "".join(record.cells).strip(PADDING)


def _rows_upwards(records: Sequence[Record]) -> Iterator[Row]:
    for index in reversed(range(len(records))):
        if not _is_blank(records[index]):
            yield Row(*records[index], after_blank=index > 0 and _is_blank(records[index - 1]))


def _start_of_another_table(records: Sequence[Record], shape: Shape) -> int:
    """Returns the index of the blank line above a second header, if no row from there on is as wide as the table."""
    start = len(records)
    for index in reversed(range(1, len(records))):
        if extent(records[index].cells) == shape.extent:
            break
        if _is_blank(records[index]):
            # A title may come first.
            rows = [Row(*record) for record in records[index + 1 : index + 4]]
            for names, below in pairwise(rows):
                is_names = shape.compare(names)[1] and not (names.has_values or shape.recurring(names))
                if is_names and below.has_values and names.n_filled == extent(below.cells) > 1:
                    start = index
    return start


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
    return len(alike) > len(unlike) or (len(alike) == len(unlike) and row.n_filled >= shape.n_filled)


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
    # Among numbers, `85 and over` and `X17` are keys too. A footer has no cell beside its label.
    return 0 in unlike and is_narrow and not any(row.cells[1:2])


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
