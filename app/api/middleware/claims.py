"""Gives a request its claim on the memory budget, for as long as its reply takes to send."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.state import state_of
from app.budget import Abandoned, Claim

_PIECE_BYTES = 2**18


class Claims:
    """It lies inside the fast path, since a quick prediction needs no claim."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self._app(scope, receive, send)
        return with_claim(scope, send, lambda _, send: self._app(scope, receive, send))


async def with_claim(scope: Scope, send: Send, answer: Callable[[Claim, Send], Awaitable[None]]) -> None:
    """Calls `answer` with a claim, and with a `send` that passes on a large reply only as fast as it is read."""

    async def send_in_pieces(message: Message) -> None:
        if len(body := message.get("body", b"")) <= _PIECE_BYTES:
            return await send(message)
        claim.budget.note_reply(claim)
        for start in range(0, len(body), _PIECE_BYTES):
            has_more = message.get("more_body") or start + _PIECE_BYTES < len(body)
            await send({**message, "body": body[start : start + _PIECE_BYTES], "more_body": has_more})
            await asyncio.sleep(0)  # The server writes at the loop's next turn, and only then knows of a backlog.
        return None

    with state_of(scope)["services"].budget.claim() as claim, suppress(Abandoned):
        await answer(claim, send_in_pieces)
