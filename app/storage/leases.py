"""Leases, which distinguish running work from work whose process has died."""

import secrets
import time
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from app.storage.postgres import Postgres
from app.storage.rows import as_json, from_json
from app.storage.schema import replicas

SILENT_SECONDS = 15
"""A lease that nobody has renewed for so long is abandoned."""
_BEAT_SECONDS = 1
_DISCONNECTED_SECONDS = 3


class Leases:
    """The leases of a process that has the database to itself."""

    def __init__(self) -> None:
        self._held: dict[str, Any] = {}

    def hold(self, key: str, note: Any = None) -> None:
        """Takes the lease. `note` is JSON that all replicas can read."""
        self._held[key] = note

    def release(self, key: str) -> None:
        self._held.pop(key, None)

    def note(self, key: str) -> Any:
        return self._held.get(key)

    def is_abandoned(self, key: str) -> bool:
        return key not in self._held


class SharedLeases(Leases):
    """Leases that replicas list in their heartbeats. The reader times the silence, so clocks need not agree."""

    def __init__(self, database: Postgres) -> None:
        super().__init__()
        self._database = database
        self._id = f"replica_{secrets.token_hex(8)}"
        self._sent, self._sent_at = "", 0.0
        self._beats: dict[str, int] = {}
        self._elsewhere: dict[str, Any] = {}
        # For each key that was asked about: when it was last renewed, or else first asked about.
        self._renewed_at: dict[str, float] = {}
        self._polled_at = 0.0

    def note(self, key: str) -> Any:
        return self._held.get(key, self._elsewhere.get(key))

    def is_abandoned(self, key: str) -> bool:
        """Whether the lease has expired. The first call returns False, so that its holder has time to renew it."""
        polled_at = self._polled_at
        silence = polled_at - self._renewed_at.setdefault(key, time.monotonic())
        return key not in self._held and silence > SILENT_SECONDS

    def beat(self) -> None:
        found = self._database.probe(self._exchange)
        now = time.monotonic()
        if now - self._polled_at > _DISCONNECTED_SECONDS:
            # Whatever kept this replica from the database may have silenced the others too.
            self._renewed_at.clear()
        leases = {row.id: from_json(row.leases) for row in found}
        renewed = {key for row in found if row.beats != self._beats.get(row.id) for key in (row.id, *leases[row.id])}
        for key, renewed_at in self._renewed_at.copy().items():
            if key in renewed:
                self._renewed_at[key] = now
            elif now - renewed_at > 10 * SILENT_SECONDS:
                del self._renewed_at[key]
        self._beats, self._polled_at = {row.id: row.beats for row in found}, now
        self._elsewhere = {key: note for row in found if row.id != self._id for key, note in leases[row.id].items()}

    def _exchange(self, connection: Connection) -> list[Any]:
        held, now = as_json(self._held.copy()), time.monotonic()
        if held != self._sent or now - self._sent_at > _BEAT_SECONDS:
            renewal = update(replicas).filter_by(id=self._id).values(beats=replicas.c.beats + 1, leases=held)
            if not connection.execute(renewal).rowcount:
                connection.execute(insert(replicas), {"id": self._id, "leases": held})
            self._sent, self._sent_at = held, now
        if dead := [other for other in self._beats if self.is_abandoned(other)]:
            connection.execute(delete(replicas).where(replicas.c.id.in_(dead)))
        return list(connection.execute(select(replicas)))
