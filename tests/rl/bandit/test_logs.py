"""Learning from a log, and scoring on one."""

import numpy as np
import pytest

from app.errors import InvalidInput
from tests.rl.bandit.bandits import act, estimates, learn, learn_log, log_of, new_bandit, patch, report


def history(n, seed, chance_of_b=lambda x: np.full(len(x), 0.2), name="log"):
    """b is clicked 30% of the time where x is positive, and otherwise 2%. a is always clicked 10% of the time."""
    rng = np.random.default_rng(seed)
    x = rng.choice([-1.0, 1.0], n)
    is_b = rng.random(n) < (chance := chance_of_b(x))
    clicks = rng.random(n) < np.where(is_b, np.where(x > 0, 0.3, 0.02), 0.1)
    return log_of({"x": x}, np.where(is_b, "b", "a"), clicks, np.where(is_b, chance, 1 - chance), name)


@pytest.fixture(scope="module")
def trained():
    session = new_bandit("ab")
    learn_log(session, history(5000, 0, name="learned"))
    return session


def scored(session, log):
    reply = session.prepare_evaluation(log)()
    return reply | {"warnings": [warning["code"] for warning in reply["warnings"]]}


def test_a_log_teaches_what_its_rows_do_one_by_one_even_if_the_bandit_changes_meanwhile():
    rng = np.random.default_rng(0)
    age, zone, actions = rng.normal(40, 9, 60), rng.choice([1.0, 2.0], 60), rng.choice(["a", "b"], 60)
    age[::7], rewards = np.nan, rng.random(60)
    states = [{"age": None if np.isnan(a) else a, "zone": z} for a, z in zip(age.tolist(), zone.tolist(), strict=True)]
    logged, told = new_bandit("ab"), new_bandit("ab")
    prepared = logged.prepare_log(log_of({"age": age, "zone": zone}, actions, rewards))()
    for session in (logged, told):
        learn(session, [{"state": {"zone": "1", "other": 3}, "action": "a", "reward": 1}])
        patch(session, actions=["c", "a", "b"])
    logged.learn_log(prepared)
    rows = zip(states, actions.tolist(), rewards.tolist(), strict=True)
    learn(told, [{"state": state, "action": action, "reward": reward} for state, action, reward in rows])
    assert estimates(logged, states) == pytest.approx(estimates(told, states))
    assert report(logged, "logged") == report(told, "logged")
    assert sum(report(logged, "decisions").values()) == 0


def test_the_truth_lies_in_the_95_percent_interval(trained):
    scores = [scored(trained, history(3000, seed)) for seed in range(1, 101)]
    assert sum(abs(each["mean_return"] - 0.2) <= 1.96 * each["standard_error"] for each in scores) >= 90
    spread = np.std([each["mean_return"] for each in scores])
    assert np.mean([each["standard_error"] for each in scores]) == pytest.approx(spread, rel=0.25)
    assert sum(bool(each["warnings"]) for each in scores) <= 2
    assert np.mean([each["logged_return"] for each in scores]) == pytest.approx(0.8 * 0.1 + 0.2 * 0.16, abs=0.003)


@pytest.mark.parametrize("chance", [0, 0.002])
def test_a_log_that_hardly_tries_the_policys_action_says_so(trained, chance):
    assert scored(trained, history(5000, 1, lambda x: np.full(len(x), chance)))["warnings"] == ["poor_coverage"]


def test_a_log_that_never_matches_has_no_score(trained):
    reply = scored(trained, history(500, 1, lambda x: (x < 0) * 1.0))
    assert (reply["mean_return"], reply["effective_rows"], reply["warnings"]) == (None, 0, ["poor_coverage"])


def test_scoring_warns_of_a_learned_log_and_of_one_without_the_features(trained):
    log = history(5000, 0, name="learned")
    assert scored(trained, log)["warnings"] == ["scored_on_learned_log"]
    bare = log_of({}, np.array(["a", "b", "z"] * 300), [1, 1, 0, 0] * 225, np.full(900, 1 / 3))
    assert scored(trained, bare)["warnings"] == ["unknown_actions", "missing_features"]


def test_a_log_with_an_unknown_action_is_refused_whole():
    session = new_bandit("a")
    act(session, [{}])
    before = session.describe()
    with pytest.raises(InvalidInput, match="does not: 'b'"):
        learn_log(session, history(100, 0))
    assert session.describe() == before
