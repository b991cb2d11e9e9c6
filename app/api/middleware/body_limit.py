"""Unpacks a compressed request, and refuses one with too many bytes, before they are read if it says how many."""

import asyncio
import zlib
from collections.abc import Awaitable
from functools import partial

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.problems import Refusal, problem_of
from app.api.http.state import state_of
from app.api.middleware.claims import with_claim
from app.budget import Claim
from app.errors import NotJson, TooLarge, shown
from app.messages import tr

_PIECE_BYTES = 2**18
_UNCLAIMED_BYTES = 2**18
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class BodyLimit:
    """Used in place of Starlette's limit, which answers in plain text and does not say what the limit is."""

    def __init__(self, app: ASGIApp, max_bytes: int) -> None:
        self._app, self._max_bytes = app, max_bytes

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self._app(scope, receive, send)
        headers = state_of(scope)["headers"]
        if (length := int(headers.get(b"content-length", 0))) > self._max_bytes:
            return problem_of(self._too_large())(scope, receive, send)
        if (coding := headers.get(b"content-encoding", b"identity").lower()) in (b"gzip", b"deflate"):
            return self._within_budget(scope, self._counted(_Unpacking(self._counted(receive))), send, None)
        if coding != b"identity":
            detail = tr("The Content-Encoding {coding} is not gzip or deflate.", coding=shown(coding.decode("latin-1")))
            return Refusal(415, detail, "unknown_encoding")(scope, receive, send)
        if b"transfer-encoding" in headers:
            return self._within_budget(scope, self._counted(receive), send, None)
        if length > _UNCLAIMED_BYTES:
            return self._within_budget(scope, receive, send, length)
        return self._app(scope, receive, send)

    def _within_budget(self, scope: Scope, receive: Receive, send: Send, length: int | None) -> Awaitable[None]:
        """Reads a large body only once there is memory for all of it. One of unknown length may be the longest."""
        received = 0

        async def admitted(claim: Claim) -> Message:
            nonlocal received
            message = await receive()
            before, received = received, received + len(message.get("body", b""))
            if before <= _UNCLAIMED_BYTES < received:
                await claim.budget.admit_body(claim, length or self._max_bytes)
            if not message.get("more_body"):
                claim.body_bytes = min(claim.body_bytes, received)
            return message

        return with_claim(scope, send, lambda claim, send: self._app(scope, partial(admitted, claim), send))

    def _counted(self, receive: Receive) -> Receive:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._max_bytes:
                raise self._too_large()
            return message

        return counted

    def _too_large(self) -> TooLarge:
        return TooLarge(
            tr("The request is over {max_bytes:,} bytes, the limit max_body_bytes.", max_bytes=self._max_bytes)
        )


class _Unpacking:
    """Unpacks the body a piece at a time, so that it is counted before it is all in memory."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._more_comes = True
        self._more_is_held = False

    async def __call__(self) -> Message:
        if self._more_is_held:
            await asyncio.sleep(0)  # Other requests get their turn.
            packed = self._stream.unconsumed_tail
        else:
            message = await self._receive()
            if message["type"] != "http.request":
                return message
            packed, self._more_comes = message["body"], message["more_body"]
        try:
            body = self._stream.decompress(packed, _PIECE_BYTES)
        except zlib.error:
            raise _damaged() from None
        self._more_is_held = len(body) == _PIECE_BYTES and not self._stream.eof
        is_last = not (self._more_comes or self._more_is_held)
        if self._stream.unused_data or (is_last and not self._stream.eof):
            raise _damaged()
        return {"type": "http.request", "body": body, "more_body": not is_last}


def _damaged() -> NotJson:
    return NotJson(
        tr("The body is not one whole compressed stream, as its Content-Encoding says."), code="damaged_body"
    )
