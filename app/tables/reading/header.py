"""Finds the header above a table's longest block, and reads a header of several rows."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from typing import Literal, NamedTuple

from app.tables.reading.block import Row, Shape, extent
from app.tables.reading.records import digit_pattern
from app.tables.reading.vocabulary import COMMENT, are_details, has_name_word, is_note, is_unit, is_year

_Relation = Literal["parts", "units", "translation"]
_MAX_HEADER_ROWS = 4


class Header(NamedTuple):
    names: list[str]
    rows: list[Row]
    """The rows that the names were joined from."""
    left_out: list[tuple[_Relation, Row]]


def find_first_row(rows: Sequence[Row], start: int, shape: Shape) -> int:
    """Follows the table upwards from the row at `start`, past any stray rows, to its header or its first data row."""
    n_fitting, is_near = 0, True
    for index in reversed(range(start)):
        row, top = rows[index], rows[start]
        is_near &= not rows[index + 1].after_blank
        alike, unlike = shape.compare(row)
        if shape.may_be_data(top):
            is_adjacent = is_near and index == start - 1
            belongs = shape.spans(row) or shape.may_be_data(row) or (is_adjacent and _is_partial(row, top, shape))
        # From here on `top` looks like the header. It is a stray row only if the table goes on above it.
        elif not shape.spans(row) or COMMENT.match(row.first) or row.n_filled < min(2, top.n_filled):
            belongs, n_fitting = False, 0
            is_near &= len(row.cells) == shape.width and not is_note(row.first)
        elif alike and not unlike:
            n_fitting += 1
            belongs = is_near or n_fitting > 3
        elif is_near and not _is_evident_header(top, shape):
            belongs = _may_be_names_of(row, top)
            if _count_words(top, shape) > 2:  # Most likely names, unless the row above has one for each column.
                belongs &= extent(row.cells) >= extent(top.cells)
            else:
                belongs |= len(alike) >= max(1, len(unlike)) or row.agrees_with(top)
        else:
            belongs, n_fitting = row.cells == top.cells or (n_fitting > 0 and not row.has_values), 0
        if belongs:
            start, n_fitting, is_near = index, 0, True
    return start


def _may_be_names_of(row: Row, below: Row) -> bool:
    """Whether the row has words over the cells of the row below, and is neither a note nor a row of details."""
    return row.n_filled >= below.n_filled - 1 and not (row.has_values or is_note(row.first) or are_details(row.cells))


def _is_partial(row: Row, below: Row, shape: Shape) -> bool:
    """Whether a narrow row right above the data is a header with few names, or a data row with few values."""
    if row.cells[0] == "#":
        return len(row.cells) == shape.width + 1
    if is_note(row.first) or row.n_filled == 1 == len(row.cells):
        return False
    if shape.typed and not is_header(below, [], shape)[0]:
        return row.n_filled > 1 or not shape.compare(row)[1] or not row.cells[0]
    return not row.cells[0] and row.n_filled == shape.n_filled - 1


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
    filled = [at for at, cell in enumerate(lower.cells[: len(lower.kinds)]) if cell]
    others = [at for at in filled if not is_unit(lower.cells[at])]
    is_ruled = re.fullmatch(r"[-=+:\s]*", "".join(lower.cells)) and max(map(len, lower.cells)) > 2
    if is_ruled or (unlike and set(others) <= set(unlike) and 2 * len(others) < len(filled) and shape.width > 1):
        return "units"
    if not (_may_be_names_of(upper, lower) and extent(upper.cells) == extent(lower.cells)):
        return None
    if lower.has_values or shape.compare(lower)[0]:
        return None
    if _is_translation(upper, lower, unlike, shape):
        return "translation"
    ends_sentence = upper.cells[extent(upper.cells) - 1].endswith((".", "。"))
    return "parts" if extent(upper.cells) > 2 and not ends_sentence and _is_evident_header(lower, shape) else None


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
    pairs = [(_is_latin(a), _is_latin(b)) for a, b in zip(upper.cells, lower.cells, strict=False) if a != b]
    if len(pairs) < 2 or 4 * max(pairs.count((True, False)), pairs.count((False, True))) < 3 * len(pairs):
        return False
    foreign = [
        all(_is_latin(other) != _is_latin(cell) for other in cells if other != cell) and len(cells) > 2
        for at, (cell, cells) in enumerate(zip(lower.cells, shape.columns, strict=False))
        if at not in shape.typed
    ]
    if unlike:
        return any(foreign) or _count_words(lower, shape) > 1
    return len(foreign) > 1 and all(foreign) and _has_name(lower, unlike)


def _is_latin(text: str) -> bool:
    return not re.search(r"[^\W\0-\u02ff]", text)


def _count_words(row: Row, shape: Shape) -> int:
    """Counts the different words that a row has in place of values. It is 0 if the row has anything of the data."""
    alike, unlike = shape.compare_as_names(row)
    return 0 if alike or shape.recurring(row) else len({row.cells[at] for at in unlike})


def _has_name(row: Row, unlike: list[int]) -> bool:
    """Whether a cell reads as a column's name. Among words, `Time` does and `Time Warner` does not."""
    return any(has_name_word(row.cells[at], whole=at not in unlike) for at in range(len(row.kinds)))


def _is_evident_header(row: Row, shape: Shape) -> bool:
    """Whether the row cannot be a data row that has words, such as `absent`, in place of its numbers.

    A data row keeps its key, which is its first cell, and does not say `Date` or `Amount`.
    """
    alike, unlike = shape.compare_as_names(row)
    if alike or len(unlike) < 2 or shape.recurring(row):
        return False
    if shape.compare(row)[0]:
        return sum(is_year(row.cells[at]) for at in unlike) > 2
    if not row.cells[0]:
        return shape.typed.keys() - unlike <= {0} or _count_words(row, shape) > 2
    return _count_words(row, shape) > 1 and (0 in unlike or _has_name(row, unlike))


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
    styles = (str.islower, str.isupper, _is_latin, lambda text: digit_pattern(text) == text, lambda text: " " in text)
    is_short = 2 * len(cell) < sorted(map(len, cells))[len(cells) // 2] and cell.count(" ") < 2
    return is_short or any(10 * sum(style(other) == style(cell) for other in cells) < len(cells) for style in styles)
