"""Builds a family's router from its declaration."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Header, Request, Response
from pydantic import BaseModel

from app.api.http.bodies import sent_bytes
from app.api.http.replies import CSV_REPLY, Json
from app.api.http.routing import ServicesDep, new_router, prediction_route, training_route
from app.api.http.state import state_of
from app.api.predicting.dispatch import dispatch
from app.api.predicting.fast_path import Endpoint, add_direct_route
from app.api.predicting.operation import Operation
from app.api.predicting.rows import EvaluateRows, PredictRows
from app.api.routes.model_schemas import Model
from app.ml.families import FAMILIES
from app.storage.registry import Record

_DEFAULT_WAIT_S = 30
_PREDICT_ROWS = PredictRows()

STILL_TRAINING: dict[int | str, dict[str, Any]] = {202: {"model": Model, "description": "Still training."}}


async def _wait(prefer: Annotated[str, Header(description="`wait=N`: seconds to wait for the model.")] = "") -> float:
    if asked := re.search(r"\bwait\s*=\s*\"?([0-9]{1,9}(\.[0-9]+)?)", prefer, re.IGNORECASE):
        return float(asked[1])
    return 0 if "respond-async" in prefer else _DEFAULT_WAIT_S


WaitDep = Annotated[float, Depends(_wait)]


def created(model: Record) -> Response:
    return Json(model, 201 if model["status"] == "ready" else 202, {"location": f"/v1/models/{model['id']}"})


def family_router(
    name: str,
    examples: Sequence[dict[str, Any]],
    reply: type[BaseModel],
    scores: type[BaseModel] | None = None,
    operation: Operation[Any, Any] = _PREDICT_ROWS,
) -> APIRouter:
    """Returns a router that trains, serves the family's verb with `operation`, and evaluates if there is a target.

    OpenAPI shows the `examples` of training requests, the verb's `reply`, and the `scores` of `evaluate`.
    """
    family, router = FAMILIES[name], new_router(f"/v1/{name}s", f"{name}s")

    @training_route
    async def train(body: Any, wait_s: WaitDep, services: ServicesDep) -> Response:
        """Trains a model. The reply is 201 if it is ready within the wait (30 s by default), and otherwise 202."""
        return created(await services.trainings.train(name, body, wait_s))

    def add(verb: str, operation: Operation[Any, Any], endpoint: Endpoint, **declared: Any) -> None:
        declared |= {"description": operation.description, "openapi_extra": operation.openapi_extra}
        add_direct_route(router, f"/{{model}}/{verb}", endpoint, name=f"{verb}_{name}", **declared)

    train.__annotations__["body"] = Annotated[family.request_type, Body(examples=list(examples))]
    router.post("", name=f"train_{name}", status_code=201, response_model=Model, responses=STILL_TRAINING)(train)
    add(
        family.verb,
        operation,
        prediction_route(endpoint_of(name, operation)),
        response_model=reply,
        responses=CSV_REPLY,
    )
    if family.has_target:
        add("evaluate", EvaluateRows(), endpoint_of(name, EvaluateRows()), response_model=scores)
    return router


def endpoint_of(family: str | None, operation: Operation[Any, Any]) -> Endpoint:
    """Returns the endpoint that runs `operation` with a model of the family, or of any."""

    async def endpoint(model: str, request: Request) -> Response:
        state = state_of(request.scope)
        body = await sent_bytes(request)
        loaded = await state["services"].models.serving(model, family, state.get("has_predict_key", False))
        return await dispatch(operation, request, body, loaded)

    return endpoint
