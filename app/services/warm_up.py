"""Fills the cache of compiled code after an install, in workers, so that no request waits for the compiler."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from app.code_cache import Receipt
from app.errors import LearndError
from app.jobs.processes import Cancelled, Processes
from app.ml import warm_up as of_models
from app.rl import warm_up as of_sessions

_JOBS = {"models": of_models.warm_up, "sessions": of_sessions.warm_up}
_MOST_SECONDS = 900


class WarmUp:
    def __init__(self, processes: Processes) -> None:
        self._processes, self._stopped = processes, threading.Event()
        self._threads = ThreadPoolExecutor(len(_JOBS), "warm-up")

    def start(self) -> None:
        for name, job in _JOBS.items():
            self._threads.submit(self._run, name, job)

    def close(self) -> None:
        self._stopped.set()
        self._threads.shutdown()

    def _run(self, name: str, job: Callable[[], None]) -> None:
        if not (receipt := Receipt(name)).is_due:
            return
        try:
            self._processes.run(_call, [job], lambda _: None, _MOST_SECONDS, self._stopped)
        except Cancelled:
            pass
        except (LearndError, TimeoutError) as error:
            logging.getLogger(__name__).warning("The code for %s will be compiled at its first use: %r", name, error)
        else:
            receipt.write()


def _call(job: Callable[[], None], _report: object) -> None:
    job()
