"""Finds the options and the length of a JSON request without parsing its data."""

from contextlib import suppress
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.compiled import compiled

_LONGEST_OUTLINE = 4_096
_QUOTE, _BACKSLASH, _OPEN_LIST, _OPEN_OBJECT, _CLOSE_LIST, _CLOSE_OBJECT = b'"\\[{]}'


def outline(data: bytes) -> tuple[Any, int]:
    """Returns the request with its lists and objects emptied, and the number of lists that were directly in them.

    A request that is a list is emptied itself. The first is None if the JSON is not valid, or the rest is long.
    """
    kept = np.empty(_LONGEST_OUTLINE, np.uint8)
    length, n_lists = _outline(np.frombuffer(data, np.uint8), kept, int(data[:_LONGEST_OUTLINE].lstrip()[:1] == b"{"))
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(kept[:length].tobytes()), n_lists
    return None, n_lists


@compiled
def _outline(text: NDArray[np.uint8], kept: NDArray[np.uint8], kept_depth: int) -> tuple[int, int]:
    depth = length = n_lists = 0
    is_in_string = is_escaped = False
    for byte in text:
        outer_depth = depth
        if is_in_string:
            is_in_string, is_escaped = is_escaped or byte != _QUOTE, byte == _BACKSLASH and not is_escaped
        elif byte == _QUOTE:
            is_in_string = True
        elif byte in (_OPEN_LIST, _OPEN_OBJECT):
            n_lists += byte == _OPEN_LIST and depth == kept_depth + 1
            depth += 1
        elif byte in (_CLOSE_LIST, _CLOSE_OBJECT):
            outer_depth = depth = depth - 1
        if outer_depth <= kept_depth and length < len(kept):
            kept[length] = byte
            length += 1
    return length, n_lists
