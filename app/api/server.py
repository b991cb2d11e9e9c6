"""uvicorn's HTTP protocol, with one write to the socket for a reply's head and body together.

uvicorn makes two, each of which wakes the client. That costs as much as a prediction's arithmetic.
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


class GatheringProtocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gathering = _Gathering(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._gathering)

    def handle_websocket_upgrade(self) -> None:
        self._gathering.flush()
        self.transport = self._gathering.direct
        super().handle_websocket_upgrade()
