"""Detects the delimiter of a text file: the one that splits the most lines alike."""

import re
from collections.abc import Collection
from itertools import groupby, product

from app.errors import InvalidInput, shown
from app.messages import tr
from app.schema import Notice
from app.tables.reading.layout.block import kind_of
from app.tables.reading.layout.vocabulary import COMMENT, is_note
from app.tables.reading.records import ONE_COLUMN, WHITESPACE
from app.tables.values.cells import clean_text

_DELIMITERS = "\t;|,"
_NAMED = {"tab": "\t", "\\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE, "none": ONE_COLUMN}
_NAMED |= {"comma": ",", "semicolon": ";", "pipe": "|"}
_CHINESE_COMMA = "，"
_QUOTED = re.compile(r'(?<![^\s,;|，=])"(?:[^"]++|"")*+"(?![^\s,;|，])')
_IN_QUOTES = str.maketrans("\t;|\r\n ，", "_______", ',"')
_OTHER_DELIMITER = re.compile(r"\t|[;|,](?! )")
_MAX_LINES, _MAX_CELLS, _ROWS_JUDGED = 1_000, 20, 20
_SplitRows = list[list[str]]


def stated_delimiter(given: str) -> str:
    delimiter = _NAMED.get(given.lower(), given)
    if len(delimiter) > 1 or delimiter in ('"', "\r", "\n", "\0"):
        raise InvalidInput(
            tr("delimiter is {delimiter}. Give one character, or tab, whitespace or none.", delimiter=shown(given))
        )
    return delimiter


def find_delimiter(head: str, expected: Collection[str]) -> tuple[str, list[Notice]]:
    """Returns the delimiter, with a warning where a line could be one cell or two: `Room 12` and `1,5`."""
    top = head.lstrip().split("\n", 30)[:30]
    if (first := clean_text(top[0])).strip('"') in expected:
        return ONE_COLUMN, []
    for line, candidate in product(top if len(expected) > 1 else (), _DELIMITERS):
        if {clean_text(cell).strip('"') for cell in line.split(candidate)}.issuperset(expected):
            return candidate, []
    lines = _lines(head)
    if _is_one_number_a_line(lines):
        detail = tr("Each line was read as one number. If its commas separate cells, set delimiter=comma.")
        return ONE_COLUMN, [Notice(code="delimiter_guessed", detail=detail)]
    splits = {candidate: [line.split(candidate) for line in lines] for candidate in _DELIMITERS if candidate in head}
    tables = {candidate: rows for candidate, rows in splits.items() if _is_table(rows)}
    if "," in tables and any(_are_titles_of(rows, tables[","]) for rows in tables.values()):
        del tables[","]
    best = max(tables, key=lambda candidate: _score(tables[candidate]), default=ONE_COLUMN)
    spaced = [line.split() for line in lines]
    if best and not (best == "\t" and _has_spaced_numbers(_block(tables[best])[-1], spaced)):
        return best, []
    if _CHINESE_COMMA in head and _is_numeric_table([line.split(_CHINESE_COMMA) for line in lines]):
        return _CHINESE_COMMA, []
    if best or _is_numeric_table(spaced) or _is_word_table(spaced, lines) or set(first.split()) & set(expected):
        last = _block(spaced)[-1:]
        if last and len(last[0]) == 2 and not all(_is_value(cell) or cell[0] == '"' for cell in last[0]):
            line = shown(" ".join(last[0]))
            detail = tr("{line} was read as two cells. If it is one, set delimiter=none.", line=line)
            return WHITESPACE, [Notice(code="delimiter_guessed", detail=detail)]
        return WHITESPACE, []
    # Rows of very different lengths, or a header with nothing to match it.
    uneven = {candidate: rows for candidate, rows in splits.items() if rows and len(rows[0]) > 1}
    return max(uneven, key=lambda candidate: _score(uneven[candidate]), default=ONE_COLUMN), []


def _lines(head: str) -> list[str]:
    """Returns the lines that are neither blank nor comments, with no delimiter or line break left within quotes."""
    masked = _QUOTED.sub(lambda cell: f'"{cell[0].translate(_IN_QUOTES)}"', head)
    lines = [line for line in re.split(r"[\r\n]+", masked, maxsplit=_MAX_LINES) if line.strip()]
    return [line for line in lines[:_MAX_LINES] if not COMMENT.match(line)] or lines


def _longest_run(rows: _SplitRows) -> _SplitRows:
    """Returns the most consecutive rows of one width, among those with several cells."""
    runs = (list(run) for width, run in groupby(rows, len) if width > 1)
    return max(runs, key=lambda run: (len(run) - 0.9) * min(len(run[0]), 4), default=[])


def _block(rows: _SplitRows) -> _SplitRows:
    """Returns all rows that are as wide as those of the longest run."""
    run = _longest_run(rows)
    return [row for row in rows if run and len(row) == len(run[0])]


def _score(rows: _SplitRows) -> tuple[float, bool]:
    """Counts the lines that are split alike, and others a little. Those with other delimiters left count half."""
    run = _longest_run(rows)
    sample = run[:: len(run) // _ROWS_JUDGED + 1]
    n_unsplit = sum(any(map(_has_other_delimiter, row[:_MAX_CELLS])) for row in sample)
    n_lines = len(run) + sum(len(row) > 1 for row in rows) / 10
    return n_lines * (1 - n_unsplit / len(sample) / 2), any(map(_is_value, run[-1][:_MAX_CELLS]))


def _has_other_delimiter(cell: str) -> bool:
    return bool(_OTHER_DELIMITER.search(cell.strip())) and not _is_value(cell)


def _is_value(cell: str) -> bool:
    return kind_of(cell.strip().strip('"')) in ("number", "date", "missing")


def _is_table(rows: _SplitRows) -> bool:
    """Whether the lines that split are a table, and not a few titles or values that happen to hold the delimiter."""
    if len(block := _block(rows)) < 2:
        return False
    first = rows.index(block[0])
    if len(run := _longest_run(rows)) > 1 and _has_typed_header(run):
        return True
    # Under a one-word header, sentences with commas are a column, not a table with a title.
    is_prose = all(row[-1].startswith(" ") or " " in row[-1].strip() for row in block)
    if is_prose and len(rows[0]) == 1 and " " not in rows[0][0].strip() and not _is_value(block[-1][0]):
        return False
    body = [row for row in rows[first:] if len(row) > 1 or not is_note(row[0])]
    return sum(len(row) > 1 for row in body) > 0.7 * len(body) and 3 * len(block) > first


def _are_titles_of(table: _SplitRows, by_comma: _SplitRows) -> bool:
    """Whether the lines that commas split alike are phrases, all of them above a table with another delimiter."""
    run, phrases = _longest_run(table), _longest_run(by_comma)
    is_above = by_comma.index(phrases[0]) + len(phrases) <= table.index(run[0])
    return is_above and all(row[-1].startswith(" ") for row in phrases) and _has_typed_header(run)


def _has_typed_header(rows: _SplitRows) -> bool:
    """Whether some column has a word, and below it nothing but numbers or dates."""
    columns = zip(*(row[:_MAX_CELLS] for row in rows[: 3 * _ROWS_JUDGED]), strict=True)
    return any(
        all(map(_is_value, cells[1:][-3:])) and any(cells[1:]) and not all(map(_is_value, cells)) for cells in columns
    )


def _is_one_number_a_line(lines: list[str]) -> bool:
    """Whether the lines are a header without a delimiter over numbers with commas, such as 1,5 and 2,25."""
    if not any("," in line for line in lines[1:100]) or re.search("[,;|\t]", lines[0]):
        return False
    return all(kind_of(line.strip()) in ("number", "missing") for line in lines[1:100])


def _has_spaced_numbers(cells: list[str], spaced: _SplitRows) -> bool:
    words = max((cell.split() for cell in cells), key=len)
    return len(words) > 2 and all(map(_is_value, words)) and len(_block(spaced)) > 0.9 * len(spaced)


def _is_numeric_table(rows: _SplitRows) -> bool:
    if not (block := _block(rows)):
        return False
    body = block[len(block) // 2 :][:_ROWS_JUDGED]
    numeric = [all(map(_is_value, cells)) for cells in zip(*(row[:_MAX_CELLS] for row in body), strict=True)]
    # Dates such as 5 Mar 2024 and amounts such as 1 250 are one cell each.
    if all(_is_value(" ".join(row)) for row in body) and len(rows[0]) != len(block[0]):
        return False
    if rows[0] is block[0] and len(block) > 0.8 * len(rows):
        return any(numeric)
    is_most = 2 * len(block) > len(rows) - rows.index(block[0])
    return is_most and (3 * sum(numeric) >= 2 * len(numeric) or (len(numeric) > 2 and _has_typed_header(block)))


def _is_word_table(rows: _SplitRows, lines: list[str]) -> bool:
    """Whether lines of words are quoted, aligned or too regular to be names or sentences, and so are a table."""
    if len(rows) > 1 and all(len(row) > 1 and row[0][0] == row[0][-1] == '"' for row in rows[1:]):
        return True
    if len(rows) < 4 or len(_block(rows)) < len(rows):
        return False
    recurring = all(2 * len(set(cells)) <= len(cells) + 2 for cells in zip(*rows, strict=True))
    return (len(rows[0]) > 2 and recurring) or all("  " in line for line in lines[1:])


def find_basket_delimiter(head: str) -> str:
    """Returns the delimiter found on most lines, since baskets differ in length. Whitespace is the last resort."""
    lines = head.splitlines()
    counts = {candidate: sum(candidate in line for line in lines) for candidate in _DELIMITERS + _CHINESE_COMMA + "、"}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else WHITESPACE
