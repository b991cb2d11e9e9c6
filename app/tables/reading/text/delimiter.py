"""Detects the delimiter of a text file."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import islice

from app.errors import InvalidInput, shown
from app.libraries import Deferred
from app.messages import tr
from app.schema import Notice
from app.tables.reading.records import ONE_COLUMN, WHITESPACE, Records
from app.tables.values.cells import clean_text, is_missing_word
from app.tables.values.numbers import is_number

clevercsv = Deferred("clevercsv")

_DELIMITERS = "\t;|,"
_NAMED = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE, "none": ONE_COLUMN}
_NAMED |= {"comma": ",", "semicolon": ";", "pipe": "|"}
_CHINESE_COMMA = "，"
_MAX_CELLS = 500
"""How many cells of each row are looked at."""
_SplitRows = list[list[str]]


def stated_delimiter(given: str) -> str:
    delimiter = _NAMED.get(given.lower(), given)
    if len(delimiter) > 1 or delimiter in ('"', "\r", "\n", "\0"):
        raise InvalidInput(
            tr("delimiter is {delimiter}. Give one character, or tab, whitespace or none.", delimiter=shown(given))
        )
    return delimiter


def _rows(head: str, delimiter: str) -> _SplitRows:
    rows = (record.cells[:_MAX_CELLS] for record in Records(head, delimiter) if any(map(str.strip, record.cells)))
    return list(islice(rows, 100))


def _evenness(rows: _SplitRows) -> float:
    """Scores how equal the rows' widths are: 1 if all have the same number of cells, and more than one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return (widths.total() + max(widths.values())) / 2 / len(rows) if widths else 0


def _below_titles(rows: _SplitRows) -> _SplitRows:
    return rows[next((index for index, row in enumerate(rows[:30]) if len(row) > 1), 0) :]


def find_delimiter(head: str, expected: Collection[str]) -> str:
    lines = [clean_text(row[0]) for row in _rows(head, ONE_COLUMN)]
    if not lines or lines[0] in expected or _is_one_number_a_line(lines):
        return ONE_COLUMN
    splits = {candidate: _rows(head, candidate) for candidate in _DELIMITERS if candidate in head}
    for candidate, rows in splits.items():
        if len(expected) > 1 and any({*map(clean_text, row)}.issuperset(expected) for row in rows[:30]):
            return candidate
    scores = {candidate: _evenness(rows) for candidate, rows in splits.items() if _is_table(rows)}
    best = [candidate for candidate, score in scores.items() if score == max(scores.values())]
    if not best:
        if _CHINESE_COMMA in head and _is_numeric_table(_rows(head, _CHINESE_COMMA)):
            return _CHINESE_COMMA
        spaced = _rows(head, WHITESPACE)
        named = set(spaced[0] if spaced else ()) & set(expected)
        return WHITESPACE if named or _is_numeric_table(spaced) or _is_word_table(spaced, lines) else ONE_COLUMN
    if best == ["\t"] and _has_spaced_numbers(splits["\t"]) and _evenness(_rows(head, WHITESPACE)) > 0.95:
        return WHITESPACE
    if len(best) > 1 and "\t" not in best and not _has_decimal_commas(splits[best[0]]):
        # Only the delimiter is taken from CleverCSV: its guess at quotes breaks real files, and NUL crashes it.
        dialect = clevercsv.Detector().detect(head[:4_000].replace("\0", ""), delimiters=best)
        if dialect and dialect.delimiter in best:
            return str(dialect.delimiter)
    return best[0]


def delimiter_warnings(head: str, delimiter: str) -> list[Notice]:
    """Warns where a line could be one cell or two: `Room 12` and `1,5`."""
    rows = _rows(head, delimiter) if delimiter in (WHITESPACE, ONE_COLUMN) else []
    if delimiter == WHITESPACE and len(rows[-1]) == 2 and not all(map(is_number, rows[-1])):
        line = shown(" ".join(rows[-1]))
        detail = tr("{line} was read as two cells. If it is one, send delimiter=none.", line=line)
    elif delimiter == ONE_COLUMN and rows and _is_one_number_a_line([clean_text(row[0]) for row in rows]):
        detail = tr("Each line was read as one number. If its commas separate cells, send delimiter=comma.")
    else:
        return []
    return [Notice(code="delimiter_guessed", detail=detail)]


def _is_table(rows: _SplitRows) -> bool:
    if not rows or len(rows[0]) > 1:
        return bool(rows)
    body = _below_titles(rows)
    # Under a one-word header, sentences with commas are a column, not a table with a title.
    sentences = all(len(row) > 1 and " " in row[-1].strip() for row in body) and " " not in rows[0][0].strip()
    tail = body[len(body) // 2 :]
    return len(body) > 1 and _evenness(body) > 0.7 and _evenness(tail) > 0.9 and not sentences


def _is_one_number_a_line(lines: list[str]) -> bool:
    """Whether the lines are a header without a delimiter over numbers with commas, such as 1,5 and 2,25."""
    values = [line for line in lines[1:] if not is_missing_word(line)]
    return not re.search("[,;|\t]", lines[0]) and any("," in line for line in values) and all(map(is_number, values))


def _has_decimal_commas(rows: _SplitRows) -> bool:
    return any("," in cell and is_number(cell.strip()) for cell in rows[-1][:50])


def _has_spaced_numbers(rows: _SplitRows) -> bool:
    words = max((cell.split() for cell in rows[-1]), key=len)
    return len(words) > 2 and all(is_number(word) or is_missing_word(word) for word in words)


def _is_numeric_table(rows: _SplitRows) -> bool:
    if not rows or len(rows[-1]) < 2:
        return False
    body = rows[len(rows) // 2 :]
    numeric = [all(is_number(cell) or is_missing_word(cell) for cell in cells) for cells in zip(*body, strict=False)]
    if len(rows[0]) == len(rows[-1]) and _evenness(rows) > 0.9:
        return any(numeric)
    return len(numeric) > 1 and 3 * sum(numeric) >= 2 * len(numeric)


def _is_word_table(rows: _SplitRows, lines: list[str]) -> bool:
    """Whether lines of words are too regular to be names or sentences, and so are a table."""
    if len(rows) < 4 or _evenness(rows) < 1:
        return False
    recurring = all(2 * len(set(cells)) <= len(cells) + 2 for cells in zip(*rows, strict=True))
    return (len(rows[0]) > 2 and recurring) or all("  " in line for line in lines[1:])


def find_basket_delimiter(head: str) -> str:
    """Returns the delimiter found on most lines, since baskets differ in length. Whitespace is the last resort."""
    lines = head.splitlines()
    counts = {candidate: sum(candidate in line for line in lines) for candidate in _DELIMITERS + _CHINESE_COMMA + "、"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else WHITESPACE
