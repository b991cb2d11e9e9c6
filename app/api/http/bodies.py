"""Request bodies for the routes that take more than JSON."""

import asyncio
import sys
from codecs import BOM_UTF8
from collections.abc import Callable
from functools import lru_cache, partial
from io import BytesIO
from typing import Any, TypeVar, cast

import orjson
from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, HTTPConnection

from app.api.http.problems import invalid_request
from app.api.http.state import state_of
from app.errors import InvalidInput, NotJson, listed
from app.limits import Limits
from app.messages import joined, tr
from app.services.datasets import ReadTable
from app.tables.reading.inline import InlineTable
from app.tables.reading.json_text import checked_json

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

FILE_SCHEMA = {"type": "string", "format": "binary"}
_ONE_FILE = tr(
    "Send one file as the only field, `file` (curl -F file=@table.csv), and options in the URL (?name=sales)."
)
PARSED_ON_THE_LOOP = 2**14
_MANY_PIECES = 16
_documented: set[type[BaseModel]] = set()


class _FormInMemory(MultiPartParser):
    """Parses a form without a temporary file, since the upload is about to be read whole anyway."""

    spool_max_size = sys.maxsize


def parse_json(data: bytes, limits: Limits) -> Any:
    try:
        return orjson.loads(checked_json(data.removeprefix(BOM_UTF8), limits))
    except orjson.JSONDecodeError as error:
        detail = tr(
            "The body is not JSON: {diagnostic} at line {line}, column {column}.",
            diagnostic=error.msg,
            line=error.lineno,
            column=error.colno,
        )
        hint = tr("JSON has no NaN or Infinity: send null for a missing value.")
        raise NotJson(joined([detail, hint]) if b"NaN" in data or b"Infinity" in data else detail) from None


def validated(model: type[Model], given: Any) -> Model:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = [each | {"loc": ("body", *each["loc"])} for each in error.errors(include_url=False)]
        raise invalid_request(found, given) from None


async def run_parser(connection: HTTPConnection, parser: Callable[[bytes, Limits], T], data: bytes) -> T:
    """Runs a parser of JSON on the event loop, in a thread or in a worker, whichever delays other requests least."""
    services = state_of(connection.scope)["services"]
    if len(data) <= PARSED_ON_THE_LOOP:
        return parser(data, services.limits)
    with services.budget.claim():
        return await run_in_threadpool(services.workers.parsers.parse, parser, data, services.limits)


async def parsed_body(connection: HTTPConnection, data: bytes, shape: type[BaseModel] | None = None) -> Any:
    """Parses JSON, and validates it if there is a `shape`."""
    return await run_parser(connection, partial(_parsed, shape), data)


async def parsed_training(request: Request, data: bytes) -> Any:
    """As `parsed_body`, and reads an inline `dataset` there too, so that its cells never reach the server."""
    return await run_parser(request, _parsed_training, data)


def _parsed(shape: type[BaseModel] | None, data: bytes, limits: Limits) -> Any:
    given = parse_json(data, limits)
    return given if shape is None else validated(shape, given)


class _WithTable(BaseModel):
    dataset: InlineTable


def _parsed_training(data: bytes, limits: Limits) -> Any:
    given = parse_json(data, limits)
    if isinstance(given, dict) and isinstance(given.get("dataset"), dict):
        given["dataset"] = ReadTable.of(validated(_WithTable, given).dataset, limits)
    return given


def media_type(request: Request) -> str:
    return media_type_of(state_of(request.scope)["headers"].get(b"content-type", b""))


@lru_cache(64)
def media_type_of(content_type: bytes) -> str:
    return content_type.decode("latin-1").partition(";")[0].strip().lower()


def is_json(data: bytes, kind: str) -> bool:
    """Whether a body of this media type is a JSON request, and not a file.

    `curl -d` labels everything a form, and `fetch` plain text, so those count too if they look like a request.
    """
    if kind not in ("", "application/x-www-form-urlencoded", "text/plain"):
        return kind == "application/json"
    is_one_object = data[:4096].lstrip().startswith(b"{") and b"}\n{" not in data and b"}\r\n{" not in data
    return is_one_object and any(key in data for key in (b'"rows"', b'"baskets"', b'"dataset"'))


async def raw_body(request: Request) -> bytes:
    """Reads the body as `request.body()` does, but joins a large one in a thread."""
    pieces = []
    while (message := await request.receive())["type"] == "http.request":
        pieces.append(message.get("body", b""))
        if not message.get("more_body"):
            return b"".join(pieces) if len(pieces) < _MANY_PIECES else await asyncio.to_thread(b"".join, pieces)
    raise ClientDisconnect


async def sent_bytes(request: Request) -> bytes:
    """Reads the multipart field `file`, or else the raw body."""
    if media_type(request) != "multipart/form-data":
        return await raw_body(request)
    try:
        form = await _FormInMemory(request.headers, request.stream()).parse()
    except MultiPartException as error:
        unreadable = tr("The form cannot be read: {diagnostic}", diagnostic=error.message)
        raise InvalidInput(joined([unreadable, _ONE_FILE])) from None
    try:
        fields, file = [name for name, _ in form.multi_items()], form.get("file")
        if fields != ["file"] or not isinstance(file, UploadFile):
            found = tr("This form has: {fields}.", fields=listed(fields) or tr("nothing"))
            raise InvalidInput(joined([_ONE_FILE, found]))
        # Unlike `read`, this makes no copy.
        return cast(BytesIO, cast(Any, file.file)._file).getvalue()
    finally:
        await form.close()


def json_or_bytes(model: type[BaseModel] | None, **other_content: Any) -> dict[str, Any]:
    """Returns the `openapi_extra` of a route that reads its own body: bytes, or JSON in the shape of `model`."""
    content: dict[str, Any] = {}
    if model is not None:
        _documented.add(model)
        content["application/json"] = {"schema": {"$ref": f"#/components/schemas/{model.__name__}"}}
    content |= other_content | {"application/octet-stream": {"schema": FILE_SCHEMA}}
    return {"requestBody": {"required": True, "content": content}}


def json_or_file(model: type[BaseModel] | None) -> dict[str, Any]:
    """As `json_or_bytes`, where the bytes are a file, which may come in a form."""
    form = {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
    return json_or_bytes(model, **{"multipart/form-data": {"schema": form}})


def documented_models() -> list[type[BaseModel]]:
    """The models that `json_or_file` refers to, which FastAPI cannot know of."""
    return sorted(_documented, key=lambda model: model.__name__)


def query_parameters(model: type[BaseModel]) -> dict[str, Any]:
    """Returns the `openapi_extra` of a route that parses its own query string."""
    properties = model.model_json_schema()["properties"]
    return {"parameters": [{"name": name, "in": "query", "schema": schema} for name, schema in properties.items()]}
