"""The SQL behind a registry, the same for every engine. A change begins with `next_revision`."""

from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any, NamedTuple

import orjson
from sqlalchemy import Column, Connection, bindparam, delete, insert, select, update

from app.messages import dump_messages, restore_messages
from app.storage.schema import chunks, held_names, journal, kinds, objects, replies, reply_chunks, reply_objects

Record = dict[str, Any]

DROPPED_REPLY = "[410,[]]"
"""The head of a reply about an object that was deleted."""

_CHUNK_BYTES = 16 * 2**20
# Stands for the objects of a reply that was kept before schema 0003, which did not record them.
_ANY_OBJECT = "*"

# Built once, because every step of an RL session runs them.
_OF_KIND = kinds.c.kind == bindparam("of_kind")
_NEXT_REVISION = update(kinds).where(_OF_KIND).values(revision=kinds.c.revision + 1)
_CHANGE = (
    update(objects)
    .where(objects.c.id == bindparam("of_id"))
    .values(revision=select(kinds.c.revision).where(_OF_KIND).scalar_subquery())
)
_EDIT = _CHANGE.where(objects.c.edition == bindparam("of_edition")).values(edition=objects.c.edition + 1)
_APPEND = insert(journal)
_COUNTS = select(kinds).where(_OF_KIND)
_CHANGED = select(objects).where(objects.c.kind == bindparam("of_kind"), objects.c.revision > bindparam("since"))


class Changes(NamedTuple):
    revision: int
    rows: Sequence[Any]
    """The rows of the objects that are new or changed."""
    ids: set[str] | None
    """The ids of all objects, if any was deleted."""


def changes_since(connection: Connection, kind: str, since: int) -> Changes:
    counts = connection.execute(_COUNTS, {"of_kind": kind}).one()
    changed = connection.execute(_CHANGED, {"of_kind": kind, "since": since}).all()
    if counts.last_deletion <= since:
        return Changes(counts.revision, changed, None)
    return Changes(counts.revision, changed, set(connection.scalars(select(objects.c.id).filter_by(kind=kind))))


def next_revision(connection: Connection, kind: str) -> None:
    """Increments the kind's revision, which blocks other changes to its objects until the commit."""
    connection.execute(_NEXT_REVISION, {"of_kind": kind})


def find(connection: Connection, object_id: str) -> Any:
    return connection.execute(select(objects).filter_by(id=object_id)).first()


def change(connection: Connection, kind: str, object_id: str, **values: Any) -> None:
    connection.execute(_CHANGE, {"of_kind": kind, "of_id": object_id, **values})


def edit(connection: Connection, kind: str, object_id: str, edition: int, record: Record) -> bool:
    """Increments the object's edition. Returns False if the object is gone or no longer at `edition`."""
    values = {"of_kind": kind, "of_id": object_id, "of_edition": edition, "record": as_json(record)}
    return connection.execute(_EDIT, values).rowcount > 0


def remove(connection: Connection, kind: str, object_id: str) -> None:
    connection.execute(update(kinds).filter_by(kind=kind).values(last_deletion=kinds.c.revision))
    # Left to the cascade, SQLite would keep a copy of all the content in case the statement fails.
    clear_content(connection, object_id)
    connection.execute(delete(objects).filter_by(id=object_id))
    keys = select(reply_objects.c.key).where(reply_objects.c.object_id.in_([object_id, _ANY_OBJECT]))
    connection.execute(update(replies).where(replies.c.key.in_(keys)).values(head=DROPPED_REPLY, body=None))
    for table in (reply_chunks, reply_objects):
        connection.execute(delete(table).where(table.c.key.in_(keys.correlate(None))))


def give_name(connection: Connection, kind: str, object_id: str, name: str | None, created_at: str = "") -> None:
    """Moves the name to the object. If `created_at` is given, a newer object keeps the name instead."""
    if name is not None:
        holders = select(objects.c.id, objects.c.created_at).filter_by(kind=kind, name=name)
        if holder := connection.execute(holders).first():
            if holder.id == object_id or (created_at and holder.created_at > created_at):
                return
            change(connection, kind, holder.id, name=None)
        connection.execute(insert(held_names), {"object_id": object_id, "name": name})
    change(connection, kind, object_id, name=name)


def holders(connection: Connection, reference: str) -> set[str]:
    newest_first = select(held_names.c.name).order_by(held_names.c.position.desc())
    last_name = newest_first.where(held_names.c.object_id == reference).limit(1).scalar_subquery()
    return set(connection.scalars(select(held_names.c.object_id).where(held_names.c.name.in_([reference, last_name]))))


def as_json(record: Record) -> str:
    """Encodes a record with the templates of its messages. JSON escapes NUL, which PostgreSQL's text cannot hold."""
    messages = dump_messages(record)
    return orjson.dumps(
        record | {"messages": messages} if messages else record, option=orjson.OPT_SERIALIZE_NUMPY
    ).decode()


def from_json(text: str) -> Record:
    record: Record = orjson.loads(text)
    restore_messages(record, record.pop("messages", []))
    return record


def pieces(data: bytes) -> Iterator[bytes]:
    return (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))


def joined(connection: Connection, owner: Column[str], owner_id: str, first: bytes = b"") -> bytes:
    """Reads and joins chunks one at a time, because PostgreSQL's driver holds a whole result at twice its size."""
    table, whole = owner.table, BytesIO()
    whole.write(first)
    for position in connection.scalars(select(table.c.position).where(owner == owner_id).order_by("position")).all():
        whole.write(connection.execute(select(table.c.data).filter_by(position=position)).scalar_one())
    return whole.getvalue()


def payload(connection: Connection, object_id: str) -> bytes:
    return joined(connection, chunks.c.object_id, object_id)


def store_payload(connection: Connection, object_id: str, data: bytes) -> None:
    for piece in pieces(data):
        connection.execute(insert(chunks), {"object_id": object_id, "data": piece})


def clear_payload(connection: Connection, object_id: str) -> None:
    connection.execute(delete(chunks).filter_by(object_id=object_id))


def clear_content(connection: Connection, object_id: str) -> None:
    clear_payload(connection, object_id)
    connection.execute(delete(journal).filter_by(object_id=object_id))


def append(connection: Connection, object_id: str, data: bytes) -> None:
    connection.execute(_APPEND, {"object_id": object_id, "data": data})


def appended(connection: Connection, object_id: str, most: int | None = None) -> list[bytes]:
    """Returns the journal, or its last `most` entries, oldest first."""
    query = select(journal.c.data).filter_by(object_id=object_id).order_by(journal.c.position.desc()).limit(most)
    return list(connection.scalars(query))[::-1]
