"""The rate of durable `act` on one session at 64 connections, beside a FastAPI route that does nothing."""

import argparse
import os
import statistics
import sys
from pathlib import Path

import psutil

from benchmarks.bandits.streams import clicks
from benchmarks.harness import running_server
from benchmarks.serving.launch import HOST, first_answer, free_port, launched
from benchmarks.wrk import Post
from tests.rl.worlds import session_at

_ROUNDS, _CONNECTIONS = 3, 64


def _measured(post: Post, pid: int, seconds: int) -> tuple[float, float]:
    """Returns the requests a second, and the server's processor time for each."""
    before = sum(psutil.Process(pid).cpu_times()[:2])
    load = post.faultless_load(_CONNECTIONS, seconds)
    return load.rate, (sum(psutil.Process(pid).cpu_times()[:2]) - before) / load.requests


def rate(options: argparse.Namespace) -> None:
    port, states, adverts = free_port(), clicks(0, 500).states, list("abcdefgh")
    command = [sys.executable, "-m", "uvicorn", "benchmarks.serving.apps.floor:app", f"--host={HOST}", f"--port={port}"]
    command += ["--loop=uvloop", "--http=httptools", "--no-access-log", "--no-proxy-headers"]
    with running_server() as server, launched(command, Path.cwd(), os.environ) as floor:
        table, bandit = (session_at(server, {"kind": kind, "actions": adverts}) for kind in ("external", "bandit"))
        rewards = [
            {"state": each, "action": adverts[n % 8], "reward": int(n % 11 == 0)} for n, each in enumerate(states)
        ]
        server.post(f"{bandit}/learn", {"transitions": rewards})
        contenders = {
            "floor": (Post.json(f"http://{HOST}:{port}/predict", {"state": states[0]}), floor),
            "a Q table": (Post.json(f"{server.url}{table}/act", {"state": "young"}), server.process.pid),
            "a bandit": (Post.json(f"{server.url}{bandit}/act", {"state": states[0]}), server.process.pid),
        }
        for post, pid in contenders.values():
            first_answer(pid, post.send)
        rounds = [[_measured(*each, options.seconds) for each in contenders.values()] for _ in range(_ROUNDS)]
    medians = [[*map(statistics.median, zip(*each, strict=True))] for each in zip(*rounds, strict=True)]
    for name, (per_second, cost) in zip(contenders, medians, strict=True):
        print(f"{name}: {per_second:,.0f} a second, {per_second / medians[0][0]:.0%} of the floor", end="")
        print(f"; {cost * 1e6:.0f} µs of processor time each")
