"""Runs an RL training in short turns, on a session that is local or that replicas share."""

import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from app.errors import Conflict, LearndError
from app.messages import tr
from app.rl.base import BaseSession
from app.rl.fields import Reply
from app.rl.session import Session
from app.rl.training import Training
from app.services.sessions.turns import SessionEntry, SessionTurns
from app.storage.registry import Entry, Registry
from app.storage.store import Store

# Trainings of different sessions share a few threads.
_TURN_SECONDS = 0.05
_LONGEST_TURN_SECONDS = 1


def _trainable(session: BaseSession) -> Session:
    if not isinstance(session, Session):
        raise session.refusal("train")
    return session


class Runs:
    """Runs trainings on local sessions. One is saved at its end, or along with another call's change."""

    def __init__(self, turns: SessionTurns, threads: Executor) -> None:
        self._turns, self._threads = turns, threads

    async def train(self, entry: SessionEntry, training: Training, has_waiters: Callable[[], bool]) -> Reply:
        """Runs the training to its end, and returns the session's description."""
        trained = await self._turns.read(entry, lambda session: training.begin(_trainable(session)))

        def still_trained(session: BaseSession) -> Session:
            if session is not trained:
                raise Conflict(
                    tr("This training was lost: the session was reset with `forget`, or a write to it failed.")
                )
            return trained

        def turn() -> None:
            training.take_turn(still_trained(self._turns.loaded(entry).session), has_waiters, _TURN_SECONDS)

        while not training.stopped:
            await self._turns.take(entry, turn, self._threads)
        return (await self._turns.change_and_describe(entry, still_trained))[1]

    def registered(self, _entry: SessionEntry) -> list[Entry[bytes]]:
        """Returns the session's trainings that are registered in the shared database."""
        return []

    async def cancel_elsewhere(self, _entry: SessionEntry) -> None:
        """Cancels the session's trainings on other replicas. None takes a step after this returns."""


class SharedRuns(Runs):
    """Saves every turn, so that any replica can take the next. A training stops when its row is deleted."""

    def __init__(self, turns: SessionTurns, threads: Executor, store: Store) -> None:
        super().__init__(turns, threads)
        self._leases = store.leases
        self._registry: Registry[bytes] = Registry(store, "run", lambda payload, _: payload)
        store.repeat(self._clear_abandoned)

    async def train(self, entry: SessionEntry, training: Training, has_waiters: Callable[[], bool]) -> Reply:
        await self._turns.read(entry, lambda session: training.begin(_trainable(session)))
        run = await self._turns.take(entry, lambda: self._registry.add({"session": entry.id}))
        self._leases.hold(run.id)
        seconds = _TURN_SECONDS

        def turn(session: BaseSession) -> float:
            if not self._registry.find(run.id):
                training.stop()
            training.take_turn(_trainable(session), has_waiters, seconds)
            return time.monotonic()

        try:
            while True:
                ended_at, record = await self._turns.change_and_describe(entry, turn, self._threads)
                if training.stopped:
                    return record
                # A large table is slow to save, and gets longer turns to make up for it.
                seconds = min(max(_TURN_SECONDS, 4 * (time.monotonic() - ended_at)), _LONGEST_TURN_SECONDS)
        finally:
            self._leases.release(run.id)
            with suppress(LearndError):
                await self._turns.take(entry, lambda: self._registry.delete(run))

    def registered(self, entry: SessionEntry) -> list[Entry[bytes]]:
        return [run for run in self._registry.entries() if run.record["session"] == entry.id]

    async def cancel_elsewhere(self, entry: SessionEntry) -> None:
        def delete_runs() -> None:
            with self._turns.exclusive(entry):
                for run in self.registered(entry):
                    self._registry.delete(run)

        await self._turns.take(entry, delete_runs)

    def _clear_abandoned(self) -> None:
        for run in self._registry.entries():
            if self._leases.is_abandoned(run.id):
                self._registry.delete(run)
