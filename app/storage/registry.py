"""Named objects of one kind, read from memory and written through to the database."""

import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

import orjson
from sqlalchemy import Connection, Table, delete, insert, select, update

from app.errors import NotFound, shown, suggestion
from app.storage.database import Database
from app.storage.schema import chunks, held_names, journal, objects

T = TypeVar("T")
Record = dict[str, Any]

_CHUNK_BYTES = 16 * 2**20


@dataclass(eq=False)
class Entry(Generic[T]):
    id: str
    name: str | None
    created_at: str
    record: Record
    """The small description that is always in memory."""
    loaded: T | None = None
    """The content, if it is in memory. `Registry.content` loads it."""
    loading: threading.Lock = field(default_factory=threading.Lock)

    def describe(self) -> Record:
        return {"id": self.id, "name": self.name, "created_at": self.created_at, **self.record}


class Registry(Generic[T]):
    """`find`, `get` and `entries` never block. The other methods wait for the disk, and belong in a thread."""

    def __init__(self, database: Database, kind: str, load: Callable[[bytes, Sequence[bytes]], T]) -> None:
        """`load` rebuilds content from its payload and the changes that were appended since."""
        self._database, self._kind, self._load = database, kind, load
        self._changing = threading.Lock()
        query = select(objects).where(objects.c.kind == kind).order_by(objects.c.created_at)
        self._by_id: dict[str, Entry[T]] = {
            row.id: Entry(row.id, row.name, row.created_at, orjson.loads(row.record))
            for row in database.read(lambda connection: connection.execute(query).all())
        }
        self._by_name = {entry.name: entry for entry in self._by_id.values() if entry.name is not None}

    def find(self, reference: str) -> Entry[T] | None:
        return self._by_id.get(reference) or self._by_name.get(reference)

    def get(self, reference: str) -> Entry[T]:
        if entry := self.find(reference):
            return entry
        hint = suggestion(reference, list(self._by_name)) if self._by_name else ""
        raise NotFound(f"No {self._kind} has the id or name {shown(reference)}. {hint}".strip())

    def entries(self) -> list[Entry[T]]:
        """Newest first."""
        return list(self._by_id.values())[::-1]

    def content(self, entry: Entry[T]) -> T:
        with entry.loading:
            if entry.loaded is None:
                payload, changes = self._database.read(
                    lambda connection: (self._payload(connection, entry), _data(connection, journal, entry.id))
                )
                entry.loaded = self._load(payload, changes)
            return entry.loaded

    def payload(self, entry: Entry[T]) -> bytes:
        return self._database.read(lambda connection: self._payload(connection, entry))

    def versions(self, reference: str) -> list[Entry[T]]:
        """Every entry that has had a name or, given an id, the name that this entry had last. Newest first."""
        newest_first = select(held_names.c.name).order_by(held_names.c.position.desc())
        last_name = newest_first.where(held_names.c.object_id == reference).limit(1).scalar_subquery()
        query = select(held_names.c.object_id).where(held_names.c.name.in_([reference, last_name]))
        ids = self._database.read(lambda connection: set(connection.scalars(query)))
        return [entry for entry in self.entries() if entry.id in ids]

    def add(self, record: Record, payload: bytes = b"", content: T | None = None, name: str | None = None) -> Entry[T]:
        with self._changing:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            entry = Entry(f"{self._kind}_{secrets.token_hex(8)}", None, now, record, content)

            def change(connection: Connection) -> None:
                values = {"id": entry.id, "kind": self._kind, "created_at": now, "record": _json(record)}
                connection.execute(insert(objects), values)
                _store_payload(connection, entry.id, payload)
                self._store_name(connection, entry, name)

            self._database.write(change)
            self._by_id[entry.id] = entry
            self._move_name(entry, name)
            return entry

    def replace(
        self, entry: Entry[T], record: Record, payload: bytes = b"", content: T | None = None, name: str | None = None
    ) -> None:
        """Writes the entry anew and empties its journal. It takes `name`, unless a newer entry has that."""
        with self._changing:
            self.get(entry.id)
            holder = self._by_name.get(name) if name else None
            if name is None or (holder and holder.created_at > entry.created_at):
                name = entry.name

            def change(connection: Connection) -> None:
                _store_record(connection, entry.id, record)
                for table in (chunks, journal):
                    connection.execute(delete(table).where(table.c.object_id == entry.id))
                _store_payload(connection, entry.id, payload)
                self._store_name(connection, entry, name)

            self._database.write(change)
            entry.loaded, entry.record = content, record
            self._move_name(entry, name)

    def append(self, entry: Entry[T], record: Record, data: bytes) -> None:
        """Stores a small change without writing the content again. Callers keep one entry's changes in order."""

        def change(connection: Connection) -> None:
            if not _store_record(connection, entry.id, record):
                raise self._just_deleted()
            connection.execute(insert(journal), {"object_id": entry.id, "data": data})

        self._database.write(change)
        entry.record = record

    def unload(self, entry: Entry[T]) -> None:
        """Drops the content from memory, so that its next use sees what is stored."""
        with entry.loading:
            entry.loaded = None

    def rename(self, entry: Entry[T], name: str | None) -> None:
        with self._changing:
            self.get(entry.id)
            self._database.write(lambda connection: self._store_name(connection, entry, name))
            self._move_name(entry, name)

    def delete(self, entry: Entry[T]) -> None:
        with self._changing:
            self._database.write(lambda connection: connection.execute(delete(objects).where(objects.c.id == entry.id)))
            self._move_name(entry, None)
            self._by_id.pop(entry.id, None)

    def _store_name(self, connection: Connection, entry: Entry[T], name: str | None) -> None:
        if name == entry.name:
            return
        if name is not None:
            holder = update(objects).where(objects.c.kind == self._kind, objects.c.name == name)
            connection.execute(holder, {"name": None})
            connection.execute(insert(held_names), {"object_id": entry.id, "name": name})
        connection.execute(update(objects).where(objects.c.id == entry.id), {"name": name})

    def _move_name(self, entry: Entry[T], name: str | None) -> None:
        if entry.name is not None and entry.name != name:
            del self._by_name[entry.name]
        if name is not None:
            # The name is never absent meanwhile: predictions look it up without the lock.
            holder, self._by_name[name] = self._by_name.get(name), entry
            if holder is not None:
                holder.name = None
        entry.name = name

    def _payload(self, connection: Connection, entry: Entry[T]) -> bytes:
        if pieces := _data(connection, chunks, entry.id):
            return b"".join(pieces)
        raise self._just_deleted()

    def _just_deleted(self) -> NotFound:
        return NotFound(f"The {self._kind} has just been deleted.")


def _json(record: Record) -> str:
    return orjson.dumps(record, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _store_record(connection: Connection, object_id: str, record: Record) -> bool:
    return connection.execute(update(objects).where(objects.c.id == object_id), {"record": _json(record)}).rowcount > 0


def _store_payload(connection: Connection, object_id: str, payload: bytes) -> None:
    for start in range(0, len(payload), _CHUNK_BYTES):
        connection.execute(insert(chunks), {"object_id": object_id, "data": payload[start : start + _CHUNK_BYTES]})


def _data(connection: Connection, table: Table, object_id: str) -> Sequence[bytes]:
    query = select(table.c.data).where(table.c.object_id == object_id).order_by(table.c.position)
    return connection.scalars(query).all()
