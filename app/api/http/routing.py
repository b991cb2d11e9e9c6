"""What every route shares: strict JSON bodies, no unknown query parameters, and the way to the services."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import HTTPConnection

from app.api.http.bodies import parse_json
from app.errors import InvalidInput, shown, suggestion
from app.schema import Input, Name
from app.services import Services

_PARSED_ON_THE_LOOP = 2**16


class _ParsedRequest(Request):
    """Gives FastAPI a body that was parsed strictly, whatever content type it was sent with."""

    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        super().__init__({**request.scope, "headers": [*headers, (b"content-type", b"application/json")]})
        self._body, self._json = body, parsed


def _query_names(dependant: Any) -> list[str]:
    names = [name for nested in dependant.dependencies for name in _query_names(nested)]
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        names += kind.model_fields if is_model else [parameter.alias]
    return names


def refuse_unknown_parameters(request: Request, known: list[str]) -> None:
    for name in request.query_params:
        if name not in known:
            detail = f"Unknown query parameter {shown(name)}. {suggestion(name, known)}"
            raise InvalidInput(detail, code="unknown_parameter")


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = _query_names(self.dependant)
        known += [parameter["name"] for parameter in (self.openapi_extra or {}).get("parameters", [])]

        async def handle_strictly(request: Request) -> Response:
            if request.scope["query_string"]:
                refuse_unknown_parameters(request, known)
            if self.body_field is not None:
                body = await request.body()
                if len(body) > _PARSED_ON_THE_LOOP:
                    request = _ParsedRequest(request, body, await asyncio.to_thread(parse_json, body, request))
                elif body:
                    request = _ParsedRequest(request, body, parse_json(body, request))
            return await handle(request)

        return handle_strictly


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)


async def _services(connection: HTTPConnection) -> Services:
    services: Services = connection.state.services
    return services


ServicesDep = Annotated[Services, Depends(_services)]


class NameChange(Input):
    name: Name | None
    """Taken from whichever object has it now. Null leaves this one without a name."""


ASSETS = "/console/"
