"""Compiled passes over the bytes of delimited text."""

import numpy as np
from numpy.typing import NDArray

from app.compiled import compiled

_LF, _CR, _QUOTE, _SPACE = b'\n\r" '
IRREGULAR = -1


@compiled
def count_lines(text: NDArray[np.uint8], separator: int) -> tuple[int, int, int]:
    """Counts all lines, the non-blank ones, and the cells of the widest. A break within quotes ends no line."""
    n_lines = n_filled = widest = position = 0
    cells, is_filled, at_cell_start = 1, False, True
    while position <= len(text):
        # A branch at each separator would be mispredicted, and take most of the time.
        start, n_separators = position, 0
        while position < len(text) and text[np.uintp(position)] > _QUOTE:
            n_separators += text[np.uintp(position)] == separator
            position += 1
        if position > start:
            cells, at_cell_start = cells + n_separators, text[position - 1] == separator
            is_filled |= position - start > n_separators
        byte = text[position] if position < len(text) else _LF
        if byte == separator or (separator == _SPACE and byte == 9):
            cells += not (separator == _SPACE and at_cell_start)
            at_cell_start = True
        elif byte == _LF or (byte == _CR and (position + 1 == len(text) or text[position + 1] != _LF)):
            n_lines, n_filled, widest = n_lines + 1, n_filled + is_filled, max(widest, cells)
            cells, is_filled, at_cell_start = 1, False, True
        elif byte == _QUOTE and at_cell_start:
            closing = _next_lone_quote(text, position)
            is_filled |= closing > position + 1 and text[position + 1] > _QUOTE
            position, at_cell_start = max(position, closing), False
        position += 1
    return n_lines, n_filled, widest


@compiled
def count_line_ends(text: NDArray[np.uint8]) -> int:
    """Counts LF, CR and CRLF, within quotes too. The last byte is not looked at by itself."""
    count = 0
    for position in range(len(text) - 1):
        byte, following = text[position], text[position + 1]
        count += (byte == _LF) | ((byte == _CR) & (following != _LF))
    return count


@compiled
def _next_lone_quote(text: NDArray[np.uint8], opening: int) -> int:
    position = opening + 1
    while position < len(text):
        if text[np.uintp(position)] == _QUOTE:
            if position + 1 == len(text) or text[position + 1] != _QUOTE:
                return position
            position += 1
        position += 1
    return IRREGULAR


@compiled
def count_short_rows(text: NDArray[np.uint8], separator: int, width: int) -> int:
    """Counts the rows with fewer than `width` cells, which Polars pads silently, or returns `IRREGULAR`.

    A file is irregular if it has stray quotes or lone CRs, which Polars reads in its own way; or a quoted cell with
    both a line break and a separator, which may be several rows between two stray quotes.
    """
    short_rows, cells, line_start, position, end = 0, 1, 0, 0, len(text)
    while position <= end:
        # Most bytes need no more than this. An unsigned index spares numba its check for negative ones.
        while position < end and text[np.uintp(position)] > _QUOTE:
            cells += text[np.uintp(position)] == separator
            position += 1
        byte = text[position] if position < end else _LF
        cells += byte == separator
        if byte == _LF:
            if cells < width:
                line = text[line_start:position]
                short_rows += ((line > _QUOTE) & (line != separator)).any()
            cells, line_start = 1, position + 1
        elif byte == _CR and position + 1 < end and text[position + 1] != _LF:
            return IRREGULAR
        elif byte == _QUOTE:
            if position > line_start and text[position - 1] != separator:
                return IRREGULAR
            position = _closing_quote(text, position, separator)
            if position == IRREGULAR:
                return IRREGULAR
        position += 1
    return short_rows


@compiled
def _closing_quote(text: NDArray[np.uint8], opening: int, separator: int) -> int:
    position, has_break, has_separator = opening + 1, False, False
    while position < len(text):
        byte = text[position]
        if byte == _QUOTE:
            following = text[position + 1] if position + 1 < len(text) else _LF
            if following != _QUOTE:
                closes = following in (_LF, _CR) or following == separator
                return position if closes and not (has_break and has_separator) else IRREGULAR
            position += 1
        has_break |= byte in (_LF, _CR)
        has_separator |= byte == separator
        position += 1
    return IRREGULAR
