"""Reads a request about rows, and says how to answer it. This runs in the server or, for a large body, in a worker."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import polars as pl
from fastapi import Request, Response
from pydantic import BaseModel, ValidationError

from app.api.http.bodies import is_json, parse_json, validated
from app.api.http.replies import Json, LongJson, csv_reply, wants_csv
from app.api.http.routing import refuse_unknown_parameters
from app.api.predicting.requests import FileQuery, RowsRequest
from app.errors import Forbidden, InvalidInput, listed
from app.ml.model import PredictOptions
from app.schema import Notice
from app.services.predictions import File, LoadedModel, PredictionQuery, Predictor
from app.validation import message_of

Options = TypeVar("Options", bound=BaseModel)


class Work(NamedTuple):
    respond: Callable[[Predictor], Response]
    question: PredictionQuery | None = None
    """Given where the work may be quick, to tell whether it is."""


Reader = Callable[[Request, bytes, LoadedModel], Work]


def read_prediction(request: Request, data: bytes, served: LoadedModel) -> Work:
    question = _question(request, data)
    if wants_csv(request):
        return Work(lambda predictor: csv_with_warnings(*predictor.predict_table(served, question)))
    # Rows that were sent are few, or else in a worker. A short body can name a dataset of any length.
    response = Json if isinstance(question.source, list) else LongJson
    return Work(lambda predictor: response(predictor.predict(served, question)), question)


def read_evaluation(request: Request, data: bytes, served: LoadedModel) -> Work:
    question = _question(request, data)
    return Work(lambda predictor: Json(predictor.evaluate(served, question)))


def csv_with_warnings(frame: pl.DataFrame, warnings: Sequence[Notice]) -> Response:
    response = csv_reply(frame)
    for notice in warnings[:5]:
        response.headers.append("learnd-warning", f"{notice.code}: {quote(notice.detail[:200], safe=' ,.:()')}")
    return response


def file_options(request: Request, options: type[Options]) -> Options:
    refuse_unknown_parameters(request, list(options.model_fields))
    try:
        return options.model_validate(dict(request.query_params))
    except ValidationError as error:
        faults = (": ".join([*map(str, each["loc"][:1]), message_of(each)]) for each in error.errors())
        raise InvalidInput("; ".join(faults)) from None


def json_body(request: Request, data: bytes) -> Any:
    if request.scope["query_string"]:
        detail = f"Options in the URL ({listed(request.query_params)}) are for a file. With JSON, put them in the body."
        raise InvalidInput(detail, code="unknown_parameter")
    return parse_json(data, request)


def check_may_name(request: Request, dataset: object) -> None:
    if isinstance(dataset, str) and request.scope["state"].get("own_rows_only"):
        raise Forbidden("This key may only predict on rows that it sends itself, not on a stored dataset.")


def _question(request: Request, data: bytes) -> PredictionQuery:
    question = _as_sent(request, data)
    if request.scope["state"].get("own_rows_only"):
        check_may_name(request, question.source)
        if question.asked.explain:
            raise Forbidden("This key may not ask to `explain`: an explanation can list training rows.")
    return question


def _as_sent(request: Request, data: bytes) -> PredictionQuery:
    if not is_json(request, data):
        query = file_options(request, FileQuery)
        keep = query.keep.split(",") if query.keep else None
        return PredictionQuery(File(data, query), PredictOptions(query.explain, query.threshold), keep)
    given = json_body(request, data)
    rows = given.get("rows") if isinstance(given, dict) and len(given) == 1 else given
    if isinstance(rows, list):  # There is no option to check, and the model checks the rows.
        return PredictionQuery(rows)
    body = validated(RowsRequest, given)
    source = (body.rows or []) if body.dataset is None else body.dataset
    return PredictionQuery(source, PredictOptions(body.explain, body.threshold), body.keep)
