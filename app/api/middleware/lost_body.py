"""Refuses a request whose body the ASGI server has dropped.

uvicorn's own protocol does that to a request that offers an upgrade, as Java's HttpClient and `curl --http2` do.
"""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api.http.problems import Refusal
from app.api.http.state import state_of
from app.messages import tr

_LOST = tr(
    "The server dropped this request's body because of its Upgrade header. Use HTTP/1.1 in the client, or start the "
    "service with `learnd serve`, which keeps the body."
)


class LostBody:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = state_of(scope)["headers"] if scope["type"] == "http" else {}
        has_body = b"transfer-encoding" in headers or int(headers.get(b"content-length", 0))
        if b"upgrade" not in headers or not has_body:
            return await self._app(scope, receive, send)
        unread = [first := await receive()]
        if first["type"] == "http.request" and not (first.get("body") or first.get("more_body")):
            refusal = Refusal(400, _LOST, "body_lost")
            refusal.headers["connection"] = "close"  # The rest of the body would be read as the next request.
            return await refusal(scope, receive, send)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)
