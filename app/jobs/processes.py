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

from app.budget import Budget, stop_if_abandoned
from app.errors import Busy, InvalidInput, LearndError, OverLimit
from app.jobs import pickling
from app.jobs.fork_server import ForkServer
from app.messages import tr

POLL_SECONDS = 0.05
_SHORTEST_POLL_SECONDS = 0.005
_FASTEST_GROWTH = 8 * 2**30
"""Bytes a second. The less memory is free, the sooner a worker is measured again."""
_LONGEST_START_SECONDS = 60


class Cancelled(Exception):
    pass


class WorkerDied(InvalidInput):
    code = "worker_died"


class Flag(Protocol):
    def is_set(self) -> bool: ...


class Processes:
    def __init__(self, fork_server: ForkServer, max_bytes: float = math.inf, budget: Budget | None = None) -> None:
        """`max_bytes` bounds each worker, and `budget` all of them together with the server."""
        self._fork_server, self._max_bytes, self._budget = fork_server, max_bytes, budget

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
            with ExitStack() as ended, ThreadPoolExecutor(1, "worker") as thread, ExitStack() as held:
                worker = _Worker(self._fork_server, arguments, held, self._budget)
                ended.callback(worker.leave_family)
                outcome = thread.submit(worker.ask, function, arguments, report)
                pause = _SHORTEST_POLL_SECONDS
                while not wait([outcome], pause).done:
                    check_wanted(deadline, cancelled)
                    stop_if_abandoned()
                    self._check_memory(worker)
                    free = self._budget.check_worker(worker.process) if self._budget and worker.process else math.inf
                    pause = min(POLL_SECONDS, max(_SHORTEST_POLL_SECONDS, free / _FASTEST_GROWTH))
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

    def __init__(
        self, fork_server: ForkServer, arguments: Sequence[Any], held: ExitStack, budget: Budget | None
    ) -> None:
        self._family = budget and budget.family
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
                if self._family:
                    self._family.add(self.process)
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

    def leave_family(self) -> None:
        if self._family and self.process:
            self._family.remove(self.process)

    def _stop(self) -> None:
        with suppress(OSError):  # Ends `ask`, wherever it waits.
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(psutil.NoSuchProcess):
            if self.process:
                self.process.kill()
