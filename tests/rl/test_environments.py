from collections import Counter

import gymnasium
import numpy as np
import pytest

from app.rl import views
from app.rl.requests import ActRequest
from tests.rl.worlds import EXTERNAL, LINE, learn, mdp, new_session, step


def outcomes(world, state, action):
    """The chance of each (next state, reward, terminated)."""
    cell, chances = state * len(world.actions) + world.column(action), Counter()
    for each in world.dynamics.outcomes[world.dynamics.first[cell] : world.dynamics.first[cell + 1]]:
        chances[each["next_state"], each["reward"], each["terminated"]] += each["probability"]
    return dict(chances)


def test_the_line():
    world = new_session(LINE | {"length": 3, "step_reward": -1}).world
    assert outcomes(world, 0, "left") == {(0, -1, False): 1}
    assert outcomes(world, 1, "right") == {(2, 10, True): 1}


def test_a_grid_blocks_slips_and_pays():
    grid = {"kind": "grid", "map": ["S#G", ".H."], "slip": 0.2, "step_reward": -0.5, "rewards": {"3": 2, "2": 4}}
    world = new_session(grid).world
    assert outcomes(world, 0, "right") == pytest.approx({(0, -0.5, False): 0.9, (3, 1.5, False): 0.1})
    assert outcomes(world, 3, "down") == pytest.approx({(3, -0.5, False): 0.9, (4, -1, True): 0.1})
    assert outcomes(world, 5, "up") == pytest.approx({(2, 5, True): 0.8, (4, -1, True): 0.1, (5, -0.5, False): 0.1})


def test_goals_holes_and_walls_hold_zero_whatever_the_initial_value():
    session = new_session({"kind": "grid", "map": ["S#GH"]}, agent={"initial_q": 5})
    assert views.values(session).tolist() == [[5] * 4, [0] * 4, [0] * 4, [0] * 4]
    assert [item["action"] for item in views.policy(session, slice(None))["items"]] == ["up", None, None, None]


def test_outcomes_and_starts_are_drawn_by_their_chances():
    chances = [0.1, 0.05, 0, 0.25, 0.4, 0.2]
    session = new_session(mdp(*(("s", "go", end, chance, 0, True) for end, chance in enumerate(chances))))
    ends = Counter(taken["next_state"] for taken in step(session, count=10_000))
    assert [ends[end] / 10_000 for end in range(6)] == pytest.approx(chances, abs=0.015)
    starts = Counter(
        taken["state"] for taken in step(new_session({"kind": "grid", "map": ["S.S"]}, max_steps=1), count=1000)
    )
    assert starts == pytest.approx({0: 500, 2: 500}, abs=50)


def test_an_mdp_state_offers_only_its_own_actions():
    session = new_session(mdp(("s", "a", "t"), ("t", "b", "end", 1, -1, True)), agent={"epsilon": 1})
    assert {(taken["state"], taken["action"]) for taken in step(session, count=50)} == {("s", "a"), ("t", "b")}
    assert np.isnan(views.values(session)).tolist() == [[False, True], [True, False], [True, True]]
    assert views.policy(session, slice(1, 2))["items"][0]["probabilities"] == {"b": 1}


@pytest.mark.parametrize(
    ("name", "options", "max_steps", "ends"),
    [
        ("FrozenLake-v1", {}, 100, {5, 7, 11, 12, 15}),
        ("FrozenLake-v1", {"desc": ["SH", "FG"], "success_rate": 0.9, "reward_schedule": [5, -5, -1]}, 100, {1, 3}),
        ("CliffWalking-v1", {"is_slippery": True}, 1000, {47}),
        ("Taxi-v4", {"is_rainy": True}, 200, {0, 85, 410, 475}),
    ],
)
def test_gymnasium_worlds_equal_gymnasiums_tables(name, options, max_steps, ends):
    session = new_session({"kind": "gymnasium", "id": name, "options": options})
    assert session.max_steps == max_steps
    for state, by_action in gymnasium.make(name, **options).unwrapped.P.items():
        for action, listing in by_action.items():
            expected = Counter()
            for chance, *outcome in [] if state in ends else listing:
                expected[tuple(outcome)] += chance
            assert outcomes(session.world, state, action) == pytest.approx(dict(expected))


def test_a_lake_one_square_wide():
    lake = {"kind": "gymnasium", "id": "FrozenLake-v1", "options": {"desc": ["S", "G"], "is_slippery": False}}
    assert step(new_session(lake), action="down")[0]["reward"] == 1


def test_bins_follow_numpy_digitize():
    edges = [-1, 0, 1]
    session = new_session(EXTERNAL | {"bins": [edges, []]})
    for value in (-2, -1, 0.5, 1):
        assert learn(session, state=[value, 9], action="a", reward=0)[0]["state"] == f"{np.digitize(value, edges)},0"
    session.act(ActRequest(state="3,0"))
    assert session.describe()["n_states"] == 4
