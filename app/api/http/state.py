"""The typed content of `scope["state"]`."""

from collections.abc import Callable
from typing import NotRequired, TypedDict

from starlette.requests import HTTPConnection
from starlette.types import Scope

from app.limits import Limits
from app.services import Services


class State(TypedDict):
    """Each request gets its own copy of what the application's lifespan yields."""

    services: Services
    has_predict_key: NotRequired[bool]
    """Whether the caller has only the predict key."""
    key_is_valid: NotRequired[Callable[[str], bool]]
    """Set for a WebSocket whose first message must bring the key."""
    refusal_code: NotRequired[str]
    """The code of the problem document that was sent, for the log."""


def state_of(scope: Scope) -> State:
    state: State = scope["state"]
    return state


def limits_of(connection: HTTPConnection) -> Limits:
    return state_of(connection.scope)["services"].limits
