"""What SQLite and PostgreSQL both offer. A write has reached the disk when it returns."""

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
        """All of `query` sees the database as it was at one moment."""

    @abstractmethod
    def write(self, change: Callable[[Connection], T]) -> T:
        """Applies `change` whole or not at all."""

    @abstractmethod
    def close(self) -> None: ...

    def read_quickly(self, query: Callable[[Connection], T]) -> T:
        """A short read, which does not queue behind long ones."""
        return self.read(query)

    def exclusive(self, _key: str) -> AbstractContextManager[None]:
        """Keeps other processes that ask for the same key waiting."""
        return nullcontext()

    def require_room(self, _connection: Connection, _nbytes: int) -> None:
        """For a change that is about to store this much. A disk says for itself when it is full."""
        return
