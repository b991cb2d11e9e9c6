"""Pictures: their data is gathered in a thread, and they are rendered in a worker process, a few at a time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import orjson

from app.errors import Busy, OverLimit
from app.jobs.processes import Processes
from app.jobs.resident import Residents
from app.limits import Limits
from app.plots.render import ImageFormat, render
from app.services.datasets import DatasetService
from app.services.models import ModelService
from app.services.plots.of_datasets import dataset_pictures
from app.services.plots.of_models import model_pictures
from app.services.plots.of_sessions import SessionPictures
from app.services.plots.pictures import Chosen, Picture, spec_of
from app.services.sessions.service import SessionService

Subject = Literal["dataset", "model", "session"]
Format = Literal["json"] | ImageFormat

_AT_ONCE = 2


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
        self._limits = limits
        self._threads = ThreadPoolExecutor(_AT_ONCE, "pictures")
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._n_unfinished = 0
        self._renderers = Residents(processes, _AT_ONCE)

    async def listed(self, subject: Subject, reference: str) -> list[Picture]:
        return await asyncio.to_thread(await self._pictures(subject, reference))

    async def draw(self, subject: Subject, reference: str, kind: str, chosen: Chosen, wanted: Format) -> bytes:
        if self._n_unfinished >= (most := self._limits.max_queued_pictures):
            raise Busy(f"{most} pictures are being drawn, the limit max_queued_pictures. Try again soon.")
        self._n_unfinished += 1
        try:
            # Those that wait hold no copy of a session.
            async with self._turns:
                pictures = await self._pictures(subject, reference)
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(self._threads, self._draw, pictures, kind, chosen, wanted)
        finally:
            self._n_unfinished -= 1

    def close(self) -> None:
        self._renderers.dismiss()
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _pictures(self, subject: Subject, reference: str) -> Callable[[], list[Picture]]:
        """The result may wait for the disk."""
        if subject == "session":
            copied = await self._sessions.read(await self._sessions.current(reference), SessionPictures.of)
            return lambda: list(copied.listed())
        if subject == "model":
            return lambda: model_pictures(self._models.frozen(reference), self._datasets)

        def of_dataset() -> list[Picture]:
            described = self._datasets.describe(reference)
            return list(dataset_pictures(described, lambda: self._datasets.resolve(described["id"])[1]))

        return of_dataset

    def _draw(self, pictures: Callable[[], list[Picture]], kind: str, chosen: Chosen, wanted: Format) -> bytes:
        spec = orjson.dumps(spec_of(pictures(), kind, chosen), option=orjson.OPT_SERIALIZE_NUMPY)
        if wanted == "json":
            return spec
        seconds = self._limits.max_picture_seconds
        try:
            with self._renderers.one() as renderer:
                return renderer.call(_rendered, spec, wanted, seconds=seconds)[1]
        except TimeoutError:
            detail = f"The picture took longer than max_picture_seconds ({seconds:g}). Its spec can still be fetched."
            raise OverLimit(detail, code="timed_out") from None


def _rendered(spec: bytes, image_format: ImageFormat) -> tuple[None, bytes]:
    return None, render(spec.decode(), image_format)
