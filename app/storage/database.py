"""One SQLite database, opened by one process. A write has reached the disk when it returns."""

import fcntl
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, StaticPool, create_engine, event
from sqlalchemy.exc import OperationalError

from app.errors import StorageFailed

T = TypeVar("T")
_Write = tuple[Callable[[Connection], Any], Future[Any]]

_PRAGMAS = (
    "page_size = 16384",
    "auto_vacuum = FULL",
    "journal_mode = WAL",
    "journal_size_limit = 67108864",
    "synchronous = FULL",
    "foreign_keys = ON",
)


class Database:
    def __init__(self, folder: Path | None) -> None:
        """Opens the data folder, making and migrating it as needed. Without one, nothing is kept."""
        self._lock = threading.Lock()
        self._waiting: deque[_Write] = deque()
        with ExitStack() as opened:
            if folder is not None:
                opened.callback(os.close, _claim(folder))
            self._engine = create_engine(
                URL.create("sqlite", database=str(folder / "learnd.db") if folder else None),
                poolclass=StaticPool,
                connect_args={"check_same_thread": False, "isolation_level": None},
                hide_parameters=True,
            )
            opened.callback(self._engine.dispose)
            event.listen(self._engine, "connect", _configure)
            # Python's driver would leave schema changes outside the transaction.
            event.listen(self._engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
            self.write(_migrate)
            self._opened = opened.pop_all()

    def read(self, query: Callable[[Connection], T]) -> T:
        with self._lock, self._engine.connect() as connection:
            return query(connection)

    def write(self, change: Callable[[Connection], T]) -> T:
        """Applies `change` whole or not at all. Writes that wait together share one synced commit."""
        outcome: Future[T] = Future()
        self._waiting.append((change, outcome))
        with self._lock:
            if not outcome.done():
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        return outcome.result()

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _commit(self, batch: list[_Write]) -> None:
        try:
            with self._engine.begin() as connection:
                results = [change(connection) for change, _ in batch]
        except Exception as error:
            if len(batch) > 1:
                for write in batch:
                    self._commit([write])
            elif isinstance(error, OperationalError):
                batch[0][1].set_exception(StorageFailed(f"Nothing was saved: {error.orig}."))
            else:
                batch[0][1].set_exception(error)
        else:
            for (_, outcome), result in zip(batch, results, strict=True):
                outcome.set_result(result)


def _claim(folder: Path) -> int:
    """A second process would not see this one's registry. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise StorageFailed(f"Another learnd is using {folder}. Stop it, or choose another --data-dir.") from None
    return descriptor


def _configure(connection: Any, _record: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _migrate(connection: Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise StorageFailed(f"The data folder was written by a newer learnd; upgrade to open it. ({error})") from None
