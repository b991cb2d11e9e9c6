"""The errors that a request can meet, with a message for its sender. The API turns these into problem documents."""

import reprlib
from collections.abc import Iterable, Sequence
from itertools import islice

from rapidfuzz import fuzz, process

from app.messages import Message, joined, tr


class LearndError(Exception):
    """`detail` names the field, column or row at fault and what would work; `pointer` locates it in a JSON body."""

    code = "error"

    def __init__(self, detail: Message, *, code: str | None = None, pointer: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.pointer = pointer

    @property
    def faults(self) -> Sequence[tuple[str, str]]:
        """The JSON pointer and message of each fault in the body."""
        return [(self.pointer, self.detail)] if self.pointer else []


class NotJson(LearndError):
    code = "not_json"


class InvalidInput(LearndError):
    code = "invalid_input"


class InvalidRequest(InvalidInput):
    """A request that does not fit its schema, in one place or several."""

    code = "invalid_request"

    def __init__(self, detail: Message, faults: Sequence[tuple[str, str]] = ()) -> None:
        super().__init__(detail)
        self._faults = faults

    @property
    def faults(self) -> Sequence[tuple[str, str]]:
        return self._faults


class OverLimit(InvalidInput):
    code = "over_limit"


class TooLarge(LearndError):
    code = "too_large"


class NotFound(LearndError):
    code = "not_found"


class Gone(LearndError):
    code = "gone"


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
    """Formats a user's value for a message: quoted, on one line, and short."""
    text = reprlib.repr(value) if isinstance(value, list | dict) else repr(value)  # These may nest without end.
    return text if len(text) <= width else text[: width - 1] + "…"


def listed(values: Iterable[object], most: int = 12) -> Message:
    first = [shown(value) for value in islice(values, most + 1)]
    return joined([*first[:most], "…"] if len(first) > most else first, ", ")


def nearest(name: str, known: Iterable[str]) -> str | None:
    match = process.extractOne(name[:200], list(known), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=60)
    return match[0] if match else None


def suggestion(name: str, known: Iterable[str]) -> Message:
    """Returns a sentence that offers the nearest of the `known` names, or else a list of them."""
    names = list(known)
    if (match := nearest(name, names)) is not None:
        return tr("Did you mean {name}?", name=shown(match))
    # A table's target is often its last column.
    some = listed(names, 25) if len(names) <= 25 else joined([listed(names, 22), listed(names[-3:])], ", ")
    return tr("Known: {names}.", names=some) if names else tr("None is expected here.")
