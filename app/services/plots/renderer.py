"""A worker that stays for the next picture, since starting its JavaScript engine takes longer than most drawings."""

import math
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from app.jobs.processes import Processes
from app.plots.render import ImageFormat, render

_IDLE_SECONDS = 120
_PICTURES_IN_A_LIFE = 200
"""So that whatever the engine holds on to is given back."""


class Renderer:
    """For one thread at a time."""

    def __init__(self, processes: Processes) -> None:
        self._processes = processes
        self._watcher = ThreadPoolExecutor(1, "renderer")
        self._cancelled = threading.Event()
        self._worker: tuple[Connection, Future[None]] | None = None

    def render(self, spec: bytes, image_format: ImageFormat, seconds: float) -> bytes:
        """Raises as `Processes.run` does."""
        while True:
            is_fresh = self._worker is None
            pipe, life = self._worker = self._worker or self._start()
            with suppress(EOFError, ConnectionError):
                pipe.send((spec, image_format))
                if pipe.poll(seconds):
                    return pipe.recv_bytes()
                self.stop()
                raise TimeoutError
            self.stop()
            # An older worker may just have retired, or have been killed while idle: then a new one has a try.
            if is_fresh:
                life.result()

    def stop(self) -> None:
        if self._worker:
            (pipe, life), self._worker = self._worker, None
            self._cancelled.set()
            life.exception()
            self._cancelled.clear()
            pipe.close()

    def _start(self) -> tuple[Connection, Future[None]]:
        ours, theirs = Pipe()

        def watch() -> None:
            with theirs:
                self._processes.run(_serve, [theirs], lambda _: None, math.inf, self._cancelled)

        return ours, self._watcher.submit(watch)


def _serve(pipe: Connection, _report: Callable[[None], None]) -> None:
    with suppress(EOFError, ConnectionError):
        for _ in range(_PICTURES_IN_A_LIFE):
            if not pipe.poll(_IDLE_SECONDS):
                return
            spec, image_format = pipe.recv()
            pipe.send_bytes(render(spec.decode(), image_format))
