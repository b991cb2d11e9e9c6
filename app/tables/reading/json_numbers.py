"""Reads JSON rows of numbers straight into an array. A Python object for each would take half the time of a batch."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import simdjson
from numpy.typing import NDArray

from app.limits import Limits
from app.tables.reading.json_text import reserve_for_json

_HEAD = re.compile(rb'\s*\{\s*"rows"\s*:\s*\[\s*\[')
_DEPTH = 3


def read_number_rows(data: bytes, width: int, limits: Limits) -> NDArray[np.float64] | None:
    """Returns the rows of a text like `{"rows": [[1, 2.5], [3, 4]]}`, or None for any other text or width."""
    if not _HEAD.match(data) or limits.max_json_depth < _DEPTH:
        return None
    reserve_for_json(data, limits)
    with suppress(ValueError, TypeError, RuntimeError):
        document: Any = simdjson.Parser().parse(data)
        rows = document["rows"]
        # The buffer is flat however the arrays are nested.
        if len(document) == 1 and set(map(len, rows)) == {width} and data.count(b"[") == len(rows) + 1:
            return np.frombuffer(rows.as_buffer(of_type="d")).reshape(-1, width)
    return None
