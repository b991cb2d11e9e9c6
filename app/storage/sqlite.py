"""An SQLite database that one process has to itself: in the data folder, or in memory."""

import fcntl
import logging
import os
import sqlite3
import struct
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, StaticPool, create_engine, event
from sqlalchemy.exc import DatabaseError, OperationalError

from app.errors import StorageFailed
from app.messages import tr
from app.storage.database import Database
from app.storage.erasing import erase
from app.storage.upgrade import upgrade

T = TypeVar("T")
_Write = tuple[Callable[[Connection], Any], Future[Any]]

FILE_NAME = "learnd.db"

_PAGE_BYTES = 16_384
_ERASE_AFTER_SECONDS = 2
# Setting auto_vacuum is a write, which a full disk refuses, and the file remembers it.
_WHEN_NEW = (f"page_size = {_PAGE_BYTES}", "auto_vacuum = FULL")
_PRAGMAS = (
    "fullfsync = ON",  # On macOS, a plain sync leaves the data in the drive's cache.
    "journal_mode = WAL",
    "journal_size_limit = 67108864",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # There may be no other writable folder.
)


class Sqlite(Database):
    def __init__(self, folder: Path | None) -> None:
        """Opens the data folder, making and migrating it as needed."""
        self._lock = threading.Lock()
        self._waiting: deque[_Write] = deque()
        self._file: int | None = None
        self._eraser: threading.Timer | None = None
        path = str(folder / FILE_NAME) if folder else ":memory:"
        with ExitStack() as opened:
            if folder is not None:
                opened.callback(os.close, _lock_folder(folder))
                # Open for longer than the connection, since closing any descriptor of a file drops SQLite's locks.
                self._file = os.open(path, os.O_CREAT | os.O_RDWR, 0o644)
                opened.callback(os.close, self._file)
            self._engine = create_engine(
                "sqlite://", creator=lambda: _connect(path), poolclass=StaticPool, hide_parameters=True
            )
            opened.callback(self._engine.dispose)
            # Python's driver would leave schema changes outside the transaction.
            event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
            try:
                with self._engine.begin() as connection:
                    upgrade(connection)
            except DatabaseError as error:
                raise StorageFailed(
                    tr("The database in {folder} cannot be opened: {reason}.", folder=folder, reason=error.orig)
                ) from None
            self._opened = opened.pop_all()
        self.erase_soon()  # The last server may have been killed before it could.

    def read(self, query: Callable[[Connection], T]) -> T:
        try:
            with self._lock, self._engine.connect() as connection:
                return query(connection)
        except DatabaseError as error:
            raise StorageFailed(tr("The data folder cannot be read: {reason}.", reason=error.orig)) from None

    def write(self, change: Callable[[Connection], T]) -> T:
        """Runs `change` in a transaction. Writes that wait together share one synced commit."""
        outcome: Future[T] = Future()
        self._waiting.append((change, outcome))
        with self._lock:
            if not outcome.done():
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        try:
            return outcome.result()
        finally:
            # A refusal's traceback holds this frame, and through it the refusal: a cycle that would keep the payload.
            del outcome

    def erase_soon(self) -> None:
        """Erases after a short delay, so that deletions in a row share the work."""
        with self._lock:
            if self._file is not None and self._eraser is None:
                self._eraser = threading.Timer(_ERASE_AFTER_SECONDS, self._erase_or_retry)
                self._eraser.daemon = True
                self._eraser.start()

    def close(self) -> None:
        with self._lock:
            self._erase()
            self._file = None
            self._opened.close()

    def _erase_or_retry(self) -> None:
        with self._lock:
            is_done = self._erase()
        if not is_done:
            self.erase_soon()

    def _erase(self) -> bool:
        """Does the erasing that is due. Returns False if it is worth another try."""
        if self._eraser is None or self._file is None:
            return True
        self._eraser.cancel()
        self._eraser = None
        try:
            with self._engine.connect() as connection:
                return erase(cast(sqlite3.Connection, connection.connection.driver_connection), self._file)
        except (sqlite3.OperationalError, OSError):  # The disk is full, or another process is writing.
            return False
        except (sqlite3.DatabaseError, struct.error) as error:
            logging.getLogger(__name__).error("Deleted data could not be erased: %s", error)
            return True

    def _apply(self, connection: Connection, batch: list[_Write]) -> list[Any]:
        return [change(connection) for change, _ in batch]

    def _commit(self, batch: list[_Write]) -> None:
        try:
            with self._engine.begin() as connection:
                results = self._apply(connection, batch)
        except Exception as error:
            if len(batch) > 1:
                while batch:
                    self._commit([batch.pop(0)])
            elif isinstance(error, OperationalError):
                batch.pop()[1].set_exception(StorageFailed(tr("Nothing was saved: {reason}.", reason=error.orig)))
            else:
                batch.pop()[1].set_exception(error)
        else:
            for (_, outcome), result in zip(batch, results, strict=True):
                outcome.set_result(result)


class InMemory(Sqlite):
    """A database in memory. It holds the only copy of everything, so it refuses to grow past `max_bytes`."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(None)
        self._max_bytes = max_bytes
        self._empty_bytes = self.read(_used_bytes)

    def require_room(self, connection: Connection, nbytes: int) -> None:
        held = _used_bytes(connection) - self._empty_bytes
        if held + nbytes > self._max_bytes:
            detail = tr(
                "Nothing was saved: this needs {needed:,} bytes, and with --in-memory the server already holds "
                "{held:,} of the limit max_loaded_bytes ({limit:,}). Delete datasets, models or sessions, "
                "raise the limit, or use a data folder.",
                needed=nbytes,
                held=held,
                limit=self._max_bytes,
            )
            raise StorageFailed(detail, code="memory_full")

    def _apply(self, connection: Connection, batch: list[_Write]) -> list[Any]:
        results = super()._apply(connection, batch)
        self.bytes_in_memory = _used_bytes(connection) - self._empty_bytes
        return results


def _used_bytes(connection: Connection) -> int:
    execute = connection.connection.cursor().execute
    pages, free = (execute(f"PRAGMA {count}").fetchone()[0] for count in ("page_count", "freelist_count"))
    return int(pages - free) * _PAGE_BYTES


def _lock_folder(folder: Path) -> int:
    """Locks the folder until this process ends, because a second one would not see its registry."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise StorageFailed(
            tr("Another learnd is using {folder}. Stop it, or choose another --data-dir.", folder=folder)
        ) from None
    return descriptor


def _connect(path: str, locking: str = "NORMAL") -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
    try:
        connection.execute(f"PRAGMA locking_mode = {locking}")
        (pages,) = connection.execute("PRAGMA page_count").fetchone()
        for pragma in _PRAGMAS if pages else (*_WHEN_NEW, *_PRAGMAS):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error as error:
        connection.close()
        if locking == "NORMAL" and error.sqlite_errorname.startswith("SQLITE_IOERR_SHM"):
            # The disk has no room for the log's index. This keeps it in memory, but shuts out backups until a restart.
            return _connect(path, "EXCLUSIVE")
        raise
    return connection
