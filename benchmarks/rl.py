"""Reinforcement learning over HTTP: `python -m benchmarks.rl`."""

import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from benchmarks.harness import median_seconds, running_server
from tests.rl.worlds import open_grid, session_at
from tests.support.server import Server, wait_until

SEEDS = range(10)
WORLDS = ("FrozenLake-v1", "FrozenLake8x8-v1", "CliffWalking-v1", "Taxi-v4")
LAKE = {"kind": "gymnasium", "id": "FrozenLake8x8-v1"}


def textbook_q_learning(episodes: int) -> int:
    """The loop of a course's notebook, with learnd's default settings. Returns its steps."""
    world = gymnasium.make(LAKE["id"])
    values, visits, steps = np.zeros((64, 4)), np.zeros((64, 4)), 0
    for episode in range(episodes):
        state, _ = world.reset()
        epsilon, done = max(0.05, 0.9995**episode), False
        while not done:
            action = random.randrange(4) if random.random() < epsilon else int(np.argmax(values[state]))
            next_state, reward, terminated, truncated, _ = world.step(action)
            visits[state, action] += 1
            target = reward + 0.99 * np.max(values[next_state]) * (not terminated)
            values[state, action] += visits[state, action] ** -0.6 * (target - values[state, action])
            state, done, steps = next_state, terminated or truncated, steps + 1
    return steps


def steps_a_second(train: Callable[[], int]) -> float:
    started = time.perf_counter()
    return train() / (time.perf_counter() - started)


def training_speed(server: Server) -> None:
    def over_http() -> int:
        return int(server.post(f"{session_at(server, LAKE)}/train")["steps"])

    over_http()
    rounds = [(steps_a_second(over_http), steps_a_second(partial(textbook_q_learning, 1000))) for _ in range(7)]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"train on FrozenLake 8×8: {ours:,.0f} steps/s; a Python loop: {theirs:,.0f}; {ours / theirs:.0f} times")


def step_cost(server: Server) -> None:
    steps = [partial(server.post, f"{session_at(server, open_grid(side))}/step") for side in (8, 500)]
    small, large = median_seconds(*steps, rounds=7, calls=200)
    print(f"step: {small * 1e3:.2f} ms with 64 states, {large * 1e3:.2f} ms with 250,000; {large / small:.2f} times")


def answers_while_training(server: Server) -> None:
    session = session_at(server, LAKE)
    calls = {"/health": partial(server.get, "/health"), "its /q-table": partial(server.get, f"{session}/q-table")}
    idle = median_seconds(*calls.values(), calls=20)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(server.post, f"{session}/train", {"episodes": 10**9, "max_seconds": 120})
        wait_until(lambda: server.get(session)["training"])
        busy = median_seconds(*calls.values(), calls=20)
        wait_until(lambda: server.get(session)["episodes"] > 1_000_000)
        (stop,) = median_seconds(partial(server.post, f"{session}/stop"), rounds=1)
    for name, before, during in zip(calls, idle, busy, strict=True):
        print(f"{name}: {before * 1e3:.1f} ms idle, {during * 1e3:.1f} ms during a train")
    episodes, rows = server.get(session)["episodes"], server.get(f"{session}/history")["total"]
    print(f"stop: {stop * 1e3:.0f} ms; history after {episodes:,} episodes: {rows:,} rows")


def optimum_cost(server: Server) -> None:
    for slip in (0, 0.2):
        session = session_at(server, open_grid(300) | {"slip": slip})
        (seconds,) = median_seconds(partial(server.get, f"{session}/optimal"), rounds=1)
        print(f"optimal on 90,000 states, slip {slip}: {seconds:.1f} s")


def returns_in_gymnasium(name: str, policy: list[dict[str, Any]], actions: list[str], episodes: int) -> list[float]:
    world, returns = gymnasium.make(name), []
    for episode in range(episodes):
        state, _ = world.reset(seed=episode)
        total, done = 0.0, False
        while not done:
            state, reward, terminated, truncated, _ = world.step(actions.index(policy[state]["action"]))
            total, done = total + float(reward), terminated or truncated
        returns.append(total)
    return returns


def quality(server: Server) -> None:
    worlds = {name: {"kind": "gymnasium", "id": name} for name in WORLDS} | {"open 30×30 grid": open_grid(30)}
    for name, environment in worlds.items():
        sessions = [session_at(server, environment, seed=seed) for seed in SEEDS]
        endings = [server.post(f"{session}/train")["stopped"] for session in sessions]
        exact = [server.get(f"{session}/optimal") for session in sessions]
        worst = max(abs(1 - each["policy_value"] / each["optimal_value"]) for each in exact)
        print(f"{name}: optimum {exact[0]['optimal_value']:.4f}, worst of {len(SEEDS)} seeds {worst:.2%} short", end="")
        print(f", {endings.count('converged')} converged")
        if name in WORLDS:
            policy, actions = (
                server.get(f"{sessions[0]}/policy", limit=500)["items"],
                server.get(sessions[0])["actions"],
            )
            theirs = returns_in_gymnasium(name, policy, actions, 2_000)
            ours = server.post(f"{sessions[0]}/evaluate", {"episodes": 100_000})
            error = statistics.stdev(theirs) / len(theirs) ** 0.5
            print(f"  mean return: /evaluate {ours['mean_return']:.3f} ± {ours['standard_error']:.3f}", end="")
            print(f", in Gymnasium {statistics.mean(theirs):.3f} ± {error:.3f}")


if __name__ == "__main__":
    with running_server() as running:
        for measure in (training_speed, step_cost, answers_while_training, optimum_cost, quality):
            measure(running)
