"""Serves under a path prefix: takes it off a request's path, and puts it on a reply's Location."""

from collections.abc import Awaitable, Iterable
from urllib.parse import quote, urlsplit

from fastapi import APIRouter
from starlette.responses import RedirectResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class RootPath:
    """All that is inside sees the same paths with a prefix as without."""

    def __init__(self, app: ASGIApp, root_path: str, routers: Iterable[APIRouter]) -> None:
        self._app, self._root_path = app, root_path
        routes = (route for router in routers for route in router.routes if isinstance(route, Route))
        # A proxy may pass the prefix on or not. One like /v1 cannot be told from a path, so it counts as taken off.
        self._may_be_sent = not any(f"{route.path}/".startswith(f"{root_path}/") for route in routes)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        # The ASGI server's own root_path, as in `uvicorn --root-path`, is always in the path.
        of_server = scope.get("root_path", "")
        if scope["type"] == "lifespan" or not (of_server or self._root_path):
            return self._app(scope, receive, send)
        prefix, path = of_server.rstrip("/") or self._root_path, scope["path"].removeprefix(of_server)
        if not of_server and self._may_be_sent and f"{path}/".startswith(f"{prefix}/"):
            path = path.removeprefix(prefix)
        if not path and scope["type"] == "http":  # The console's links are relative to the slash.
            return RedirectResponse(f"{prefix}/")(scope, receive, send)
        # FastAPI lists the root_path under the document's `servers`.
        scope["path"], scope["root_path"] = path, prefix if path == "/openapi.json" else ""

        def send_prefixed(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                message["headers"] = [
                    (name, _prefixed(value, prefix) if name == b"location" else value)
                    for name, value in message["headers"]
                ]
            return send(message)

        return self._app(scope, receive, send_prefixed)


def _prefixed(location: bytes, prefix: str) -> bytes:
    """Leaves out the scheme and the host, which only the proxy knows."""
    return quote(prefix).encode() + urlsplit(location)._replace(scheme=b"", netloc=b"").geturl()
