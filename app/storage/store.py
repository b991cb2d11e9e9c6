"""A database, and what all registries in front of it share."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Table, insert, select
from sqlalchemy.exc import IntegrityError

from app.errors import LearndError, StorageFailed
from app.messages import tr
from app.settings import Settings
from app.storage.database import Database
from app.storage.entry import ContentCache
from app.storage.leases import Leases, SharedLeases
from app.storage.mirror import Mirror
from app.storage.postgres import Postgres
from app.storage.rows import Changes
from app.storage.schema import agreed, kinds
from app.storage.sqlite import InMemory, Sqlite

_REPEAT_SECONDS = 0.25
_CLOSING_SECONDS = 2


def open_database(settings: Settings) -> Database:
    if settings.database_url is None:
        return InMemory(settings.limits.max_loaded_bytes) if settings.folder is None else Sqlite(settings.folder)
    if settings.in_memory:
        raise StorageFailed(tr("--in-memory keeps nothing, and LEARND_DATABASE_URL keeps everything. Choose one."))
    return Postgres(settings.database_url)


def agree(database: Database, name: str, proposal: str) -> str:
    """Returns the value stored under the name, which is the first proposal of any replica."""
    return str(_first_row(database, agreed, {"name": name}, value=proposal).value)


def agreed_value(database: Database, name: str) -> str | None:
    """Returns what `agree` stored under the name, if anything."""
    row = database.read(lambda connection: connection.execute(select(agreed).filter_by(name=name)).first())
    return str(row.value) if row else None


class Store:
    def __init__(self, database: Database, max_loaded_bytes: int) -> None:
        self.database, self.is_shared = database, database.is_shared
        self.budget = ContentCache(max_loaded_bytes, lambda: database.bytes_in_memory)
        self.leases = Leases()
        self._mirrors: list[Mirror[Any]] = []
        self._catching_up = threading.Lock()
        self._caught_up_to = 0.0
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        if isinstance(database, Postgres):
            self.leases = SharedLeases(database)
            self.repeat(self.leases.beat)
            self.repeat(database.watch)
            self.repeat(self.catch_up)

    def mirror(self, kind: str) -> Mirror[Any]:
        _first_row(self.database, kinds, {"kind": kind})
        mirror: Mirror[Any] = Mirror(kind, self.budget)
        mirror.apply(self.database.read(mirror.fetch))
        self._mirrors.append(mirror)
        return mirror

    def catch_up(self) -> None:
        """Fetches all that other replicas have committed by now. Callers that wait together share one query."""
        if not self.is_shared:
            return
        asked_at = time.monotonic()
        with self._catching_up:
            if self._caught_up_to <= asked_at:
                began_at = time.monotonic()
                for mirror, changes in self.database.read_quickly(self._fetch_changes):
                    mirror.apply(changes)
                self._caught_up_to = began_at

    def repeat(self, task: Callable[[], None]) -> None:
        """Runs `task` a few times a second, on a thread of its own so that it cannot delay other tasks."""

        def run() -> None:
            while not self._closing.wait(_REPEAT_SECONDS):
                try:
                    with suppress(LearndError):  # The database has logged why.
                        task()
                except Exception:
                    logging.getLogger(__name__).exception("A replica's upkeep failed")

        self._threads.append(threading.Thread(target=run, name="upkeep", daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join(_CLOSING_SECONDS)
        self.database.close()

    def _fetch_changes(self, connection: Connection) -> list[tuple[Mirror[Any], Changes]]:
        revisions = {row.kind: row.revision for row in connection.execute(select(kinds))}
        behind = [mirror for mirror in self._mirrors if revisions.get(mirror.kind, 0) > mirror.revision]
        return [(mirror, mirror.fetch(connection)) for mirror in behind]


def _first_row(database: Database, table: Table, key: dict[str, str], **values: str) -> Any:
    """Returns the row with `key`, adding it if no replica has done so."""
    query = select(table).filter_by(**key)
    while (row := database.read(lambda connection: connection.execute(query).first())) is None:
        with suppress(IntegrityError):
            database.write(lambda connection: connection.execute(insert(table), key | values).close())
    return row
