"""Rates of requests to learnd, beside those to a FastAPI route and a bare ASGI application that do nothing."""

import os
import statistics
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.serving.launch import HOST, first_answer, free_port, launched
from benchmarks.wrk import Post

_ROUNDS = 3


def print_rates(posts: Mapping[str, Post], pid: int, connections: int, seconds: int) -> None:
    """Loads those two with the last body, and then each of `posts`, served by the process `pid`."""
    last = [*posts.values()][-1]
    with _constant("floor", last) as floor, _constant("bare", last) as bare:
        contenders = {"floor": floor, "bare ASGI": bare}
        contenders |= {name: (post, pid) for name, post in posts.items()}
        for post, server in contenders.values():
            first_answer(server, post.send)
        rounds = [[_measured(*each, connections, seconds) for each in contenders.values()] for _ in range(_ROUNDS)]
    medians = [[*map(statistics.median, zip(*each, strict=True))] for each in zip(*rounds, strict=True)]
    for name, (per_second, cost) in zip(contenders, medians, strict=True):
        print(f"{name}: {per_second:,.0f} a second, {per_second / medians[0][0]:.0%} of the floor", end="")
        print(f", {per_second / medians[1][0]:.0%} of bare ASGI; {cost * 1e6:.0f} µs of processor time each")


@contextmanager
def _constant(app: str, post: Post) -> Iterator[tuple[Post, int]]:
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", f"benchmarks.serving.apps.{app}:app", f"--port={port}"]
    command += [f"--host={HOST}", "--loop=uvloop", "--http=httptools", "--no-access-log", "--no-proxy-headers"]
    with launched(command, Path.cwd(), os.environ) as pid:
        yield replace(post, url=f"http://{HOST}:{port}/predict"), pid


def _measured(post: Post, pid: int, connections: int, seconds: int) -> tuple[float, float]:
    """Returns the requests a second, and the server's processor time for each."""
    before = sum(psutil.Process(pid).cpu_times()[:2])
    load = post.faultless_load(connections, seconds)
    return load.rate, (sum(psutil.Process(pid).cpu_times()[:2]) - before) / load.requests
