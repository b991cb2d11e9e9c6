"""One call at a time on each RL session, in a thread, and on disk before it returns."""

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
from app.rl.fields import Reply
from app.rl.session import Session
from app.rl.stored import StoredSession
from app.storage.registry import Entry, Registry
from app.storage.store import Store

T = TypeVar("T")
SessionEntry = Entry[StoredSession]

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
        self.registry = Registry(store, "session", partial(StoredSession.load, limits=limits))
        self.threads = ThreadPoolExecutor(_SHORT_CALLS, "rl")
        self._uses: dict[SessionEntry, Use] = {}
        # The loaded sessions that no call is using.
        self._idle: LruCache[SessionEntry, StoredSession] = LruCache(limits.max_rl_loaded_bytes)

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
        """Waiting for the turn occupies no thread. It lasts until `work` is done, even if the caller is cancelled."""

        async def turn() -> T:
            with self.in_use(entry) as use:
                use.waiting += 1
                async with use.lock:
                    use.waiting -= 1
                    return await asyncio.get_running_loop().run_in_executor(threads or self.threads, work)

        return await asyncio.shield(turn())

    @contextmanager
    def exclusive(self, entry: SessionEntry) -> Iterator[None]:
        """Extends a turn to all replicas."""
        with self._database.exclusive(entry.id):
            self.registry.catch_up()
            yield

    async def read(self, entry: SessionEntry, view: Callable[[Session], T]) -> T:
        def viewed() -> T:
            self.registry.catch_up()
            return view(self.loaded(entry).session)

        return await self.take(entry, viewed)

    async def change(
        self, entry: SessionEntry, work: Callable[[Session], T], threads: Executor | None = None
    ) -> tuple[T, Reply]:
        """What `work` returned, and the session's description after it."""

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

    async def replace(self, entry: SessionEntry, stored: StoredSession) -> Reply:
        def save() -> Reply:
            record = stored.session.describe()
            with self.exclusive(entry), self._reloaded_on_failure(entry):
                self.registry.replace(entry, record, stored.snapshot(), stored)
            return record

        return await self.take(entry, save)

    def loaded(self, entry: SessionEntry) -> StoredSession:
        """For the holder of the turn. The session may have been deleted while the turn was awaited."""
        return self.registry.follow(self.registry.get(entry.id), StoredSession.extend)

    @contextmanager
    def _reloaded_on_failure(self, entry: SessionEntry, harmless: tuple[type[Exception], ...] = ()) -> Iterator[None]:
        """Memory may be ahead of the disk, so the next call reads what was acknowledged."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, harmless):
                self.registry.unload(entry)
            raise
