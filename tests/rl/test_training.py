import gymnasium
import numpy as np
import pytest

from app.errors import InvalidInput
from app.limits import Limits
from app.rl import views
from app.rl.evaluation import evaluate
from app.rl.planning import optimum
from app.rl.policy import greedy_actions
from app.rl.requests import EvaluateRequest, TableEdit
from tests.rl.worlds import LINE, MAZE, everything, mdp, new_session, open_grid, train


def evaluated(session, **request):
    return evaluate(session, greedy_actions(session.learner.cells), EvaluateRequest(**request))


@pytest.mark.parametrize(
    ("environment", "best"),
    [
        ({"kind": "gymnasium", "id": "FrozenLake-v1"}, 0.5420),
        ({"kind": "gymnasium", "id": "FrozenLake8x8-v1"}, 0.4146),
        ({"kind": "gymnasium", "id": "CliffWalking-v1"}, -(1 - 0.99**13) / 0.01),
        ({"kind": "gymnasium", "id": "Taxi-v4"}, 6.3275),
        (open_grid(30), 0.99**57),
    ],
)
def test_defaults_come_within_a_hundredth_of_the_optimum(environment, best):
    session = new_session(environment, seed=11)
    train(session)
    exact = optimum(session.world, 0.99, greedy_actions(session.learner.cells), 60)
    assert exact["policy_value"] == pytest.approx(best, rel=0.01)
    assert session.describe()["warnings"] == []


@pytest.mark.parametrize("name", ["FrozenLake-v1", "Taxi-v4"])
def test_evaluate_matches_gymnasium_and_changes_nothing(name):
    session, world, returns = new_session({"kind": "gymnasium", "id": name}), gymnasium.make(name), []
    train(session, episodes=20_000)
    policy, before = greedy_actions(session.learner.cells).tolist(), everything(session)
    for seed in range(500):
        (state, _), total, done = world.reset(seed=seed), 0, False
        while not done:
            state, reward, terminated, truncated, _ = world.step(policy[state])
            total, done = total + reward, terminated or truncated
        returns.append(total)
    assert evaluated(session, episodes=20_000)["mean_return"] == pytest.approx(
        np.mean(returns), abs=3 * np.std(returns) / 500**0.5
    )
    assert everything(session) == before


def test_evaluate_cuts_an_endless_policy_short():
    result = evaluated(new_session(LINE | {"step_reward": -2}, max_steps=3), episodes=5)
    assert [result[key] for key in ("mean_return", "mean_steps", "truncated", "route")] == [-6, 3, 5, [0, 0, 0, 0]]


def test_convergence_waits_for_epsilon_and_for_a_thousand_quiet_episodes():
    falling = train(new_session(LINE, agent={"alpha": 1}))
    # 0.9995ᵉ reaches 0.05 at e = 5990, and the episode after that shows it to have stopped.
    assert [falling["stopped"], falling["episodes"]] == ["converged", 5991]
    steady = new_session(LINE, agent={"alpha": 1, "epsilon": 1})
    assert train(steady)["stopped"] == "converged"
    changes = [row["max_change"] for row in views.history(steady, slice(None))["items"]]
    assert max(changes[-1000:]) <= 0.0001 < changes[-1001]
    assert train(steady, episodes=3000)["stopped"] == "episodes"


@pytest.mark.parametrize(
    ("environment", "agent"),
    [
        ({"kind": "grid", "map": ["S#G"]}, {}),
        ({"kind": "grid", "map": ["HS#G"]}, {}),
        ({"kind": "grid", "map": ["S#G"], "step_reward": -1, "goal_reward": -1}, {"gamma": 0.5}),
        ({"kind": "grid", "map": ["S.#G"], "rewards": {"1": 0.1}}, {"gamma": 0.5}),
        ({"kind": "grid", "map": ["S#G"]}, {"initial_q": "random"}),
        ({"kind": "grid", "map": ["S."]}, {}),
        ({"kind": "gymnasium", "id": "FrozenLake-v1", "options": {"desc": ["SHG"], "reward_schedule": [1, -1, 0]}}, {}),
        (LINE | {"length": 500}, {}),
    ],
)
def test_a_reward_that_was_never_found_is_reported_and_never_converges(environment, agent):
    session = new_session(environment, agent=agent | {"epsilon": 0.5, "alpha": 1}, max_steps=20)
    assert train(session, episodes=5000, tolerance=0.01)["stopped"] == "episodes"
    assert [warning["code"] for warning in session.describe()["warnings"]] == ["reward_never_found"]


def test_the_largest_rewards_on_an_endless_loop_stay_finite():
    session = new_session(mdp(("s", "stay", "s", 1, 1e15)), agent={"gamma": 1, "alpha": 1})
    assert train(session, episodes=1000)["stopped"] == "episodes"
    assert views.values(session)[0, 0] == pytest.approx(1e21)


def test_training_ends_on_time_even_inside_an_episode():
    session = new_session({"kind": "grid", "map": ["S#G"]}, Limits(max_training_seconds=0.02), max_steps=10**6)
    assert train(session)["stopped"] == "time"


def test_snapshots_are_the_tables_of_their_episodes():
    watched, paused = new_session(MAZE), new_session(MAZE)
    snapshots = train(watched, episodes=35, snapshot_every=10)["snapshots"]
    assert [snapshot["episode"] for snapshot in snapshots] == [10, 20, 30]
    for snapshot in snapshots:
        train(paused, episodes=10)
        assert (snapshot["values"] == views.values(paused)).all()


def test_small_updates_that_add_up_are_not_convergence():
    # No update moves the value by over 0.001, but each episode of 100 steps adds 0.1.
    agent = {"alpha": 0.001, "gamma": 1, "epsilon": 0}
    session = new_session(mdp(("a", "stay", "a", 1, 1)), agent=agent, max_steps=100)
    assert train(session, episodes=3_000, tolerance=0.002)["stopped"] == "episodes"
    assert views.values(session)[0, 0] == pytest.approx(300)
    assert train(session, episodes=3_000, tolerance=0.2)["stopped"] == "converged"


def test_a_whole_table_can_be_written_back():
    session = new_session(MAZE)
    exact = optimum(session.world, 0.99, greedy_actions(session.learner.cells), 60)["values"]
    cells = [{"state": state, "action": action, "value": value} for (state, action), value in np.ndenumerate(exact)]
    session.edit(TableEdit.model_validate({"cells": cells}))
    assert views.values(session).tolist() == exact.tolist()
    with pytest.raises(InvalidInput, match="offers no action"):
        session.edit(TableEdit.model_validate({"cells": [{"state": 11, "action": "up", "value": 1}]}))
