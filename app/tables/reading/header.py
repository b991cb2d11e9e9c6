"""Finds where a table starts among the first rows of a file, and whether that row names the columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from app.tables.reading.records import shape
from app.tables.values.cells import is_missing_word
from app.tables.values.dates import is_date
from app.tables.values.numbers import is_number

Row = Sequence[str]
_MAX_TITLES = 40
_COLUMNS_JUDGED = 60


class Start(NamedTuple):
    row: int
    header: bool
    sure: bool = True


def find_start(rows: Sequence[Row], header: bool | None, known: Collection[str]) -> Start:
    """Finds the table's first row, and whether it is a header.

    `rows` are clean, and some are not blank. `known` are names that the header is expected to have.
    """
    filled = [index for index, row in enumerate(rows) if any(row)]
    if header is not False:
        matches = {index: len(set(rows[index]).intersection(known)) for index in filled[:_MAX_TITLES]}
        best = max(matches, key=matches.__getitem__)
        if matches[best] and (best == filled[0] or 2 * matches[best] > len(known)):
            return Start(best, True)
    table = [rows[index] for index in filled]
    after_blank = [index > 0 and filled[index] - filled[index - 1] > 1 for index in range(len(filled))]
    first = _count_titles(table, after_blank, header)
    if header is not None:
        return Start(filled[first], header)
    verdict = _is_header_by_types(table, first)
    if verdict is not None:
        return Start(filled[first], verdict, verdict or not _may_be_header(table, first))
    return Start(filled[first], *_guess_header_by_words(table[first], table[first + 1 :]))


def _n_filled(row: Row) -> int:
    return sum(map(bool, row))


def extent(row: Row) -> int:
    """Returns the length of the row without its trailing blank cells."""
    return next((index for index in range(len(row), 0, -1) if row[index - 1]), 0)


def _count_titles(table: Sequence[Row], after_blank: Sequence[bool], header: bool | None) -> int:
    """Counts the title rows above the table. A row that could be data is never a title."""
    extents = Counter(map(extent, table))
    width = max(extents, key=lambda cells: (extents[cells] * (cells > 1), cells))
    sparse = min(width - 1, max(2, width / 2))
    first = next((index for index, row in enumerate(table[:_MAX_TITLES]) if _n_filled(row) > sparse), 0)
    if first and not _are_titles(table, first, after_blank[first], header):
        first = 0
    if header is False:
        return first
    if later := _header_below_metadata(table, first, after_blank, width):
        return later
    # Group names over the column names have blanks or repeats.
    if first + 2 < len(table) and len(set(table[first + 1]) - {""}) > len(set(table[first]) - {""}):
        return first + (_is_plain_header(table, first + 1) and not _has_values(table[first]))
    return first


def _header_below_metadata(table: Sequence[Row], first: int, after_blank: Sequence[bool], width: int) -> int | None:
    """Finds a header below metadata rows that are as wide as the table, such as `Exported:,2024-01-05`."""
    top, later_rows = table[first], range(first + 1, min(len(table), _MAX_TITLES))
    labelled = top[0].endswith((":", "：")) or top[0].startswith("#")
    if labelled or width == 1 or _has_values(top) or not _is_header_by_types(table, first):
        later = next((index for index in later_rows if after_blank[index]), None)
        if later and _n_filled(table[later]) >= width and _is_plain_header(table, later):
            return later
    # With no blank row to end them, they must be unfit for both a header and a data row.
    if width == 2 and any(_kind(cell) in ("number", "date") for cell in top[1:]):
        unfit = takewhile(lambda index: _kind(table[index][0]) == "word", later_rows)
        later = max(unfit, default=None)
        if later and _kind(top[0]) == "word" != _usual_kind([row[0] for row in table[later + 1 :]]):
            return later if _n_filled(table[later]) == width and _is_plain_header(table, later) else None
    return None


def _has_values(row: Row) -> bool:
    return any(_kind(cell) in ("number", "date") and not _is_year(cell) for cell in row[:_COLUMNS_JUDGED])


def _is_plain_header(table: Sequence[Row], index: int) -> bool:
    """Whether the row is certainly a header, and not a data row with one odd cell."""
    return not _has_values(table[index]) and bool(_is_header_by_types(table, index))


def _are_titles(table: Sequence[Row], count: int, blank_below: bool, header: bool | None) -> bool:
    above, verdict = table[:count], _is_header_by_types(table, count)
    lone = all(_n_filled(row) == 1 and row[0] and _kind(row[0]) == "word" for row in above)
    if verdict and header is not False and (lone or blank_below or _is_plain_header(table, count)):
        return True
    first_cells = [row[0] for row in table[count:]]
    if any(row[0] in first_cells for row in above if row[0]):
        return False
    if verdict is None and header is not False:
        return (lone or blank_below) and _guess_header_by_words(table[count], table[count + 1 :])[0]
    unpadded = all(len(row) == 1 for row in above) and len(table[count]) > 2
    return lone and header is not True and (blank_below or unpadded or _usual_kind(first_cells) != "word")


@lru_cache(maxsize=4_096)
def _short_kind(cell: str) -> str:
    if is_missing_word(cell):
        return "missing"
    if cell.lower() in ("true", "false"):
        return "boolean"
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "measure" if re.fullmatch(r"-?\d[\d.,:]* ?\D{0,6}", cell) else "word"


def _kind(cell: str) -> str:
    return _short_kind(cell) if len(cell) <= 60 else "word"


def _usual_kind(cells: Sequence[str]) -> str:
    kinds = Counter(kind for cell in cells if (kind := _kind(cell)) != "missing")
    return max(kinds, key=lambda kind: (kinds[kind], kind != "word"), default="word")


def _columns(top: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    return [
        (cell, [row[index] for row in below if index < len(row) and row[index]])
        for index, cell in enumerate(top[:_COLUMNS_JUDGED])
    ]


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", cell))


def _is_header_by_types(table: Sequence[Row], index: int) -> bool | None:
    """Whether the row is a header, judged by the columns of numbers and dates. None if they do not tell."""
    top, below = table[index], table[index + 1 :]
    if not below:
        return False if _has_values(top) else None
    alike, unlike, n_missing = [], 0, 0
    for cell, cells in _columns(top, below):
        usual = _usual_kind(cells)
        n_missing += usual != "word" and cell != "" and _kind(cell) == "missing"
        if usual != "word" and _kind(cell) != "missing":
            if _kind(cell) == usual or (_kind(cell), usual) == ("number", "measure"):
                alike.append((cell, cells))
            else:
                unlike += 1
    if not alike:
        return True if unlike else False if n_missing else None
    return unlike >= len(alike) + (_recurs(top, below) > 0) or _are_numbered_names(alike, bool(unlike) or not top[0])


def _are_numbered_names(columns: list[tuple[str, list[str]]], other_signs: bool) -> bool:
    """Whether the cells are years or indices used as column names: 2019, 2020, 2021 or 0, 1, 2."""
    if not all(cell.isascii() and cell.isdigit() for cell, _ in columns):
        return False
    steps = {int(right) - int(left) for (left, _), (right, _) in pairwise(columns)}
    if all(_is_year(cell) and 2 * sum(map(_is_year, cells)) < len(cells) for cell, cells in columns):
        return bool(steps) and (0 < min(steps) <= max(steps) <= 10 or -10 <= min(steps) <= max(steps) < 0)
    fractions = all(any(not cell.isdigit() for cell in cells) for _, cells in columns)
    return steps == {1} and (other_signs or (columns[0][0] == "0" and fractions))


def _may_be_header(table: Sequence[Row], index: int) -> bool:
    """Whether a row that was judged to be data also shows a sign of being a header."""
    return any(
        (_is_year(cell) and not any(map(_is_year, cells))) or (_kind(cell) == "word" != _usual_kind(cells))
        for cell, cells in _columns(table[index], table[index + 1 :])
        if cells
    )


def _recurs(top: Row, below: Sequence[Row]) -> int:
    others = [row for row in below if row != top or len(top) == 1]
    return sum(_kind(cell) == "word" and cell in cells for cell, cells in _columns(top, others))


def _guess_header_by_words(top: Row, below: Sequence[Row]) -> tuple[bool, bool]:
    """Judges a table of text only. Returns whether the row is a header, and whether that is certain."""
    columns = [(cell, cells) for cell, cells in _columns(top, below) if cell and cells]
    labelled = [(cell, cells) for cell, cells in columns if 2 * len(set(cells)) <= len(cells)]
    recurring = sum(cell in cells for cell, cells in columns)
    strange = sum(cell not in cells for cell, cells in labelled)
    if recurring:
        return strange > recurring, not strange
    if any(shape(cell) != cell and 2 * [*map(shape, cells)].count(shape(cell)) > len(cells) for cell, cells in columns):
        return False, False
    if strange:
        return True, True
    sentence = any(len(cell) > 40 or re.search(r"\w[.!。！]$|，", cell) for cell, _ in columns)
    return not sentence, False
