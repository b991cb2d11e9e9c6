"""A POST that is repeated with the same `Idempotency-Key` gets the first reply, and does nothing twice."""

import asyncio
import hashlib
from weakref import WeakValueDictionary

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.problems import problem_of
from app.errors import LearndError
from app.storage.replies import Replies, Reply


class Idempotency:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope.get("method") == "POST" else None
        if headers is None or not headers.get("idempotency-key"):
            return await self._app(scope, receive, send)
        # The caller is part of the key: the predict key must not be able to replay what the main key was told.
        key = _digest(headers.get("authorization", "").encode(), headers["idempotency-key"].encode())
        try:
            body = await Request(scope, receive).body()
            async with self._turns.setdefault(key, asyncio.Lock()):
                reply = await self._once(key, scope, body, receive)
            response = Response(reply.body, reply.status, dict(reply.headers))
        except ClientDisconnect:
            return None
        except LearndError as error:
            response = problem_of(error)
        return await response(scope, receive, send)

    async def _once(self, key: str, scope: Scope, body: bytes, receive: Receive) -> Reply:
        replies: Replies = scope["state"]["services"].replies
        if first := await asyncio.to_thread(lambda: replies.begin(key, _fingerprint(scope, body))):
            return first
        unread: list[Message] = [{"type": "http.request", "body": body}]
        sent: list[Message] = []

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        async def keep(message: Message) -> None:
            sent.append(message)

        await self._app(scope, replay, keep)
        headers = list(Headers(raw=sent[0]["headers"]).items())
        reply = Reply(sent[0]["status"], headers, b"".join(message.get("body", b"") for message in sent))
        if reply.status < 400:
            await asyncio.to_thread(replies.finish, key, reply)
        else:  # A refusal did nothing, so its repeat deserves a new try.
            await asyncio.to_thread(replies.forget, key)
        return reply


def _fingerprint(scope: Scope, body: bytes) -> str:
    headers = Headers(scope=scope)
    # A client draws a new multipart boundary each time it sends the same file.
    if boundary := headers.get("content-type", "").partition("boundary=")[2].strip('"'):
        body = body.replace(boundary.encode(), b"")
    return _digest(scope["path"].encode(), scope["query_string"], headers.get("accept", "").encode(), body)


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
