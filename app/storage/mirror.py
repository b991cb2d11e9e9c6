"""An in-memory copy of the ids, names and records of one kind of object."""

import threading
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection

from app.storage import rows
from app.storage.entry import ContentCache, Entry, unload

T = TypeVar("T")


class Mirror(Generic[T]):
    """Applies this process's changes and other replicas' in the same way. A lookup takes no lock."""

    def __init__(self, kind: str, budget: ContentCache) -> None:
        self.kind = kind
        self.revision = -1
        self.by_id: dict[str, Entry[T]] = {}
        self.by_name: dict[str, Entry[T]] = {}
        self._budget = budget
        self._lock = threading.Lock()

    def fetch(self, connection: Connection) -> rows.Changes:
        return rows.changes_since(connection, self.kind, self.revision)

    def apply(self, changes: rows.Changes) -> None:
        with self._lock:
            if changes.revision <= self.revision:
                return
            # A name's new holder comes before its old one, so that the name is never absent.
            for row in sorted(changes.rows, key=lambda row: row.name is None):
                self._apply_row(row)
            for deleted in () if changes.ids is None else self.by_id.keys() - changes.ids:
                entry = self.by_id.pop(deleted)
                self._move_name(entry, None)
                unload(entry, self._budget)
            self.revision = changes.revision

    def set_edition(self, entry: Entry[T], edition: int, record: rows.Record) -> None:
        with self._lock:
            if edition >= entry.edition:
                entry.edition, entry.record = edition, record

    def _apply_row(self, row: Any) -> None:
        record = rows.from_json(row.record)
        entry = self.by_id.setdefault(row.id, Entry(row.id, None, row.created_at, record))
        if row.edition >= entry.edition:
            entry.edition, entry.record = row.edition, record
        self._move_name(entry, row.name)

    def _move_name(self, entry: Entry[T], name: str | None) -> None:
        if name == entry.name:
            return
        if entry.name is not None:
            del self.by_name[entry.name]
        if name is not None:
            holder, self.by_name[name] = self.by_name.get(name), entry
            if holder is not None:
                holder.name = None
        entry.name = name
