"""Who may call: anyone with a key or, where none is set, programs on this machine but not the pages in its browser."""

import re
from hmac import compare_digest
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.console import ASSETS
from app.api.problems import problem_of
from app.errors import Forbidden, LearndError, Unauthorized, shown
from app.settings import Settings

_OPEN_PATHS = frozenset({"/", "/health", "/docs", "/openapi.json"})
_PREDICTING = re.compile(r"POST /v1/\w+/[^/]+/(predict|transform|recommend)|GET /v1/models/[^/]+/schema")
_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_SET_A_KEY = "Set LEARND_API_KEY to serve it."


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
        self._app, self._settings, self._origins = app, settings, allowed_origins(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] not in _OPEN_PATHS and not scope["path"].startswith(ASSETS):
            try:
                self._admit(scope, Headers(scope=scope))
            except LearndError as error:
                return await problem_of(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _admit(self, scope: Scope, headers: Headers) -> None:
        scheme, _, key = headers.get("authorization", "").partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        if _matches(key, self._settings.api_key):
            return
        if _matches(key, self._settings.predict_key):
            if not _PREDICTING.fullmatch(f"{scope.get('method')} {scope['path']}"):
                raise Forbidden("This key may only predict, and read a model's schema.")
            scope["state"]["own_rows_only"] = True
        elif self._settings.api_key is None:
            self._admit_local(scope, headers)
        elif scope["type"] == "websocket" and not key:
            # A browser cannot set a header here, so the route asks for the key in the first message.
            scope["state"]["key_is_valid"] = lambda sent: _matches(sent, self._settings.api_key)
        else:
            raise Unauthorized("Send the service's key as the header `Authorization: Bearer KEY`.")

    def _admit_local(self, scope: Scope, headers: Headers) -> None:
        # A Unix socket has no client address.
        if (scope.get("client") and not is_loopback(scope["client"][0])) or any(h in headers for h in _PROXY_HEADERS):
            raise Forbidden(f"This request comes from another machine or through a proxy. {_SET_A_KEY}")
        host = headers.get("host", "localhost")
        if not is_loopback(re.sub(r":\d+$", "", host)):
            raise Forbidden(f"The host {shown(host)} is not this machine's loopback. {_SET_A_KEY}")
        origin = headers.get("origin")
        admitted = origin in (None, f"http://{host}", *self._origins) or "*" in self._origins
        if not admitted and scope.get("method") not in ("GET", "HEAD"):
            raise Forbidden(f"Pages from {shown(origin)} may not call this service. LEARND_CORS_ORIGINS admits them.")


def _matches(sent: str, key: str | None) -> bool:
    return key is not None and compare_digest(sent.encode(), key.encode())
