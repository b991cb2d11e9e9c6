"""uvicorn's HTTP protocol, with less work for each request.

uvicorn writes a reply's head and body to the socket apart, which wakes the client twice, and it sets and cancels a
keep-alive timer for every request. Each of these costs as much as a prediction's arithmetic.
"""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class _Gathering:
    """Writes at the loop's next turn, when the requests that arrived together have all been answered."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.direct, self._loop, self.is_closing = transport, loop, transport.is_closing
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> None:
        if not self._pieces:
            self._loop.call_soon(self.flush)
        self._pieces.append(data)

    def flush(self) -> None:
        pieces, self._pieces = self._pieces, []
        if pieces and not self.is_closing():
            self.direct.writelines(pieces)

    def close(self) -> None:
        self.flush()
        self.direct.close()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.direct, name)


class HttpProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gathering = _Gathering(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._gathering)
        self._idle_since: float | None = None
        self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def handle_websocket_upgrade(self) -> None:
        self._idle_timer.cancel()
        self._gathering.flush()
        self.transport = self._gathering.direct
        super().handle_websocket_upgrade()

    def on_response_complete(self) -> None:
        self.server_state.total_requests += 1
        if self.transport.is_closing():
            return
        self.flow.resume_reading()
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())
        else:
            self._idle_since = self.loop.time()

    def _unset_keepalive_if_required(self) -> None:
        """uvicorn calls this whenever data arrives."""
        self._idle_since = None

    def _close_if_idle(self) -> None:
        idle_seconds = 0 if self._idle_since is None else self.loop.time() - self._idle_since
        if idle_seconds >= self.timeout_keep_alive:
            self.transport.close()
        else:
            self._idle_timer = self.loop.call_later(self.timeout_keep_alive - idle_seconds, self._close_if_idle)
