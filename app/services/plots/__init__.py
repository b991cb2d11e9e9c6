"""Pictures: their data is gathered in a thread, and they are rendered in a worker process, a few at a time."""

import asyncio
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Literal

import orjson

from app.errors import Busy, OverLimit
from app.jobs.processes import Cancelled, Processes
from app.limits import Limits
from app.plots.render import ImageFormat, render
from app.services.datasets import DatasetService
from app.services.models import ModelService
from app.services.plots.of_datasets import dataset_pictures
from app.services.plots.of_models import model_pictures
from app.services.plots.of_sessions import SessionPictures
from app.services.plots.pictures import Chosen, Picture, spec_of
from app.services.sessions import SessionService

Subject = Literal["dataset", "model", "session"]
Format = Literal["json"] | ImageFormat

_AT_ONCE = 2
_CACHED_BYTES = 32 * 2**20


class PlotService:
    def __init__(
        self,
        datasets: DatasetService,
        models: ModelService,
        sessions: SessionService,
        processes: Processes,
        limits: Limits,
    ) -> None:
        self._datasets, self._models, self._sessions = datasets, models, sessions
        self._processes, self._limits = processes, limits
        self._threads = ThreadPoolExecutor(_AT_ONCE, "pictures")
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._n_unfinished = 0
        self._closing = threading.Event()
        # By the spec's hash, the one used longest ago first. Only the event loop touches it.
        self._images: dict[tuple[bytes, ImageFormat], bytes] = {}

    async def listed(self, subject: Subject, reference: str) -> list[Picture]:
        return await asyncio.to_thread(await self._pictures(subject, reference))

    async def draw(self, subject: Subject, reference: str, kind: str, chosen: Chosen, wanted: Format) -> bytes:
        if self._n_unfinished >= (most := self._limits.max_queued_pictures):
            raise Busy(f"{most} pictures are being drawn, the limit max_queued_pictures. Try again soon.")
        self._n_unfinished += 1
        try:
            # Those that wait hold no copy of a session, and no spec.
            async with self._turns:
                pictures = await self._pictures(subject, reference)
                spec = await self._in_thread(
                    lambda: orjson.dumps(spec_of(pictures(), kind, chosen), option=orjson.OPT_SERIALIZE_NUMPY)
                )
                return spec if wanted == "json" else await self._image(spec, wanted)
        finally:
            self._n_unfinished -= 1

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown()

    async def _pictures(self, subject: Subject, reference: str) -> Callable[[], list[Picture]]:
        """The result may wait for the disk."""
        if subject == "session":
            copied = await self._sessions.read(self._sessions.get(reference), SessionPictures.of)
            return lambda: list(copied.listed())
        if subject == "model":
            return lambda: model_pictures(self._models.frozen(reference), self._datasets)

        def of_dataset() -> list[Picture]:
            described = self._datasets.describe(reference)
            return dataset_pictures(described, lambda: self._datasets.resolve(described["id"])[1])

        return of_dataset

    async def _image(self, spec: bytes, image_format: ImageFormat) -> bytes:
        key = hashlib.sha256(spec).digest(), image_format
        image = self._images.pop(key, None) or await self._in_thread(partial(self._render, spec, image_format))
        self._images[key] = image
        while sum(map(len, self._images.values())) > _CACHED_BYTES:
            del self._images[next(iter(self._images))]
        return image

    def _render(self, spec: bytes, image_format: ImageFormat) -> bytes:
        seconds = self._limits.max_picture_seconds
        try:
            return bytes(
                self._processes.run(render, [spec.decode(), image_format], lambda _: None, seconds, self._closing)
            )
        except TimeoutError:
            detail = f"The picture took longer than max_picture_seconds ({seconds:g}). Its spec can still be fetched."
            raise OverLimit(detail, code="timed_out") from None
        except Cancelled:
            raise Busy("The server is stopping.") from None

    async def _in_thread(self, work: Callable[[], bytes]) -> bytes:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)
