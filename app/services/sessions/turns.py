"""Runs the calls on each RL session one at a time, in a thread, and saves their changes before they return.

Calls that wait for a session together run in one turn, and their changes are saved in one commit.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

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
_Work = Callable[[BaseSession], Any]
_Runner = Callable[[SessionEntry, list[_Work]], list[Any]]
"""Runs some calls in a turn, and returns the result or the exception of each."""

# Most of a short call is waiting for the disk, and calls that wait together share a commit.
_SHORT_CALLS = 16


@dataclass
class Use:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    waiting: int = 0


@dataclass
class _Group:
    """Calls that wait for the same turn."""

    works: list[_Work] = field(default_factory=list)
    replies: list[asyncio.Future[Any]] = field(default_factory=list)


class SessionTurns:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._database = store.database
        self.registry = Registry(store, "session", partial(kinds.load, limits=limits))
        self.threads = ThreadPoolExecutor(_SHORT_CALLS, "rl")
        self._uses: dict[SessionEntry, Use] = {}
        self._groups: dict[tuple[SessionEntry, _Runner, Executor], _Group] = {}
        self._tasks: set[asyncio.Task[None]] = set()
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
            async with self._turn(entry):
                return await asyncio.get_running_loop().run_in_executor(threads or self.threads, work)

        return await asyncio.shield(turn())

    @contextmanager
    def exclusive(self, entry: SessionEntry) -> Iterator[None]:
        """Locks the session on all replicas, and fetches their changes."""
        with self._database.exclusive(entry.id):
            self.registry.catch_up()
            yield

    async def read(self, entry: SessionEntry, view: Callable[[BaseSession], T]) -> T:
        result: T = await self._join(entry, self._read_all, self.threads, view)
        return result

    async def change(self, entry: SessionEntry, work: Callable[[BaseSession], T], threads: Executor | None = None) -> T:
        """Runs `work`, and returns its result once the session is saved."""
        result: T = await self._join(entry, self._change_all, threads or self.threads, work)
        return result

    async def change_and_describe(
        self, entry: SessionEntry, work: Callable[[BaseSession], T], threads: Executor | None = None
    ) -> tuple[T, Reply]:
        """As `change`, and also returns the session's description right after `work`."""
        return await self.change(entry, lambda session: (work(session), session.describe()), threads)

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

    @asynccontextmanager
    async def _turn(self, entry: SessionEntry) -> AsyncIterator[None]:
        with self.in_use(entry) as use:
            use.waiting += 1
            async with use.lock:
                use.waiting -= 1
                yield

    def _join(self, entry: SessionEntry, run: _Runner, threads: Executor, work: _Work) -> asyncio.Future[Any]:
        """Adds a call to those that wait for a turn. It runs even if its caller is cancelled."""
        loop = asyncio.get_running_loop()
        if (group := self._groups.get((entry, run, threads))) is None:
            group = self._groups[entry, run, threads] = _Group()
            self._tasks.add(task := loop.create_task(self._run_group(entry, run, threads, group)))
            task.add_done_callback(self._tasks.discard)
        group.works.append(work)
        group.replies.append(reply := loop.create_future())
        return reply

    async def _run_group(self, entry: SessionEntry, run: _Runner, threads: Executor, group: _Group) -> None:
        try:
            async with self._turn(entry):
                del self._groups[entry, run, threads]
                outcomes = await asyncio.get_running_loop().run_in_executor(threads, run, entry, group.works)
        except asyncio.CancelledError:  # The server is closing.
            for reply in group.replies:
                reply.cancel()
            raise
        except Exception as error:
            # Refusals too are void, since they may rest on a change that was not saved.
            outcomes = [error] * len(group.replies)
        for reply, outcome in zip(group.replies, outcomes, strict=True):
            if not reply.done():
                (reply.set_exception if isinstance(outcome, Exception) else reply.set_result)(outcome)

    def _read_all(self, entry: SessionEntry, views: list[_Work]) -> list[Any]:
        self.registry.catch_up()
        session = self.loaded(entry).session
        return [_outcome(view, session) for view in views]

    def _change_all(self, entry: SessionEntry, works: list[_Work]) -> list[Any]:
        outcomes: list[Any] = [None] * len(works)
        crashed: set[int] = set()
        with self.exclusive(entry):
            stored, index = self.loaded(entry), 0
            while index < len(works):
                if index not in crashed:
                    outcomes[index] = outcome = _outcome(works[index], stored.session)
                    # A session that refuses has changed nothing. After any other error, the rest start again.
                    if isinstance(outcome, Exception) and not isinstance(outcome, LearndError):
                        crashed.add(index)
                        self.registry.unload(entry)
                        stored, index = self.loaded(entry), -1
                index += 1
            if not all(isinstance(outcome, Exception) for outcome in outcomes):
                self._save(entry, stored)
        return outcomes

    def _save(self, entry: SessionEntry, stored: Stored) -> None:
        with self._reloaded_on_failure(entry):
            record = stored.session.describe()
            if stored.needs_snapshot:
                self.registry.replace(entry, record, stored.snapshot(), stored)
            else:
                self.registry.append(entry, record, stored.journal_entry())

    @contextmanager
    def _reloaded_on_failure(self, entry: SessionEntry) -> Iterator[None]:
        """Unloads the session on failure, because memory may then be ahead of what was saved."""
        try:
            yield
        except Exception:
            self.registry.unload(entry)
            raise


def _outcome(work: _Work, session: BaseSession) -> Any:
    try:
        return work(session)
    except Exception as error:
        return error
