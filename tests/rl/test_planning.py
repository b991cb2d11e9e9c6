from itertools import product

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import OverLimit
from app.rl.planning import optimum
from app.rl.policy import greedy_actions
from tests.rl.worlds import LINE, mdp, mdps, new_session, open_grid


def solved(environment, gamma, seconds=60):
    session = new_session(environment)
    return optimum(session.world, gamma, greedy_actions(session.learner.cells), seconds)


def policy_from_start(world, policy, gamma):
    """By matrix powers: the policy's value or NaN, and whether it may enter a loop that pays for ever."""
    states = list(policy)
    chain, rewards = np.zeros((len(states), len(states))), np.zeros(len(states))
    for move in world["transitions"]:
        if policy[move["state"]] == move["action"]:
            row = states.index(move["state"])
            rewards[row] += move["probability"] * move["reward"]
            chain[row, states.index(move["next_state"])] += gamma * move["probability"] * (not move["terminated"])
    long_run = np.linalg.matrix_power((chain + np.eye(len(states))) / 2, 2**20)
    total = rewards
    for _ in range(20):
        total, chain = total + chain @ total, chain @ chain
    gains = ((long_run[0] > 1e-9) & (long_run @ rewards > 1e-9)).any()
    return (total[0] if long_run[0] @ abs(rewards) < 1e-9 else np.nan), gains


@settings(max_examples=200)
@given(mdps(), st.sampled_from([1, 1, 0.9, 0.999, 0]))
def test_the_optimum_is_the_best_of_all_policies(world, gamma):
    order = list(dict.fromkeys(move["action"] for move in world["transitions"]))
    offers = {}
    for move in world["transitions"]:
        offers.setdefault(move["state"], set()).add(move["action"])
    choices = product(*(sorted(actions, key=order.index) for actions in offers.values()))
    values, gains = zip(
        *(policy_from_start(world, dict(zip(offers, c, strict=True)), gamma) for c in choices), strict=True
    )
    exact = solved(world, gamma)
    best = np.nan if any(gains) else np.fmax.reduce(values)
    assert exact["optimal_value"] == pytest.approx(best, nan_ok=True, abs=1e-7)
    assert exact["policy_value"] == pytest.approx(values[0], nan_ok=True, abs=1e-7)
    if np.isnan(best):
        assert exact["warnings"][0]["code"] == "unbounded_values"


@pytest.mark.parametrize("gamma", [0.99, 1])
@pytest.mark.parametrize("name", ["FrozenLake-v1", "FrozenLake8x8-v1"])
def test_the_optimal_table_equals_value_iteration_on_gymnasiums_table(name, gamma):
    table = gymnasium.make(name).unwrapped.P
    moves = [(state, action, *move) for state in table for action in range(4) for move in table[state][action]]
    state, action, chance, next_state, reward, terminated = map(np.array, zip(*moves, strict=True))
    q = np.zeros((len(table), 4))
    for _ in range(4000):
        worth = chance * (reward + gamma * q.max(axis=1)[next_state] * ~terminated)
        q = np.bincount(state * 4 + action, worth).reshape(q.shape)
    assert solved({"kind": "gymnasium", "id": name}, gamma)["values"] == pytest.approx(q, abs=1e-9)


@pytest.mark.parametrize(
    ("environment", "gamma", "best", "first_actions"),
    [
        (LINE, 1, 10, 0),
        (LINE | {"step_reward": -1}, 1, 7, np.nan),
        (LINE | {"step_reward": 1}, 1, np.nan, np.nan),
        (LINE | {"step_reward": 1}, 0.999999, 1e6, 1e6),
        (LINE | {"goal_reward": -5}, 1, 0, 0),
        (LINE | {"length": 3000}, 0.99, 10 * 0.99**2998, 0),
        ({"kind": "grid", "map": ["S#G"]}, 1, 0, 0),
        ({"kind": "grid", "map": ["S#G"], "step_reward": -1}, 1, np.nan, np.nan),
        ({"kind": "gymnasium", "id": "CliffWalking-v1"}, 1, -13, np.nan),
        (open_grid(30), 0.99, 0.99**57, 0),
        (open_grid(30) | {"slip": 0.3}, 1, 1, None),
        (mdp(("s", "bet", "s", 1 / 3, 0.2), ("s", "bet", "s", 2 / 3, -0.1)), 1, 0, 0),
    ],
)
def test_values_worked_out_by_hand(environment, gamma, best, first_actions):
    exact = solved(environment, gamma)
    assert exact["optimal_value"] == pytest.approx(best, nan_ok=True, rel=1e-8, abs=0)
    assert first_actions is None or exact["policy_value"] == pytest.approx(first_actions, nan_ok=True)


def test_a_process_too_large_to_factor():
    ring = mdp(*((state, "on", (state + 1) % 2500, 1, int(state == 9)) for state in range(2500)))
    assert solved(ring, 0.9)["optimal_value"] == pytest.approx(0.9**9)


def test_planning_ends_at_its_time_limit():
    with pytest.raises(OverLimit, match="max_rl_planning_seconds"):
        solved(LINE, 0.9, seconds=-1)
