"""Owns every worker process of the server, and the threads that predictions run in."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from app.budget import Budget, stop_if_abandoned
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Processes
from app.jobs.resident import Residents
from app.jobs.runners import OnDask, Runner
from app.services.parsers import Parsers
from app.services.warm_up import WarmUp
from app.settings import Settings
from app.tables.reading import sandbox

T = TypeVar("T")

N_RENDERERS = 2
_N_BATCH_WORKERS = 2
# On macOS the renderer loads Apple's frameworks, which may crash in a process that was only forked.
_RENDERS_AFTER_FORK = sys.platform != "darwin"


class Workers:
    def __init__(self, settings: Settings, budget: Budget, preload: Sequence[str]) -> None:
        """`preload` names the modules that batch workers need, beside those of the trainings."""
        fork_server = ForkServer(["app.ml.preload", *preload], low_priority=True)
        fork_server.start()
        limits = settings.limits
        self._processes = Processes(fork_server, limits.max_worker_bytes, budget)
        self._local_trainers = Processes(fork_server, limits.max_worker_bytes, budget, keeps_a_worker=True)
        address = settings.dask_scheduler
        # This machine's memory says nothing of the cluster's.
        self.trainers: Runner = OnDask(address, settings.max_worker_bytes) if address else self._local_trainers
        fresh = Processes(ForkServer([], low_priority=True, fresh_workers=True), limits.max_worker_bytes, budget)
        self._render_processes = self._processes if _RENDERS_AFTER_FORK else fresh
        self.renderers = Residents(self._render_processes, N_RENDERERS)
        # A fork server of their own, which starts with the first workbook and loads little.
        self._file_readers = Processes(ForkServer([sandbox.__name__], low_priority=False), budget=budget)
        self.parsers = Parsers(self._processes, self._file_readers, limits)
        self._batch_workers = Residents(self._processes, _N_BATCH_WORKERS)
        self._batch_threads = ThreadPoolExecutor(_N_BATCH_WORKERS, "batches")
        # Not the loop's own threads, which uploads and waits for the database can fill.
        self._prediction_threads = ThreadPoolExecutor(thread_name_prefix="predictions")
        self._single_row_threads = ThreadPoolExecutor(thread_name_prefix="single-rows")
        self._warm_up = WarmUp(self._processes)
        if settings.warm_up:
            self._warm_up.start()

    async def in_prediction_thread(self, function: Callable[..., T], *arguments: Any, is_single: bool = False) -> T:
        """Runs a prediction. Single rows have threads of their own, so that they never queue behind batches."""
        return await _run_in(self._single_row_threads if is_single else self._prediction_threads, function, *arguments)

    async def run_batch(
        self,
        function: Callable[..., tuple[T, bytes]],
        data: bytes,
        arguments: Sequence[Any],
        attachment: Callable[[], bytes],
    ) -> tuple[T, bytes]:
        """Waits for a free batch worker, and calls it as `Residents.call` describes."""
        return await _run_in(self._batch_threads, self._batch_workers.call, function, data, arguments, attachment)

    def end_idle(self) -> None:
        self._local_trainers.end_idle()
        self._batch_workers.end_idle()
        self.renderers.end_idle()

    def stop_calls(self) -> None:
        """Ends the batches and pictures that are under way, and refuses new ones."""
        self._batch_workers.close()
        self.renderers.close()
        for threads in (self._batch_threads, self._prediction_threads, self._single_row_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        self._warm_up.close()
        self._file_readers.close()
        self._render_processes.close()
        self._local_trainers.close()
        self._processes.close()


async def _run_in(threads: ThreadPoolExecutor, function: Callable[..., T], *arguments: Any) -> T:
    def run() -> T:
        stop_if_abandoned()
        return function(*arguments)

    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, run)
