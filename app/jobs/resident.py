"""Workers that stay for the next call, for work that takes less time than starting a worker does."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from app.budget import stop_if_abandoned
from app.errors import LearndError
from app.jobs.processes import IDLE_SECONDS, POLL_SECONDS, Cancelled, Processes

T = TypeVar("T")

_MOST_CALLS = 200
"""A worker is then replaced, so that whatever a library holds on to is given back."""


class Residents:
    """A pool of such workers, for at most `count` threads at a time."""

    def __init__(self, processes: Processes, count: int) -> None:
        self._all = [_Resident(processes) for _ in range(count)]
        self._idle = self._all.copy()
        self._lock = threading.Lock()

    def call(
        self,
        function: Callable[..., tuple[T, bytes]],
        data: bytes,
        arguments: Sequence[Any],
        attachment: Callable[[], bytes] = bytes,
        seconds: float | None = None,
    ) -> tuple[T, bytes]:
        """Runs `function(data, fetch, *arguments)` in a worker, and raises as `Processes.run` does.

        The function returns something small, and bytes. `fetch()` gets it the result of `attachment()`, which is
        made and sent only then. Bytes are not pickled, since that would hold the GIL for as long as a copy takes.
        """
        # The one that was used last, so that a second worker starts only when the first is busy.
        with self._lock:
            resident = self._idle.pop()
        try:
            return resident.call(function, data, arguments, attachment, seconds)
        finally:
            self._idle.append(resident)

    def end_idle(self) -> None:
        """Ends the workers that have no call, to free their memory. It does not wait for them."""
        with self._lock:
            for resident in self._idle:
                resident.end_worker()

    def close(self) -> None:
        """Ends the running calls, and refuses later ones. Any thread may do this."""
        for resident in self._all:
            resident.close()


class _Resident:
    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._watcher = ThreadPoolExecutor(1, "resident")
        self._cancelled = threading.Event()
        self._is_closed = False
        self._worker: tuple[Connection, Future[None]] | None = None

    def call(
        self,
        function: Callable[..., tuple[T, bytes]],
        data: bytes,
        arguments: Sequence[Any],
        attachment: Callable[[], bytes],
        seconds: float | None,
    ) -> tuple[T, bytes]:
        while not self._is_closed:
            stop_if_abandoned()
            is_fresh = self._worker is None
            pipe, process = self._worker = self._worker or self._start()
            try:
                pipe.send((function, arguments))
                pipe.send_bytes(data)
                kind, value = _await_outcome(pipe, attachment, seconds)
                if kind == "result":
                    return value, pipe.recv_bytes()
            except (EOFError, ConnectionError):
                self._stop()
                # An older worker may just have retired, or have been killed while idle: then a new one has a try.
                if is_fresh:
                    process.result()
            except BaseException:
                self._stop()  # It is in the middle of this call.
                raise
            else:
                raise value
        raise Cancelled

    def end_worker(self) -> None:
        if self._worker:
            self._cancelled.set()

    def close(self) -> None:
        self._is_closed = True
        self._cancelled.set()

    def _stop(self) -> None:
        if self._worker:
            (pipe, process), self._worker = self._worker, None
            self._cancelled.set()
            process.exception()
            self._cancelled = threading.Event()
            pipe.close()

    def _start(self) -> tuple[Connection, Future[None]]:
        ours, theirs = Pipe()

        def watch() -> None:
            with theirs:
                self._processes.run(_serve, [theirs], lambda _: None, math.inf, self._cancelled)

        return ours, self._watcher.submit(watch)


def _await_outcome(pipe: Connection, attachment: Callable[[], bytes], seconds: float | None) -> tuple[str, Any]:
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    while (left := deadline - time.monotonic()) > 0:
        stop_if_abandoned()
        if pipe.poll(min(left, POLL_SECONDS)):
            kind, value = pipe.recv()
            if kind != "fetch":
                return kind, value
            pipe.send_bytes(attachment())
    raise TimeoutError


def _serve(pipe: Connection, _report: Callable[[None], None]) -> None:
    with suppress(EOFError, ConnectionError):
        for _ in range(_MOST_CALLS):
            if not pipe.poll(IDLE_SECONDS):
                return
            _serve_one_call(pipe)


def _serve_one_call(pipe: Connection) -> None:
    def fetch() -> bytes:
        pipe.send(("fetch", None))
        return pipe.recv_bytes()

    function, arguments = pipe.recv()
    try:
        head, data = function(pipe.recv_bytes(), fetch, *arguments)
    except LearndError as error:
        pipe.send(("refusal", error))
    else:
        pipe.send(("result", head))
        pipe.send_bytes(data)
