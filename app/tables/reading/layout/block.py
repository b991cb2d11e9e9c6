"""Finds the longest block of rows that agree in shape, and tells whether another row fits it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Literal

from app.tables.reading.layout.vocabulary import COMMENT, is_note, is_sentence, is_year, replaces_value
from app.tables.reading.records import Record
from app.tables.values.cells import PADDING, clean_texts, is_missing_word
from app.tables.values.dates import is_date
from app.tables.values.numbers import is_number

Kind = Literal["missing", "boolean", "number", "date", "measure", "word"]
_COLUMNS_JUDGED = 60
_ROWS_JUDGED = 100
_SAME_DIGITS = str.maketrans("023456789", "111111111")


def kind_of(cell: str) -> Kind:
    # With all digits alike, most cells of a column are one entry in the cache.
    return _kind_of(cell.translate(_SAME_DIGITS)) if len(cell) <= 60 else "word"


@lru_cache(maxsize=4_096)
def _kind_of(cell: str) -> Kind:
    if is_missing_word(cell):
        return "missing"
    if cell.lower() in ("true", "false"):
        return "boolean"
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "measure" if re.fullmatch(r"-?\d[\d.,:]* ?\D{0,6}", cell) else "word"


def extent(cells: Sequence[str]) -> int:
    """Returns the length of a row without its trailing blank cells."""
    return next((index for index in range(len(cells), 0, -1) if cells[index - 1]), 0)


class Row:
    """A row with its cells cleaned and their kinds told."""

    def __init__(self, line: int, cells: Sequence[str], after_blank: bool = False) -> None:
        self.line, self.after_blank = line, after_blank
        self.cells = clean_texts(cells)
        self.kinds = [kind_of(cell) for cell in self.cells[:_COLUMNS_JUDGED]]
        self._filled = int.from_bytes(bytes(map(bool, self.cells)), "little")
        self.n_filled = self._filled.bit_count()
        self.first = next(filter(None, self.cells), "")
        last = self.cells[extent(self.cells) - 1] if self.n_filled > 1 else ""
        self.is_labelled = self.first.endswith((":", "：")) and not last.endswith((":", "："))
        self.is_spaced = self.n_filled > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)
        """Whether a space follows each delimiter, as it follows each comma of a phrase."""

    @property
    def has_values(self) -> bool:
        """Whether it has a number or a date. A year does not count, as it may be a name."""
        pairs = zip(self.cells, self.kinds, strict=False)
        return any(kind in ("number", "date") and not is_year(cell) for cell, kind in pairs)

    def agrees_with(self, other: "Row") -> bool:
        """Whether the rows mostly fill the same columns, and each of those with the same kind of value."""
        if len(self.cells) != len(other.cells) or self.is_labelled != other.is_labelled:
            return False
        if 2 * (self._filled & other._filled).bit_count() <= max(self.n_filled, other.n_filled):
            return False
        return all(a == b or "missing" in (a, b) for a, b in zip(self.kinds, other.kinds, strict=True))


def is_blank(record: Record) -> bool:
    return not "".join(record.cells).strip(PADDING)


def rows_upwards(records: Sequence[Record]) -> Iterator[Row]:
    """Yields the rows that are not blank, from the last to the first."""
    for index in reversed(range(len(records))):
        if not is_blank(records[index]):
            yield Row(*records[index], after_blank=index > 0 and is_blank(records[index - 1]))


def longest_block(rows: Sequence[Row]) -> range:
    """Finds the consecutive rows that agree in shape and hold the most. Numbers and dates count more than words."""
    best, most, start, size = range(1), 0.0, 0, 0.0
    for index, row in enumerate(rows):
        if index and not row.agrees_with(rows[index - 1]):
            start, size = index, 0.0
        n_values = row.kinds.count("number") + row.kinds.count("date")
        weight = 0 if COMMENT.match(row.first) else 0.1 if row.is_labelled else 1
        size += weight * (min(row.n_filled, _COLUMNS_JUDGED) - 0.99 + 2 * n_values)
        if size > most:
            best, most = range(start, index + 1), size
    return best


class Shape:
    """What the table's data rows look like, learned from its longest block."""

    def __init__(self, rows: Sequence[Row], block: range) -> None:
        # The block's first row may be a header that looks like data.
        sample = rows[block.start + (len(block) > 1) : block.stop][:_ROWS_JUDGED]
        self.width = len(sample[0].cells)
        self.n_filled = sorted(row.n_filled for row in sample)[len(sample) // 2]
        self.extent = max(extent(row.cells) for row in sample)
        """The width without the columns at the right that are always blank."""
        self.keys = {row.first for row in sample}
        later = takewhile(lambda row: not is_note(row.first), rows[block.stop :][: _ROWS_JUDGED - len(sample)])
        sample = [*sample, *(row for row in later if len(row.cells) == self.width and row.n_filled >= self.n_filled)]
        self.columns = [[*filter(None, (row.cells[at] for row in sample))] for at in range(len(sample[0].kinds))]
        kinds = map(_usual_kind, zip(*(row.kinds for row in sample), strict=True))
        self.typed = {at: kind for at, kind in enumerate(kinds) if kind != "word"}
        """The kind of each column that holds something other than words, by its index."""
        self.prose = {at for at, cells in enumerate(self.columns) if 2 * sum(map(is_sentence, cells)) > len(cells)}
        """The columns of free text, where a note would not stand out."""

    def compare(self, row: Row) -> tuple[list[int], list[int]]:
        """Returns the typed columns in which the row's cell is of the usual kind, and those in which it is not."""
        alike: list[int] = []
        unlike: list[int] = []
        for at, usual in self.typed.items():
            if at < len(row.kinds) and (kind := row.kinds[at]) != "missing":
                (alike if kind == usual or (kind, usual) == ("number", "measure") else unlike).append(at)
        return alike, unlike

    def compare_as_names(self, row: Row) -> tuple[list[int], list[int]]:
        """As `compare`, for a row that may be the header: there, years or indices that count up are unlike data."""
        alike, unlike = self.compare(row)
        return ([], sorted(alike + unlike)) if self._are_numbered_names(row, alike, bool(unlike)) else (alike, unlike)

    def spans(self, row: Row) -> bool:
        """Whether the row is about as wide as the table, and is no comment or labelled detail."""
        if row.is_labelled or (row.n_filled == 1 and len(row.cells) < self.width):
            return False
        if COMMENT.match(row.first):
            return 1 < self.width == len(row.cells) == row.n_filled and all(cell.count(" ") < 3 for cell in row.cells)
        # A header often has no name for the first column.
        n_filled = row.n_filled + (row.n_filled > 1 and not row.cells[0])
        return n_filled > min(self.n_filled - 1, max(2, self.n_filled / 2))

    def recurring(self, row: Row) -> list[int]:
        """Returns the columns in which the row has a word that the data has too, or that data has for a value."""
        words = ((at, row.cells[at]) for at, kind in enumerate(row.kinds[: len(self.columns)]) if kind == "word")
        return [at for at, word in words if word in self.columns[at] or (at in self.typed and replaces_value(word))]

    def may_be_data(self, row: Row) -> bool:
        alike, unlike = self.compare_as_names(row)
        if self.spans(row):
            return len(alike) >= len(unlike)
        is_known = any(row.first in cells for cells in self.columns)
        return not unlike and not is_note(row.first) and (bool(alike) or is_known)

    def _are_numbered_names(self, row: Row, alike: list[int], has_words: bool) -> bool:
        """Whether the cells are years or indices used as column names: 2019, 2020, 2021 or 0, 1, 2."""
        cells = [row.cells[at] for at in alike]
        if not cells or not all(cell.isascii() and cell.isdigit() for cell in cells):
            return False
        columns, steps = [self.columns[at] for at in alike], {int(b) - int(a) for a, b in pairwise(cells)}
        if all(map(is_year, cells)) and all(2 * sum(map(is_year, column)) < len(column) for column in columns):
            is_regular = bool(steps) and (0 < min(steps) <= max(steps) <= 10 or -10 <= min(steps) <= max(steps) < 0)
            return is_regular or (has_words and not steps) or len(set(cells)) * 2 <= len(cells) > 3
        fractions = all(any(not cell.isdigit() for cell in column) for column in columns)
        return steps == {1} and (has_words or not row.cells[0] or (cells[0] == "0" and fractions))


def _usual_kind(kinds: Sequence[Kind]) -> Kind:
    counts = Counter(kind for kind in kinds if kind != "missing")
    return max(counts, key=lambda kind: (counts[kind], kind != "word"), default="word")
