"""How an RL training takes its turns: on a session that is this process's own, or one that replicas share."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from app.errors import Conflict, LearndError
from app.rl.fields import Reply
from app.rl.session import Session
from app.rl.training import Training
from app.services.sessions.turns import SessionEntry, SessionTurns
from app.storage.registry import Entry, Registry
from app.storage.store import Store

# Trainings of different sessions share a few threads.
_TURN_SECONDS = 0.05
_LONGEST_TURN_SECONDS = 1


class Runs:
    """A training is saved at its end, or along with another call's change."""

    def __init__(self, turns: SessionTurns, threads: Executor) -> None:
        self._turns, self._threads = turns, threads

    async def train(self, entry: SessionEntry, training: Training, is_awaited: Callable[[], bool]) -> Reply:
        """The session's description after it."""
        trained = await self._turns.read(entry, training.begin)

        def still_trained(session: Session) -> Session:
            if session is not trained:
                raise Conflict("This training was lost: meanwhile the session forgot, or a write to it failed.")
            return session

        def turn() -> None:
            training.take_turn(still_trained(self._turns.loaded(entry).session), is_awaited, _TURN_SECONDS)

        while not training.stopped:
            await self._turns.take(entry, turn, self._threads)
        return (await self._turns.change(entry, still_trained))[1]

    def announced(self, _entry: SessionEntry) -> list[Entry[bytes]]:
        """The session's trainings on all replicas."""
        return []

    async def call_off(self, _entry: SessionEntry) -> None:
        """Returns once no other replica's training will take another step."""


class SharedRuns(Runs):
    """Every turn is saved, so that any replica can take the next. A training stops when its announcement is gone."""

    def __init__(self, turns: SessionTurns, threads: Executor, store: Store) -> None:
        super().__init__(turns, threads)
        self._leases = store.leases
        self._announcements: Registry[bytes] = Registry(store, "run", lambda payload, _: payload)
        store.repeat(self._clear_abandoned)

    async def train(self, entry: SessionEntry, training: Training, is_awaited: Callable[[], bool]) -> Reply:
        await self._turns.read(entry, training.begin)
        run = await self._turns.take(entry, lambda: self._announcements.add({"session": entry.id}))
        self._leases.hold(run.id)
        seconds = _TURN_SECONDS

        def turn(session: Session) -> float:
            if not self._announcements.find(run.id):
                training.stop()
            training.take_turn(session, is_awaited, seconds)
            return time.monotonic()

        try:
            while True:
                ended_at, record = await self._turns.change(entry, turn, self._threads)
                if training.stopped:
                    return record
                # A large table is slow to save, and gets longer turns to make up for it.
                seconds = min(max(_TURN_SECONDS, 4 * (time.monotonic() - ended_at)), _LONGEST_TURN_SECONDS)
        finally:
            self._leases.release(run.id)
            with suppress(LearndError):
                await self._turns.take(entry, lambda: self._announcements.delete(run))

    def announced(self, entry: SessionEntry) -> list[Entry[bytes]]:
        return [run for run in self._announcements.entries() if run.record["session"] == entry.id]

    async def call_off(self, entry: SessionEntry) -> None:
        def withdraw() -> None:
            with self._turns.exclusive(entry):
                for run in self.announced(entry):
                    self._announcements.delete(run)

        await self._turns.take(entry, withdraw)

    def _clear_abandoned(self) -> None:
        for run in self._announcements.entries():
            if self._leases.is_abandoned(run.id):
                self._announcements.delete(run)
