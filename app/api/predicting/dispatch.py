"""Runs an operation on the event loop, in a thread or in a worker process, whichever delays other requests least."""

from typing import Any

from fastapi import Request, Response

from app.api.http.bodies import media_type_of
from app.api.http.replies import accepts_csv
from app.api.http.state import state_of
from app.api.predicting.batches import LARGE_BODY_BYTES, run_in_worker
from app.api.predicting.operation import Call, Operation
from app.services.models import LoadedModel
from app.tables.reading.file import may_need_sandbox

_SMALL_BODY_BYTES = 2**16


async def dispatch(operation: Operation[Any, Any], request: Request, body: bytes, loaded: LoadedModel) -> Response:
    services, call = state_of(request.scope)["services"], _call_of(request)
    sources, in_thread = services.sources, services.workers.in_prediction_thread
    # Parsing and rendering JSON hold the GIL, so a large body would stall the server even from a thread.
    # A workbook or Parquet file is read by another process anyway.
    if len(body) > LARGE_BODY_BYTES and not may_need_sandbox(body):
        rendered = await run_in_worker(services.workers, operation, body, call, loaded)
    elif len(body) > _SMALL_BODY_BYTES:
        rendered = await in_thread(operation.run, body, call, loaded, sources)
    else:
        query = operation.parse(body, call, loaded)
        if operation.is_quick(query, call, loaded, len(body)):
            rendered = operation.finish(query, call, loaded, sources)
        else:
            rendered = await in_thread(operation.finish, query, call, loaded, sources)
    response = Response(rendered.body, media_type=rendered.media_type)
    for name, value in rendered.headers:
        response.headers.append(name, value)
    return response


def _call_of(request: Request) -> Call:
    scope = request.scope
    headers, state = dict(scope["headers"]), state_of(scope)
    return Call(
        media_type_of(headers.get(b"content-type", b"").decode("latin-1")),
        scope["query_string"],
        accepts_csv(headers.get(b"accept", b"").decode("latin-1")),
        headers.get(b"accept-encoding", b"").decode("latin-1"),
        headers.get(b"inference-header-content-length", b"").decode("latin-1"),
        state.get("has_predict_key", False),
        state["services"].limits,
    )
