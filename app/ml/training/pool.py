"""Spreads a training's fits over the cores, and counts them for its progress."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from app.libraries import Deferred
from app.messages import Message, tr
from app.ml.description import Progress
from app.ml.threads import native_threads, side_by_side

joblib = Deferred("joblib")

Item = TypeVar("Item")
Result = TypeVar("Result")

_SIDE_BY_SIDE_FROM_CELLS = 8_000
"""A smaller fit is mostly Python, and two of them only fight over the GIL."""
_THREADS_PAY_FROM_CELLS = 200_000


class FitPool:
    def __init__(self, report: Callable[[Progress], None], cells: int, max_bytes: int) -> None:
        """`cells` is the size of the table: it bounds how many fits run at once, and whether one gets many threads."""
        self._report, self._lock = report, threading.Lock()
        self.cores: int = joblib.cpu_count()
        if cells < _SIDE_BY_SIDE_FROM_CELLS:
            self.cores = 1
        self._at_once = max(1, min(self.cores, max_bytes // max(1, cells * 80)))
        self._is_large = cells >= _THREADS_PAY_FROM_CELLS
        self._done, self._total = 0, 1

    def expect(self, steps: int) -> None:
        self._total += steps

    def begin(self, stage: Message) -> None:
        self._report(Progress(done=min(self._done, self._total - 1), total=self._total, stage=stage))

    def finished(self) -> Progress:
        return Progress(done=self._total, total=self._total, stage=tr("done"))

    def each(self, stage: Message, step: Callable[[Item, int], Result], items: Sequence[Item]) -> list[Result]:
        """Runs `step` on each item, in parallel where that pays. It is also given how many threads it may use."""
        self.begin(stage)

        def counted(item: Item, threads: int = 1) -> Result:
            result = step(item, threads)
            with self._lock:
                self._done += 1
                self.begin(stage)
            return result

        if min(len(items), self._at_once) <= 1:
            # OpenMP threads spin while they wait for each other, which on small work costs more than it gains.
            with native_threads().limit(limits=self.cores if self._is_large else 1):
                return [counted(item, self.cores) for item in items]
        return side_by_side(counted, items, self._at_once)
