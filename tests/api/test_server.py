"""The HTTP protocol, under a small application."""

import asyncio
import socket
import threading

import pytest
import uvicorn

from app.api.server import HttpProtocol
from tests.support.server import wait_until

KEEP_ALIVE = 0.2


async def echo_path(scope, receive, send):
    if scope["path"] == "/slow":
        await asyncio.sleep(3 * KEEP_ALIVE)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"5")]})
    await send({"type": "http.response.body", "body": scope["path"].encode()})


@pytest.fixture
def connection():
    config = uvicorn.Config(
        echo_path, http=HttpProtocol, lifespan="off", timeout_keep_alive=KEEP_ALIVE, log_config=None, ws="none"
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        wait_until(lambda: server.started)
        with socket.create_connection(listening.getsockname(), timeout=30) as client:
            yield client
        server.should_exit = True
        thread.join()


def test_pipelined_and_slow_requests_are_answered_and_then_an_idle_connection_is_closed(connection):
    connection.sendall(b"".join(b"GET %s HTTP/1.1\r\nHost: a\r\n\r\n" % path for path in (b"/fast", b"/slow")))
    first, second = b"".join(iter(lambda: connection.recv(4096), b"")).split(b"HTTP/1.1 200")[1:]
    assert (first[-5:], second[-5:]) == (b"/fast", b"/slow")
