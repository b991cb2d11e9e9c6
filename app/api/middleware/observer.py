"""Gives each request an id and a language, times it for the metrics, logs it, and turns a crash into a 500."""

import asyncio
import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.language import preferred_language
from app.api.http.problems import Refusal
from app.api.http.state import state_of
from app.api.middleware.prometheus import count_request
from app.logs import fields, request_id
from app.messages import language, tr

_log = logging.getLogger("app.requests")
_USABLE_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_FAULT = tr("A fault in learnd stopped this request. The server's log has the details, under the reply's X-Request-Id.")


class Observer:
    def __init__(self, app: ASGIApp, log_all: bool) -> None:
        self._app = app
        self._logged_from = 0 if log_all else 400
        self._id_prefix, self._numbers = secrets.token_hex(6).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = state_of(scope)["headers"] = dict(scope["headers"])
        if language.get() != (wanted := preferred_language(headers.get(b"accept-language", b""))):
            language.set(wanted)
        if scope["type"] == "websocket":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 0
        own_id = headers.get(b"x-request-id")
        if own_id is None or not _USABLE_ID.fullmatch(own_id):
            own_id = b"%s-%x" % (self._id_prefix, next(self._numbers))
        request_id.set(own_id.decode())

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own_id)]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except asyncio.CancelledError:  # uvicorn gives up on the request, and would answer 500.
            if not status:
                await Refusal(503, tr("The server is stopping. Try again."), "stopping")(scope, receive, send_with_id)
        except Exception:
            _log.exception("A request failed")
            if not status:
                await Refusal(500, _FAULT, "internal")(scope, receive, send_with_id)
        seconds = perf_counter() - started
        status = status or 499  # As proxies call a request whose client left before the reply.
        count_request(scope, status, seconds)
        if status >= self._logged_from:
            # The query string and the body are the user's data, and so is a refusal's detail.
            line = {"method": scope["method"], "path": scope["path"][:500], "status": status}
            code, ms = state_of(scope).get("refusal_code"), round(seconds * 1000, 1)
            _log.info("request", extra=fields(**line, code=code, ms=ms))
        return None
