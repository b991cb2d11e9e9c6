"""Reads JSON rows of numbers straight into an array. A Python object for each would take half the time of a batch."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from app.budget import reserve
from app.compiled import compiled_for
from app.limits import BYTES_PER_JSON_VALUE, Limits

_HEAD = re.compile(rb'\s*\{\s*"rows"\s*:\s*\[(?=\s*\[)')
_DEPTH = 3
_COMMA, _OPEN, _CLOSE = b",[]"


def read_number_rows(data: bytes, width: int, limits: Limits) -> NDArray[np.float64] | None:
    """Returns the rows of a text like `{"rows": [[1, 2.5], [3, 4]]}`, or None for another text or one over a limit."""
    if not (head := _HEAD.match(data)) or limits.max_json_depth < _DEPTH:
        return None
    n_rows = _count_rows(np.frombuffer(data, np.uint8, offset=head.end()), width)
    if not n_rows or (n_values := n_rows * (width + 1) + 1) > limits.max_json_values:
        return None
    reserve("json", n_values * BYTES_PER_JSON_VALUE + len(data))
    with suppress(ValueError, TypeError, RuntimeError):
        document: Any = simdjson.Parser().parse(data)
        return np.frombuffer(document["rows"].as_buffer(of_type="d")).reshape(n_rows, width)
    return None


@compiled_for("int64(Array(uint8, 1, 'C', readonly=True), int64)")
def _count_rows(text: NDArray[np.uint8], width: int) -> int:
    """Counts the rows, or returns 0 unless every comma and bracket is where rows of this width have them.

    simdjson's buffer is flat, however the arrays are nested.
    """
    n_rows, n_commas, is_in_row = 0, 0, False
    for byte in text:
        n_commas += byte == _COMMA
        if byte < _OPEN:
            continue
        if byte == _OPEN:
            if is_in_row or n_commas != n_rows * width:
                return 0
            n_rows, is_in_row = n_rows + 1, True
        elif byte == _CLOSE:
            if n_commas != n_rows * width - 1:
                return 0
            is_in_row = False
    return n_rows if n_commas == n_rows * width - 1 else 0
