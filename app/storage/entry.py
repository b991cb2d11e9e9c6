"""A stored object as it is held in memory."""

import threading
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

from app.lru import LruCache, Slot
from app.storage.rows import Record

T = TypeVar("T")


@dataclass(eq=False)
class Entry(Slot[T]):
    """An object's id, name and record. Its content is in `loaded` once `Registry.content` has read it."""

    id: str
    name: str | None
    created_at: str
    record: Record
    """The small description that is always in memory."""
    _: KW_ONLY
    edition: int = 0
    """How often the content has changed, as far as this process knows."""
    loaded_edition: int = 0
    """The edition of the content in `loaded`."""
    loading: threading.Lock = field(default_factory=threading.Lock)

    def describe(self) -> Record:
        return {"id": self.id, "name": self.name, "created_at": self.created_at, **self.record}


ContentCache = LruCache[Entry[Any], Any]


def unload(entry: Entry[Any], cache: ContentCache) -> None:
    """Drops an entry's content from memory, whether or not the cache counts it."""
    cache.remove(entry)
    entry.loaded = None
