"""Runs the calls on each RL session one at a time, in a thread, and saves their changes before they return."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from app.errors import LearndError
from app.limits import Limits
from app.lru import LruCache
from app.rl import kinds
from app.rl.base import BaseSession, Stored
from app.rl.fields import Reply
from app.storage.registry import Entry, Registry
from app.storage.store import Store

T = TypeVar("T")
SessionEntry = Entry[Stored]

# Most of a short call is waiting for the disk, and calls that wait together share a commit.
_SHORT_CALLS = 16


@dataclass
class Use:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    waiting: int = 0


class SessionTurns:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._database = store.database
        self.registry = Registry(store, "session", partial(kinds.load, limits=limits))
        self.threads = ThreadPoolExecutor(_SHORT_CALLS, "rl")
        self._uses: dict[SessionEntry, Use] = {}
        # The loaded sessions that no call is using.
        self._idle: LruCache[SessionEntry, Stored] = LruCache(limits.max_rl_loaded_bytes)

    @contextmanager
    def in_use(self, entry: SessionEntry) -> Iterator[Use]:
        """Keeps the session in memory."""
        use = self._uses.setdefault(entry, Use())
        use.users += 1
        self._idle.remove(entry)
        try:
            yield use
        finally:
            use.users -= 1
            if not use.users:
                del self._uses[entry]
                self.mark_idle(entry)

    def mark_idle(self, entry: SessionEntry) -> None:
        """Lets the session be evicted, unless a call is using it."""
        if (stored := entry.loaded) is not None and entry not in self._uses:
            self._idle.put(entry, stored, stored.nbytes, slot=entry)

    async def take(self, entry: SessionEntry, work: Callable[[], T], threads: Executor | None = None) -> T:
        """Runs `work` in the session's turn, to its end even if the caller is cancelled. Waiting takes no thread."""

        async def turn() -> T:
            with self.in_use(entry) as use:
                use.waiting += 1
                async with use.lock:
                    use.waiting -= 1
                    return await asyncio.get_running_loop().run_in_executor(threads or self.threads, work)

        return await asyncio.shield(turn())

    @contextmanager
    def exclusive(self, entry: SessionEntry) -> Iterator[None]:
        """Locks the session on all replicas, and fetches their changes."""
        with self._database.exclusive(entry.id):
            self.registry.catch_up()
            yield

    async def read(self, entry: SessionEntry, view: Callable[[BaseSession], T]) -> T:
        def viewed() -> T:
            self.registry.catch_up()
            return view(self.loaded(entry).session)

        return await self.take(entry, viewed)

    async def change(
        self, entry: SessionEntry, work: Callable[[BaseSession], T], threads: Executor | None = None
    ) -> tuple[T, Reply]:
        """Runs `work` and saves the session. Returns the result and the session's description."""

        def change_and_save() -> tuple[T, Reply]:
            with self.exclusive(entry):
                stored = self.loaded(entry)
                # A session that refuses has changed nothing.
                with self._reloaded_on_failure(entry, harmless=(LearndError,)):
                    result = work(stored.session)
                with self._reloaded_on_failure(entry):
                    record = stored.session.describe()
                    if stored.needs_snapshot:
                        self.registry.replace(entry, record, stored.snapshot(), stored)
                    else:
                        self.registry.append(entry, record, stored.journal_entry())
            return result, record

        return await self.take(entry, change_and_save, threads)

    async def replace(self, entry: SessionEntry, stored: Stored) -> Reply:
        def save() -> Reply:
            record = stored.session.describe()
            with self.exclusive(entry), self._reloaded_on_failure(entry):
                self.registry.replace(entry, record, stored.snapshot(), stored)
            return record

        return await self.take(entry, save)

    def loaded(self, entry: SessionEntry) -> Stored:
        """Loads the session during a turn. It may have been deleted while the turn was awaited."""
        return self.registry.follow(self.registry.get(entry.id), lambda stored, journal: stored.extend(journal))

    @contextmanager
    def _reloaded_on_failure(self, entry: SessionEntry, harmless: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Unloads the session on failure, because memory may then be ahead of what was saved."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, harmless):
                self.registry.unload(entry)
            raise
