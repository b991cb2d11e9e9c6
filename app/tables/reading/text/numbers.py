"""Parses a large file's columns of plain numbers straight from its bytes, which is faster than making strings first.

A column qualifies only if typing its text would give the same values and no warning.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.compiled import compiled, compiled_inline
from app.tables.values.plain import MISSING_WITHOUT_WARNING

_LF, _CR, _QUOTE, _MINUS, _POINT, _ZERO, _NINE = b'\n\r"-.09'
_HEAD_ROWS = 20
_MAX_DIGITS = 15
"""Up to so many digits, one division by a power of ten gives the nearest float."""
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_MAX_DIGITS + 1)])
_MAX_WORD_BYTES = 7
_WORDS = [word.encode() for word in MISSING_WITHOUT_WARNING]
_MISSING = np.array(sorted(int.from_bytes(b"\1" + word) for word in _WORDS if len(word) <= _MAX_WORD_BYTES))
"""The words for a missing value, each as an integer of a 1 and its bytes."""
# What a column's cells have shown. 1.250 does not prove that the point is the decimal mark.
_HAS_TEXT, _HAS_MISSING, _HAS_POINT, _PROVES_POINT, _HAS_FRACTION = 1, 2, 4, 8, 16
# Above those are two sets of bits, each with a bit for every count of decimals: of any cell, and of one that ends in 0.
_DECIMALS, _PADDED, _COUNTS = 8, 24, 0xFFFF


class Numbers(NamedTuple):
    columns: dict[int, pl.Series]
    """The columns that had nothing but plain numbers and missing values, by index."""
    unfilled: pl.Series
    """The rows that have nothing in any column that was tried."""


def likely_numbers(text: NDArray[np.uint8], separator: int, width: int) -> list[int]:
    """Returns the indices of the columns whose first rows are plain numbers."""
    values, flags, _ = _parsed(text, separator, width, range(width), _HEAD_ROWS)
    is_number = ~np.isnan(values)
    # These may be months, as in 2023.10.
    are_years = ((values > 1600) & (values < 2200) | ~is_number).all(axis=1) & (flags & _HAS_POINT > 0)
    return list(map(int, np.flatnonzero(_is_plain(flags) & is_number.any(axis=1) & ~are_years)))


def parse_numbers(text: NDArray[np.uint8], separator: int, width: int, tried: Sequence[int], max_rows: int) -> Numbers:
    """Parses the `tried` columns of a regular file. If a row has too many cells, none of them qualifies."""
    values, flags, is_filled = _parsed(text, separator, width, tried, max_rows)
    columns = {}
    for index, numbers, found, is_plain in zip(tried, values, flags.tolist(), _is_plain(flags), strict=True):
        if is_plain:
            # Each column gets memory of its own, so that a derived dataset does not hold on to all of them.
            column = pl.Series(numbers.copy(), nan_to_null=bool(found & _HAS_MISSING))
            columns[index] = column if found & _HAS_FRACTION else column.cast(pl.Int64)
    return Numbers(columns, pl.Series(np.flatnonzero(~is_filled)))


def _is_plain(flags: NDArray[np.int64]) -> NDArray[np.bool_]:
    # A column such as 1.0, 2.0 is left to its text too, since as integers it would no longer prove the mark.
    fractions = _HAS_POINT | _PROVES_POINT | _HAS_FRACTION
    kinds, decimals = flags % (1 << _DECIMALS) & ~_HAS_MISSING, flags >> _DECIMALS & _COUNTS
    # Only the text tells 1.10 from 1.1. So no cell that ends in 0 may have more decimals than the shortest has.
    may_have_twins = flags >> _PADDED >= 2 * (decimals & -decimals).clip(1)
    is_plain: NDArray[np.bool_] = np.isin(kinds, (0, fractions)) & ~may_have_twins
    return is_plain


def _parsed(
    text: NDArray[np.uint8], separator: int, width: int, tried: Sequence[int], max_rows: int
) -> tuple[NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]]:
    slots = np.full(width, -1)
    slots[tried] = np.arange(len(tried))
    values, flags, is_filled = np.empty((len(tried), max_rows)), np.zeros(len(tried), int), np.zeros(max_rows, bool)
    n_rows = _parse_rows(text, separator, slots, values, flags, is_filled)
    return values[:, :n_rows], flags, is_filled[:n_rows]


@compiled
def _parse_rows(
    text: NDArray[np.uint8],
    separator: int,
    slots: NDArray[np.int64],
    values: NDArray[np.float64],
    flags: NDArray[np.int64],
    is_filled: NDArray[np.bool_],
) -> int:
    """Fills the last three arrays and returns the number of rows. A column's slot is its index there, or -1."""
    position = row = 0
    while position < len(text) and row < len(is_filled):
        has_cell = True
        for slot in slots:
            start = position
            if slot < 0:
                position = _end_of_cell(text, position, separator)
            else:
                position, values[slot, row], found = _parse_cell(text, position, separator)
                flags[slot] |= found
                is_filled[row] |= position > start
            # At the end of a short row, the position stays, so its other cells are empty.
            has_cell = _byte(text, position) == separator
            position += has_cell
        if has_cell:
            flags[:] = _HAS_TEXT
            break
        position += 2 if _byte(text, position) == _CR else 1
        row += 1
    return row


@compiled_inline
def _parse_cell(text: NDArray[np.uint8], start: int, separator: int) -> tuple[int, float, int]:
    """Returns where the cell ends, its value, and its flags."""
    is_negative = _byte(text, start) == _MINUS
    first = start + is_negative
    position, digits = _digits(text, first, 0)
    n_whole, n_decimals, found = position - first, 0, 0
    if _byte(text, position) == _POINT:
        point, whole = position, digits
        position, digits = _digits(text, point + 1, whole)
        n_decimals = position - point - 1
        found = _HAS_POINT | _PROVES_POINT * (n_decimals != 3) if n_decimals else _HAS_TEXT
    is_code = (n_whole > 1) & (_byte(text, first) == _ZERO)
    if n_whole and n_whole + n_decimals <= _MAX_DIGITS and not is_code and _ends_cell(_byte(text, position), separator):
        value = digits / _POWERS_OF_TEN[n_decimals]
        found |= 1 << (_DECIMALS + n_decimals) | (text[np.uintp(position - 1)] == _ZERO) << (_PADDED + n_decimals)
        return position, value * (1 - 2 * is_negative), found | _HAS_FRACTION * (value != np.floor(value))
    end, word = _end_of_cell(text, start, separator), 1
    for position in range(start, min(end, start + _MAX_WORD_BYTES)):
        word = word << 8 | text[position]
    for missing in _MISSING:
        if word == missing and end - start <= _MAX_WORD_BYTES:
            return end, np.nan, _HAS_MISSING
    return end, np.nan, _HAS_TEXT


@compiled_inline
def _digits(text: NDArray[np.uint8], position: int, number: int) -> tuple[int, int]:
    """Appends the digits from `position` on to the number, and returns where they end."""
    byte = _byte(text, position)
    while byte >= _ZERO and byte <= _NINE:
        position, number = position + 1, 10 * number + byte - _ZERO
        byte = _byte(text, position)
    return position, number


@compiled_inline
def _end_of_cell(text: NDArray[np.uint8], position: int, separator: int) -> int:
    is_quoted = False
    while position < len(text) and (is_quoted or not _ends_cell(_byte(text, position), separator)):
        is_quoted ^= _byte(text, position) == _QUOTE
        position += 1
    return position


@compiled_inline
def _ends_cell(byte: int, separator: int) -> bool:
    return (byte == separator) | (byte == _LF) | (byte == _CR)


@compiled_inline
def _byte(text: NDArray[np.uint8], position: int) -> int:
    # An unsigned index spares numba its check for negative ones.
    return np.int64(text[np.uintp(position)]) if position < len(text) else _LF  # type: ignore[return-value]
