"""The first reply to each `Idempotency-Key`, kept for a day."""

import time
from dataclasses import dataclass

import orjson
from sqlalchemy import Connection, delete, insert, select, update

from app.errors import Conflict, InvalidInput
from app.storage.database import Database
from app.storage.schema import replies

_KEPT_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Reply:
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class Replies:
    def __init__(self, database: Database) -> None:
        self._database = database

    def begin(self, key: str, fingerprint: str) -> Reply | None:
        """The reply that `key` already has, or None once it is on record that its request has begun."""

        def change(connection: Connection) -> Reply | None:
            now = time.time()
            connection.execute(delete(replies).where(replies.c.started_at < now - _KEPT_SECONDS))
            first = connection.execute(select(replies).where(replies.c.key == key)).first()
            if first is None:
                connection.execute(insert(replies), {"key": key, "fingerprint": fingerprint, "started_at": now})
                return None
            if first.fingerprint != fingerprint:
                detail = "This Idempotency-Key was used for another request. Give each request its own key."
                raise InvalidInput(detail, code="idempotency_key_reused")
            if first.head is None:
                detail = (
                    "The first request with this Idempotency-Key was cut off before it answered, and may have taken "
                    "effect. Look for its result, and use a new key to send it again."
                )
                raise Conflict(detail, code="outcome_unknown")
            status, headers = orjson.loads(first.head)
            return Reply(status, [(name, value) for name, value in headers], first.body)

        return self._database.write(change)

    def finish(self, key: str, reply: Reply) -> None:
        values = {"head": orjson.dumps([reply.status, reply.headers]).decode(), "body": reply.body}
        self._database.write(lambda connection: connection.execute(update(replies).where(replies.c.key == key), values))

    def forget(self, key: str) -> None:
        self._database.write(lambda connection: connection.execute(delete(replies).where(replies.c.key == key)))
