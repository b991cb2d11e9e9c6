"""uvicorn's HTTP protocol, with less work for each request, and with limits on how long a client is waited for.

uvicorn writes a reply's head and body to the socket apart, which wakes the client twice, and it sets and cancels a
keep-alive timer for every request. Each of these costs as much as a prediction's arithmetic.
"""

import asyncio
import heapq
import resource
from contextlib import suppress
from typing import Any, Literal, cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.http.language import preferred_language
from app.api.http.problems import Refusal
from app.messages import language, tr

_Wait = tuple[Literal["head", "body", "reader", "next request"], object]
"""What a connection waits for from its client, and a value that changes whenever that makes progress."""

_LONGEST_CHECK_SECONDS = 2
# The second is the most that macOS grants.
_OPEN_FILES = (65_536, 10_240)


def raise_open_files_limit() -> None:
    """Raises the soft limit, which is often 1,024 or 256, towards the hard one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in _OPEN_FILES:
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with suppress(ValueError, OSError):
            if 0 <= soft < allowed:
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
            return


def _most_connections() -> float:
    """Leaves a quarter of the open files for the database, the workers and connections that are just arriving."""
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return float("inf") if soft == resource.RLIM_INFINITY else soft * 3 // 4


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
    stall_seconds: float = 60
    """For a request's whole head, and for each pause in its body or in the reading of its reply."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._gathering = _Gathering(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._gathering)
        self._heard_at, self._n_replies, self._n_drains = self.loop.time(), 0, 0
        self._wait: _Wait | None = None
        self._waited_seconds = 0.0
        self._check_seconds = min(_LONGEST_CHECK_SECONDS, self.stall_seconds / 4, self.timeout_keep_alive / 4)
        self._timer = self.loop.call_later(self._check_seconds, self._check)
        if len(self.connections) > _most_connections():
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._heard_at = self.loop.time()
        while True:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserError:
                break
            except httptools.HttpParserUpgrade as upgrade:
                if super()._should_upgrade():
                    return self.handle_websocket_upgrade()
                if self.scope["method"] == "CONNECT":
                    break
                data = self._decline_upgrade() + data[upgrade.args[0] :]
        self.logger.warning("Invalid HTTP request received.")
        return self.send_400_response("Invalid HTTP request received.")

    def handle_websocket_upgrade(self) -> None:
        self._timer.cancel()
        self._gathering.flush()
        self.transport = self._gathering.direct
        super().handle_websocket_upgrade()

    def on_response_complete(self) -> None:
        self.server_state.total_requests += 1
        self._n_replies += 1
        if self.transport.is_closing():
            return
        self.flow.resume_reading()
        if self.pipeline:
            self._start_asgi_task(*self.pipeline.pop())

    def resume_writing(self) -> None:
        self._n_drains += 1
        super().resume_writing()

    def _should_upgrade(self) -> bool:
        """uvicorn asks this of a request that offers an upgrade, and then leaves it to `data_received`."""
        return True

    def _decline_upgrade(self) -> bytes:
        """Returns the head without its offer (of HTTP/2, say), for a new parser. The old one has skipped the body."""
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets its own.
        return b"\r\n".join([*lines, b"", b""])

    def _current_wait(self) -> _Wait | None:
        """Returns None while it is the server's turn."""
        if unsent := self.transport.get_write_buffer_size():
            return "reader", (unsent, self._n_drains)
        if (cycle := self.cycle) and not cycle.response_complete:
            is_held_back = self.pipeline or self.flow.read_paused or cycle.waiting_for_100_continue
            return ("body", self._heard_at) if cycle.more_body and not is_held_back else None
        if not self.scope or "method" not in self.scope:
            return "head", self._n_replies
        return "next request", (self._n_replies, self._heard_at)

    def _check(self) -> None:
        self._timer = self.loop.call_later(self._check_seconds, self._check)
        wait, previous = self._current_wait(), self._wait
        # Checks are counted and not timed, so that a pause of the server itself is not held against the client.
        self._wait, self._waited_seconds = wait, self._waited_seconds + self._check_seconds if wait == previous else 0
        if wait is None:
            return
        if self._waited_seconds >= (self.timeout_keep_alive if wait[0] == "next request" else self.stall_seconds):
            if wait[0] == "reader":
                self.transport.abort()
                return
            if (wait[0] == "head" and self.scope) or (wait[0] == "body" and not self.cycle.response_started):
                self._send_timeout()
            self.transport.close()

    def _send_timeout(self) -> None:
        language.set(preferred_language(dict(self.headers).get(b"accept-language", b"")))
        detail = tr("The rest of the request did not arrive within {seconds:g} seconds.", seconds=self.stall_seconds)
        reply = Refusal(408, detail, "request_timeout")
        headers = [*self.server_state.default_headers, *reply.raw_headers, (b"connection", b"close")]
        self.transport.write(b"".join([STATUS_LINE[408], *(b"%s: %s\r\n" % each for each in headers), b"\r\n"]))
        self.transport.write(reply.body)

    def _make_room(self) -> None:
        """Drops the waiting connections that have been silent longest: several, so that the search is seldom made."""
        others = (each for each in self.connections if isinstance(each, HttpProtocol) and each is not self)
        waiting = [each for each in others if each._current_wait()]
        for each in heapq.nsmallest(1 + len(self.connections) // 16, waiting, key=HttpProtocol._liveliness):
            self.connections.discard(each)
            each.transport.abort()

    def _liveliness(self) -> tuple[bool, float]:
        # A client that is reading a download is silent, but not idle.
        is_reading = self.transport.get_write_buffer_size() > 0 and not self._waited_seconds
        return is_reading, self._heard_at
