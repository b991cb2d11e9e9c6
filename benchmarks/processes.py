"""A server's process with all that it started."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import psutil

Result = TypeVar("Result")


def across_tree(pid: int, action: Callable[[psutil.Process], Result]) -> list[Result]:
    """The process itself comes first. Workers that end meanwhile are left out."""
    root, results = psutil.Process(pid), []
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            results.append(action(process))
    return results


@dataclass
class Peaks:
    """Resident megabytes, libraries included."""

    server: float = 0
    worker: float = 0
    """Of the largest."""
    server_seconds: float = 0
    worker_seconds: float = 0
    """The processor time of the busiest worker."""

    @property
    def cpu_seconds(self) -> float:
        return self.server_seconds + self.worker_seconds


def peaks_during(pid: int, work: Callable[[], object]) -> Peaks:
    peaks, done = Peaks(), threading.Event()
    before = dict(across_tree(pid, lambda process: (process.pid, sum(process.cpu_times()[:2]))))

    def usage(process: psutil.Process) -> tuple[float, float]:
        return process.memory_info().rss / 1e6, sum(process.cpu_times()[:2]) - before.get(process.pid, 0)

    def watch() -> None:
        while True:
            (server, *workers), (peaks.server_seconds, *seconds) = zip(*across_tree(pid, usage), strict=True)
            peaks.server, peaks.worker = max(peaks.server, server), max([peaks.worker, *workers])
            peaks.worker_seconds = max([peaks.worker_seconds, *seconds])
            if done.wait(0.02):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return peaks
