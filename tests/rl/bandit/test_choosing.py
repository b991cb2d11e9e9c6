"""Probabilities, budgets, and changes of actions."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import ndtr

from app.errors import Conflict, InvalidInput, OverLimit
from app.rl.bandit.kernels import chances_of_being_best
from tests.rl.bandit.bandits import act, estimates, greedy, learn, new_bandit, patch, report, reward


@pytest.mark.parametrize(
    ("means", "deviations"),
    [([0, 0, 0], [1, 1, 1]), ([0.1, 0.3, -1, 0.25], [0.2, 0.05, 1, 0.1]), ([1, 1.01, 0], [0.01, 0.01, 0.6])],
)
def test_the_chances_are_those_of_sampling(means, deviations):
    winners = np.random.default_rng(0).normal(means, deviations, (100_000, len(means))).argmax(axis=1)
    chances = chances_of_being_best(np.array(means, float), np.array(deviations, float))
    assert chances == pytest.approx(np.bincount(winners) / len(winners), abs=0.02)


def test_the_stated_probability_is_the_frequency_and_a_hopeless_action_keeps_a_chance():
    session = new_bandit("abcd", {"epsilon": 0.03, "exploration": 2})
    paid = {"a": [1, 0, 1, 0], "b": [1, 0, 0, 1, 0], "c": [-1] * 200, "d": [1] * 9}
    learn(session, [{"state": {}, "action": action, "reward": each} for action in paid for each in paid[action]])
    decisions = act(session, [{}] * 6000, actions=["c", "b", "a"])
    stated = {each["action"]: each["probability"] for each in decisions}
    assert (sum(stated.values()), stated["c"]) == pytest.approx((1, 0.01), abs=1e-4)
    assert 0.1 < stated["b"] < stated["a"]
    for action, count in Counter(each["action"] for each in decisions).items():
        assert count == pytest.approx(6000 * stated[action], abs=4 * (6000 * stated[action]) ** 0.5)
    assert {each["action"] for each in decisions if not each["explored"]} == {"a"}


def test_a_batch_decides_as_single_calls_do():
    def choices(decisions):
        return [(each["action"], each["probability"]) for each in decisions]

    states = [{"x": number % 7, "level": f"l{number // 20}"} for number in range(60)]
    whole, single = (new_bandit(budgets={"a": 12}, horizon=60) for _ in range(2))
    for session in (whole, single):
        learn(session, [{"state": {"x": x}, "action": "abc"[x % 3], "reward": x % 2} for x in range(9)])
    assert choices(act(whole, states)) == choices(act(single, [state])[0] for state in states)


def test_a_feature_changes_no_choice_until_it_has_a_reward():
    whole, single = (new_bandit(agent={"exploration": 1}) for _ in range(2))
    for session in (whole, single):
        learn(session, [{"state": {"x": x}, "action": "abc"[x % 3], "reward": x % 2} for x in range(9)])
    first = act(whole, [{"x": 4}, {"new": 1, "level": "a"}])[0]
    assert first["probability"] == act(single, [{"x": 4}])[0]["probability"] < 0.99


def test_optimism_prefers_the_less_known_of_two_equal_actions():
    def chance_of_the_less_known(optimism):
        session = new_bandit("ab", {"optimism": optimism, "exploration": 1, "epsilon": 1e-6})
        learn(session, [{"state": {}, "action": a, "reward": r} for a in "a" * 45 + "b" * 5 for r in (-1, 1)])
        return next(each["probability"] for each in act(session, [{}] * 30) if each["action"] == "b")

    known, unknown = 94**-0.5, 14**-0.5  # The standard errors after 90 rewards and 10, and the prior's four.
    assert chance_of_the_less_known(0) == pytest.approx(0.5, abs=0.02)
    assert chance_of_the_less_known(1) == pytest.approx(ndtr((unknown - known) / np.hypot(known, unknown)), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("cost", [0, 3])
def test_an_action_that_seldom_pays_but_pays_most_is_found(seed, cost):
    offers = {"socks": (0.1, 5), "tv": (0.02, 100), "book": (0.05, 10)}  # Worth 0.5, 2 and 0.5.
    session, rng, chosen = new_bandit(offers, seed=seed), np.random.default_rng(seed), []
    # A run of bad luck, which one shop in five has.
    learn(session, [{"state": {}, "action": "tv", "reward": -cost}] * 80)
    learn(
        session, [{"state": {}, "action": a, "reward": r - cost} for a in ("socks", "book") for r in [5] + [0] * 9] * 8
    )
    for _ in range(50):
        decisions = act(session, [{}] * 200)
        chosen += [each["action"] for each in decisions]
        chances, prices = np.array([offers[action] for action in chosen[-200:]]).T
        reward(session, decisions, prices * (rng.random(200) < chances) - cost)
    assert chosen[-2000:].count("tv") > 1800


@pytest.mark.parametrize(
    ("n_tries", "agent", "chance"), [(30, {}, 0.15), (120, {}, 0.001), (30, {"exploration": 0}, 0.001)]
)
def test_a_losing_action_has_a_larger_chance_only_until_it_has_had_its_tries(n_tries, agent, chance):
    session = new_bandit("ab", agent)
    learn(session, [{"state": {}, "action": "a", "reward": 1}] * (1000 - n_tries))
    learn(session, [{"state": {}, "action": "b", "reward": 0}] * n_tries)
    assert max(each["probability"] for each in act(session, [{}] * 20)) == pytest.approx(1 - chance)


def test_of_two_actions_with_one_mean_optimism_prefers_the_one_that_varies_more():
    session = new_bandit("ab")
    learn(session, [{"state": {}, "action": "a", "reward": each} for each in [0, 2] * 50])
    learn(session, [{"state": {}, "action": "b", "reward": each} for each in [100] + [0] * 99])
    assert Counter(each["action"] for each in act(session, [{}] * 200))["b"] > 150


def test_a_budget_is_never_exceeded_and_a_batch_that_it_cannot_pay_is_refused_whole():
    session = new_bandit([1, 2], budgets={"1": 5, "2": 10})
    learn(session, [{"state": {}, "action": 1, "reward": 1}, {"state": {}, "action": 2, "reward": 0}] * 20)
    assert greedy(session, [{}] * 20) == [1] * 20
    act(session, [{}] * 12)
    assert greedy(session, [{}]) == [2]
    with pytest.raises(Conflict, match="3 decisions left"):
        act(session, [{}] * 4)
    assert [each["probability"] for each in act(session, [{}] * 3)] == [1, 1, 1]
    assert (report(session, "decisions"), report(session, "budget_left")) == ({1: 5, 2: 10}, {1: 0, 2: 0})
    with pytest.raises(Conflict):
        greedy(session, [{}])


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_horizon_saves_a_budget_for_the_states_where_it_gains_most(unit):
    session, rng, to_fans = (
        new_bandit(["premium", "house"], budgets={"premium": 600}, horizon=3000),
        np.random.default_rng(0),
        0,
    )
    for _ in range(30):
        fans = rng.random(100) < 0.25
        decisions = act(session, [{"fan": bool(fan)} for fan in fans])
        premium = np.array([each["action"] == "premium" for each in decisions])
        reward(session, decisions, unit * (rng.random(100) < np.where(premium, np.where(fans, 0.6, 0.15), 0.05)))
        to_fans += (fans & premium).sum()
    assert to_fans > 0.8 * 600  # Whoever comes first would give 150.


def test_exploring_does_not_use_up_a_small_budget():
    session = new_bandit("ab", {"epsilon": 0.5}, budgets={"a": 20}, horizon=100_000)
    learn(session, [{"state": {}, "action": "a", "reward": 0}, {"state": {}, "action": "b", "reward": 1}] * 20)
    act(session, [{}] * 500)
    assert report(session, "decisions")["a"] <= 2


def test_a_retired_action_keeps_its_knowledge_its_spending_and_its_pending_rewards():
    session = new_bandit("ab", budgets={"a": 10})
    decisions = act(session, [{}] * 4, actions=["a"])
    patch(session, actions=["new", "b"], budgets={"new": 3})
    reward(session, decisions, [1] * 4)
    assert Counter(each["action"] for each in act(session, [{}] * 50, actions=["a", "b", "new"])) == {"b": 47, "new": 3}
    assert report(session, "retired") == {"new": False, "b": False, "a": True}
    with pytest.raises(InvalidInput, match="retired"):
        act(session, [{}], actions=["a"])
    patch(session, {"epsilon": 0.2}, actions=["a", "b"], budgets={"new": None})
    assert report(session, "budget_left") == {"a": 6, "b": None, "new": None}
    assert report(session, "mean_reward")["a"] == 1


def test_a_refused_change_changes_nothing():
    session = new_bandit(budgets={"a": 1})
    before = session.describe()
    with pytest.raises(InvalidInput, match="Unknown action 'z'"):
        patch(session, {"epsilon": 0.5}, actions=["d"], budgets={"z": None})
    assert (session.describe(), len(session.report())) == (before, 3)


def test_a_new_action_takes_the_room_of_a_retired_one_that_waits_for_no_reward():
    session = new_bandit(range(200))
    decisions = act(session, [{}], actions=[0])
    with pytest.raises(OverLimit):
        patch(session, actions=list(range(1, 201)))
    reward(session, decisions, [5])
    learn(session, [{"state": {}, "action": 1, "reward": 1}] * 3)
    patch(session, actions=list(range(1, 201)))
    assert (report(session, "decisions")[200], 0 in report(session, "decisions")) == (0, False)
    assert estimates(session, [{}])[0, -1] == estimates(session, [{}])[0, -2]
