"""A POST that is repeated with the same `Idempotency-Key` gets the first reply, and does nothing twice."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable
from weakref import WeakValueDictionary

from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.problems import problem_of
from app.api.http.routing import PredictionRoutes
from app.api.http.state import is_repeatable, state_of
from app.errors import LearndError, StorageFailed
from app.storage.database import Unavailable
from app.storage.registry import noting_objects
from app.storage.replies import Attempt, Replies, Reply

_POLL_SECONDS = 0.05
_LONGEST_POLL_SECONDS = 0.5


class Idempotency:
    def __init__(self, app: ASGIApp, prediction_routes: PredictionRoutes) -> None:
        self._app, self._prediction_routes = app, prediction_routes
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope.get("method") == "POST" and is_repeatable(state_of(scope)):
            return self._keyed(scope, receive, send)
        return self._app(scope, receive, send)

    async def _keyed(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        key = _digest(headers.get("authorization", "").encode(), headers["idempotency-key"].encode())
        try:
            body = await Request(scope, receive).body()
            async with self._locks.setdefault(key, asyncio.Lock()):
                try:
                    reply = await self._once(key, scope, body, receive)
                except (StorageFailed, Unavailable):
                    if not self._prediction_routes.match(scope):
                        raise
                    reply = await self._answer(scope, body, receive)  # Predictions go on without the database.
            response = Response(reply.body, reply.status)
            response.raw_headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in reply.headers]
        except ClientDisconnect:
            return None
        except LearndError as error:
            response = problem_of(error)
        return await response(scope, receive, send)

    async def _once(self, key: str, scope: Scope, body: bytes, receive: Receive) -> Reply:
        replies = state_of(scope)["services"].replies
        fingerprint, pause = await asyncio.to_thread(_fingerprint, scope, body), _POLL_SECONDS
        while (begun := await asyncio.to_thread(replies.begin, key, fingerprint)) is None:
            await asyncio.sleep(pause)  # Another replica is answering it.
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
        if isinstance(begun, Reply):
            return begun
        try:
            with noting_objects() as used:
                reply = await self._answer(scope, body, receive)
            await asyncio.to_thread(_remember, replies, begun, reply, used.copy())
        finally:
            replies.release(begun)
        return reply

    async def _answer(self, scope: Scope, body: bytes, receive: Receive) -> Reply:
        unread: list[Message] = [{"type": "http.request", "body": body}]
        sent: list[Message] = []

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def keep(message: Message) -> None:
            sent.append(message)

        await self._app(scope, replay, keep)
        headers = list(Headers(raw=sent[0]["headers"]).items())
        return Reply(sent[0]["status"], headers, b"".join(message.get("body", b"") for message in sent))


def _remember(replies: Replies, attempt: Attempt, reply: Reply, used: set[str]) -> None:
    try:
        if reply.status < 400:
            # A reply that describes a new object is that object's own, whatever it was made from.
            location = dict(reply.headers).get("location") if reply.status < 300 else None
            replies.finish(attempt, reply, {location.rpartition("/")[2]} if location else used)
        elif b'"code":"outcome_unknown"' not in reply.body:
            replies.forget(attempt)  # A refusal did nothing, so its repeat deserves a new try.
    except LearndError as error:
        # The request has been answered truly all the same. A repeat is told that the outcome is unknown.
        logging.getLogger(__name__).warning("The reply to an Idempotency-Key was not kept: %s", error.detail)


def _fingerprint(scope: Scope, body: bytes) -> str:
    headers = Headers(scope=scope)
    # A client draws a new multipart boundary each time it sends the same file.
    if boundary := parse_options_header(headers.get("content-type"))[1].get(b"boundary"):
        body = body.replace(boundary, b"")
    return _digest(scope["path"].encode(), scope["query_string"], headers.get("accept", "").encode(), body)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
