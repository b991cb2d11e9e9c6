"""Runs each job in a process that runs no other meanwhile, and is killed to stop it."""

import logging
import math
import os
import pickle
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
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
IDLE_SECONDS = 120
_MOST_KEPT_BYTES, _MOST_KEPT_SHARE = 2**28, 1 / 8
"""How much a worker may have grown and still stay, also as a share of its cap: the next job must have room."""


class Cancelled(Exception):
    pass


class WorkerDied(InvalidInput):
    code = "worker_died"


class Flag(Protocol):
    def is_set(self) -> bool: ...


class Processes:
    def __init__(
        self,
        fork_server: ForkServer,
        max_bytes: float = math.inf,
        budget: Budget | None = None,
        *,
        keeps_a_worker: bool = False,
    ) -> None:
        """`max_bytes` bounds each worker, and `budget` all of them together with the server.

        With `keeps_a_worker`, the worker of a small job that succeeded waits a while for the next. A new one must first
        load compiled code and copy the pages that it writes to, which takes longer than a small training does.
        """
        self._fork_server, self._max_bytes, self._budget = fork_server, max_bytes, budget
        self._most_kept_bytes = min(_MOST_KEPT_BYTES, max_bytes * _MOST_KEPT_SHARE) if keeps_a_worker else -math.inf
        self._idle = _IdleWorker()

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
        for worker in self._workers_to_try(arguments):
            with ExitStack() as ended, ThreadPoolExecutor(1, "worker") as thread, ExitStack() as running:
                ended.callback(worker.leave_family)
                running.callback(worker.stop)
                outcome = thread.submit(worker.ask, function, arguments, report)
                self._watch(worker, outcome, deadline, cancelled)
                if outcome.exception() is None and worker.grown_bytes() <= self._most_kept_bytes:
                    running.pop_all()
                    ended.pop_all()
                    self._idle.replace(worker)
            with suppress(EOFError, ConnectionError, pickle.UnpicklingError):
                return outcome.result()
            if worker.has_job:
                detail = tr(
                    "The worker process died, most likely for lack of memory. Try fewer rows or a smaller model."
                )
                raise WorkerDied(detail)
        raise Busy(tr("No worker process could be started. The server's log has the details."), code="no_worker")

    def end_idle(self) -> None:
        self._idle.replace(None)

    def close(self) -> None:
        self.end_idle()
        self._fork_server.close()

    def _workers_to_try(self, arguments: Sequence[Any]) -> Iterator["_Worker"]:
        pipes = [each.fileno() for each in arguments if isinstance(each, Connection)]
        # Only a new worker can be given pipes.
        if not pipes and (worker := self._idle.take()):
            yield worker
        # A fork server that is killed takes the requests that it had not yet served with it: those get a second try.
        for _ in range(2):
            yield _Worker(self._fork_server, pipes, self._budget)

    def _watch(self, worker: "_Worker", outcome: Future[Any], deadline: float, cancelled: Flag) -> None:
        pause = _SHORTEST_POLL_SECONDS
        while not wait([outcome], pause).done:
            check_wanted(deadline, cancelled)
            stop_if_abandoned()
            self._check_memory(worker)
            free = self._budget.check_worker(worker.process) if self._budget and worker.process else math.inf
            pause = min(POLL_SECONDS, max(_SHORTEST_POLL_SECONDS, free / _FASTEST_GROWTH))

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
    """The server's end of `worker.work`. The worker lives until it is stopped, or this process ends."""

    def __init__(self, fork_server: ForkServer, pipes: Sequence[int], budget: Budget | None) -> None:
        self._family = budget and budget.family
        self.process: psutil.Process | None = None
        self.has_job = False
        """Whether it took the job that it was last asked for."""
        self._bytes_at_start = 0
        with ExitStack() as held:
            self._socket, self._their_socket = map(held.enter_context, socket.socketpair())
            watched, lifeline = os.pipe()
            held.callback(os.close, lifeline)
            with open(watched, "rb"):
                self._parent = fork_server.fork([watched, self._their_socket.fileno(), *pipes])
            self._held = held.pop_all()

    def ask(self, function: Callable[..., Any], arguments: Sequence[Any], report: Callable[[Any], None]) -> Any:
        self.has_job = False
        with self._socket.makefile("rwb") as channel:
            self._socket.sendall(b".")
            self._hold_until_started()
            pid = pickle.load(channel)
            with suppress(psutil.NoSuchProcess):
                if self.process is None:
                    self._note(psutil.Process(pid))
                self.has_job = True
            plain = [Connection if isinstance(each, Connection) else each for each in arguments]
            pickling.dump((function, plain), channel)
            while True:
                kind, value = pickle.load(channel)
                if kind == "result":
                    return value
                if kind == "error":
                    raise logged(value)
                report(value)

    def grown_bytes(self) -> float:
        with suppress(psutil.NoSuchProcess):
            if self.process:
                return float(self.process.memory_info().rss - self._bytes_at_start)
        return math.inf

    def stop(self) -> None:
        with suppress(OSError):  # Ends `ask`, wherever it waits.
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(psutil.NoSuchProcess):
            if self.process:
                self.process.kill()
        self._held.close()

    def leave_family(self) -> None:
        if self._family and self.process:
            self._family.remove(self.process)

    def _note(self, process: psutil.Process) -> None:
        self.process, self._bytes_at_start = process, process.memory_info().rss
        if self._family:
            self._family.add(process)

    def _hold_until_started(self) -> None:
        """Keeps the worker's end open until its pid arrives. macOS may flush a socket that only a message refers to."""
        deadline = time.monotonic() + _LONGEST_START_SECONDS
        with self._their_socket:
            while self._parent.poll() is None and time.monotonic() < deadline:
                if readable([self._socket], POLL_SECONDS):
                    return


class _IdleWorker:
    """Holds at most one worker between jobs, and ends it if none comes in time."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: tuple[_Worker, threading.Timer] | None = None

    def take(self) -> _Worker | None:
        with self._lock:
            if self._held is None:
                return None
            (worker, timer), self._held = self._held, None
        timer.cancel()
        return worker

    def replace(self, worker: _Worker | None) -> None:
        """Ends the worker that is held, and holds this one."""
        with self._lock:
            if old := self.take():
                old.stop()
                old.leave_family()
            if worker:
                timer = threading.Timer(IDLE_SECONDS, self.replace, [None])
                timer.daemon, self._held = True, (worker, timer)
                timer.start()
