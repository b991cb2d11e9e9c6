"""Trainings: checked here, queued, run in a worker process, and stored when they end."""

import asyncio
import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from app.errors import Busy, Conflict, InvalidInput, LearndError, NotFound, OverLimit, shown
from app.jobs.processes import Cancelled
from app.jobs.runners import new_runners
from app.ml import worker
from app.ml.description import Failure, Progress
from app.ml.families import FAMILIES, load_model
from app.ml.families.base import how_trained
from app.ml.model import TableModel
from app.ml.requests import TrainingRequest
from app.services.datasets import DatasetService
from app.services.models import ModelEntry, ModelService, record_of
from app.settings import Settings
from app.storage.registry import Record
from app.tables.inline import InlineTable


@dataclass(frozen=True)
class _Training:
    entry: ModelEntry
    cancelled: threading.Event
    outcome: Future[LearndError | None]
    dropped: Future[None] = field(default_factory=Future)
    """Ends at once on a cancel. `outcome` may not, while its worker is still starting."""


class TrainingService:
    def __init__(self, models: ModelService, datasets: DatasetService, settings: Settings) -> None:
        self._models, self._datasets, self._limits = models, datasets, settings.limits
        self.processes, self._runner = new_runners(settings)
        self._queue = ThreadPoolExecutor(settings.workers, thread_name_prefix="training")
        self._unfinished: dict[str, _Training] = {}

    async def train(self, family: str, request: TrainingRequest, wait_s: float) -> Record:
        """The model once it is ready, or as it stands after `wait_s`. One that fails before then leaves nothing."""
        training = await asyncio.to_thread(self._submit, family, request)
        endings: list[Future[Any]] = [training.outcome, training.dropped]
        await asyncio.wait(list(map(asyncio.wrap_future, endings)), timeout=wait_s, return_when=asyncio.FIRST_COMPLETED)
        if training.cancelled.is_set():
            raise Conflict(
                "The training was stopped: its model was deleted, or the server is ending.", code="cancelled"
            )
        if training.outcome.done() and (error := training.outcome.result()):
            await asyncio.to_thread(self._models.registry.delete, training.entry)
            raise error
        return await asyncio.to_thread(self._models.describe, training.entry)

    async def retrain(self, reference: str, dataset: str | InlineTable, promote: bool, wait_s: float) -> Record:
        entry = self._models.ready(reference)
        if promote and entry.name is None:
            raise InvalidInput(f"{shown(reference)} has no name for `promote` to move.", pointer="/promote")
        model = await asyncio.to_thread(self._models.registry.content, entry)
        family = model.description.family
        try:
            given = model.request | {"dataset": dataset, "name": entry.name if promote else None}
            if isinstance(model, TableModel):
                # The new model must take the rows that the old one's callers send.
                given |= {"features": model.reader.names, "exclude": []}
            request = FAMILIES[family].requests.validate_python(given)
        except ValidationError:
            raise Conflict(
                f"{shown(reference)} does not say how it was trained, in terms that this learnd knows."
            ) from None
        return await self.train(family, request, wait_s)

    def delete(self, reference: str) -> None:
        """Deletes a model, and stops its training if that is still going on."""
        entry = self._models.get(reference)
        self._models.registry.delete(entry)
        if training := self._unfinished.get(entry.id):
            _cancel(training)

    def stop_all(self) -> None:
        for training in list(self._unfinished.values()):
            _cancel(training)

    def close(self) -> None:
        self.stop_all()
        self._queue.shutdown()
        self._runner.close()

    def _submit(self, family: str, request: TrainingRequest) -> _Training:
        limits = self._limits
        if (timeout_s := request.timeout_s or limits.max_training_seconds) > limits.max_training_seconds:
            detail = f"`timeout_s` is over the limit max_training_seconds ({limits.max_training_seconds:g})."
            raise OverLimit(detail, pointer="/timeout_s")
        if len(self._unfinished) >= limits.max_queued_trainings:
            raise Busy(
                f"The queue is at the limit max_queued_trainings ({limits.max_queued_trainings}). Try again soon."
            )
        dataset_id, table, warnings = self._datasets.given(request.dataset)
        plan = FAMILIES[family].plan(request, table, limits)
        entry = self._models.registry.add(record_of(plan, request.name, dataset=dataset_id))
        job = worker.Job(family, how_trained(request), table, dataset_id, warnings, limits)
        cancelled = threading.Event()
        training = _Training(entry, cancelled, self._queue.submit(self._run, entry, job, timeout_s, cancelled))
        self._unfinished[entry.id] = training
        training.outcome.add_done_callback(lambda _: self._unfinished.pop(entry.id))
        return training

    def _run(
        self, entry: ModelEntry, job: worker.Job, timeout_s: float, cancelled: threading.Event
    ) -> LearndError | None:
        def report(progress: Any) -> None:
            self._models.running[entry.id] = progress

        try:
            report(Progress(stage="starting"))
            saved = self._runner.run(worker.train, [job], report, timeout_s, cancelled)
            model = load_model(saved)
            self._models.registry.replace(
                entry, record_of(model.description), saved, model, entry.record["pending_name"]
            )
        except (Cancelled, NotFound):
            cancelled.set()
        except Exception as error:
            refusal = _refusal(error, timeout_s)
            failure = Failure(code=refusal.code, detail=refusal.detail, pointer=refusal.pointer)
            with suppress(NotFound):
                self._models.fail(entry, failure)
            return refusal
        finally:
            del self._models.running[entry.id]
        return None


def _cancel(training: _Training) -> None:
    training.cancelled.set()
    training.outcome.cancel()
    training.dropped.cancel()


def _refusal(error: Exception, timeout_s: float) -> LearndError:
    if isinstance(error, LearndError):
        return error
    if isinstance(error, TimeoutError):
        detail = (
            f"The training did not finish within timeout_s ({timeout_s:g}). Allow more time, or make the job smaller."
        )
        return InvalidInput(detail, code="timed_out", pointer="/timeout_s")
    logging.getLogger(__name__).error("A training failed", exc_info=error)
    return LearndError("A fault in learnd stopped the training. The server's log has the details.", code="internal")
