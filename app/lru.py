"""A least-recently-used cache with a budget in bytes."""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(eq=False, kw_only=True)
class Slot(Generic[V]):
    """Holds one cached value. Its owner can skip `LruCache.get`, by reading `loaded` and setting `used_at`."""

    loaded: V | None = None
    """The value, if it is in memory. Another thread may evict it at any moment, so read this once."""
    used_at: float = 0.0
    """The `time.monotonic()` of its last use."""


class LruCache(Generic[K, V]):
    """Evicts the least recently used values once their sizes exceed `max_bytes`. Thread-safe; a hit takes no lock.

    A value that is larger than the whole budget stays until the next is added, or each use would have to load it.
    """

    def __init__(self, max_bytes: int, reserved_bytes: Callable[[], int] = lambda: 0) -> None:
        """`reserved_bytes` returns how much of the budget is taken by memory outside the cache."""
        self.max_bytes = max_bytes
        self.evictions = 0
        self._reserved_bytes = reserved_bytes
        self._items: dict[K, tuple[Slot[V], int]] = {}
        self._nbytes = 0
        self._lock = threading.Lock()

    @property
    def used_bytes(self) -> int:
        return self._nbytes + self._reserved_bytes()

    def get(self, key: K) -> V | None:
        if (item := self._items.get(key)) is None:
            return None
        item[0].used_at = time.monotonic()
        return item[0].loaded

    def put(self, key: K, value: V, nbytes: int, slot: Slot[V] | None = None) -> None:
        """Adds or replaces a value, in `slot` if one is given, and evicts others to make room."""
        slot = slot or Slot()
        with self._lock:
            self._remove(key)
            slot.loaded, slot.used_at = value, time.monotonic()
            self._items[key] = slot, nbytes
            self._nbytes += nbytes
            self._evict(spared=key)

    def remove(self, key: K) -> None:
        """Stops counting a value. Its slot is left as it is, and will not be emptied by an eviction."""
        with self._lock:
            self._remove(key)

    def trim(self) -> None:
        """Evicts what no longer fits because the reserved bytes have grown."""
        if self.used_bytes > self.max_bytes and self._reserved_bytes():
            with self._lock:
                self._evict(spared=None)

    def release(self, nbytes: int, unused_seconds: float = 2) -> None:
        """Evicts about `nbytes` for other uses of the memory, but nothing that was used in the last seconds."""
        with self._lock:
            most = self.used_bytes - nbytes
            for key, (slot, _) in self._oldest_first():
                if self.used_bytes > most and slot.used_at < time.monotonic() - unused_seconds:
                    self._drop(key, slot)

    def _evict(self, spared: K | None) -> None:
        if self.used_bytes <= self.max_bytes:
            return
        for key, (slot, _) in self._oldest_first():
            if self.used_bytes <= self.max_bytes:
                break
            if key != spared:
                self._drop(key, slot)

    def _oldest_first(self) -> list[tuple[K, tuple[Slot[V], int]]]:
        return sorted(self._items.items(), key=lambda item: item[1][0].used_at)

    def _drop(self, key: K, slot: Slot[V]) -> None:
        self._remove(key)
        slot.loaded = None
        self.evictions += 1

    def _remove(self, key: K) -> None:
        if item := self._items.pop(key, None):
            self._nbytes -= item[1]
