"""What every route shares: strict JSON bodies, no unknown query parameters, and the way to the services."""

import re
from collections.abc import Callable, Coroutine, Iterable
from typing import Annotated, Any, TypeVar, get_args

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.types import Scope

from app.api.http.bodies import PARSED_ON_THE_LOOP, parse_json, parsed_body, parsed_training, raw_body
from app.api.http.state import limits_of, state_of
from app.errors import InvalidInput, shown, suggestion
from app.messages import tr
from app.schema import Input, Name
from app.services import Services

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])

_training_endpoints: set[Callable[..., Any]] = set()
_prediction_endpoints: set[Callable[..., Any]] = set()


class _ParsedRequest(Request):
    """Gives FastAPI a body that was parsed strictly, whatever content type it was sent with."""

    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        super().__init__(
            {**request.scope, "headers": [*headers, (b"content-type", b"application/json")]}, request.receive
        )
        self._body, self._json = body, parsed


def _query_names(dependant: Any) -> list[str]:
    names = [name for nested in dependant.dependencies for name in _query_names(nested)]
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        is_model = isinstance(kind, type) and issubclass(kind, BaseModel)
        names += kind.model_fields if is_model else [parameter.alias]
    return names


def _shape_of(annotation: Any) -> type[BaseModel] | None:
    """Returns the class of a body, optional or not. FastAPI takes an instance of it without validating it again."""
    kinds = [kind for kind in get_args(annotation) or [annotation] if kind is not type(None)]
    return kinds[0] if len(kinds) == 1 and isinstance(kinds[0], type) and issubclass(kinds[0], BaseModel) else None


def refuse_unknown_parameters(given: Iterable[str], known: list[str]) -> None:
    for name in given:
        if name not in known:
            detail = tr("Unknown query parameter {name}. {hint}", name=shown(name), hint=suggestion(name, known))
            raise InvalidInput(detail, code="unknown_parameter")


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = _query_names(self.dependant)
        known += [parameter["name"] for parameter in (self.openapi_extra or {}).get("parameters", [])]

        async def handle_strictly(request: Request) -> Response:
            if request.scope["query_string"]:
                refuse_unknown_parameters(request.query_params, known)
            if self.body_field is not None:
                body = await raw_body(request)
                if len(body) <= PARSED_ON_THE_LOOP:
                    parsed = parse_json(body, limits_of(request)) if body else None
                elif self.endpoint in _training_endpoints:
                    parsed = await parsed_training(request, body)
                else:
                    parsed = await parsed_body(request, body, _shape_of(self.body_field.field_info.annotation))
                request = _ParsedRequest(request, body, parsed)
            return await handle(request)

        return handle_strictly


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)


def prediction_route(endpoint: Endpoint) -> Endpoint:
    """Marks an endpoint that only uses a model: it changes nothing, and the predict key may call it."""
    _prediction_endpoints.add(endpoint)
    return endpoint


def training_route(endpoint: Endpoint) -> Endpoint:
    """Marks an endpoint that trains on the `dataset` of its body."""
    _training_endpoints.add(endpoint)
    return endpoint


class PredictionRoutes:
    """Recognises the requests for marked endpoints, for the middleware that runs before routing."""

    def __init__(self, routers: Iterable[APIRouter]) -> None:
        routes = (route for router in routers for route in router.routes if isinstance(route, APIRoute))
        patterns = (
            f"{method} {re.sub(r'{[^}]+}', '[^/]+', route.path)}"
            for route in routes
            if route.endpoint in _prediction_endpoints
            for method in route.methods or ()
        )
        self._pattern = re.compile("|".join(patterns))

    def match(self, scope: Scope) -> bool:
        return bool(self._pattern.fullmatch(f"{scope.get('method')} {scope['path']}"))


async def _services(connection: HTTPConnection) -> Services:
    return state_of(connection.scope)["services"]


ServicesDep = Annotated[Services, Depends(_services)]


class NameChange(Input):
    name: Name | None
    """The new name. An object that has it now loses it. Null removes the name."""


ASSETS = "/console/"
