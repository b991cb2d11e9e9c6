"""Who may call: anyone with a key or, where none is set, programs on this machine but not the pages in its browser."""

import re
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.http.problems import problem_of
from app.api.http.routing import ASSETS
from app.errors import Forbidden, LearndError, Unauthorized, shown
from app.settings import Settings

_OPEN_PATHS = frozenset({"/", "/health", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json"})
_PROTOCOL_MODEL = r"/v2/models/[^/]+(/versions/[^/]+)?"
_PREDICTING = re.compile(
    r"POST /v1/\w+s/[^/]+/(predict|transform|recommend)|GET /v1/models/[^/]+/schema"
    rf"|POST {_PROTOCOL_MODEL}/infer|GET {_PROTOCOL_MODEL}(/ready)?|GET /v2"
)
_PROXY_HEADERS = frozenset({b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"})
_SET_A_KEY = "Set LEARND_API_KEY to serve it."


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def allowed_origins(settings: Settings) -> list[str]:
    return [origin.strip().rstrip("/") for origin in settings.cors_origins.split(",") if origin.strip()]


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._origins = app, allowed_origins(settings)
        self._api_key, self._predict_key = (
            key.encode() if key else None for key in (settings.api_key, settings.predict_key)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS and not scope["path"].startswith(ASSETS):
            try:
                self._admit(scope, dict(scope["headers"]))
            except LearndError as error:
                return await problem_of(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _admit(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        scheme, _, key = headers.get(b"authorization", b"").partition(b" ")
        key = key.strip() if scheme.lower() == b"bearer" else b""
        if _matches(key, self._api_key):
            return
        if _matches(key, self._predict_key):
            if not _PREDICTING.fullmatch(f"{scope.get('method')} {scope['path']}"):
                raise Forbidden("This key may only predict, and read a model's schema.")
            scope["state"]["own_rows_only"] = True
        elif self._api_key is None:
            self._admit_local(scope, headers)
        elif scope["type"] == "websocket" and not key:
            # A browser cannot set a header here, so the route asks for the key in the first message.
            scope["state"]["key_is_valid"] = lambda sent: _matches(sent.encode(), self._api_key)
        else:
            raise Unauthorized("Send the service's key as the header `Authorization: Bearer KEY`.")

    def _admit_local(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        # A Unix socket has no client address.
        if (scope.get("client") and not is_loopback(scope["client"][0])) or not _PROXY_HEADERS.isdisjoint(headers):
            raise Forbidden(f"This request comes from another machine or through a proxy. {_SET_A_KEY}")
        host = headers.get(b"host", b"localhost").decode("latin-1")
        name, _, port = host.rpartition(":")
        if not is_loopback(name if name and port.isdigit() else host):
            raise Forbidden(f"The host {shown(host)} is not this machine's loopback. {_SET_A_KEY}")
        if b"origin" not in headers or scope.get("method") in ("GET", "HEAD") or "*" in self._origins:
            return
        if (origin := headers[b"origin"].decode("latin-1")) not in (f"http://{host}", *self._origins):
            raise Forbidden(f"Pages from {shown(origin)} may not call this service. LEARND_CORS_ORIGINS admits them.")


def _matches(sent: bytes, key: bytes | None) -> bool:
    return key is not None and compare_digest(sent, key)
