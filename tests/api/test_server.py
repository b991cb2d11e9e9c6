"""The HTTP protocol, under a small application."""

import asyncio
import json
import select
import socket
import threading
import time
from contextlib import ExitStack, contextmanager

import pytest
import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from app.api import server as protocol
from app.api.middleware.lost_body import LostBody
from tests.support.server import wait_until

KEEP_ALIVE = 0.2
STALL = 0.4
LARGE = 2**25
OFFER = b"Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABkAAQAAP__\r\n"
FRAMINGS = [(b"Content-Length: 5", b"hello"), (b"Transfer-Encoding: chunked", b"2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n")]


class Impatient(protocol.HttpProtocol):
    stall_seconds = STALL


async def echo(scope, receive, send):
    if scope["path"] == "/slow":
        await asyncio.sleep(2 * STALL)
    try:
        body = await Request(scope, receive).body()
    except ClientDisconnect:
        return
    reply = bytes(LARGE) if scope["path"] == "/large" else b"%s<%s>" % (scope["path"].encode(), body[-5:])
    await Response(reply)(scope, receive, send)


@contextmanager
def serving(app=echo, keep_alive=KEEP_ALIVE, **options):
    """Yields a function that connects and sends bytes. Its `open` is the server's set of connections."""
    config = uvicorn.Config(app, lifespan="off", timeout_keep_alive=keep_alive, log_config=None, ws="none", **options)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=[[listening]])
        thread.start()
        wait_until(lambda: server.started)
        try:
            with ExitStack() as clients:

                def connect(data):
                    client = clients.enter_context(socket.create_connection(listening.getsockname(), timeout=30))
                    client.sendall(data)
                    return client

                connect.open = server.server_state.connections
                yield connect
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def connect():
    with serving(http=Impatient) as connect:
        yield connect


def head(path, *lines, method=b"POST"):
    return b"%s %s HTTP/1.1\r\nHost: a\r\n%s\r\n" % (method, path, b"".join(line.strip() + b"\r\n" for line in lines))


def until_closed(client):
    return b"".join(iter(lambda: client.recv(2**20), b""))


def bodies(client):
    return [reply.partition(b"\r\n\r\n")[2] for reply in until_closed(client).split(b"HTTP/1.1 200")[1:]]


def test_pipelined_and_slow_requests_are_answered_and_then_an_idle_connection_is_closed(connect):
    assert bodies(connect(head(b"/fast") + head(b"/slow"))) == [b"/fast<>", b"/slow<>"]


@pytest.mark.parametrize(("framing", "body"), FRAMINGS)
def test_an_offer_of_http2_is_declined_and_the_body_kept(connect, framing, body):
    offering = head(b"/a", OFFER, framing)
    assert bodies(connect(2 * (offering + body) + head(b"/b", OFFER))) == [b"/a<hello>", b"/a<hello>", b"/b<>"]
    client = connect(head(b"/a", OFFER, framing, b"Expect: 100-continue"))
    assert client.recv(100).startswith(b"HTTP/1.1 100")
    client.sendall(body)
    assert bodies(client) == [b"/a<hello>"]


def test_connect_is_refused(connect):
    assert until_closed(connect(head(b"a:1", method=b"CONNECT"))).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(("http", "expected"), [("httptools", b'"code":"body_lost"'), ("h11", b"/a<hello>")])
def test_under_uvicorns_own_protocols_a_body_is_kept_or_refused(http, expected):
    async def app(scope, receive, send):
        scope["state"]["headers"] = dict(scope["headers"])
        await LostBody(echo)(scope, receive, send)

    with serving(app, http=http) as connect:
        for framing, body in FRAMINGS:
            assert expected in until_closed(connect(head(b"/a", OFFER, framing) + body))
        assert bodies(connect(head(b"/a", OFFER, b"Content-Length: 0"))) == [b"/a<>"]


def test_a_request_that_stops_arriving_gets_a_408(connect):
    silent, after_another = connect(b""), connect(head(b"/a") + b"POST /b HT")
    half_sent = [connect(b"POST /a HTTP/1.1\r\nHo"), *(connect(head(b"/a", line) + b"2") for line, _ in FRAMINGS)]
    for client in half_sent:
        status, _, body = until_closed(client).partition(b"\r\n\r\n")
        assert (status[:12], json.loads(body)["code"]) == (b"HTTP/1.1 408", "request_timeout")
    assert until_closed(silent) == b""
    assert b"/a<>HTTP/1.1 408" in until_closed(after_another)


def test_a_head_cannot_be_drawn_out(connect):
    client = connect(b"POST /a HTTP/1.1\r\n")
    for _ in range(500):
        if select.select([client], [], [], STALL / 10)[0]:
            break
        client.sendall(b"More: x\r\n")
    else:
        pytest.fail("It is still waiting.")
    assert client.recv(12) == b"HTTP/1.1 408"


def test_a_slow_body_and_one_that_the_server_holds_back_are_served(connect):
    held_back = connect(head(b"/slow", b"Content-Length: 5", b"Expect: 100-continue"))
    assert held_back.recv(100).startswith(b"HTTP/1.1 100")
    held_back.sendall(b"hello")
    assert bodies(held_back) == [b"/slow<hello>"]
    assert bodies(connect(head(b"/slow", b"Content-Length: 1000000") + b"x" * 10**6)) == [b"/slow<xxxxx>"]
    slow = connect(head(b"/a", b"Content-Length: 40"))
    for _ in range(40):
        time.sleep(STALL / 20)
        slow.sendall(b"x")
    assert bodies(slow) == [b"/a<xxxxx>"]


@pytest.mark.parametrize("line", [b"Connection: close", b"Connection: keep-alive"])
def test_a_client_that_does_not_read_is_dropped_and_a_slow_one_is_not(connect, line):
    wait_until(lambda: not connect.open)
    stuck, slow, n_bytes = connect(head(b"/large", line)), connect(head(b"/large", line)), 0
    while piece := slow.recv(2**20, socket.MSG_WAITALL):
        n_bytes += len(piece)
        time.sleep(STALL * 2 * len(piece) / LARGE)
    assert n_bytes > LARGE
    wait_until(lambda: not connect.open, 20)
    assert len(until_closed(stuck)) < LARGE


def test_when_files_run_short_the_longest_silent_connections_make_room(monkeypatch):
    monkeypatch.setattr(protocol, "_most_connections", lambda: 20)
    with serving(http=protocol.HttpProtocol, keep_alive=75) as connect:
        busy = connect(head(b"/slow", b"Connection: close"))
        half_sent = [connect(b"POST /a HTTP/1.1\r\n") for _ in range(60)]
        assert bodies(connect(head(b"/a", b"Connection: close"))) == [b"/a<>"]
        assert len(connect.open) <= 20
        assert select.select([half_sent[0]], [], [], 20)[0]
        assert bodies(busy) == [b"/slow<>"]
