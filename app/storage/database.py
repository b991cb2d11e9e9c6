"""The interface of SQLite and PostgreSQL. A write has reached the disk when it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from sqlalchemy import Connection

from app.errors import Busy

T = TypeVar("T")


class Unavailable(Busy):
    code = "database_unavailable"


class Database(ABC):
    is_shared = False
    """Whether other processes write to it."""
    bytes_in_memory = 0

    @abstractmethod
    def read(self, query: Callable[[Connection], T]) -> T:
        """Runs `query` on a consistent snapshot of the database."""

    @abstractmethod
    def write(self, change: Callable[[Connection], T]) -> T:
        """Runs `change` in one transaction."""

    @abstractmethod
    def close(self) -> None: ...

    def read_quickly(self, query: Callable[[Connection], T]) -> T:
        """Runs a short query, which does not queue behind long ones."""
        return self.read(query)

    def exclusive(self, _key: str) -> AbstractContextManager[None]:
        """Holds a lock on `key` across all processes."""
        return nullcontext()

    def erase_soon(self) -> None:
        """Has what was deleted removed from the database's files too, where those are learnd's own."""
        return

    def require_room(self, _connection: Connection, _nbytes: int) -> None:
        """Refuses a change that would store more than fits. A disk needs no check, as it fails the write itself."""
        return
