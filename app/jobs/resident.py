"""A worker that stays for the next call, for work that takes less time than getting ready for it does."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.jobs.processes import Cancelled, Processes

T = TypeVar("T")

_IDLE_SECONDS = 120
_CALLS_IN_A_LIFE = 200
"""So that whatever a library holds on to is given back."""


class Resident:
    """For one thread at a time."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._watcher = ThreadPoolExecutor(1, "resident")
        self._cancelled = threading.Event()
        self._is_dismissed = False
        self._worker: tuple[Connection, Future[None]] | None = None

    def call(
        self, function: Callable[..., tuple[T, bytes]], data: bytes, *arguments: Any, seconds: float | None = None
    ) -> tuple[T, bytes]:
        """`function(data, *arguments)`, which gives something small and its bytes. Raises as `Processes.run` does.

        The bytes travel apart both ways: pickling them would hold the GIL for as long as a copy takes.
        """
        while not self._is_dismissed:
            is_fresh = self._worker is None
            pipe, life = self._worker = self._worker or self._start()
            with suppress(EOFError, ConnectionError):
                pipe.send((function, arguments))
                pipe.send_bytes(data)
                if pipe.poll(seconds):
                    return pipe.recv(), pipe.recv_bytes()
                self._stop()
                raise TimeoutError
            self._stop()
            # An older worker may just have retired, or have been killed while idle: then a new one has a try.
            if is_fresh:
                life.result()
        raise Cancelled

    def dismiss(self) -> None:
        """Ends its call, and refuses later ones. Any thread may do this."""
        self._is_dismissed = True
        self._cancelled.set()

    def _stop(self) -> None:
        if self._worker:
            (pipe, life), self._worker = self._worker, None
            self._cancelled.set()
            life.exception()
            self._cancelled = threading.Event()
            pipe.close()

    def _start(self) -> tuple[Connection, Future[None]]:
        ours, theirs = Pipe()

        def watch() -> None:
            with theirs:
                self._processes.run(_serve, [theirs], lambda _: None, math.inf, self._cancelled)

        return ours, self._watcher.submit(watch)


class Residents:
    """For at most `count` threads at a time."""

    def __init__(self, processes: Processes, count: int) -> None:
        self._all = [Resident(processes) for _ in range(count)]
        self._idle = self._all.copy()

    @contextmanager
    def one(self) -> Iterator[Resident]:
        """The one that was used last, so that a second worker starts only when the first is busy."""
        resident = self._idle.pop()
        try:
            yield resident
        finally:
            self._idle.append(resident)

    def dismiss(self) -> None:
        for resident in self._all:
            resident.dismiss()


def _serve(pipe: Connection, _report: Callable[[None], None]) -> None:
    with suppress(EOFError, ConnectionError):
        for _ in range(_CALLS_IN_A_LIFE):
            if not pipe.poll(_IDLE_SECONDS):
                return
            _answer(pipe)


def _answer(pipe: Connection) -> None:
    function, arguments = pipe.recv()
    head, data = function(pipe.recv_bytes(), *arguments)
    pipe.send(head)
    pipe.send_bytes(data)
