"""Named objects of one kind, read from memory and written through to the database."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Generic, TypeVar

from sqlalchemy import Connection, insert

from app.errors import Busy, LearndError, NotFound, StorageFailed, shown, suggestion
from app.messages import joined, tr
from app.storage import rows
from app.storage.database import Unavailable
from app.storage.entry import Entry, unload
from app.storage.mirror import Mirror
from app.storage.rows import Record
from app.storage.schema import objects
from app.storage.store import Store

__all__ = ["Entry", "Record", "Registry", "noting_objects"]

T = TypeVar("T")
R = TypeVar("R")

_NOUNS = {"dataset": tr("dataset"), "model": tr("model"), "session": tr("session")}
_found: ContextVar[set[str] | None] = ContextVar("found", default=None)


@contextmanager
def noting_objects() -> Iterator[set[str]]:
    """Collects the ids of the objects that this context looks up, in any registry."""
    ids: set[str] = set()
    token = _found.set(ids)
    try:
        yield ids
    finally:
        _found.reset(token)


class Registry(Generic[T]):
    """The objects of one kind. Except for `find`, `get`, `entries` and `named`, calls block on the database."""

    def __init__(
        self,
        store: Store,
        kind: str,
        load: Callable[[bytes, Sequence[bytes]], T],
        size_of: Callable[[T], int] | None = None,
    ) -> None:
        """`load` rebuilds content from its payload and journal. With `size_of`, it counts in the memory budget."""
        self._store, self._database, self._kind, self._load, self._size_of = store, store.database, kind, load, size_of
        self._noun = _NOUNS.get(kind, kind)
        self._mirror: Mirror[T] = store.mirror(kind)
        self._by_id, self._by_name = self._mirror.by_id, self._mirror.by_name

    def __len__(self) -> int:
        return len(self._by_id)

    def find(self, reference: str) -> Entry[T] | None:
        entry = self._by_id.get(reference) or self._by_name.get(reference)
        if (found := _found.get()) is not None and entry:
            found.add(entry.id)
        return entry

    def get(self, reference: str) -> Entry[T]:
        if entry := self.find(reference):
            return entry
        hint = suggestion(reference, list(self._by_name)) if self._by_name else ""
        raise NotFound(
            joined([tr("No {kind} has the id or name {name}.", kind=self._noun, name=shown(reference)), hint])
        )

    def entries(self) -> list[Entry[T]]:
        """Returns all entries, newest first."""
        return sorted(self._by_id.copy().values(), key=lambda entry: entry.created_at)[::-1]

    def named(self) -> list[Entry[T]]:
        return list(self._by_name.values())

    def catch_up(self, reference: str | None = None) -> None:
        """Fetches other replicas' changes. If `reference` is known in memory, a database outage is no error."""
        try:
            self._store.catch_up()
        except Unavailable:
            if reference is None or not self.find(reference):
                raise

    def content(self, entry: Entry[T]) -> T:
        entry.used_at = time.monotonic()
        if (content := entry.loaded) is not None:
            return content
        with entry.loading:
            if (content := entry.loaded) is None:
                edition, payload, journal = self._database.read(lambda connection: self._stored(connection, entry))
                content = self._rebuilt(entry, payload, journal)
                self._keep(entry, content, edition, self._nbytes(content))
            return content

    def follow(self, entry: Entry[T], extend: Callable[[T, Sequence[bytes]], None]) -> T:
        """Returns the content with other replicas' appends applied. Only for the caller that may change it."""
        if (content := entry.loaded) is not None and (edition := entry.loaded_edition) < entry.edition:

            def missed(connection: Connection) -> tuple[int, list[bytes]]:
                count = self._row(connection, entry).edition - edition
                return count, rows.appended(connection, entry.id, count)

            count, journal = self._database.read(missed)
            self.unload(entry)
            # A shorter journal was emptied meanwhile, when the content was written whole.
            if len(journal) == count:
                extend(content, journal)
                self._keep(entry, content, edition + count, self._nbytes(content))
        return self.content(entry)

    def payload(self, entry: Entry[T]) -> bytes:
        return self._database.read(lambda connection: self._stored(connection, entry))[1]

    def versions(self, reference: str) -> list[Entry[T]]:
        """Returns the entries that have had a name, newest first. An id stands for its entry's last name."""
        if not reference.isprintable():  # No name is, and PostgreSQL would refuse a NUL.
            return []
        ids = self._database.read(lambda connection: rows.holders(connection, reference))
        self.catch_up()
        return [entry for entry in self.entries() if entry.id in ids]

    def add(self, record: Record, payload: bytes = b"", content: T | None = None, name: str | None = None) -> Entry[T]:
        object_id, nbytes, text = f"{self._kind}_{secrets.token_hex(8)}", self._nbytes(content), rows.as_json(record)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")

        def insert_object(connection: Connection) -> None:
            self._database.require_room(connection, len(text) + len(payload) + nbytes)
            values = {"id": object_id, "kind": self._kind, "created_at": now, "record": text}
            connection.execute(insert(objects), values)
            rows.store_payload(connection, object_id, payload)

        self._change(lambda connection: rows.give_name(connection, self._kind, object_id, name), insert_object)
        # Another request may have found it already, and changed or deleted it.
        entry = self.find(object_id) or Entry(object_id, name, now, record)
        with entry.loading:
            if content is not None and entry.loaded is None and entry.edition == 0:
                self._keep(entry, content, 0, nbytes)
        return entry

    def replace(self, entry: Entry[T], record: Record, payload: bytes, content: T, name: str | None = None) -> None:
        """Replaces the entry's content and empties its journal. It takes `name`, unless a newer entry has that."""
        nbytes = self._nbytes(content)

        def change(connection: Connection) -> int:
            # New content replaces any edition. Content that was read and changed must not undo another's change.
            edition = entry.loaded_edition if content is entry.loaded else self._row(connection, entry).edition
            self._edit(connection, entry, edition, record)
            rows.clear_content(connection, entry.id)
            self._database.require_room(connection, len(payload) + nbytes)
            rows.store_payload(connection, entry.id, payload)
            if name is not None:
                rows.give_name(connection, self._kind, entry.id, name, entry.created_at)
            return edition + 1

        with entry.loading:
            self._keep(entry, content, self._change(change), nbytes)

    def append(self, entry: Entry[T], record: Record, data: bytes) -> None:
        """Stores a small change to the loaded content. Callers make one entry's changes one at a time."""

        def change(connection: Connection) -> None:
            self._database.require_room(connection, len(data))
            rows.next_revision(connection, self._kind)
            self._edit(connection, entry, entry.loaded_edition, record)
            rows.append(connection, entry.id, data)

        self._database.write(change)
        entry.loaded_edition += 1
        self._mirror.set_edition(entry, entry.loaded_edition, record)
        self._store.budget.trim()

    def migrate(self, entry: Entry[T], migrated: Callable[[bytes], bytes]) -> None:
        """Rewrites the payload in a newer format. The content is the same, so its journal and loaded copies stay."""
        old = self.payload(entry)
        new = migrated(old)

        def change(connection: Connection) -> None:
            # Another replica may have migrated, replaced or deleted it meanwhile.
            if rows.payload(connection, entry.id) == old:
                rows.clear_payload(connection, entry.id)
                self._database.require_room(connection, len(new))
                rows.store_payload(connection, entry.id, new)

        if new != old:
            self._change(change)

    def amend(self, entry: Entry[T], amended: Callable[[Record], Record]) -> None:
        """Changes the record as it stands in the database, which may be ahead of memory."""

        def change(connection: Connection) -> None:
            record = amended(rows.from_json(self._row(connection, entry).record))
            rows.change(connection, self._kind, entry.id, record=rows.as_json(record))

        self._change(change)

    def unload(self, entry: Entry[T]) -> None:
        """Drops the content from memory, so that its next use sees what is stored."""
        unload(entry, self._store.budget)

    def rename(self, entry: Entry[T], name: str | None) -> None:
        self._change(lambda connection: rows.give_name(connection, self._kind, self._row(connection, entry).id, name))

    def delete(self, entry: Entry[T]) -> None:
        self._change(lambda connection: rows.remove(connection, self._kind, entry.id))
        self._database.erase_soon()

    def _change(self, change: Callable[[Connection], R], first: Callable[[Connection], None] = lambda _: None) -> R:
        """Runs `first` and `change` in one transaction. Other replicas wait only for `change`."""

        def transaction(connection: Connection) -> tuple[R, rows.Changes]:
            first(connection)
            rows.next_revision(connection, self._kind)
            return change(connection), self._mirror.fetch(connection)

        result, changes = self._database.write(transaction)
        self._mirror.apply(changes)
        self._store.budget.trim()
        return result

    def _edit(self, connection: Connection, entry: Entry[T], edition: int, record: Record) -> None:
        if not rows.edit(connection, self._kind, entry.id, edition, record):
            self._row(connection, entry)
            raise Busy(
                tr("Nothing was saved: another replica changed the {kind} meanwhile. Try again.", kind=self._noun)
            )

    def _row(self, connection: Connection, entry: Entry[T]) -> Any:
        if (row := rows.find(connection, entry.id)) is None:
            raise NotFound(tr("The {kind} has just been deleted.", kind=self._noun))
        return row

    def _stored(self, connection: Connection, entry: Entry[T]) -> tuple[int, bytes, list[bytes]]:
        edition = self._row(connection, entry).edition
        return edition, rows.payload(connection, entry.id), rows.appended(connection, entry.id)

    def _rebuilt(self, entry: Entry[T], payload: bytes, journal: Sequence[bytes]) -> T:
        try:
            return self._load(payload, journal)
        except MemoryError:
            raise
        except Exception as error:
            if isinstance(error, LearndError) and error.code != "damaged_model":
                raise
            detail = tr(
                "The stored copy of the {kind} {name} is damaged. "
                "Restore the database from a backup, or delete it and make it again.",
                kind=self._noun,
                name=shown(entry.name or entry.id),
            )
            raise StorageFailed(detail, code="damaged_in_store") from error

    def _nbytes(self, content: T | None) -> int:
        return self._size_of(content) if self._size_of and content is not None else 0

    def _keep(self, entry: Entry[T], content: T, edition: int, nbytes: int) -> None:
        entry.loaded_edition = edition
        if self._size_of:
            self._store.budget.put(entry, content, nbytes, slot=entry)
        else:
            entry.loaded = content
        if entry.id not in self._by_id:
            self.unload(entry)
