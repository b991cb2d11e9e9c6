"""Trainings: checked here, queued, run in a worker process, and stored when they end."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial

from pydantic import ValidationError

from app.budget import Abandoned, Budget, reserve
from app.errors import Busy, Conflict, InvalidInput, LearndError, NotFound, OverLimit, StorageFailed, shown
from app.jobs.processes import Cancelled
from app.jobs.runners import Runner
from app.messages import tr
from app.ml.description import Failure, Progress
from app.ml.families import FAMILIES, load_model
from app.ml.job import NOT_PROMOTED, Job, train
from app.ml.model import FrozenModel, TableModel
from app.ml.training.family import how_trained
from app.ml.training.request import TrainingRequest
from app.services.datasets import DatasetService
from app.services.models import ModelEntry, ModelService, record_of
from app.services.sizing import size_of
from app.settings import Settings
from app.storage.database import Unavailable
from app.storage.registry import Record
from app.storage.store import Store
from app.tables.reading.inline import InlineTable

_STOPPED = tr("The training was stopped: its model was deleted, or the server is ending.")
_INTERRUPTED = Failure(code="interrupted", detail=tr("The server stopped during this training. Train again."))
_RETRY_SECONDS = 0.5
_WORKER_BYTES = 2**26
"""What the smallest training takes."""


@dataclass(frozen=True)
class _Repeated:
    """The model that a retraining repeats."""

    model: FrozenModel
    saved: bytes | None
    """Its file, if the new model is to be compared with it before taking its name."""


@dataclass(eq=False)
class _Training:
    entry: ModelEntry
    timeout_s: float
    job: Job | None
    """Dropped once a worker takes it or it is cancelled, so that the queue does not keep a table for nothing."""
    over: threading.Event = field(default_factory=threading.Event)
    """Tells its worker to stop. `outcome` is set without waiting for that."""
    outcome: Future[LearndError | None] = field(default_factory=Future)


class TrainingService:
    def __init__(
        self,
        store: Store,
        models: ModelService,
        datasets: DatasetService,
        runner: Runner,
        budget: Budget,
        settings: Settings,
    ) -> None:
        self._models, self._datasets, self._limits, self._leases = models, datasets, settings.limits, store.leases
        self._runner, self._budget = runner, budget
        self.ended = {"ready": 0, "failed": 0, "cancelled": 0}
        self._queue = ThreadPoolExecutor(settings.workers, thread_name_prefix="training")
        # Not the loop's own threads: these may wait for memory, while predictions need those to load a model.
        self._submitting = ThreadPoolExecutor(thread_name_prefix="submitting")
        self._queue_slots = threading.Semaphore(self._limits.max_queued_trainings)
        self._unfinished: dict[str, _Training] = {}
        self._ending = threading.Lock()
        self._is_stopping = False
        self._fail_abandoned()
        if store.is_shared:
            store.repeat(self._fail_abandoned)
            store.repeat(self._cancel_unwanted)

    def count(self) -> tuple[int, int]:
        """Counts the queued and the running trainings."""
        queued = [training.job is not None for training in list(self._unfinished.values())]
        return sum(queued), len(queued) - sum(queued)

    async def train(self, family: str, request: TrainingRequest, wait_s: float, old: _Repeated | None = None) -> Record:
        """Trains, and describes the model once it is ready or after `wait_s`. An earlier failure leaves no model."""
        with self._budget.claim() as claim:
            submit = partial(copy_context().run, self._submit, family, request, old)
            training = await asyncio.get_running_loop().run_in_executor(self._submitting, submit)
            self._budget.release(claim)  # Or the training would wait for the memory of the request that waits for it.
        await asyncio.wait([asyncio.wrap_future(training.outcome)], timeout=wait_s)
        if training.outcome.done() and (error := training.outcome.result()):
            if error.code != "cancelled":
                with suppress(Unavailable, StorageFailed):
                    await asyncio.to_thread(self._models.registry.delete, training.entry)
            raise error
        return await asyncio.to_thread(self._models.describe, training.entry)

    async def retrain(self, reference: str, dataset: str | InlineTable, promote: bool, wait_s: float) -> Record:
        entry = await asyncio.to_thread(self._models.ready, reference)
        if promote and entry.name is None:
            raise InvalidInput(
                tr("{reference} has no name for `promote` to move.", reference=shown(reference)), pointer="/promote"
            )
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
                tr(
                    "{reference} does not say how it was trained, in terms that this learnd knows.",
                    reference=shown(reference),
                )
            ) from None
        saved = await asyncio.to_thread(self._models.registry.payload, entry) if promote else None
        return await self.train(family, request, wait_s, _Repeated(model, saved))

    def delete(self, reference: str) -> None:
        """Deletes a model, and stops its training if that is still going on."""
        entry = self._models.get(reference)
        self._models.registry.delete(entry)
        if training := self._unfinished.get(entry.id):
            self._cancel(training)

    def stop_all(self) -> None:
        self._is_stopping = True
        for training in list(self._unfinished.values()):
            self._cancel(training)

    def close(self) -> None:
        self.stop_all()
        self._submitting.shutdown(wait=False, cancel_futures=True)
        self._queue.shutdown()

    def _submit(self, family: str, request: TrainingRequest, old: _Repeated | None) -> _Training:
        limits = self._limits
        if (timeout_s := request.timeout_s or limits.max_training_seconds) > limits.max_training_seconds:
            detail = tr(
                "`timeout_s` is over the limit max_training_seconds ({max_training_seconds:g}).",
                max_training_seconds=limits.max_training_seconds,
            )
            raise OverLimit(detail, pointer="/timeout_s")
        if not self._queue_slots.acquire(blocking=False):
            raise Busy(
                tr(
                    "The queue is at the limit max_queued_trainings ({max_queued_trainings}). Try again soon.",
                    max_queued_trainings=limits.max_queued_trainings,
                )
            )
        try:
            dataset_id, table, warnings = self._datasets.given(request.dataset)
            if old is not None:
                request = FAMILIES[family].repeating(request, old.model, table)
            plan = FAMILIES[family].plan(request, table, limits)
            job = Job(family, how_trained(request), table, dataset_id, warnings, limits, old.saved if old else None)
            entry = self._models.registry.add(record_of(plan, request.name, dataset=dataset_id))
        except BaseException:
            self._queue_slots.release()
            raise
        self._leases.hold(entry.id)
        self._unfinished[entry.id] = training = _Training(entry, timeout_s, job)
        if self._is_stopping or not self._models.registry.find(entry.id):
            self._cancel(training)
        else:
            self._queue.submit(self._run, training)
        return training

    def _run(self, training: _Training) -> None:
        entry, registry = training.entry, self._models.registry
        job, training.job = training.job, None
        if job is None:
            return

        def report(progress: Progress) -> None:
            with self._ending:
                if not training.over.is_set():
                    self._leases.hold(entry.id, progress.model_dump())

        def report_from_worker(progress: Progress) -> None:
            claim.settle()
            report(progress)

        try:
            # It is queued already, so it may wait for memory as long as it might work.
            with self._budget.claim(training.timeout_s) as claim:
                claim.abandoned = training.over
                reserve("work", _WORKER_BYTES + 2 * size_of(job.table))
                report(Progress(stage=tr("starting")))
                saved = self._runner.run(train, [job], report_from_worker, training.timeout_s, training.over)
            model = load_model(saved)
            is_held_back = any(warning.code == NOT_PROMOTED for warning in model.description.warnings)
            record, name = record_of(model.description), None if is_held_back else entry.record["pending_name"]
            _retry_while_unavailable(training, lambda: registry.replace(entry, record, saved, model, name))
            self._end(training, "ready", None)
        except (Cancelled, Abandoned, NotFound):
            self._cancel(training)
        except Exception as error:
            refusal = _refusal(error, training.timeout_s)
            failure = Failure(code=refusal.code, detail=refusal.detail, pointer=refusal.pointer)
            try:
                _retry_while_unavailable(training, lambda: self._models.fail(entry, failure))
            finally:
                # Its traceback would keep the table in memory.
                self._end(training, "failed", refusal.with_traceback(None))

    def _cancel(self, training: _Training) -> None:
        self._end(training, "cancelled", Conflict(_STOPPED, code="cancelled"))

    def _end(self, training: _Training, outcome: str, error: LearndError | None) -> None:
        """Records a training's outcome, unless it has one already."""
        with self._ending:
            if self._unfinished.pop(training.entry.id, None):
                training.over.set()
                training.job = None
                self._leases.release(training.entry.id)
                self._queue_slots.release()
                self.ended[outcome] += 1
                training.outcome.set_result(error)

    def _fail_abandoned(self) -> None:
        for entry in self._models.registry.entries():
            if entry.record["status"] == "queued" and self._leases.is_abandoned(entry.id):
                self._models.fail(entry, _INTERRUPTED)

    def _cancel_unwanted(self) -> None:
        """Cancels the trainings that another replica has deleted, or marked as failed while this one was cut off."""
        for training in list(self._unfinished.values()):
            entry = training.entry
            if not self._models.registry.find(entry.id) or entry.record["error"] == _INTERRUPTED.model_dump():
                self._cancel(training)


def _retry_while_unavailable(training: _Training, save: Callable[[], None]) -> None:
    """Repeats `save` until the database is back or the training is cancelled."""
    while not training.over.is_set():
        with suppress(Unavailable):
            return save()
        training.over.wait(_RETRY_SECONDS)
    return None


def _refusal(error: Exception, timeout_s: float) -> LearndError:
    if isinstance(error, LearndError):
        return error
    if isinstance(error, TimeoutError):
        detail = tr(
            "The training did not finish within timeout_s ({timeout_s:g}). Allow more time, or make the job smaller.",
            timeout_s=timeout_s,
        )
        return InvalidInput(detail, code="timed_out", pointer="/timeout_s")
    logging.getLogger(__name__).error("A training failed", exc_info=error)
    return LearndError(tr("A fault in learnd stopped the training. The server's log has the details."), code="internal")
