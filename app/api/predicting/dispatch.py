"""Chooses where a request about rows is answered: on the event loop, in a thread, or in a worker process.

The same code runs in all three. Parsing and writing JSON hold the GIL, so in a thread a large body would stop every
other request.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn, TypeVar, cast

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.types import Scope

from app.api.http.problems import problem_of
from app.api.predicting.parsing import Reader
from app.errors import LearndError, TooLarge
from app.jobs.resident import Residents
from app.ml import stored
from app.ml.families import load_model
from app.ml.model import TableModel
from app.services import Services
from app.services.models import ModelEntry
from app.services.predictions import LoadedModel, Predictor

T = TypeVar("T")

_SMALL_BODY_BYTES = 2**16
_LARGE_BODY_BYTES = 2**20
_WORKERS = 2
_HELD_BYTES = 2**27

_held: dict[str, tuple[LoadedModel, int]] = {}
"""In a worker, the models of its last batches, with their sizes."""


class Dispatcher:
    def __init__(self, services: Services) -> None:
        self._predictions, self._limits = services.predictions, services.limits
        # Not the loop's own threads, which uploads and waits for the database can fill.
        self._threads = ThreadPoolExecutor(thread_name_prefix="predictions")
        self._waiters = ThreadPoolExecutor(_WORKERS, "batches")
        self._workers = Residents(services.trainings.processes, _WORKERS)

    async def answer(self, read: Reader, request: Request, data: bytes, entry: ModelEntry) -> Response:
        predictions = self._predictions
        served = predictions.in_memory(entry) or await asyncio.to_thread(predictions.served, entry)
        if len(data) > _LARGE_BODY_BYTES:
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._waiters, self._in_worker, read, request.scope, data, served)
        if len(data) > _SMALL_BODY_BYTES:
            return await self.in_thread(lambda: read(request, data, served).respond(predictions))
        respond, question = read(request, data, served)
        if question is not None and served.is_quick(question, len(data)):
            return respond(predictions)
        return await self.in_thread(lambda: respond(predictions))

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._workers.dismiss()
        for threads in (self._threads, self._waiters):
            threads.shutdown(wait=False, cancel_futures=True)

    def _in_worker(self, read: Reader, scope: Scope, data: bytes, served: LoadedModel) -> Response:
        sent = {name: scope[name] for name in ("type", "headers", "query_string")}
        sent["state"] = {"limits": self._limits, "own_rows_only": scope["state"].get("own_rows_only")}
        try:
            with self._workers.one() as worker:
                response, body = worker.call(_respond, data, read, sent, served.id, None)
                if response is None:
                    response, body = worker.call(_respond, data, read, sent, served.id, stored.save(served.model))
        except LearndError as error:
            if error.code == "internal":  # A fault, as it would be in a thread, and no refusal.
                raise RuntimeError("The worker that answers large bodies failed.") from None
            raise
        assert response is not None
        response.body = body
        return response


def _respond(
    data: bytes, read: Reader, scope: Scope, model_id: str, saved: bytes | None
) -> tuple[Response | None, bytes]:
    """The response and, apart from it, its body. No response means that the model has to be sent."""
    if saved is not None:
        while _held and len(saved) + sum(size for _, size in _held.values()) > _HELD_BYTES:
            del _held[next(iter(_held))]
        _held[model_id] = LoadedModel(model_id, cast(TableModel, load_model(saved))), len(saved)
    if model_id not in _held:
        return None, b""
    try:
        work = read(Request(scope), data, _held[model_id][0])
        response = work.respond(Predictor(scope["state"]["limits"], _no_dataset))
    except (LearndError, RequestValidationError) as error:
        response = problem_of(error)
    body, response.body = bytes(response.body), b""
    return response, body


def _no_dataset(_reference: str) -> NoReturn:
    raise TooLarge(f"A request that names a dataset may have {_LARGE_BODY_BYTES:,} bytes at most.")
