"""The first reply to each `Idempotency-Key`, kept for a day or until an object that it is about is deleted."""

import time
from dataclasses import dataclass
from typing import Any

import orjson
from sqlalchemy import Connection, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from app.errors import Conflict, Gone, InvalidInput
from app.messages import tr
from app.storage import rows
from app.storage.schema import objects, replies, reply_chunks, reply_objects
from app.storage.store import Store

_KEPT_SECONDS = 24 * 3600
_ROW_BYTES = 256


@dataclass(frozen=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True)
class Attempt:
    """A claim to run the request that has this key."""

    key: str
    started_at: float

    @property
    def lease(self) -> str:
        return f"{self.key} {self.started_at}"


class Replies:
    def __init__(self, store: Store) -> None:
        self._database, self._leases, self._budget = store.database, store.leases, store.budget
        # Attempts that were refused when the database could not be told so, as on a full disk.
        self._refused: set[Attempt] = set()

    def begin(self, key: str, fingerprint: str) -> Reply | Attempt | None:
        """Returns the key's stored reply, or a new attempt to `release` when done, or None while another runs."""
        refused = self._refused.copy()

        def change(connection: Connection) -> Reply | Attempt | None:
            now = time.time()
            is_old = replies.c.started_at < now - _KEPT_SECONDS
            # As in `rows.remove`, the bulk is not left to the cascade.
            connection.execute(delete(reply_chunks).where(reply_chunks.c.key.in_(select(replies.c.key).where(is_old))))
            connection.execute(delete(replies).where(is_old))
            for attempt in refused:
                _delete(connection, attempt)
            if first := connection.execute(select(replies).filter_by(key=key).with_for_update()).first():
                return self._first_reply(connection, first, fingerprint)
            self._database.require_room(connection, _ROW_BYTES)
            connection.execute(insert(replies), {"key": key, "fingerprint": fingerprint, "started_at": now})
            return Attempt(key, now)

        try:
            found = self._database.write(change)
        except IntegrityError:
            return None
        self._refused -= refused
        if isinstance(found, Attempt):
            self._leases.hold(found.lease)
        return found

    def finish(self, attempt: Attempt, reply: Reply, object_ids: set[str]) -> None:
        """Keeps the reply for as long as all of these objects exist."""

        def change(connection: Connection) -> None:
            # The lock makes a deletion by another replica wait, so that it finds this reply.
            existing = select(objects.c.id).where(objects.c.id.in_(object_ids))
            if set(connection.scalars(existing.with_for_update(read=True, key_share=True))) != object_ids:
                connection.execute(update(replies).filter_by(key=attempt.key), {"head": rows.DROPPED_REPLY})
                return
            for object_id in object_ids:
                connection.execute(insert(reply_objects), {"key": attempt.key, "object_id": object_id})
            self._database.require_room(connection, len(reply.body))
            pieces = rows.pieces(reply.body)
            values = {"head": orjson.dumps([reply.status, reply.headers]).decode(), "body": next(pieces, b"")}
            connection.execute(update(replies).filter_by(key=attempt.key), values)
            for piece in pieces:
                connection.execute(insert(reply_chunks), {"key": attempt.key, "data": piece})

        self._database.write(change)
        self._budget.trim()

    def forget(self, attempt: Attempt) -> None:
        """Frees the key. If that cannot be stored now, the next `begin` does it."""
        self._refused.add(attempt)
        self._database.write(lambda connection: _delete(connection, attempt))
        self._refused.discard(attempt)

    def release(self, attempt: Attempt) -> None:
        """Ends the attempt without blocking. If it was neither finished nor forgotten, it counts as cut off."""
        self._leases.release(attempt.lease)

    def _first_reply(self, connection: Connection, first: Any, fingerprint: str) -> Reply | None:
        if first.fingerprint != fingerprint:
            detail = tr("This Idempotency-Key was used for another request. Give each request its own key.")
            raise InvalidInput(detail, code="idempotency_key_reused")
        if first.head == rows.DROPPED_REPLY:
            detail = tr(
                "The first request with this Idempotency-Key succeeded, but its reply was deleted with a dataset, "
                "model or session. Use a new key to send it again."
            )
            raise Gone(detail)
        if first.head is not None:
            status, headers = orjson.loads(first.head)
            body = rows.joined(connection, reply_chunks.c.key, first.key, first.body)
            return Reply(status, [(name, value) for name, value in headers], body)
        if self._leases.is_abandoned(Attempt(first.key, first.started_at).lease):
            detail = tr(
                "The first request with this Idempotency-Key was cut off before its reply was saved, and may have "
                "taken effect. Look for its result, and use a new key to send it again."
            )
            raise Conflict(detail, code="outcome_unknown")
        return None


def _delete(connection: Connection, attempt: Attempt) -> None:
    connection.execute(delete(replies).filter_by(key=attempt.key, started_at=attempt.started_at))
