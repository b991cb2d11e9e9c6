"""Chooses the classes for a session's kind."""

from collections.abc import Sequence

from app.limits import Limits
from app.rl.base import BaseSession, Stored
from app.rl.factory import create_session
from app.rl.requests import NewSession
from app.rl.session import Session
from app.rl.stored import StoredSession


def create(request: NewSession, limits: Limits) -> Stored:
    return stored(create_session(request, limits))


def stored(session: BaseSession) -> Stored:
    assert isinstance(session, Session)
    return StoredSession(session)


def load(snapshot: bytes, journal: Sequence[bytes], limits: Limits) -> Stored:
    return StoredSession.load(snapshot, journal, limits)
