"""Splits delimited text into records. A quote counts only where it wraps a whole cell, so stray ones merge nothing."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

WHITESPACE = " "
ONE_COLUMN = ""
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_LINE_END = re.compile(r"\r\n|\r|\n")
_BACKSLASH_QUOTED = re.compile(rb'(?s)(?<![^\s,;|])"(?:[^"\\]++|\\.)*+"')
_QUOTED = r'"((?:[^"]++|"")*+)"'


class Record(NamedTuple):
    line: int
    """The line on which the record starts, from 1."""
    cells: list[str]


class Records:
    def __init__(self, text: str, delimiter: str) -> None:
        self.text, self.delimiter = text, delimiter
        self.stray_quote_lines: list[int] = []
        self.exact_lines: set[int] = set()
        """The early lines that are unlikely to have a stray delimiter: they start with a quote, or have tabs."""
        self._width = 0
        self._edge_cells: set[str] = set()
        mark = re.escape(delimiter)
        if delimiter == WHITESPACE:
            padding, end, bare = "[ \t]*", r"(?:[ \t]*(?=[\r\n]|\Z)|(?P<more>[ \t]+))", r"([^ \t\r\n]*)"
        elif delimiter == ONE_COLUMN:
            padding, end, bare = " *", r" *(?=[\r\n]|\Z)(?P<more>\A)?", r"([^\r\n]*)"
        else:
            padding = " *" if delimiter == "\t" else "[ \t]*"
            end, bare = rf"{padding}(?:(?P<more>{mark})|(?=[\r\n]|\Z))", rf"([^{mark}\r\n]*)"
        self._quoted_cell, self._bare_cell = re.compile(padding + _QUOTED + end), re.compile(padding + bare + end)

    def __iter__(self) -> Iterator[Record]:
        text, position, number = self.text, 0, 1
        while position < len(text) and (line := _LINE.match(text, position)):
            if '"' in line[1]:
                cells, end = self._with_quotes(position, number)
                n_lines = 1 if end == line.end() else len(_LINE_END.findall(text, position, end))
            else:
                cells, end, n_lines = self._split(line[1]), line.end(), 1
            if number <= 1_000 and cells:
                self._edge_cells.update((cells[0], cells[-1]))
                self._width = max(self._width, len(cells))
                if line[1].startswith('"') or self.delimiter == "\t":
                    self.exact_lines.add(number)
            yield Record(number, cells)
            position, number = end, number + n_lines

    def _split(self, line: str) -> list[str]:
        if self.delimiter == ONE_COLUMN:
            return [line]
        return line.split(None if self.delimiter == WHITESPACE else self.delimiter)

    def _with_quotes(self, start: int, number: int) -> tuple[list[str], int]:
        cells, position, spans_lines = [], start, False
        while True:
            match = self._quoted_cell.match(self.text, position)
            has_break = bool(match and _LINE_END.search(match[1]))
            # One true cell of several lines shows that the record's quotes are meant.
            if match and (spans_lines or not has_break or not self._swallows_rows(start, match)):
                spans_lines |= has_break
                cells.append(match[1].replace('""', '"'))
            else:
                match = self._bare_cell.match(self.text, position)
                assert match, "a bare cell can be empty, and runs to a delimiter or a line end"
                cells.append(match[1])
                if match[1].startswith('"'):
                    self.stray_quote_lines.append(number)
            position = match.end()
            if not match["more"]:
                line_end = _LINE_END.match(self.text, position)
                return cells, line_end.end() if line_end else position

    def _swallows_rows(self, start: int, cell: re.Match[str]) -> bool:
        """Whether a quoted cell of several lines is really two stray quotes, with whole rows from one to the other."""
        if self.delimiter == ONE_COLUMN:
            return False
        rest = _LINE.match(self.text, cell.end(1))
        lines = _LINE_END.split(self.text[start : rest.end(1) if rest else None])
        rows = [self._split(line) for line in lines if line.strip()]
        if len(rows) < 2 or any(len(row) < max(self._width, 2) for row in rows):
            return False
        if self.delimiter == "\t":
            return True
        return any(all(self._is_familiar(row[edge], rows[0][edge]) for row in rows[1:]) for edge in (0, -1))

    def _is_familiar(self, cell: str, above: str) -> bool:
        if not cell or '"' in cell + above:
            return False
        return cell in self._edge_cells or digit_pattern(cell) == digit_pattern(above)


def with_doubled_quotes(data: bytes, delimiter: str) -> bytes:
    """Rewrites each quote within a quoted cell as "", if the file escapes them with a backslash, as R and MySQL do."""

    def doubled(text: bytes) -> bytes:
        return _BACKSLASH_QUOTED.sub(
            lambda cell: rb"\\".join(part.replace(rb"\"", b'""') for part in cell[0].split(rb"\\")), text
        )

    def count_stray(text: bytes) -> int:
        deque(records := Records(text.decode(errors="ignore"), delimiter), maxlen=0)
        return len(records.stray_quote_lines)

    if b"\\" not in data or (first := data.find(rb"\"")) < 0:
        return data
    sample = data[data.rfind(b"\n", 0, first) + 1 : first + 2**16]
    return doubled(data) if count_stray(doubled(sample)) < count_stray(sample) else data


def digit_pattern(cell: str) -> str:
    """Replaces each run of digits with 9, so that A17 and A204 compare equal."""
    return re.sub(r"\d+", "9", cell)
