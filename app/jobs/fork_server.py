"""A process that has the libraries loaded, and forks a worker for each job.

That of `multiprocessing` needs a folder on disk, blocks its caller until it is ready, loses hold of its workers when
it is killed, and cannot be used inside a Dask worker.
"""

import fcntl
import gc
import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

_MOST_DESCRIPTORS = 16
_NICENESS = 10
"""A tenth of a contested core. At the lowest priority, any busy program would stall the trainings."""


class ForkServer:
    def __init__(self, preload: Sequence[str], *, low_priority: bool, fresh_workers: bool = False) -> None:
        """With `low_priority`, it and its workers let predictions have the processor first.

        With `fresh_workers`, each worker starts a new interpreter, for libraries that cannot be used after a fork.
        """
        self._options = (list(preload), low_priority, fresh_workers)
        self._lock = threading.RLock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def start(self) -> socket.socket:
        """Starts it unless it runs, and gives the socket on which it takes requests."""
        if self._running:
            return self._running[1]
        # -P, since a user's own `app` package may lie in the current folder.
        paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
        ours, theirs = socket.socketpair()
        with theirs:
            code = f"from {__name__} import serve; serve({theirs.fileno()}, *{self._options})"
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", code],
                stdin=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
                pass_fds=[theirs.fileno()],
            )
        self._running = process, ours
        return ours

    def fork(self, descriptors: Sequence[int]) -> subprocess.Popen[bytes]:
        """Asks for a process that runs `worker.work(*descriptors)`, without waiting. Returns the one that was asked."""
        with self._lock:
            try:
                socket.send_fds(self.start(), [b"."], descriptors)
            except ConnectionError:
                self.close()
                socket.send_fds(self.start(), [b"."], descriptors)
            assert self._running
            return self._running[0]

    def close(self) -> None:
        with self._lock:
            if self._running:
                (process, requests), self._running = self._running, None
                with process, requests:
                    process.kill()


def serve(descriptor: int, preload: Sequence[str], low_priority: bool, fresh_workers: bool) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with(sys.stdin.fileno())
    if low_priority:
        os.nice(_NICENESS)
    from app.jobs.worker import work

    for module in preload:
        importlib.import_module(module)
    gc.freeze()  # A worker's collector would otherwise copy every page that it shares.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests = socket.socket(fileno=descriptor)
    while descriptors := socket.recv_fds(requests, 1, _MOST_DESCRIPTORS)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            if fresh_workers:
                _work_in_new_interpreter(descriptors)
            work(*descriptors)
        for each in descriptors:
            os.close(each)


def _work_in_new_interpreter(descriptors: list[int]) -> None:
    for each in descriptors:
        os.set_inheritable(each, True)
    os.execv(sys.executable, [sys.executable, "-P", "-c", f"from app.jobs.worker import work; work(*{descriptors})"])


def die_with(lifeline: int) -> None:
    """Has Linux kill this process when the pipe's other end closes, even inside native code that holds the GIL."""
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
