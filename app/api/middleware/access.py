"""Admits callers with a key or, if none is set, programs on this machine but not the pages in its browser."""

from collections.abc import Awaitable
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.http.problems import problem_of
from app.api.http.routing import ASSETS, PredictionRoutes
from app.api.http.state import state_of
from app.errors import Forbidden, LearndError, Unauthorized, shown
from app.messages import tr
from app.settings import Settings

_OPEN_PATHS = frozenset({"/", "/health", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json"})
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


@lru_cache(64)
def _names_loopback(host_header: str) -> bool:
    name, _, port = host_header.rpartition(":")
    return is_loopback(name if name and port.isdigit() else host_header)


def allowed_origins(settings: Settings) -> list[str]:
    return [origin.strip().rstrip("/") for origin in settings.cors_origins.split(",") if origin.strip()]


class Access:
    def __init__(self, app: ASGIApp, settings: Settings, prediction_routes: PredictionRoutes) -> None:
        self._app, self._origins, self._prediction_routes = app, allowed_origins(settings), prediction_routes
        self._api_key, self._predict_key = (
            key.encode() if key else None for key in (settings.api_key, settings.predict_key)
        )

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS and not scope["path"].startswith(ASSETS):
            try:
                self._admit(scope, state_of(scope)["headers"])
            except LearndError as error:
                return problem_of(error)(scope, receive, send)
        return self._app(scope, receive, send)

    def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        if self._api_key is None and b"authorization" not in headers:
            self._admit_local(scope, headers)
            return
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if _matches(key, self._api_key):
            return
        if _matches(key, self._predict_key):
            if not self._prediction_routes.match(scope):
                raise Forbidden(tr("This key may only predict, and read a model's schema."))
            state_of(scope)["has_predict_key"] = True
        elif self._api_key is None:
            self._admit_local(scope, headers)
        elif scope["type"] == "websocket" and not key:
            # A browser cannot set a header here, so the route asks for the key in the first message.
            state_of(scope)["key_is_valid"] = lambda sent: _matches(sent.strip().encode(), self._api_key)
        else:
            raise Unauthorized(tr("Send the service's key as the header `Authorization: Bearer KEY`."))

    def _admit_local(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        # A Unix socket has no client address.
        if (scope.get("client") and not is_loopback(scope["client"][0])) or not _PROXY_HEADERS.isdisjoint(headers):
            raise Forbidden(
                tr("This request comes from another machine or through a proxy. Set LEARND_API_KEY to serve it.")
            )
        host = headers.get(b"host", b"localhost").decode("latin-1")
        if not _names_loopback(host):
            raise Forbidden(
                tr("The host {host} is not this machine's loopback. Set LEARND_API_KEY to serve it.", host=shown(host))
            )
        if b"origin" not in headers or scope.get("method") in ("GET", "HEAD") or "*" in self._origins:
            return
        if (origin := headers[b"origin"].decode("latin-1")) not in (f"http://{host}", *self._origins):
            raise Forbidden(
                tr(
                    "Pages from {origin} may not call this service. LEARND_CORS_ORIGINS admits them.",
                    origin=shown(origin),
                )
            )


def _matches(sent: bytes, key: bytes | None) -> bool:
    return key is not None and compare_digest(sent, key)
