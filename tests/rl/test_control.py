"""CartPole, MountainCar and Acrobot, against Gymnasium's own."""

from itertools import pairwise

import gymnasium
import numpy as np
import pytest
from pytest import approx

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.rl.environments.control import CONTROL_WORLDS
from app.rl.physics import advance
from app.rl.requests import EvaluateRequest, TableEdit
from tests.rl.worlds import control, greedy, learn, new_session, reloaded, step, train

each_world = pytest.mark.parametrize("name", CONTROL_WORLDS)
# Wider than play reaches, so that the walls, the speed limits and the wrapping of angles are all met.
SPANS = {
    "CartPole-v1": ([-2.5, -4, -0.25, -4], [2.5, 4, 0.25, 4]),
    "MountainCar-v0": ([-1.2, -0.07], [0.6, 0.07]),
    "Acrobot-v1": ([-np.pi, -np.pi, -12.5, -28], [np.pi, np.pi, 12.5, 28]),
}


def in_gymnasium(name, point, action):
    world = gymnasium.make(name).unwrapped
    world.state = point.copy()
    observation, reward, terminated, _, _ = world.step(action)
    return np.array(world.state), observation, reward, terminated


@each_world
def test_a_step_from_anywhere_is_gymnasiums(name):
    world, random, ends = CONTROL_WORLDS[name], np.random.default_rng(0), set()
    for point in random.uniform(*SPANS[name], (300, len(SPANS[name][0]))):
        action = int(random.integers(len(world.actions)))
        state, observation, *outcome = in_gymnasium(name, point, action)
        assert advance(world.system.equations, point, action) == tuple(outcome)
        assert point == approx(state, rel=1e-9, abs=1e-9)
        assert world.observations_of(point[None])[0] == approx(observation, rel=1e-6, abs=1e-6)
        ends.add(outcome[1])
    assert ends == {True, False}


@each_world
def test_an_episode_is_gymnasiums_step_for_step(name):
    session, theirs = new_session(control(name)), gymnasium.make(name)
    assert (session.max_steps, session.world.threshold) == (theirs.spec.max_episode_steps, theirs.spec.reward_threshold)
    assert len(session.world.actions) == theirs.action_space.n
    start = theirs.reset(seed=0)[0].tolist()
    session.reset(start)
    theirs.unwrapped.state = session.world.points_of([start])[0]
    for taken in step(session, count=200):
        observation, *outcome, _ = theirs.step(session.world.actions.index(taken["action"]))
        assert taken["next_state"] == approx(observation, abs=1e-5)
        assert [taken["reward"], taken["terminated"], taken["truncated"]] == outcome
        if any(outcome[1:]):
            break


@each_world
def test_episodes_start_where_gymnasiums_do(name):
    session, world = new_session(control(name), max_steps=1), gymnasium.make(name)
    ours = np.array([taken["state"] for taken in step(session, count=1000)])
    theirs = np.array([world.reset(seed=seed)[0] for seed in range(1000)])
    quantiles = [0, 0.25, 0.5, 0.75, 1]
    gaps = np.quantile(ours, quantiles, axis=0) - np.quantile(theirs, quantiles, axis=0)
    assert (np.abs(gaps) <= 0.1 * np.ptp(theirs, axis=0)).all()


@each_world
def test_a_step_shows_its_arithmetic(name):
    session = new_session(control(name), agent={"alpha": 0.25, "gamma": 0.9})
    train(session, episodes=3)
    action, before = session.world.actions[0], reloaded(session)
    (taken,) = step(session, action=action)
    assert taken["q_before"] == approx(greedy(before, taken["state"], actions=[action])["value"])
    assert taken["q_before"] != 0
    assert taken["target"] == approx(taken["reward"] + 0.9 * greedy(before, taken["next_state"])["value"])
    assert taken["q_after"] == approx(taken["q_before"] + 0.25 * (taken["target"] - taken["q_before"]))
    assert taken["q_after"] == approx(greedy(session, taken["state"], actions=[action])["value"])


@each_world
def test_one_sequence_however_it_is_stepped(name):
    trained, batched, single = (new_session(control(name), max_steps=15, seed=4) for _ in range(3))
    steps = train(trained, episodes=4)["steps"]
    together, apart = step(batched, count=steps), []
    for index in range(steps):
        if index == 20:
            single = reloaded(single)
            single.prepare_evaluation(EvaluateRequest(episodes=2))()
            greedy(single, apart[0]["state"])
        apart += step(single)
    assert together == apart
    assert step(trained, count=20) == step(batched, count=20) == step(single, count=20)


def test_learn_makes_the_updates_that_step_made():
    stepped, told = (new_session(control("CartPole-v1")) for _ in range(2))
    taken = step(stepped, count=150)
    fields = ("state", "action", "reward", "next_state", "terminated", "truncated")
    learned = learn(told, transitions=[{field: each[field] for field in fields} for each in taken])
    assert [each["q_after"] for each in learned] == [each["q_after"] for each in taken]
    assert told.describe() == stepped.describe()


@each_world
def test_the_route_is_an_episode_of_greedy_actions(name):
    session = new_session(control(name), max_steps=30)
    train(session, episodes=20)
    played = session.prepare_evaluation(EvaluateRequest(episodes=1))()
    route, total = played["route"], 0
    assert len(route) == played["mean_steps"] + 1
    for before, after in pairwise(route):
        action = session.world.actions.index(greedy(session, before)["action"])
        _, observation, reward, _ = in_gymnasium(name, session.world.points_of([before])[0], action)
        assert after == approx(observation, abs=1e-5)
        total += reward
    assert total == played["mean_return"]


def test_training_says_whether_the_world_is_solved():
    session = new_session(control("CartPole-v1"))
    assert [warning["code"] for warning in train(session, episodes=3)["warnings"]] == ["not_solved"]
    reply = train(session)
    assert (reply["stopped"], reply["warnings"]) == ("solved", [])
    assert session.prepare_evaluation(EvaluateRequest())()["mean_return"] >= 475


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda session: session.q_table(), "explore: false"),
        (lambda session: session.policy(slice(5)), "explore: false"),
        (lambda session: session.edit(TableEdit(cells=[])), "explore: false"),
        (lambda session: session.prepare_optimum(1), "evaluate"),
        (lambda session: train(session, tolerance=0.1), "episodes"),
        (lambda session: train(session, snapshot_every=5), "episodes"),
        (lambda session: greedy(session, [0, 0, 0]), "2 numbers"),
        (lambda session: greedy(session, "left"), "2 numbers"),
        (lambda session: session.reset([0, 1e300]), "cannot occur"),
        (lambda _: new_session(control("MountainCar-v0"), agent={"algorithm": "dyna_q"}), "q_learning"),
        (lambda _: new_session(control("MountainCar-v0") | {"options": {"is_rainy": True}}), "no options"),
        (lambda _: new_session(control("Pendulum-v1")), "Acrobot-v1"),
    ],
)
def test_a_call_that_makes_no_sense_says_what_does(call, advice):
    with pytest.raises(InvalidInput, match=advice):
        call(new_session(control("MountainCar-v0")))


def test_the_limits_hold():
    with pytest.raises(OverLimit, match="max_rl_cells"):
        new_session(control("CartPole-v1"), Limits(max_rl_cells=1000))
    session = new_session(control("MountainCar-v0"), Limits(max_rl_evaluation_steps=1000))
    with pytest.raises(OverLimit, match="max_rl_evaluation_steps"):
        session.prepare_evaluation(EvaluateRequest())()


@each_world
def test_the_wildest_start_stays_finite(name):
    session = new_session(control(name))
    session.reset([1000] * session.world.observation_size)
    assert np.isfinite([taken["next_state"] for taken in step(session, count=5)]).all()
