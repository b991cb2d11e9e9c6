"""The typed content of `scope["state"]`."""

from collections.abc import Callable
from operator import itemgetter
from typing import NotRequired, TypedDict

from starlette.requests import HTTPConnection
from starlette.types import Scope

from app.limits import Limits
from app.services import Services


class State(TypedDict):
    """Each request gets its own copy of what the application's lifespan yields."""

    services: Services
    headers: NotRequired[dict[bytes, bytes]]
    """The request's headers by lower-case name. The outermost middleware sets them, for all that follows."""
    has_predict_key: NotRequired[bool]
    """Whether the caller has only the predict key."""
    key_is_valid: NotRequired[Callable[[str], bool]]
    """Set for a WebSocket whose first message must bring the key."""
    refusal_code: NotRequired[str]
    """The code of the problem document that was sent, for the log."""


state_of: Callable[[Scope], State] = itemgetter("state")
"""Returns a request's state. It is called often enough for a Python function to show."""


def is_repeatable(state: State) -> bool:
    """Whether the request has an Idempotency-Key that counts.

    The predict key changes nothing, and must not be able to fill the store with replies.
    """
    return bool(state["headers"].get(b"idempotency-key")) and not state.get("has_predict_key")


def limits_of(connection: HTTPConnection) -> Limits:
    return state_of(connection.scope)["services"].limits
