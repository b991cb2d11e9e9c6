"""Rates of requests to learnd, beside those to a FastAPI route that does nothing."""

import os
import statistics
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.serving.launch import HOST, first_answer, free_port, launched
from benchmarks.wrk import Post

_ROUNDS = 3


def print_rates(posts: Mapping[str, Post], pid: int, connections: int, seconds: int) -> None:
    """Loads the floor and then each of `posts`, served by the process `pid`. The floor gets the last body."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.serving.apps.floor:app", f"--host={HOST}", f"--port={port}"]
    command += ["--loop=uvloop", "--http=httptools", "--no-access-log", "--no-proxy-headers"]
    with launched(command, Path.cwd(), os.environ) as floor:
        contenders = {"floor": (replace([*posts.values()][-1], url=f"http://{HOST}:{port}/predict"), floor)}
        contenders |= {name: (post, pid) for name, post in posts.items()}
        for post, server in contenders.values():
            first_answer(server, post.send)
        rounds = [[_measured(*each, connections, seconds) for each in contenders.values()] for _ in range(_ROUNDS)]
    medians = [[*map(statistics.median, zip(*each, strict=True))] for each in zip(*rounds, strict=True)]
    for name, (per_second, cost) in zip(contenders, medians, strict=True):
        print(f"{name}: {per_second:,.0f} a second, {per_second / medians[0][0]:.0%} of the floor", end="")
        print(f"; {cost * 1e6:.0f} µs of processor time each")


def _measured(post: Post, pid: int, connections: int, seconds: int) -> tuple[float, float]:
    """Returns the requests a second, and the server's processor time for each."""
    before = sum(psutil.Process(pid).cpu_times()[:2])
    load = post.faultless_load(connections, seconds)
    return load.rate, (sum(psutil.Process(pid).cpu_times()[:2]) - before) / load.requests
