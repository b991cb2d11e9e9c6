"""Reads a header of several rows: groups above the names, and units or a translation below them."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from app.tables.reading.layout.block import Row, Shape, extent
from app.tables.reading.layout.header import count_words, has_name, is_evident_header, may_name
from app.tables.reading.layout.vocabulary import is_latin, is_note, is_unit

_Relation = Literal["parts", "units", "translation"]
_MAX_HEADER_ROWS = 4


class Header(NamedTuple):
    names: list[str]
    rows: list[Row]
    """The rows that the names were joined from."""
    left_out: list[tuple[_Relation, Row]]

    @property
    def n_rows(self) -> int:
        return len(self.rows) + len(self.left_out)


def find_header_top(rows: Sequence[Row], start: int, shape: Shape) -> int:
    """Returns the first row of a header that includes the row at `start`."""
    for _ in range(_MAX_HEADER_ROWS - 1):
        if not start or not (relation := _relation(rows[start - 1], rows[start], shape)):
            break
        upper, lower = rows[start - 1], rows[start]
        # A list of details may be just as wide as the table.
        is_listed = start > 1 and not upper.after_blank and rows[start - 2].n_filled > 1
        if relation == "parts" and is_listed and not _is_group_row(upper, lower):
            break
        start -= 1
    return start


def read_header(rows: Sequence[Row], shape: Shape, may_join: bool, keep_all_rows: bool) -> Header:
    """Reads the header that starts at the first of `rows`."""
    parts, left_out = [rows[0]], list[tuple[_Relation, Row]]()
    for row in rows[1:_MAX_HEADER_ROWS]:
        relation = _relation(parts[-1], row, shape)
        # Below several header rows, pandas puts the first column's name on a row of its own.
        names_index = len(parts) > 1 and extent(row.cells) == 1 and (not parts[-1].cells[0] or shape.compare(row)[1])
        if (relation == "parts" or names_index) and may_join and not left_out:
            parts.append(row)
        elif relation and relation != "parts" and not keep_all_rows:
            left_out.append((relation, row))
        else:
            break
    levels = [parts[-1].cells]
    for row in reversed(parts[:-1]):
        levels.insert(0, _spread(row.cells, levels[0]))
    names = [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip_longest(*levels)]
    if names[0] == "#" and len(names) == shape.width + 1:
        del names[0]
    return Header([" ".join(name.splitlines()) for name in names], parts, left_out)


def _relation(upper: Row, lower: Row, shape: Shape) -> _Relation | None:
    """Tells what the row below a header row is, if it is evidently not data."""
    alike, unlike = shape.compare_as_names(lower)
    if lower.after_blank or alike or (lower.n_filled < 2 and lower.cells[0] and shape.n_filled > 1):
        return None
    has_data_words = bool(set(unlike) & set(shape.recurring(lower)))
    if unlike and _is_group_row(upper, lower):
        # Below merged cells, `absent` may be a name too.
        is_merged = lower.cells[0] in ("", upper.cells[0]) or upper.n_filled < lower.n_filled - 1
        return "parts" if is_merged or not has_data_words else None
    if has_data_words or not shape.spans(upper) or extent(lower.cells) > len(upper.cells):
        return None
    if _is_units_row(lower, unlike, shape):
        return "units"
    if not may_name(upper, lower, shape) or extent(upper.cells) != extent(lower.cells):
        return None
    if lower.has_values or shape.compare(lower)[0]:
        return None
    if _is_translation(upper, lower, unlike, shape):
        return "translation"
    return "parts" if extent(upper.cells) > 2 and is_evident_header(lower, upper, shape) else None


def _is_units_row(row: Row, unlike: list[int], shape: Shape) -> bool:
    """Whether the row is a ruled line, or is mostly units, with nothing else in the columns of words."""
    if re.fullmatch(r"[-=+:\s]*", "".join(row.cells)) and max(map(len, row.cells)) > 2:
        return True
    filled = [at for at, cell in enumerate(row.cells[: len(row.kinds)]) if cell]
    others = {at for at in filled if not is_unit(row.cells[at])}
    return bool(unlike) and others <= set(unlike) and 2 * len(others) < len(filled) and shape.width > 1


def _is_group_row(upper: Row, lower: Row) -> bool:
    """Whether the upper row names groups of columns, as cells that are merged across them do."""
    spread = _spread(upper.cells, lower.cells)
    sizes = [spread.count(name) for name in set(spread[: len(lower.kinds)]) if name]
    if is_note(upper.first) or max(sizes, default=0) < 2 or (upper.cells[0] and len(sizes) == 1):
        return False
    if len(upper.cells) < len(lower.cells) and "" not in upper.cells:
        return False
    has_repeats = len(set(lower.cells) - {""}) < lower.n_filled or (
        not upper.has_values and any(name and name == following for name, following in pairwise(upper.cells))
    )
    shares_a_name = any(name and below in ("", name) for name, below in zip(upper.cells, lower.cells, strict=False))
    return has_repeats or (not upper.has_values and (shares_a_name or (len(sizes) > 1 and min(sizes) > 1)))


def _spread(upper: list[str], lower: list[str]) -> list[str]:
    """Repeats each name of the upper row over the blank cells to its right, where there are names below."""
    names, group = [], ""
    for name, below in zip_longest(upper, lower, fillvalue=""):
        if name:
            group = "" if below in ("", name) else name
        names.append(name or (group if below else ""))
    return names


def _is_translation(upper: Row, lower: Row, unlike: list[int], shape: Shape) -> bool:
    """Whether the rows are in different scripts, and the lower one is unlike the data too."""
    pairs = [(is_latin(a), is_latin(b)) for a, b in zip(upper.cells, lower.cells, strict=False) if a != b]
    if len(pairs) < 2 or 4 * max(pairs.count((True, False)), pairs.count((False, True))) < 3 * len(pairs):
        return False
    foreign = [
        all(is_latin(other) != is_latin(cell) for other in cells if other != cell) and len(cells) > 2
        for at, (cell, cells) in enumerate(zip(lower.cells, shape.columns, strict=False))
        if at not in shape.typed
    ]
    if unlike:
        return any(foreign) or count_words(lower, shape) > 1
    return len(foreign) > 1 and all(foreign) and has_name(lower, unlike)
