"""`actions`, `next_actions`, `states` and `explore`, in a table and on tiles."""

from collections import Counter

import pytest
from pydantic import ValidationError
from pytest import approx

from app.errors import InvalidInput
from app.rl.requests import ActRequest
from app.rl.stored import StoredSession
from tests.rl.worlds import greedy, learn, new_session

TABLE = {"kind": "external", "actions": ["a", "b", "c"]}
both = pytest.mark.parametrize(
    ("world", "here", "there"), [(TABLE, "s", "t"), (TABLE | {"ranges": [[0, 1]]}, [0], [1])]
)


def taught(world, state, **agent):
    session = new_session(world, agent={"alpha": 1, "gamma": 1, "epsilon": 0.4} | agent)
    learn(
        session, transitions=[{"state": state, "action": a, "reward": r} for a, r in zip("abc", (1, 9, 3), strict=True)]
    )
    return session


@both
def test_the_probabilities_are_the_frequencies_among_the_allowed_actions(world, here, there):
    decisions = taught(world, here).act(ActRequest(states=[here] * 2000, actions=["a", "c"]))
    assert {each["action"]: each["probability"] for each in decisions} == approx({"a": 0.2, "c": 0.8})
    assert Counter(each["action"] for each in decisions)["a"] / 2000 == approx(0.2, abs=0.04)


@both
def test_several_states_are_decided_as_one_at_a_time(world, here, there):
    states, single = [here, there] * 10, taught(world, here)
    together = taught(world, here).act(ActRequest(states=states))
    assert [each["action"] for each in together] == [single.act(ActRequest(state=each))[0]["action"] for each in states]
    assert single.act(ActRequest(states=[])) == []


@both
def test_a_greedy_or_refused_call_changes_nothing(world, here, there):
    session = taught(world, here)
    before = StoredSession(session).snapshot()
    assert greedy(session, here) == {
        "decision_id": None,
        "action": "b",
        "probability": 1,
        "explored": False,
        "value": 9,
    }
    assert greedy(session, here, actions=["a", "c"])["action"] == "c"
    assert greedy(session, there, actions=["c", "b"])["action"] == "b"
    for request, pointer in [
        ({"states": [there, [1, 2]]}, "/states/1"),
        ({"state": there, "actions": ["z"]}, "/actions"),
    ]:
        with pytest.raises(InvalidInput) as refused:
            session.act(ActRequest(**request))
        assert refused.value.pointer == pointer
    assert StoredSession(session).snapshot() == before


@both
@pytest.mark.parametrize(
    ("algorithm", "targets"), [("q_learning", [3, 9]), ("expected_sarsa", [2.6, 5.4 + 0.4 * 13 / 3])]
)
def test_the_next_state_is_worth_what_its_allowed_actions_are(world, here, there, algorithm, targets):
    move = {"state": here, "action": "a", "reward": 0, "next_state": there}
    taken = learn(taught(world, there, algorithm=algorithm), transitions=[move | {"next_actions": ["a", "c"]}, move])
    assert [each["target"] for each in taken] == approx(targets)


def test_dyna_q_does_not_replay_a_step_as_if_all_were_allowed():
    session = taught(TABLE, "t", algorithm="dyna_q", planning_steps=100)
    learn(session, state="s", action="a", reward=0, next_state="t", next_actions=["a"])
    assert greedy(session, "s")["value"] == 1


def test_no_next_action_is_left_only_at_the_end():
    move = {"state": "s", "action": "a", "reward": 1, "next_state": "t", "next_actions": []}
    assert learn(new_session(TABLE), **move, terminated=True)[0]["target"] == 1
    with pytest.raises(ValidationError, match="must be `terminated`"):
        learn(new_session(TABLE), **move)


def test_an_action_must_be_both_offered_and_allowed():
    session = new_session({"kind": "tic_tac_toe"})
    assert {each["action"] for each in session.act(ActRequest(states=["XO......."] * 50, actions=[1, 2, 3]))} == {2, 3}
    with pytest.raises(InvalidInput, match="none of the allowed"):
        greedy(session, "XO.......", actions=[0, 1])
    with pytest.raises(InvalidInput, match="none of the allowed"):
        learn(session, state="X........", action=1, reward=0, next_state="XO.......", next_actions=[0])
