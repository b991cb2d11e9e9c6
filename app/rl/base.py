"""What a session of any kind offers to the service."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from app.errors import InvalidInput
from app.rl.fields import Observation, Reply
from app.rl.requests import StepRequest, TableEdit

Analysis = Callable[[], Reply]
"""Slow work on a copy of a session, which runs while the session answers other calls."""


class BaseSession(ABC):
    """An agent in a world. Calls come one at a time, and one that raises a `LearndError` has changed nothing.

    A request that is typed `Any` has the class that `kinds.request_class` gives.
    """

    environment: Reply

    @abstractmethod
    def describe(self) -> Reply:
        """Returns the settings and counters. They are stored with every change, so they must stay small."""

    @abstractmethod
    def as_created(self) -> "BaseSession":
        """Returns a new session from the request that created this one."""

    @abstractmethod
    def update(self, request: Any) -> None:
        """Changes the settings."""

    @abstractmethod
    def act(self, request: Any) -> list[Reply]:
        """Returns a decision for each state. Without `explore` it changes nothing, since nothing is then saved."""

    @abstractmethod
    def learn(self, request: Any) -> Reply: ...

    @abstractmethod
    def refusal(self, operation: str) -> InvalidInput:
        """Returns the error for a call that makes no sense for this kind. It names the calls that do."""

    def step(self, request: StepRequest) -> Reply:
        raise self.refusal("step")

    def reset(self, state: Observation | None) -> None:
        raise self.refusal("reset")

    def edit(self, request: TableEdit) -> None:
        raise self.refusal("q-table")

    def q_table(self) -> Reply:
        raise self.refusal("q-table")

    def policy(self, page: slice) -> Reply:
        raise self.refusal("policy")

    def history(self, page: slice) -> Reply:
        raise self.refusal("history")

    def report(self) -> list[Reply]:
        raise self.refusal("report")

    def prepare_evaluation(self, request: Any) -> Analysis:
        raise self.refusal("evaluate")

    def prepare_optimum(self, seconds: float) -> Analysis:
        raise self.refusal("optimal")


class Stored(Protocol):
    """A session with its stored form: a snapshot, then journal entries that each hold the changes of some calls."""

    @property
    def session(self) -> BaseSession: ...

    @property
    def nbytes(self) -> int: ...

    @property
    def needs_snapshot(self) -> bool: ...

    def snapshot(self) -> bytes: ...

    def journal_entry(self) -> bytes: ...

    def extend(self, journal: Sequence[bytes]) -> None: ...
