"""Runs an operation on the event loop, in a thread or in a worker process, whichever delays other requests least."""

from typing import Any

from fastapi import Request, Response
from starlette.types import Scope

from app.api.http.bodies import media_type_of
from app.api.http.replies import accepts_csv
from app.api.http.state import state_of
from app.api.predicting.batches import LARGE_BODY_BYTES, run_in_worker
from app.api.predicting.operation import Call, Operation, Rendered
from app.services.models import LoadedModel
from app.tables.reading.file import may_need_sandbox

_SMALL_BODY_BYTES = 2**16


async def dispatch(operation: Operation[Any, Any], request: Request, body: bytes, loaded: LoadedModel) -> Response:
    services, call = state_of(request.scope)["services"], _call_of(request.scope)
    sources = services.sources
    # Parsing and rendering JSON hold the GIL, so a large body would stall the server even from a thread.
    # A workbook or Parquet file is read by another process anyway.
    if len(body) > LARGE_BODY_BYTES and not may_need_sandbox(body):
        rendered = await run_in_worker(services.workers, operation, body, call, loaded)
    elif len(body) > _SMALL_BODY_BYTES:
        rendered = await services.workers.in_prediction_thread(operation.run, body, call, loaded, sources)
    else:
        query = operation.parse(body, call, loaded)
        if operation.is_quick(query, call, loaded, len(body)):
            rendered = operation.finish(query, call, loaded, sources)
        else:
            rendered = await services.workers.in_prediction_thread(operation.finish, query, call, loaded, sources)
    return _RenderedResponse(rendered)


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
