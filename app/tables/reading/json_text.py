"""Checks JSON text against the limits before it is parsed, when refusing it is still cheap."""

import re
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from app.budget import reserve
from app.compiled import compiled, compiled_for
from app.errors import OverLimit
from app.limits import BYTES_PER_JSON_VALUE, Limits
from app.messages import tr

_LONG_DIGITS = 19
_STRING_OR_NUMBER = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(-?[1-9][0-9]{18,}+(?![.eE]))|[-+.0-9eE]++', re.DOTALL)
_STRING_OR_NON_FINITE = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|(NaN|-?Infinity)', re.DOTALL)
_QUOTE, _BACKSLASH, _COMMA, _OPEN_LIST, _OPEN_OBJECT, _CLOSE_LIST, _CLOSE_OBJECT, _ZERO, _NINE = b'"\\,[{]}09'
_POINT = ord(".")


def checked_json(data: bytes, limits: Limits) -> bytes:
    """Checks JSON or JSON Lines against the limits, and quotes integers that a 64-bit parser would round."""
    depth, n_values, has_long_integer = _measure(np.frombuffer(data, np.uint8))
    if depth > limits.max_json_depth:
        raise OverLimit(
            tr(
                "The JSON is nested {depth:,} deep, and max_json_depth is {limit:,}.",
                depth=depth,
                limit=limits.max_json_depth,
            )
        )
    if n_values > limits.max_json_values:
        raise OverLimit(
            tr(
                "The JSON has {count:,} values, and max_json_values is {limit:,}. "
                "Send a large table as CSV or Parquet.",
                count=n_values,
                limit=limits.max_json_values,
            )
        )
    reserve("json", n_values * BYTES_PER_JSON_VALUE + len(data))
    if has_long_integer and any(_loses_digits(token[1]) for token in _STRING_OR_NUMBER.finditer(data) if token[1]):
        # As strings they are read as the cells of a text file are, which keep their digits.
        return _STRING_OR_NUMBER.sub(lambda token: b'"%s"' % token[1] if _is_long(token[1]) else token[0], data)
    return data


def reserve_for_json(data: bytes, limits: Limits) -> None:
    """Reserves memory for JSON that a worker will check and parse, from a count that is far quicker than the check."""
    if (most_values := _count_separators(np.frombuffer(data, np.uint8))) > limits.max_json_values:
        checked_json(data, limits)
    else:
        reserve("json", most_values * BYTES_PER_JSON_VALUE + len(data))


def without_non_finite(data: bytes) -> tuple[bytes, int]:
    """Replaces the NaN and Infinity that Python writes with null. Also returns the number of infinities."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data, 0
    n_infinite = 0

    def replaced(token: re.Match[bytes]) -> bytes:
        nonlocal n_infinite
        n_infinite += token[1] is not None and token[1] != b"NaN"
        return b"null" if token[1] else token[0]

    return _STRING_OR_NON_FINITE.sub(replaced, data), n_infinite


def _is_long(integer: bytes | None) -> bool:
    return integer is not None and (len(integer) > 21 or not -(2**63) <= int(integer) < 2**64)


def _loses_digits(integer: bytes) -> bool:
    """Whether a float would round the integer. JavaScript writes 1e20 with twenty zeros, and that is not rounded."""
    return _is_long(integer) and Decimal(repr(float(integer))) != Decimal(integer.decode())


@compiled_for("int64(Array(uint8, 1, 'C', readonly=True))")
def _count_separators(text: NDArray[np.uint8]) -> int:
    """Counts commas and opening brackets, those in strings too. With no branch, the loop is vectorised."""
    count = 0
    for position in range(len(text)):
        count += (text[position] == _COMMA) | (text[position] == _OPEN_LIST) | (text[position] == _OPEN_OBJECT)
    return count


@compiled
def _measure(text: NDArray[np.uint8]) -> tuple[int, int, bool]:
    """Returns the deepest nesting, the number of values, and whether an integer may be beyond 64 bits."""
    depth = deepest = n_values = n_digits = position = 0
    has_long_integer = is_fraction = False
    while position < len(text):
        byte = text[np.uintp(position)]
        position += 1
        if _ZERO <= byte <= _NINE:
            n_digits += 1
            continue
        has_long_integer |= n_digits >= _LONG_DIGITS and not (is_fraction or byte == _POINT)
        n_digits, is_fraction = 0, byte == _POINT
        if byte == _COMMA:
            n_values += 1
        elif byte == _QUOTE:
            while position < len(text) and text[np.uintp(position)] != _QUOTE:
                position += 2 if text[np.uintp(position)] == _BACKSLASH else 1
            position += 1
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            n_values, depth = n_values + 1, depth + 1
            deepest = max(deepest, depth)
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            depth = max(0, depth - 1)
    return deepest, n_values, has_long_integer
