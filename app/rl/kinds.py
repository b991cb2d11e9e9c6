"""Chooses the classes for a session's kind."""

from collections.abc import Sequence
from typing import Any

from app.errors import InvalidInput, InvalidRequest, listed, shown
from app.limits import Limits
from app.messages import Message, tr
from app.rl.bandit.requests import (
    BanditAct,
    BanditBatch,
    BanditChange,
    BanditEnvironment,
    BanditLog,
    BanditReward,
    NewBandit,
)
from app.rl.bandit.session import BanditSession
from app.rl.bandit.stored import MARK, StoredBandit
from app.rl.base import BaseSession, Stored
from app.rl.environments import KINDS, describe_kinds
from app.rl.factory import create_session
from app.rl.fields import Reply
from app.rl.requests import ActRequest, EvaluateRequest, LearnRequest, NewSession, SessionChange
from app.rl.session import Session
from app.rl.stored import StoredSession
from app.schema import Input

_NAMES = [*KINDS, "bandit"]
_CLASSES: dict[str, tuple[type[Input], type[Input]]] = {
    "create": (NewSession, NewBandit),
    "update": (SessionChange, BanditChange),
    "act": (ActRequest, BanditAct),
    "learn": (LearnRequest, BanditReward),
    "evaluate": (EvaluateRequest, BanditLog),
}


def describe_all() -> list[Reply]:
    schema = BanditEnvironment.model_json_schema()
    return [*describe_kinds(), {"kind": "bandit", "description": BanditEnvironment.__doc__, "schema": schema}]


def _unknown(kind: object) -> Message:
    return tr("An environment needs `kind`, one of {kinds}, not {kind}.", kinds=listed(_NAMES), kind=shown(kind))


def checked_name(kind: str) -> str:
    if kind not in _NAMES:
        raise ValueError(_unknown(kind))
    return kind


def is_bandit(session: Any) -> bool:
    """Whether a session's description, or the JSON that would create it, is that of a bandit."""
    environment = session.get("environment") if isinstance(session, dict) else None
    return isinstance(environment, dict) and environment.get("kind") == "bandit"


def request_class(call: str, for_bandit: bool, given: Any) -> type[Input]:
    """Returns the class that validates a call's JSON. Refuses JSON that is meant for the other kind of session."""
    keys = given if isinstance(given, dict) else {}
    if call == "create" and isinstance(environment := keys.get("environment"), dict):
        if (kind := environment.get("kind")) not in _NAMES:
            detail = _unknown(kind)
            raise InvalidRequest(detail, [("/environment", detail)])
    elif not for_bandit:
        if "dataset" in keys or isinstance(_first_state(keys), dict):
            detail = tr(
                "Only a session of the kind `bandit` takes features as a state, or a `dataset` as a log. "
                "In this one a state is a name, a number or a list of numbers, and `learn` takes `transitions`."
            )
            raise InvalidInput(detail, code="wrong_kind")
    elif call in ("act", "learn") and not isinstance(_first_state(keys), dict | None):
        detail = tr("A bandit's state is an object of features, each a number or a category. It may be empty.")
        raise InvalidInput(detail, code="wrong_kind")
    elif call == "evaluate" and "dataset" not in keys:
        detail = tr("A bandit has no episodes to play. Send a log: `dataset`, `action`, `reward` and `probability`.")
        raise InvalidInput(detail, code="wrong_kind")
    elif call == "learn" and ("dataset" in keys or "transitions" in keys):
        return BanditLog if "dataset" in keys else BanditBatch
    return _CLASSES[call][for_bandit]


def _first_state(keys: Reply) -> object:
    states = keys.get("states")
    return states[0] if isinstance(states, list) and states else keys.get("state")


def create(request: NewSession | NewBandit, limits: Limits) -> Stored:
    if isinstance(request, NewBandit):
        return stored(BanditSession.create(request, limits))
    return stored(create_session(request, limits))


def stored(session: BaseSession) -> Stored:
    if isinstance(session, BanditSession):
        return StoredBandit(session)
    assert isinstance(session, Session)
    return StoredSession(session)


def load(snapshot: bytes, journal: Sequence[bytes], limits: Limits) -> Stored:
    return (StoredBandit if snapshot.startswith(MARK) else StoredSession).load(snapshot, journal, limits)
