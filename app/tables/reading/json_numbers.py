"""Reads JSON rows of numbers straight into an array, with no Python object for each, and without the GIL.

It refuses nothing: whatever it is not sure to read as orjson does, it leaves to orjson.
"""

import re
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.compiled import compiled_for, compiled_inline
from app.limits import Limits
from app.tables.reading.json_text import count_separators

_Text = NDArray[np.uint8]

_SPACES = b" \t\n\r"
_HEAD = re.compile(rb'_(\{_"rows"_:_)?\[_(?=\[)'.replace(b"_", b"[%s]*+" % _SPACES))
_DEPTH = 3
_SPACE, _TAB, _LINE_FEED, _RETURN = _SPACES
_OPEN, _CLOSE, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _NINE, _SMALL_E, _CAPITAL_E, _N, _U, _L = b"[],-+.09eEnul"
_NOT_READ = np.inf

_TOO_LONG = 10**18
_LARGEST_POWER = 200
_POWERS = np.array(
    [
        (float(power), float(power - Fraction(float(power))))
        for power in (Fraction(10) ** exponent for exponent in range(-_LARGEST_POWER, _LARGEST_POWER + 1))
    ]
)
"""Each power of ten as the nearest float, and what that lacks."""
_LARGEST_EXACT_DIGITS, _LARGEST_EXACT_POWER = 2**53, 22
_DOUBT = 2.0**-90
"""Well above the relative error of a product in pairs of floats."""


def read_number_rows(data: bytes, width: int, limits: Limits) -> NDArray[np.float64] | None:
    """Returns the rows of `{"rows": [[1, 2.5], [3, null]]}` or of that list alone, with NaN for null.

    Returns None for any other text, for rows of another width, and for JSON that is over the limits.
    """
    if (head := _HEAD.match(data)) is None or limits.max_json_depth < _DEPTH:
        return None
    stop, text = data.rfind(b"]") + 1, np.frombuffer(data, np.uint8)
    if not stop or data[stop:].strip(_SPACES) != (b"}" if head[1] else b""):
        return None
    if (most_values := count_separators(text)) > limits.max_json_values:
        return None
    values = np.empty(most_values)
    n_values = _read_rows(text[head.end() : stop], width, values)
    return values[:n_values].reshape(-1, width) if n_values else None


@compiled_inline
def _byte(text: _Text, at: int) -> Any:
    return text[np.uintp(at)]


@compiled_inline
def _after_spaces(text: _Text, at: int) -> int:
    while _byte(text, at) <= _SPACE and _byte(text, at) in (_SPACE, _LINE_FEED, _RETURN, _TAB):
        at += 1
    return at


@compiled_inline
def _with_digits(text: _Text, at: int, number: int) -> tuple[int, int]:
    """Appends a run of digits to a number, and returns where it ends. A number that reaches _TOO_LONG stays there."""
    while _ZERO <= _byte(text, at) <= _NINE:
        number = 10 * min(number, _TOO_LONG // 10) + (_byte(text, at) - _ZERO)
        at += 1
    return number, at


@compiled_inline
def _halves(value: float) -> tuple[float, float]:
    """Splits a float into two of 26 bits, whose products are exact (Veltkamp)."""
    scaled = (2.0**27 + 1) * value
    high = scaled - (scaled - value)
    return high, value - high


@compiled_inline
def _nearest_float(digits: int, exponent: int) -> float:
    """Returns digits * 10 ** exponent, correctly rounded, unless it is extreme or all but halfway between floats."""
    if digits <= _LARGEST_EXACT_DIGITS and -_LARGEST_EXACT_POWER <= exponent <= 0:
        return float(digits / _POWERS[_LARGEST_POWER - exponent, 0])  # Both are exact, so it is rounded only once.
    if digits >= _TOO_LONG or abs(exponent) > _LARGEST_POWER:
        return _NOT_READ
    number, power = float(digits), _POWERS[_LARGEST_POWER + exponent, 0]
    product, (a, b), (c, d) = number * power, _halves(number), _halves(power)
    rest = a * c - product + a * d + b * c + b * d  # Exactly what `product` lacks (Dekker).
    rest += number * _POWERS[_LARGEST_POWER + exponent, 1] + (digits - np.int64(number)) * power
    low, high = product + (rest - _DOUBT * product), product + (rest + _DOUBT * product)
    return float(low) if low == high else _NOT_READ


@compiled_inline
def _read_value(text: _Text, at: int) -> tuple[float, int]:
    """Returns a number, NaN for null, or an infinity for anything else; and where it ends."""
    if _byte(text, at) == _N and _byte(text, at + 1) == _U and _byte(text, at + 2) == _L and _byte(text, at + 3) == _L:
        return np.nan, at + 4
    is_negative = _byte(text, at) == _MINUS
    first = at + is_negative
    digits, at = _with_digits(text, first, 0)
    is_valid = at == first + 1 or (at > first and _byte(text, first) != _ZERO)
    exponent, end_of_integer = 0, at
    if _byte(text, at) == _POINT:
        digits, at = _with_digits(text, at + 1, digits)
        exponent = end_of_integer + 1 - at
        is_valid &= exponent < 0
    if _byte(text, at) in (_SMALL_E, _CAPITAL_E):
        sign = _byte(text, at + 1)
        first = at + 1 + (sign in (_MINUS, _PLUS))
        written, at = _with_digits(text, first, 0)
        exponent += -written if sign == _MINUS else written
        is_valid &= at > first
    value = _nearest_float(digits, exponent) if is_valid else _NOT_READ
    # The integer -0 has no sign.
    return -value if is_negative and (digits or at > end_of_integer) else value, at


@compiled_for("int64(Array(uint8, 1, 'C', readonly=True), int64, float64[::1])")
def _read_rows(text: _Text, width: int, values: NDArray[np.float64]) -> int:
    """Returns the number of values, or 0 if it fails.

    `text` runs from the first row to the bracket that closes the list, so every scan stops at that bracket or before.
    """
    at = n_values = 0
    while _byte(text, at) == _OPEN:
        for column in range(width):
            value, at = _read_value(text, _after_spaces(text, at + 1))
            at = _after_spaces(text, at)
            if np.isinf(value) or _byte(text, at) != (_COMMA if column < width - 1 else _CLOSE):
                return 0
            values[np.uintp(n_values)] = value
            n_values += 1
        if at == len(text) - 1:
            return 0
        at = _after_spaces(text, at + 1)
        if _byte(text, at) != _COMMA:
            return n_values if at == len(text) - 1 else 0
        at = _after_spaces(text, at + 1)
    return 0
