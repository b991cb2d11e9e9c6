"""Objects as they are held in memory, and the budget for their content."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from app.storage.database import Database
from app.storage.rows import Record

T = TypeVar("T")


@dataclass(eq=False)
class Entry(Generic[T]):
    id: str
    name: str | None
    created_at: str
    record: Record
    """The small description that is always in memory."""
    loaded: T | None = None
    """The content, if it is in memory. It may go at any moment, so read this once. `Registry.content` loads it."""
    loaded_edition: int = 0
    edition: int = 0
    """The newest that the database is known to have."""
    used_at: float = 0.0
    loading: threading.Lock = field(default_factory=threading.Lock)

    def describe(self) -> Record:
        return {"id": self.id, "name": self.name, "created_at": self.created_at, **self.record}


class Budget:
    """Drops the content that was used longest ago. A user of content only sets `used_at`, which takes no lock."""

    def __init__(self, max_bytes: int, database: Database) -> None:
        self.max_bytes = max_bytes
        self.evictions = 0
        self._database = database
        self._sizes: dict[Entry[Any], int] = {}
        self._loaded_bytes = 0
        self._lock = threading.Lock()

    @property
    def used_bytes(self) -> int:
        return self._loaded_bytes + self._database.bytes_in_memory

    def keep(self, entry: Entry[T], content: T, nbytes: int) -> None:
        with self._lock:
            self._loaded_bytes += nbytes - self._sizes.get(entry, 0)
            entry.loaded, entry.used_at, self._sizes[entry] = content, time.monotonic(), nbytes
        self.trim(spared=entry)

    def drop(self, entry: Entry[Any]) -> None:
        with self._lock:
            self._drop(entry)

    def trim(self, spared: Entry[Any] | None = None) -> None:
        if self.used_bytes <= self.max_bytes:
            return
        with self._lock:
            longest_ago_first = sorted(self._sizes, key=lambda entry: entry.used_at)
            # On disk, an object that is over the whole budget stays until the next comes, or each use would read it.
            kept = spared or (None if self._database.bytes_in_memory else next(reversed(longest_ago_first), None))
            for entry in longest_ago_first:
                if self.used_bytes > self.max_bytes and entry is not kept:
                    self._drop(entry)
                    self.evictions += 1

    def _drop(self, entry: Entry[Any]) -> None:
        self._loaded_bytes -= self._sizes.pop(entry, 0)
        entry.loaded = None
