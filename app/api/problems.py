"""Every error as an RFC 9457 problem document."""

from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app import errors
from app.api.replies import Json
from app.errors import LearndError
from app.schema import Output, faults_of, message_of

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[LearndError], int] = {
    errors.NotJson: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Busy: 503,
    errors.StorageFailed: 507,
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


def problem(status: int, detail: str, code: str, faults: Sequence[tuple[str, str]] = ()) -> Response:
    document = Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        detail=_encodable(detail),
        code=code,
        errors=[Fault(pointer=_encodable(pointer), detail=_encodable(text)) for pointer, text in faults],
    )
    return Json(document, status, _HEADERS.get(status), MEDIA_TYPE)


def problem_of(error: LearndError) -> Response:
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
    return problem(status, error.detail, error.code, [(error.pointer, error.detail)] if error.pointer else [])


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def invalid_request(found: Sequence[Any], body: Any) -> Response:
    """`found` holds Pydantic's errors, each located first by the part of the request: body, query or header."""
    in_body = [error | {"loc": error["loc"][1:]} for error in found if error["loc"][0] == "body"]
    faults = faults_of(in_body, body)
    sentences = [f"{error['loc'][-1]}: {message_of(error)}" for error in found if error["loc"][0] != "body"]
    sentences += [f"{pointer[1:].replace('/', '.') or 'The body'}: {text}" for pointer, text in faults]
    return problem(
        422,
        " ".join(each if each.endswith((".", "?")) else f"{each}." for each in sentences[:5]),
        "invalid_request",
        faults,
    )


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(LearndError)
    async def _refused(_request: Request, error: LearndError) -> Response:
        return problem_of(error)

    @app.exception_handler(RequestValidationError)
    async def _invalid(_request: Request, error: RequestValidationError) -> Response:
        return invalid_request(error.errors(), error.body)

    @app.exception_handler(HTTPException)
    async def _unrouted(request: Request, error: HTTPException) -> Response:
        status = HTTPStatus(error.status_code)
        detail = error.detail
        if status in (404, 405):
            detail = f"There is no {request.method} {errors.shown(request.url.path, 200)}. /docs lists the routes."
        reply = problem(status, detail, status.name.lower())
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(ClientDisconnect)
    async def _abandoned(_request: Request, _error: ClientDisconnect) -> Response:
        return problem(400, "The request ended before its body did.", "incomplete_body")

    @app.exception_handler(Exception)
    async def _unexpected(_request: Request, _error: Exception) -> Response:
        return problem(500, "A fault in learnd stopped this request. The server's log has the details.", "internal")
