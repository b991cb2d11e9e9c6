"""A PostgreSQL database that replicas share. No message made here holds the URL, which holds a password."""

import logging
import os
import re
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import unquote

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from app.errors import LearndError, StorageFailed
from app.messages import tr
from app.storage.database import Database, Unavailable
from app.storage.upgrade import upgrade

T = TypeVar("T")

_UNREACHABLE = tr("The database cannot be reached. Models that are in memory still answer; try this again soon.")
_UNCONFIRMED = tr(
    "The database was lost while it saved this, so it may have taken effect. Look before sending it again."
)
_DATABASE_ERRORS = (exc.DBAPIError, exc.TimeoutError)
# Classes of SQLSTATE that waiting does not cure: a full disk, a value too large, missing rights, damage.
_PERMANENT_STATES = ("53100", "54", "42", "22", "XX")
_MAX_UNANSWERED_CHECKS = 40
# The URL's own options come first. Without these, a lost network would hold a request for a quarter of an hour.
_CONNECTION_DEFAULTS = {
    "application_name": "learnd",
    "connect_timeout": "3",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
_HOSTS = re.compile(r"\w+://(?:[^@]*@)?([^/?]*)")
_HOST_AND_PORT = re.compile(r"(?:\[(.+)\]|([^:]*))(?::([0-9]*))?")


class Postgres(Database):
    is_shared = True

    def __init__(self, url: str) -> None:
        address = _parsed(url)
        self._is_down = False
        self._unanswered_checks = 0
        self._sockets: dict[Any, socket.socket] = {}
        try:
            # Three pools, so that neither a lock's holder nor the heartbeat waits for a connection behind the others.
            self._work, self._locks, self._upkeep = (self._engine(address, size) for size in (8, 8, 2))
            with ExitStack() as on_failure:
                on_failure.callback(self.close)
                with self._work.begin() as connection:
                    _require_unicode(connection)
                    _lock(connection, "schema")
                    upgrade(connection)
                on_failure.pop_all()
        except ImportError:
            raise StorageFailed(tr("PostgreSQL needs the extra `postgres`: pip install '.[postgres]'")) from None
        except (exc.DBAPIError, exc.ArgumentError) as error:
            raise StorageFailed(
                tr("The database at LEARND_DATABASE_URL cannot be used: {reason}", reason=_reason(error))
            ) from None

    def read(self, query: Callable[[Connection], T]) -> T:
        return self._read(self._work, query)

    def read_quickly(self, query: Callable[[Connection], T]) -> T:
        return self._read(self._upkeep, query)

    def write(self, change: Callable[[Connection], T]) -> T:
        with self._translating_errors(), self._work.connect() as connection:
            result = change(connection)
            try:
                connection.commit()
            except exc.DBAPIError as error:
                if error.connection_invalidated:
                    raise Unavailable(_UNCONFIRMED, code="outcome_unknown") from None
                raise
            return result

    def probe(self, change: Callable[[Connection], T]) -> T:
        """Runs a short periodic write. While it cannot connect, all other calls fail at once."""
        try:
            with self._upkeep.begin() as connection:
                # The heartbeat must not wait for a disk that is busy with a large upload.
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
                result = change(connection)
        except _DATABASE_ERRORS as error:
            refusal = _refusal(error)
            self._set_down(isinstance(refusal, Unavailable), _reason(error))
            raise refusal from None
        self._set_down(False)
        return result

    def watch(self) -> None:
        """Checks that `probe` still returns, and otherwise aborts the calls that wait for the hung server."""
        self._unanswered_checks += 1
        if self._unanswered_checks == _MAX_UNANSWERED_CHECKS:
            self._set_down(True, "it does not answer")
            for each in list(self._sockets.values()):
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)

    @contextmanager
    def exclusive(self, key: str) -> Iterator[None]:
        with ExitStack() as held:
            with self._translating_errors():
                connection = self._locks.connect()
                held.callback(_release, connection)
                _lock(connection, key)
            yield

    def close(self) -> None:
        for engine in (self._work, self._locks, self._upkeep):
            engine.dispose()

    def _engine(self, address: URL, size: int) -> Engine:
        engine = create_engine(
            address,
            pool_size=size,
            max_overflow=0,
            pool_pre_ping=True,
            hide_parameters=True,
            client_encoding="utf8",
            isolation_level="READ COMMITTED",
        )
        event.listen(engine, "connect", self._on_connect)
        event.listen(engine, "close", self._on_close)
        return engine

    def _on_connect(self, connection: Any, _record: object) -> None:
        # A replica that hangs or is cut off must not keep its locks.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        connection.commit()
        self._sockets[connection] = socket.socket(fileno=os.dup(connection.fileno()))

    def _on_close(self, connection: Any, _record: object) -> None:
        if duplicate := self._sockets.pop(connection, None):
            duplicate.close()

    def _read(self, engine: Engine, query: Callable[[Connection], T]) -> T:
        with self._translating_errors(), engine.connect() as connection:
            return query(connection.execution_options(isolation_level="REPEATABLE READ"))

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        if self._is_down:
            raise Unavailable(_UNREACHABLE)
        try:
            yield
        except exc.IntegrityError:
            raise  # Another replica was first, which the caller may expect.
        except _DATABASE_ERRORS as error:
            logging.getLogger(__name__).warning("A call of the database failed: %s", _reason(error))
            raise _refusal(error) from None

    def _set_down(self, is_down: bool, reason: str = "") -> None:
        if is_down != self._is_down:
            status = f"cannot be reached: {reason}" if is_down else "is back"
            logging.getLogger(__name__).warning("The database %s", status)
        self._is_down, self._unanswered_checks = is_down, 0


def _parsed(url: str) -> URL:
    # After a second @, part of the password would be taken for the host, and appear in errors.
    if url.startswith(("postgresql://", "postgres://")) and url.count("@") <= 1:
        with suppress(exc.ArgumentError, ValueError):
            rest, hosts = _split_hosts(url)
            address = make_url(rest)
            query = _CONNECTION_DEFAULTS | hosts | dict(address.query)
            return address.set(drivername="postgresql+psycopg", query=query)
    raise StorageFailed(
        tr("LEARND_DATABASE_URL must look like postgresql://user:password@host:5432/name, with any other @ as %40.")
    )


def _split_hosts(url: str) -> tuple[str, dict[str, str]]:
    """Turns libpq's list of hosts, or its encoded socket folder, into the options in which SQLAlchemy takes them."""
    found = _HOSTS.match(url)
    if not found or not re.search("[,%]", found[1]):
        return url, {}
    hosts, ports = [], []
    for each in found[1].split(","):
        if not (parts := _HOST_AND_PORT.fullmatch(each)):
            raise ValueError
        hosts.append(unquote(parts[1] or parts[2]))
        ports.append(parts[3] or os.environ.get("PGPORT", "5432"))
    # Of a primary and its standbys, only the primary will do.
    options = {"host": ",".join(hosts), "port": ",".join(ports), "target_session_attrs": "read-write"}
    return url[: found.start(1)] + url[found.end(1) :], options


def _require_unicode(connection: Connection) -> None:
    if (encoding := connection.scalar(select(func.current_setting("server_encoding")))) not in ("UTF8", "SQL_ASCII"):
        raise StorageFailed(
            tr("The database's encoding is {encoding}. Create it with ENCODING 'UTF8'.", encoding=encoding)
        )


def _lock(connection: Connection, key: str) -> None:
    """Takes an advisory lock until the transaction ends."""
    connection.execute(select(func.pg_advisory_xact_lock(func.hashtextextended(f"learnd {key}", 0))))


def _release(connection: Connection) -> None:
    # What was saved under the lock stands, and a connection that is lost holds no lock.
    with suppress(*_DATABASE_ERRORS):
        connection.rollback()
    connection.close()


def _reason(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _refusal(error: Exception) -> LearndError:
    if (getattr(getattr(error, "orig", None), "sqlstate", None) or "").startswith(_PERMANENT_STATES):
        return StorageFailed(tr("The database refused, and nothing was saved: {reason}.", reason=_reason(error)))
    return Unavailable(_UNREACHABLE)
