"""External worlds with `ranges`."""

from itertools import combinations

import numpy as np
import pytest
from pydantic import ValidationError
from pytest import approx

from app.errors import OverLimit
from app.rl.requests import ActRequest
from app.rl.stored import StoredSession
from app.rl.tiling import count_tiles, mean_point, tiles_of, tiling_of
from tests.rl.worlds import greedy, learn, new_session, reloaded


def ranged(*ranges, **fields):
    return {"kind": "external", "actions": ["a", "b"], "ranges": list(ranges), **fields}


def test_an_update_spreads_to_the_states_that_share_its_tiles():
    session = new_session(ranged([0, 10], tiles=10), agent={"alpha": 0.5})
    (taken,) = learn(session, state=[5], action="b", reward=8)
    assert (taken["state"], taken["next_state"], taken["q_after"]) == ([5], None, 4)
    # A tile is 1 wide, so a state half a unit away shares half of the tiles.
    assert [greedy(session, [x])["value"] for x in (5, 5.25, 4.5, 6, 3)] == approx([4, 3, 2, 0, 0])


def test_a_table_is_the_case_of_states_that_share_no_tile():
    random, agent = np.random.default_rng(0), {"alpha": "visits", "algorithm": "expected_sarsa", "epsilon": 0.2}
    tiled, table = (
        new_session(ranged([0, 8]), agent=agent),
        new_session({"kind": "external", "actions": ["a", "b"]}, agent=agent),
    )
    for state, after, action, reward in random.integers([8, 8, 2, 5], size=(100, 4)).tolist():
        (on_tiles,) = learn(tiled, state=[state], action=action, reward=reward, next_state=[after])
        (in_table,) = learn(table, state=state, action=action, reward=reward, next_state=after)
        assert on_tiles["q_after"] == approx(in_table["q_after"])


@pytest.mark.parametrize("size", [1, 2, 4, 5, 9, 32])
def test_any_vector_has_one_tile_of_each_grid(size):
    tiling = tiling_of([[-1, 1], [0, 5e-324], *[[-1e15, 1e15]] * 30][:size], 3)
    points = np.random.default_rng(0).choice([-1e308, -1e15, -1, 0, 0.3, 1, 1e15, 1e308], (500, size))
    assert (tiles_of(tiling, points) // (count_tiles(size, 3) // 16) == np.arange(16)).all()
    assert set(tiling.dimensions.ravel()) == set(range(size))


def test_with_eight_dimensions_every_pair_shares_a_grid():
    grids = tiling_of([[0, 1]] * 8, 3).dimensions.tolist()
    assert {pair for grid in grids for pair in combinations(grid, 2)} == set(combinations(range(8), 2))


def test_the_mean_state_is_read_from_the_visits():
    tiling, points = tiling_of([[0, 10]] * 5, 5), np.random.default_rng(0).normal([2, 3, 5, 7, 8], 0.5, (300, 5))
    visits = np.bincount(tiles_of(tiling, points).ravel(), minlength=count_tiles(5, 5))
    assert mean_point(tiling, visits) == approx(points.mean(axis=0), abs=0.2)


def test_values_that_have_diverged_stay_finite():
    session = new_session(ranged([0, 1], tiles=1), agent={"alpha": 1, "gamma": 1})
    session.learner.cells["value"][1::2] = 1e101
    learn(session, transitions=[{"state": [0], "action": "a", "reward": 1e15, "next_state": [1]}] * 3)
    assert np.abs(session.learner.cells["value"][session.learner.cells["visits"] > 0]).max() <= 1e100


def test_a_decision_is_rewarded_after_a_restart():
    session = new_session(ranged([0, 1], [0, 1]))
    stored = StoredSession(session)
    snapshot = stored.snapshot()
    learn(session, state=[0.1, 0.2], action="a", reward=1, next_state=[0.3, 0.4])
    (decision,) = session.act(ActRequest(state=[0.3, 0.4]))
    again = StoredSession.load(snapshot, [stored.journal_entry()], session.limits).session
    assert again.describe() == session.describe()
    assert again.describe()["state"] == [0.3, 0.4]
    reward = {"decision_id": decision["decision_id"], "reward": 2, "next_state": [0.1, 0.2]}
    assert learn(again, **reward) == learn(session, **reward)


def test_ranges_that_do_not_fit_are_warned_of():
    session = new_session(ranged([0, 1], [0, 1], [-1000, 1000], [0, 1]))
    states = np.random.default_rng(0).uniform(0, [1, 5, 1, 0], (1000, 4)).tolist()
    learn(session, transitions=[{"state": state, "action": "a", "reward": 1} for state in states])
    narrow, wide = reloaded(session).describe()["warnings"]
    assert (narrow["code"], wide["code"]) == ("range_too_narrow", "range_too_wide")
    assert "range 1" in narrow["detail"]
    assert "range 2" in wide["detail"]


def test_many_actions_get_fewer_tiles_unless_the_tiles_are_given():
    world = ranged(*[[0, 1]] * 4) | {"actions": list(range(100))}
    assert new_session(world).environment["tiles"] == 4
    with pytest.raises(OverLimit, match="Lower `tiles`"):
        new_session(world | {"tiles": 10})


@pytest.mark.parametrize(
    "world",
    [
        ranged([1, 1]),
        ranged([0, 1, 2]),
        ranged([0, 3e38]),
        ranged([0, 1], bins=[[0]]),
        ranged([0, 1]) | {"ranges": None, "tiles": 4},
    ],
)
def test_bad_ranges_are_refused(world):
    with pytest.raises(ValidationError):
        new_session(world)
