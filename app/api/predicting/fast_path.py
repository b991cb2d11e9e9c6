"""Calls the prediction endpoints without FastAPI's router.

Its route search and dependency solving take longer than a prediction does. The routes stay declared as any other, for
OpenAPI and for the requests that do not match here.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.http.problems import REFUSABLE, problem_of

Endpoint = Callable[[str, Request], Awaitable[Response]]


class _DirectRoute(APIRoute):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        needs = self.dependant
        if needs.dependencies or needs.query_params or needs.header_params or needs.cookie_params or needs.body_params:
            raise TypeError(f"{self.path} is called directly, so FastAPI would solve none of its dependencies.")


def add_direct_route(router: APIRouter, path: str, endpoint: Endpoint, **declared: Any) -> None:
    """Adds a POST whose path ends in /{object}/VERB. `endpoint` takes the object and the request, and nothing else."""
    router.add_api_route(path, endpoint, methods=["POST"], route_class_override=_DirectRoute, **declared)


class FastPath:
    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter]) -> None:
        self._app = app
        routes = (route for router in routers for route in router.routes if isinstance(route, _DirectRoute))
        self._routes = {tuple(route.path.rsplit("/", 2)[::2]): route for route in routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST" and len(parts := scope["path"].rsplit("/", 2)) == 3:
            prefix, model, verb = parts
            if route := self._routes.get((prefix, verb)):
                scope["route"] = route
                try:
                    response = await route.endpoint(model, Request(scope, receive))
                except REFUSABLE as error:
                    response = problem_of(error)
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
