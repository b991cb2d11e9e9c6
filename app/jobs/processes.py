"""One process per job, killed to stop it."""

import logging
import math
import os
import pickle
import socket
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from multiprocessing.connection import wait as readable
from typing import Any, Protocol

import psutil

from app.errors import Busy, InvalidInput, LearndError, OverLimit
from app.jobs import pickling
from app.jobs.fork_server import ForkServer
from app.messages import tr

POLL_SECONDS = 0.05
_LONGEST_START_SECONDS = 60


class Cancelled(Exception):
    pass


class WorkerDied(InvalidInput):
    code = "worker_died"


class Flag(Protocol):
    def is_set(self) -> bool: ...


class Processes:
    def __init__(self, fork_server: ForkServer, max_bytes: float = math.inf) -> None:
        self._fork_server, self._max_bytes = fork_server, max_bytes

    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: Flag,
    ) -> Any:
        """Waits for `function(*arguments, report)`. Raises its LearndError, TimeoutError or Cancelled."""
        deadline = time.monotonic() + timeout_s
        # A fork server that is killed takes the requests that it had not yet served with it: those get a second try.
        for _ in range(2):
            with ThreadPoolExecutor(1, "worker") as thread, ExitStack() as held:
                worker = _Worker(self._fork_server, arguments, held)
                outcome = thread.submit(worker.ask, function, arguments, report)
                while not wait([outcome], POLL_SECONDS).done:
                    check_wanted(deadline, cancelled)
                    self._check_memory(worker)
            with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
                return outcome.result()
            if worker.process:
                detail = tr(
                    "The worker process died, most likely for lack of memory. Try fewer rows or a smaller model."
                )
                raise WorkerDied(detail)
        raise Busy(tr("No worker process could be started. The server's log has the details."), code="no_worker")

    def close(self) -> None:
        self._fork_server.close()

    def _check_memory(self, worker: "_Worker") -> None:
        with suppress(psutil.NoSuchProcess):
            if worker.process and worker.process.memory_info().rss > self._max_bytes:
                raise OverLimit(
                    tr(
                        "The work took more memory than the limit max_worker_bytes ({max_bytes:,}), and was stopped. "
                        "Try fewer rows or a smaller model.",
                        max_bytes=self._max_bytes,
                    )
                )


def check_wanted(deadline: float, cancelled: Flag) -> None:
    if cancelled.is_set():
        raise Cancelled
    if time.monotonic() > deadline:
        raise TimeoutError


def logged(error: LearndError) -> LearndError:
    """Logs the worker's traceback, which an error that is learnd's own fault carries as a note."""
    for note in getattr(error, "__notes__", ()):
        logging.getLogger(__name__).error("A job failed\n%s", note)
    return error


class _Worker:
    """The server's end of `worker.work`. The worker lives until `held` is closed, or this process ends."""

    def __init__(self, fork_server: ForkServer, arguments: Sequence[Any], held: ExitStack) -> None:
        self.process: psutil.Process | None = None
        ours, theirs = socket.socketpair()
        self._socket = held.enter_context(ours)
        watched, lifeline = os.pipe()
        held.callback(os.close, lifeline)
        held.callback(self._stop)
        self._their_socket = held.enter_context(theirs)
        with open(watched, "rb"):
            pipes = [each.fileno() for each in arguments if isinstance(each, Connection)]
            self._parent = fork_server.fork([watched, theirs.fileno(), *pipes])
        self._channel = ours.makefile("rwb")

    def ask(self, function: Callable[..., Any], arguments: Sequence[Any], report: Callable[[Any], None]) -> Any:
        with self._channel as channel:
            self._hold_until_started()
            pid = pickle.load(channel)
            with suppress(psutil.NoSuchProcess):
                self.process = psutil.Process(pid)
            plain = [Connection if isinstance(each, Connection) else each for each in arguments]
            pickling.dump((function, plain), channel)
            while True:
                kind, value = pickle.load(channel)
                if kind == "result":
                    return value
                if kind == "error":
                    raise logged(value)
                report(value)

    def _hold_until_started(self) -> None:
        """Keeps the worker's end open until its pid arrives. macOS may flush a socket that only a message refers to."""
        deadline = time.monotonic() + _LONGEST_START_SECONDS
        with self._their_socket:
            while self._parent.poll() is None and time.monotonic() < deadline:
                if readable([self._socket], POLL_SECONDS):
                    return

    def _stop(self) -> None:
        with suppress(OSError):  # Ends `ask`, wherever it waits.
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(psutil.NoSuchProcess):
            if self.process:
                self.process.kill()
