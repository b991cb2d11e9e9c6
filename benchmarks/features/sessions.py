"""Reinforcement learning, a call at a time and in bulk."""

import json

from websockets.sync.client import connect

from benchmarks.features.case import Calls, Case, sender
from benchmarks.rl import LAKE, textbook_q_learning
from tests.rl.worlds import session_at
from tests.support.server import Server


def _steps(server: Server, n_calls: int) -> Calls:
    send = sender(server, f"{session_at(server, LAKE)}/step", json={})
    return Calls(lambda: [send() for _ in range(n_calls)])


def _live_steps(server: Server, n_calls: int) -> Calls:
    url = f"ws{server.url.removeprefix('http')}{session_at(server, LAKE)}/live"

    def step() -> None:
        with connect(url, proxy=None) as socket:
            for _ in range(n_calls):
                socket.send('{"op": "step"}')
                if "transitions" not in (reply := json.loads(socket.recv())):
                    raise SystemExit(f"The WebSocket answered {reply}.")

    return Calls(step)


def _train(server: Server, n_episodes: int) -> Calls:
    def train() -> object:
        return server.post(f"{session_at(server, LAKE)}/train", {"episodes": n_episodes})

    return Calls(train, lambda: textbook_q_learning(n_episodes))


CASES = [
    Case("RL `step`, JSON, by calls", 50, _steps),
    Case("RL `step`, WebSocket, by calls", 50, _live_steps),
    Case("RL `train`, by episodes", 300, _train),
]
