"""What a bandit learns from raw features."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.preprocessing import StandardScaler

from app.errors import InvalidInput, OverLimit
from tests.rl.bandit.bandits import act, estimates, greedy, learn, learn_log, log_of, new_bandit, reward


def examples(n, seed=0, income=1.0):
    """Action a pays the rich, and b those on a phone. Some keys are missing, and `late` is only in the last rows."""
    rng, made = np.random.default_rng(seed), []
    for index in range(n):
        wealth, device, action = rng.normal(), str(rng.choice(["phone", "desk"])), str(rng.choice(list("ab")))
        state = {"income": income * (50_000 + 9_000 * wealth), "device": device, "share": rng.random()}
        state = state | {"late": rng.normal()} if index > n / 2 else state
        state.pop(str(rng.choice(["share", "", ""])), None)
        mean = wealth if action == "a" else float(device == "phone")
        made.append({"state": state, "action": action, "reward": mean + rng.normal(0, 0.3)})
    return made


def states_of(transitions):
    return [each["state"] for each in transitions]


def test_the_estimates_are_those_of_ridge_regression_on_standard_scores():
    given, session = examples(200, seed=1), new_bandit("ab")  # These favour no square.
    for start in (0, 100):
        learn(session, given[start : start + 100])
    numbers = np.array(
        [[state.get(name, np.nan) for name in ("income", "share", "late")] for state in states_of(given)]
    )
    phone = np.array([state["device"] == "phone" for state in states_of(given)])
    scores = np.nan_to_num(StandardScaler().fit_transform(numbers))
    design, rewards = (
        np.c_[np.ones(200), scores, np.isnan(numbers), phone, ~phone],
        np.array([e["reward"] for e in given]),
    )
    n_features = 3 + np.isnan(numbers).sum() / 200 + 1  # The numbers, the gaps of a mean row, and the device.
    # One regression: an intercept that is not penalised, and each action's own coefficients, which are.
    penalty = np.diag([0] + ([4] + [2 * n_features**0.5] * 8) * 2)
    is_a = np.array([[each["action"] == "a"] for each in given])
    joint = np.c_[np.ones(200), design * is_a, design * ~is_a]
    solved = np.linalg.solve(joint.T @ joint + penalty, joint.T @ rewards)
    expected = solved[0] + design @ solved[1:].reshape(2, -1).T
    assert estimates(session, states_of(given)) == pytest.approx(expected, abs=1e-6)


def test_clicks_are_estimated_on_a_logistic_curve_and_other_rewards_on_a_parabola():
    rng, points = np.random.default_rng(0), np.array([-2.0, 0, 2])
    x, sessions = rng.normal(size=50_000), (new_bandit("a"), new_bandit("a"))
    clicked = rng.random(len(x)) < expit(x - 3)
    for session, unit in zip(sessions, (1, 2), strict=True):
        learn_log(session, log_of({"x": x}, ["a"] * len(x), unit * clicked))
    curve, parabola = (estimates(session, [{"x": each} for each in points])[:, 0] for session in sessions)
    assert curve == pytest.approx(expit(points - 3), rel=0.2)
    assert parabola == pytest.approx(np.polyval(np.polyfit(x, 2 * clicked, 2), points), abs=1e-3)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_an_action_that_suits_the_middle_of_a_range_is_chosen_there(unit):
    rng, session = np.random.default_rng(0), new_bandit(["middle", "even"])
    ages, shown = rng.uniform(20, 70, 20_000), rng.choice(["middle", "even"], 20_000)
    chances = np.where(shown == "even", 0.05, 0.1 * np.exp(-(((ages - 45) / 12) ** 2)))
    known = np.where(rng.random(len(ages)) < 0.1, np.nan, ages * unit)
    learn_log(session, log_of({"age": known}, shown, rng.random(len(ages)) < chances))
    assert greedy(session, [{"age": age * unit} for age in (22, 45, 68)]) == ["even", "middle", "even"]


def test_a_number_with_two_values_or_a_distant_first_one_keeps_its_straight_effect():
    rng, session = np.random.default_rng(0), new_bandit("a")
    act(session, [{"far": -1e4}])
    flags, far = rng.integers(2, size=2_000), rng.normal(size=2_000)
    learn_log(session, log_of({"flag": flags * 1.0, "far": far}, ["a"] * 2_000, 3 * flags + far))
    states = [{"flag": 0, "far": -2}, {"flag": 1, "far": 0}, {"flag": 1, "far": 2}]
    assert estimates(session, states)[:, 0] == pytest.approx([-2, 3, 5], abs=0.02)


@pytest.mark.parametrize("curve", [0, 20])
def test_the_order_and_the_batching_of_rewards_change_nothing(curve):
    given, ordered, shuffled = examples(120), new_bandit("ab"), new_bandit("ab")
    for each in given:
        each["reward"] += curve * (each["state"].get("share", 0.2) - 0.5) ** 2
    learn(ordered, given)
    for each in sorted(given, key=lambda each: each["reward"]):
        learn(shuffled, [each])
    act(ordered, [{}]), act(shuffled, [{}])
    # Each prior was estimated from all 120.
    assert estimates(shuffled, states_of(given)) == pytest.approx(estimates(ordered, states_of(given)), abs=1e-7)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_change_nothing(unit):
    plain, scaled = new_bandit("ab"), new_bandit("ab")
    learn(plain, examples(100))
    learn(scaled, examples(100, income=unit))
    expected = estimates(plain, states_of(examples(20, 1)))
    assert estimates(scaled, states_of(examples(20, 1, unit))) == pytest.approx(expected, abs=1e-6)


def test_small_differences_between_large_numbers_are_seen():
    session = new_bandit("ab")
    pairs = [(step, action) for step in range(40) for action in "ab"]
    learn(
        session, [{"state": {"t": 1.8e12 + n}, "action": a, "reward": float((n < 20) == (a == "a"))} for n, a in pairs]
    )
    assert greedy(session, [{"t": 1.8e12 + 2}, {"t": 1.8e12 + 38}]) == ["a", "b"]


@pytest.mark.parametrize("through", ["a batch", "a decision", "a log"])
def test_one_wild_value_does_not_flatten_a_feature(through):
    given, session = examples(1000), new_bandit("ab")
    if through == "a decision":
        learn(session, given)
        reward(session, act(session, [{"income": 1e15}], actions=["a"]), [0])
        learn(session, examples(100, 1))
    else:
        given[0]["state"]["income"] = 1e15
        incomes, columns = [state["income"] for state in states_of(given)], zip(*map(dict.values, given), strict=True)
        log = log_of({"income": np.array(incomes)}, *list(columns)[1:])
        learn(session, given) if through == "a batch" else learn_log(session, log)
    poor, rich = estimates(session, [{"income": 41_000}, {"income": 59_000}])[:, 0]
    assert rich - poor > 0.7  # The truth is 2.


def test_what_is_unknown_counts_as_missing_and_a_greedy_call_adds_nothing():
    session = new_bandit("ab")
    learn(session, examples(100))
    before = session.describe()
    alike = [{}, {"device": "watch"}, {"device": None, "income": ""}, {"shoe": 9}]
    assert np.ptp(estimates(session, alike), axis=0).max() == 0
    assert {decision["decision_id"] for decision in act(session, alike, explore=False)} == {None}
    assert session.describe() == before


def test_a_value_is_read_as_its_feature_requires():
    session = new_bandit()
    act(session, [{"age": 30, "member": True, "zip": "10001"}])
    row = session.memory.model.features.row
    assert row({"age": "31", "member": "TRUE", "zip": 10001}) == row({"age": 31.0, "member": 1, "zip": "10001"})
    assert not row({"age": "31", "member": "TRUE", "zip": 10001})[1]
    with pytest.raises(InvalidInput, match=r"'age'.*'old'") as refused:
        act(session, [{"new": 1}, {"age": "old"}])
    assert refused.value.pointer == "/states/1"
    assert (session.describe()["decisions"], list(session.describe()["features"])) == (1, ["age", "member", "zip"])


def test_an_id_fills_its_levels_and_then_warns():
    session = new_bandit()
    act(session, [{"visitor": f"v{number}"} for number in range(150)])
    assert session.memory.model.features.n_columns == 2 + 100
    assert [warning["code"] for warning in session.describe()["warnings"]] == ["too_many_levels"]


def test_the_limits_admit_200_features_and_100_actions():
    session, rng = new_bandit(range(100)), np.random.default_rng(0)
    states = [{f"x{n}": rng.normal() if n % 4 else str(rng.integers(4)) for n in range(200)} for _ in range(5)]
    reward(session, act(session, states), [1, 0, 0, 1, 0])
    assert (len(session.describe()["features"]), session.describe()["warnings"]) == (200, [])
    with pytest.raises(OverLimit, match="250 features"):
        act(session, [{f"y{n}": 1 for n in range(51)}])
    with pytest.raises(OverLimit, match="200"):
        new_bandit(range(201))
    with pytest.raises(OverLimit, match="max_rl_bandit_values"):
        act(new_bandit("ab", limits={"max_rl_bandit_values": 2 * 6**2}), [{"x": 1, "y": 1, "z": 1}])


@pytest.mark.parametrize(("half_life", "expected"), [(None, "a"), (50, "b")])
def test_a_half_life_follows_a_world_that_changes(half_life, expected):
    session = new_bandit("ab", {"half_life": half_life, "epsilon": 1})
    for best, count in (("a", 600), ("b", 200)):
        decisions = act(session, [{}] * count)
        reward(session, decisions, [each["action"] == best for each in decisions])
    assert greedy(session, [{}]) == [expected]


def test_a_reward_weighs_by_the_age_of_its_decision_and_not_by_when_it_came():
    session = new_bandit("a", {"half_life": 10})
    decisions = act(session, [{}] * 11)
    reward(session, decisions[10:], [0])
    (update,) = reward(session, decisions[:1], [3])
    assert (update["q_before"], update["td_error"]) == (0, 3)
    assert update["q_after"] == pytest.approx((0.5 * 3 + 0) / 1.5)
