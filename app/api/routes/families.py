"""The routes that every family's router is made of."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Request, Response
from pydantic import BaseModel

from app.api.http.bodies import json_or_file, query_parameters, sent_bytes
from app.api.http.replies import CSV_REPLY, Json
from app.api.http.routing import ServicesDep, new_router
from app.api.predicting.fast_path import Endpoint, add_direct_route
from app.api.predicting.parsing import Reader, read_evaluation, read_prediction
from app.api.predicting.requests import FileQuery, RowsRequest
from app.api.routes.model_schemas import Model
from app.ml.families import FAMILIES
from app.storage.registry import Record

_DEFAULT_WAIT_S = 30
_ROWS_OR_FILE = json_or_file(RowsRequest) | query_parameters(FileQuery)

STILL_TRAINING: dict[int | str, dict[str, Any]] = {202: {"model": Model, "description": "Still training."}}


async def _wait(prefer: Annotated[str, Header(description="`wait=N`: seconds to wait for the model.")] = "") -> float:
    if asked := re.search(r"\bwait\s*=\s*\"?([0-9]{1,9}(\.[0-9]+)?)", prefer, re.IGNORECASE):
        return float(asked[1])
    return 0 if "respond-async" in prefer else _DEFAULT_WAIT_S


WaitDep = Annotated[float, Depends(_wait)]


def created(model: Record) -> Response:
    return Json(model, 201 if model["status"] == "ready" else 202, {"location": f"/v1/models/{model['id']}"})


def family_router(family: str, examples: Sequence[dict[str, Any]]) -> APIRouter:
    """A router with the family's training route."""
    router = new_router(f"/v1/{family}s", f"{family}s")

    async def train(body: Any, wait_s: WaitDep, services: ServicesDep) -> Response:
        """201 with the model if it is ready within the wait (30 s by default), else 202 with the model so far."""
        return created(await services.trainings.train(family, body, wait_s))

    train.__annotations__["body"] = Annotated[FAMILIES[family].request_type, Body(examples=list(examples))]
    router.post("", name=f"train_{family}", status_code=201, response_model=Model, responses=STILL_TRAINING)(train)
    return router


def add_answer_route(router: APIRouter, family: str, verb: str, reply: type[BaseModel]) -> None:
    add_direct_route(
        router,
        f"/{{model}}/{verb}",
        _endpoint(family, read_prediction),
        name=f"{verb}_{family}",
        description="Answers JSON rows, a dataset or a file. `Accept: text/csv` puts the answers beside the rows.",
        response_model=reply,
        responses=CSV_REPLY,
        openapi_extra=_ROWS_OR_FILE,
    )


def add_evaluate_route(router: APIRouter, family: str, reply: type[BaseModel]) -> None:
    add_direct_route(
        router,
        "/{model}/evaluate",
        _endpoint(family, read_evaluation),
        name=f"evaluate_{family}",
        description="Scores the model on rows that have the target column.",
        response_model=reply,
        openapi_extra=_ROWS_OR_FILE,
    )


def _endpoint(family: str, read: Reader) -> Endpoint:
    async def endpoint(model: str, request: Request) -> Response:
        state = request.scope["state"]
        data = await sent_bytes(request)
        entry = await state["services"].models.serving(model, family)
        response: Response = await state["answering"].answer(read, request, data, entry)
        return response

    return endpoint
