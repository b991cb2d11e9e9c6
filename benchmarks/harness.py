"""What the benchmarks share. Run one from the project's root: `python -m benchmarks.upload`."""

import signal
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.support.server import Server


@contextmanager
def running_server() -> Iterator[Server]:
    """With default settings, on a data folder of its own."""
    # Servers have sessions of their own, and would outlive a benchmark that ended without cleaning up.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        server = Server(folder)
        try:
            yield server.start()
        finally:
            server.kill()


def median_seconds(*contenders: Callable[[], object], rounds: int = 5, calls: int = 1) -> list[float]:
    """The time of one call of each. They take turns, so that a busy moment costs all of them alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, taken in zip(contenders, times, strict=True):
            started = time.perf_counter()
            for _ in range(calls):
                contender()
            taken.append((time.perf_counter() - started) / calls)
    return [statistics.median(taken) for taken in times]
