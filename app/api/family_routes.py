"""The routes that every family's router is made of."""

import asyncio
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import polars as pl
from fastapi import APIRouter, Body, Depends, Header, Request, Response
from pydantic import BaseModel, ValidationError

from app.api.bodies import is_json, json_or_file, parse_json, query_parameters, sent_bytes, validated
from app.api.model_schemas import FileQuery, Model, RowsRequest
from app.api.replies import CSV_REPLY, Json, csv_reply, wants_csv
from app.api.routing import ServicesDep, new_router
from app.errors import Forbidden, InvalidInput
from app.ml.families import FAMILIES
from app.ml.model import Asked
from app.schema import Notice
from app.services import Services
from app.services.models import ModelEntry
from app.services.predictions import File, Question
from app.storage.registry import Record

Options = TypeVar("Options", bound=BaseModel)

_DEFAULT_WAIT_S = 30
_SMALL_BODY_BYTES = 16_384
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


def csv_with_warnings(frame: pl.DataFrame, warnings: Sequence[Notice]) -> Response:
    response = csv_reply(frame)
    for notice in warnings[:5]:
        response.headers.append("learnd-warning", f"{notice.code}: {quote(notice.detail[:200], safe=' ,.:()')}")
    return response


def file_options(request: Request, options: type[Options]) -> Options:
    try:
        return options.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise InvalidInput("; ".join(f"{each['loc'][0]}: {each['msg']}" for each in error.errors())) from None


def json_body(request: Request, data: bytes) -> Any:
    if request.scope["query_string"]:
        raise InvalidInput("Options in the URL are for a file. With JSON, put them in the body.")
    return parse_json(data)


def check_may_name(request: Request, dataset: object) -> None:
    if isinstance(dataset, str) and request.scope["state"].get("own_rows_only"):
        raise Forbidden("This key may only predict on rows that it sends itself, not on a stored dataset.")


def add_answer_route(router: APIRouter, family: str, verb: str, reply: type[BaseModel]) -> None:
    def answer(services: Services, entry: ModelEntry, question: Question, request: Request) -> Response:
        if not wants_csv(request):
            return Json(services.predictions.predict(entry, question))
        return csv_with_warnings(*services.predictions.predict_table(entry, question))

    description = "Answers JSON rows, a dataset or a file. `Accept: text/csv` puts the answers beside the rows."
    add = router.post(
        f"/{{model}}/{verb}",
        name=f"{verb}_{family}",
        description=description,
        response_model=reply,
        responses=CSV_REPLY,
        openapi_extra=_ROWS_OR_FILE,
    )
    add(_endpoint(family, answer, may_be_quick=True))


def add_evaluate_route(router: APIRouter, family: str, reply: type[BaseModel]) -> None:
    def evaluate(services: Services, entry: ModelEntry, question: Question, _request: Request) -> Response:
        return Json(services.predictions.evaluate(entry, question))

    add = router.post(
        "/{model}/evaluate",
        name=f"evaluate_{family}",
        description="Scores the model on rows that have the target column.",
        response_model=reply,
        openapi_extra=_ROWS_OR_FILE,
    )
    add(_endpoint(family, evaluate, may_be_quick=False))


def _endpoint(
    family: str, respond: Callable[[Services, ModelEntry, Question, Request], Response], may_be_quick: bool
) -> Callable[..., Any]:
    async def endpoint(model: str, request: Request) -> Response:
        services: Services = request.state.services
        data = await sent_bytes(request)
        entry = services.models.ready(model, family)
        if len(data) > _SMALL_BODY_BYTES:
            return await asyncio.to_thread(lambda: respond(services, entry, _question(request, data), request))
        question = _question(request, data)
        if may_be_quick and services.predictions.is_quick(entry, question):
            return respond(services, entry, question, request)
        return await asyncio.to_thread(respond, services, entry, question, request)

    return endpoint


def _question(request: Request, data: bytes) -> Question:
    question = _as_sent(request, data)
    check_may_name(request, question.source)
    if question.asked.explain and request.scope["state"].get("own_rows_only"):
        raise Forbidden("This key may not ask to `explain`: an explanation can list training rows.")
    return question


def _as_sent(request: Request, data: bytes) -> Question:
    if not is_json(request, data):
        query = file_options(request, FileQuery)
        keep = query.keep.split(",") if query.keep else None
        return Question(File(data, query), Asked(query.explain, query.threshold), keep)
    given = json_body(request, data)
    body = validated(RowsRequest, {"rows": given} if isinstance(given, list) else given)
    source = (body.rows or []) if body.dataset is None else body.dataset
    return Question(source, Asked(body.explain, body.threshold), body.keep)
