"""The rate of durable `act` on one session at 64 connections, beside a FastAPI route that does nothing."""

import argparse

from benchmarks.bandits.streams import clicks
from benchmarks.floor import print_rates
from benchmarks.harness import running_server
from benchmarks.wrk import Post
from tests.rl.worlds import session_at

_CONNECTIONS = 64


def rate(options: argparse.Namespace) -> None:
    states, adverts = clicks(0, 500).states, list("abcdefgh")
    with running_server() as server:
        table, bandit = (session_at(server, {"kind": kind, "actions": adverts}) for kind in ("external", "bandit"))
        rewards = [
            {"state": each, "action": adverts[n % 8], "reward": int(n % 11 == 0)} for n, each in enumerate(states)
        ]
        server.post(f"{bandit}/learn", {"transitions": rewards})
        posts = {
            "a Q table": Post.json(f"{server.url}{table}/act", {"state": "young"}),
            "a bandit": Post.json(f"{server.url}{bandit}/act", {"state": states[0]}),
        }
        print_rates(posts, server.process.pid, _CONNECTIONS, options.seconds)
