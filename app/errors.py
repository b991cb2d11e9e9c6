"""What can go wrong with a request, in words for its sender. The API turns these into problem documents."""

import reprlib
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from app.messages import Message, tr


class LearndError(Exception):
    """`detail` names the field, column or row at fault and what would work; `pointer` is its place in a JSON body."""

    code = "error"

    def __init__(self, detail: str, *, code: str | None = None, pointer: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.pointer = pointer


class NotJson(LearndError):
    code = "not_json"


class InvalidInput(LearndError):
    code = "invalid_input"


class OverLimit(InvalidInput):
    code = "over_limit"


class TooLarge(LearndError):
    code = "too_large"


class NotFound(LearndError):
    code = "not_found"


class Conflict(LearndError):
    code = "conflict"


class Busy(LearndError):
    code = "busy"


class Unauthorized(LearndError):
    code = "unauthorized"


class Forbidden(LearndError):
    code = "forbidden"


class StorageFailed(LearndError):
    code = "storage_failed"


def shown(value: object, width: int = 60) -> str:
    """A user's value as it appears in a message: quoted, on one line, and short."""
    text = reprlib.repr(value) if isinstance(value, list | dict) else repr(value)  # These may nest without end.
    return text if len(text) <= width else text[: width - 1] + "…"


def listed(values: Iterable[object], most: int = 12) -> str:
    first = [shown(value) for value in islice(values, most + 1)]
    return ", ".join([*first[:most], "…"] if len(first) > most else first)


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {candidate.casefold(): candidate for candidate in known}
    return next((by_folded[match] for match in get_close_matches(name[:200].casefold(), by_folded, n=1)), None)


def suggestion(name: str, known: Iterable[str]) -> Message:
    """Returns a sentence that offers the nearest of the `known` names, or else all of them."""
    names = list(known)
    if (match := nearest(name, names)) is not None:
        return tr("Did you mean {name}?", name=shown(match))
    return tr("Known: {names}.", names=listed(names, 25)) if names else tr("None is expected here.")
