"""One process per job, forked from a server that has the libraries loaded, and killed to stop it."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from app.errors import InvalidInput, LearndError, OverLimit

_POLL_SECONDS = 0.05
_NICENESS = 5
"""Predictions get the processor first."""


class Cancelled(Exception):
    pass


class Processes:
    def __init__(self, preload: Sequence[str]) -> None:
        # The fork server would import from the current folder first, where a user's own `app` package may lie.
        paths = [str(Path(__file__).parents[2]), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
        os.environ.update(PYTHONSAFEPATH="1", PYTHONPATH=os.pathsep.join(dict.fromkeys(filter(None, paths))))
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(list(preload))
        forkserver.ensure_running()

    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: threading.Event,
    ) -> Any:
        """Waits for `function(*arguments, report)`. Raises its LearndError, TimeoutError or Cancelled."""
        ours, theirs = self._context.Pipe(duplex=False)
        process = self._context.Process(target=_work, args=(function, arguments, theirs), daemon=True)
        with ours:
            try:
                with theirs:
                    process.start()
                return _follow(ours, report, time.monotonic() + timeout_s, cancelled)
            except (EOFError, ConnectionError):
                detail = "The worker process died, most likely for lack of memory. Try fewer rows or a smaller model."
                raise InvalidInput(detail, code="worker_died") from None
            finally:
                if process.pid is not None:
                    process.kill()
                    process.join()

    def close(self) -> None:
        """Nothing is held between jobs."""


def _follow(pipe: Connection, report: Callable[[Any], None], deadline: float, cancelled: threading.Event) -> Any:
    while not cancelled.is_set():
        if time.monotonic() > deadline:
            raise TimeoutError
        if pipe.poll(_POLL_SECONDS):
            kind, value = pipe.recv()
            if kind == "result":
                return value
            if kind == "error":
                raise value
            report(value)
    raise Cancelled


def _work(function: Callable[..., Any], arguments: Sequence[Any], pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        pipe.send(("result", function(*arguments, lambda progress: pipe.send(("progress", progress)))))
    except LearndError as error:
        pipe.send(("error", error))
    except MemoryError:
        pipe.send(("error", OverLimit("The work ran out of memory. Try fewer rows or a smaller model.")))
    except Exception as error:
        logging.getLogger(__name__).exception("A job failed")
        detail = f"A fault in learnd stopped the work ({type(error).__name__}). The server's log has the details."
        pipe.send(("error", LearndError(detail, code="internal")))


def _end_with_parent() -> None:
    """A worker inside native code would otherwise outlive a server that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
