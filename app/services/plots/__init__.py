"""Pictures: their data is gathered in a thread, and they are rendered in a worker process, a few at a time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Literal

import orjson

from app.budget import reserve, stop_if_abandoned
from app.errors import Busy, OverLimit
from app.jobs.resident import Residents
from app.limits import Limits
from app.messages import tr
from app.plots.render import ImageFormat, render
from app.rl.bandit.session import BanditSession
from app.rl.base import BaseSession
from app.rl.session import Session
from app.services.datasets import DatasetService
from app.services.drift import DriftService
from app.services.models import LoadedModel, ModelService
from app.services.plots.of_bandits import BanditPictures
from app.services.plots.of_datasets import dataset_pictures
from app.services.plots.of_drift import drift_pictures
from app.services.plots.of_models import model_pictures
from app.services.plots.of_sessions import SessionPictures
from app.services.plots.pictures import Picture, PlotOptions, spec_of
from app.services.sessions.service import SessionService
from app.services.workers import N_RENDERERS

Subject = Literal["dataset", "model", "session"]
Format = Literal["json"] | ImageFormat

_SPEC_BYTES = 2**24
_PICTURE_BYTES = 2**26


class PlotService:
    def __init__(
        self,
        datasets: DatasetService,
        models: ModelService,
        drift: DriftService,
        sessions: SessionService,
        renderers: Residents,
        limits: Limits,
    ) -> None:
        self._datasets, self._models, self._sessions = datasets, models, sessions
        self._drift, self._limits = drift, limits
        self._threads = ThreadPoolExecutor(N_RENDERERS, "pictures")
        self._turns = asyncio.Semaphore(N_RENDERERS)
        self._n_unfinished = 0
        self._renderers = renderers

    async def listed(self, subject: Subject, reference: str) -> list[Picture]:
        return await asyncio.to_thread(await self._pictures(subject, reference))

    async def draw(self, subject: Subject, reference: str, kind: str, chosen: PlotOptions, wanted: Format) -> bytes:
        if self._n_unfinished >= (most := self._limits.max_queued_pictures):
            raise Busy(tr("{most} pictures are being drawn, the limit max_queued_pictures. Try again soon.", most=most))
        self._n_unfinished += 1
        try:
            # Those that wait hold no copy of a session.
            async with self._turns:
                pictures = await self._pictures(subject, reference)
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(
                    self._threads, copy_context().run, self._draw, pictures, kind, chosen, wanted
                )
        finally:
            self._n_unfinished -= 1

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _pictures(self, subject: Subject, reference: str) -> Callable[[], list[Picture]]:
        """Returns a function that lists the subject's pictures. That function may wait for the disk."""
        if subject == "session":
            copied = await self._sessions.read(await self._sessions.current(reference), _session_pictures)
            return lambda: list(copied.listed())
        if subject == "model":
            return lambda: self._of_model(self._models.load(reference))

        def of_dataset() -> list[Picture]:
            described = self._datasets.describe(reference)
            return list(dataset_pictures(described, lambda: self._datasets.resolve(described["id"])[1]))

        return of_dataset

    def _of_model(self, loaded: LoadedModel) -> list[Picture]:
        return model_pictures(loaded.model, self._datasets) + drift_pictures(loaded, self._drift)

    def _draw(self, pictures: Callable[[], list[Picture]], kind: str, chosen: PlotOptions, wanted: Format) -> bytes:
        stop_if_abandoned()
        reserve("work", _SPEC_BYTES if wanted == "json" else _PICTURE_BYTES)
        spec = orjson.dumps(spec_of(pictures(), kind, chosen), option=orjson.OPT_SERIALIZE_NUMPY)
        if wanted == "json":
            return spec
        seconds = self._limits.max_picture_seconds
        try:
            return self._renderers.call(_rendered, spec, [wanted], seconds=seconds)[1]
        except TimeoutError:
            detail = tr(
                "The picture took longer than max_picture_seconds ({seconds:g}). Its spec can still be fetched.",
                seconds=seconds,
            )
            raise OverLimit(detail, code="timed_out") from None


def _session_pictures(session: BaseSession) -> SessionPictures | BanditPictures:
    if isinstance(session, BanditSession):
        return BanditPictures.of(session)
    assert isinstance(session, Session)
    return SessionPictures.of(session)


def _rendered(spec: bytes, _fetch: object, image_format: ImageFormat) -> tuple[None, bytes]:
    return None, render(spec.decode(), image_format)
