"""Runs an operation on the event loop, in a thread or in a worker process, whichever delays other requests least."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.types import Receive, Scope, Send

from app.api.http.bodies import media_type_of
from app.api.http.disconnects import while_connected
from app.api.http.problems import REFUSABLE, problem_of
from app.api.http.replies import accepts_csv
from app.api.http.state import state_of
from app.api.middleware.claims import with_claim
from app.api.predicting.batches import run_in_worker
from app.api.predicting.operation import Call, Operation, Rendered
from app.budget import Claim
from app.services import Services
from app.services.models import LoadedModel
from app.services.parsers import LARGE_BODY_BYTES
from app.tables.reading.file import may_need_sandbox

_TINY_BODY_BYTES = 2**12
"""Any number of such requests may be half done at once, with no claim on the memory budget."""


async def dispatch(operation: Operation[Any, Any], request: Request, body: bytes, loaded: LoadedModel) -> Response:
    services, call = state_of(request.scope)["services"], _call_of(request.scope)
    if (query := operation.parse_if_quick(body, call, loaded)) is None:
        return _SlowResponse(partial(_run_large, services, operation, body, call, loaded))
    if not operation.is_quick(query, call, loaded, len(body)):
        finish = partial(operation.finish, query, call, loaded, services.sources)
        return _SlowResponse(
            partial(services.workers.in_prediction_thread, finish, is_single=operation.is_single(query))
        )
    if len(body) > _TINY_BODY_BYTES:
        return _RenderedResponse(operation.finish(query, call, loaded, services.sources))
    # Requests that arrived together take each step in turn. The code of one step fits the processor's caches, and that
    # of a whole request does not.
    await asyncio.sleep(0)
    result = operation.predict(query, call, loaded, services.sources)
    await asyncio.sleep(0)
    return _RenderedResponse(operation.render(result, query, call))


async def _run_large(
    services: Services, operation: Operation[Any, Any], body: bytes, call: Call, loaded: LoadedModel
) -> Rendered:
    # Parsing and rendering JSON hold the GIL, so a large body would stall the server even from a thread.
    # A workbook or Parquet file is read by another process anyway.
    if len(body) > LARGE_BODY_BYTES and not may_need_sandbox(body):
        await run_in_threadpool(operation.check_unparsed, body, call)
        return await run_in_worker(services, operation, body, call, loaded)
    return await services.workers.in_prediction_thread(operation.run, body, call, loaded, services.sources)


def _call_of(scope: Scope) -> Call:
    state = state_of(scope)
    headers = state["headers"]
    return Call(
        media_type_of(headers.get(b"content-type", b"")),
        scope["query_string"],
        accepts_csv(headers.get(b"accept", b"")),
        headers.get(b"accept-encoding", b""),
        headers.get(b"inference-header-content-length", b""),
        state.get("has_predict_key", False),
        state["services"].limits,
    )


class _RenderedResponse(Response):
    """Takes the headers as they were rendered. Starlette would build them anew."""

    status_code, background = 200, None

    def __init__(self, rendered: Rendered) -> None:
        self.body = rendered.body
        self.raw_headers = [*rendered.headers, (b"content-length", b"%d" % len(self.body))]


class _SlowResponse(Response):
    """Works out the reply when it is called to send it, so that one claim on the memory budget covers both."""

    background = None

    def __init__(self, work: Callable[[], Awaitable[Rendered]]) -> None:
        self._work = work

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def answer(_claim: Claim, send: Send) -> None:
            try:
                async with while_connected(scope, receive):
                    response: Response = _RenderedResponse(await self._work())
            except REFUSABLE as error:
                response = problem_of(error)
            await response(scope, receive, send)

        await with_claim(scope, send, answer)
