"""Renders every error as an RFC 9457 problem document or, under /v2, as the Open Inference Protocol has it."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app import errors
from app.api.http.replies import Json
from app.api.http.state import state_of
from app.errors import InvalidRequest, LearndError
from app.messages import Message, joined, tr, translate
from app.schema import Output
from app.validation import faults_of, message_of

MEDIA_TYPE = "application/problem+json"
REFUSABLE = (LearndError, RequestValidationError, ClientDisconnect)

_STATUSES: dict[type[LearndError], int] = {
    errors.NotJson: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.Gone: 410,
    errors.TooLarge: 413,
    errors.Busy: 503,
    errors.StorageFailed: 507,
}
_TITLES = {
    400: tr("Bad Request"),
    401: tr("Unauthorized"),
    403: tr("Forbidden"),
    404: tr("Not Found"),
    405: tr("Method Not Allowed"),
    408: tr("Request Timeout"),
    409: tr("Conflict"),
    410: tr("Gone"),
    413: tr("Request Entity Too Large"),
    415: tr("Unsupported Media Type"),
    422: tr("Unprocessable Entity"),
    500: tr("Internal Server Error"),
    503: tr("Service Unavailable"),
    507: tr("Insufficient Storage"),
}
_HEADERS = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "5"}}


class Fault(Output):
    pointer: str
    """Where in the body, as a JSON pointer."""
    detail: str


class Problem(Output):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    """The field, column or row at fault, and what would work."""
    code: str
    """A stable word for programs to branch on."""
    errors: list[Fault] = []  # noqa: RUF012


class ProtocolError(Output):
    error: str


class Refusal(Json):
    def __init__(self, status: int, detail: str, code: str, faults: Sequence[tuple[str, str]] = ()) -> None:
        self.problem = Problem(
            title=translate(_TITLES.get(status) or HTTPStatus(status).phrase),
            status=status,
            detail=_encodable(detail),
            code=code,
            errors=[Fault(pointer=_encodable(pointer), detail=_encodable(text)) for pointer, text in faults],
        )
        super().__init__(self.problem, status, _HEADERS.get(status), MEDIA_TYPE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        state_of(scope)["refusal_code"] = self.problem.code
        if is_protocol_path(scope["path"]):
            self.body = self.render(ProtocolError(error=self.problem.detail))
            self.headers.update({"content-type": Json.media_type, "content-length": str(len(self.body))})
        await super().__call__(scope, receive, send)


def is_protocol_path(path: str) -> bool:
    return path == "/v2" or path.startswith("/v2/")


def problem_of(error: LearndError | RequestValidationError | ClientDisconnect) -> Refusal:
    if isinstance(error, RequestValidationError):
        error = invalid_request(error.errors(), error.body)
    if isinstance(error, ClientDisconnect):
        return Refusal(400, tr("The request ended before its body did."), "incomplete_body")
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    return Refusal(status, error.detail, error.code, error.faults)


def _encodable(text: str) -> str:
    return translate(text).encode(errors="backslashreplace").decode()


def invalid_request(found: Sequence[Any], body: Any) -> InvalidRequest:
    """Converts Pydantic's errors, whose locations start with the part of the request: body, query or header."""
    in_body = [error | {"loc": error["loc"][1:]} for error in found if error["loc"][0] == "body"]
    faults = faults_of(in_body, body)
    located = [(str(error["loc"][-1]), message_of(error)) for error in found if error["loc"][0] != "body"]
    located += [(pointer[1:].replace("/", ".") or tr("The body"), text) for pointer, text in faults]
    sentences = (
        joined([where, text], ": ") if text.endswith((".", "?")) else tr("{where}: {text}.", where=where, text=text)
        for where, text in located[:5]
    )
    return InvalidRequest(joined(sentences), faults)


def handle_errors(app: FastAPI) -> None:
    async def refused(_request: Request, error: Any) -> Response:
        return problem_of(error)

    for kind in REFUSABLE:
        app.add_exception_handler(kind, refused)

    @app.exception_handler(HTTPException)
    async def _unrouted(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        detail = Message(error.detail)
        if status in (404, 405):
            detail = tr(
                "There is no {method} {path}. /docs lists the routes.",
                method=request.method,
                path=errors.shown(request.url.path, 200),
            )
        reply = Refusal(status, detail, status.name.lower())
        reply.headers.update(error.headers or {})
        if status == 405:  # Starlette names only the methods of the first route with this path.
            routes = (each for each in iter_route_contexts(app.routes) if each.methods)
            matching = (each for each in routes if each.path_regex.match(request.scope["path"]))
            reply.headers["allow"] = ", ".join(sorted({name for each in matching for name in each.methods or ()}))
        return reply

    @app.exception_handler(Exception)
    async def _unexpected(_request: Request, error: Exception) -> Response:
        raise error  # For the observer, which logs it and answers.
