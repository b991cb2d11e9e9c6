"""In an external world, an action that always ends the episode is worth the mean of its rewards."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from app.limits import Limits
from app.rl import views
from app.rl.agent import AgentChange
from app.rl.requests import ActRequest
from app.rl.stored import StoredSession
from tests.rl.test_stored import Disk
from tests.rl.worlds import EXTERNAL, LINE, learn, new_session


def values(session):
    return views.q_table(session)["values"].tolist()


def rewards(*amounts, action="a", **fields):
    return [{"state": "s", "action": action, "reward": amount, **fields} for amount in amounts]


def by_visits(targets, value=0.0, first=1):
    for n, target in enumerate(targets, first):
        value += n**-0.6 * (target - value)
    return value


@pytest.mark.parametrize("agent", [{}, {"initial_q": 5}, {"algorithm": "dyna_q"}, {"algorithm": "expected_sarsa"}])
def test_clicks_may_come_first_or_last(agent):
    log = rewards(*[1] * 10) + rewards(1, action="b") + rewards(*[0] * 90) + rewards(*[0] * 99, action="b")
    for order in (log, log[::-1]):
        session = new_session(EXTERNAL, agent=agent)
        learn(session, transitions=order)
        assert values(session) == [approx([0.1, 0.01])]


def test_the_state_in_which_an_episode_ends_makes_no_difference():
    session = new_session(EXTERNAL, agent={"algorithm": "dyna_q"})
    learn(session, transitions=rewards(9, next_state="won", terminated=True) + rewards(0, 0))
    assert values(session)[0][0] == approx(3)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans(), st.booleans()), min_size=1, max_size=12), st.randoms())
def test_decisions_in_any_order_across_restarts_and_on_a_replica(calls, random):
    disk = Disk(new_session(EXTERNAL))
    decisions = [disk.session.act(ActRequest(state="s"))[0] for _ in calls]
    random.shuffle(decisions)
    disk.save()
    replica, paid = StoredSession.load(disk.snapshot, disk.journal, Limits()), {"a": [], "b": []}
    for decision, (reward, whole, restart) in zip(decisions, calls, strict=True):
        (step,) = learn(disk.session, decision_id=decision["decision_id"], reward=reward)
        (seen := paid[decision["action"]]).append(reward)
        assert step["q_after"] == approx(step["q_before"] + step["td_error"] / len(seen)) == np.mean(seen)
        disk.save(whole)
        if disk.journal:
            replica.extend(disk.journal[-1:])
        else:
            replica = StoredSession.load(disk.snapshot, [], Limits())
        if restart:
            disk.restart()
    assert values(disk.session) == values(replica.session) == [approx([np.mean(each or 0) for each in paid.values()])]


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("truncated", [False, True])
def test_one_step_that_goes_on_ends_the_averaging_of_its_action_alone(whole, truncated):
    disk = Disk(new_session(EXTERNAL))
    learn(disk.session, transitions=rewards(4, 2) + rewards(1, next_state="t", truncated=truncated))
    disk.save(whole)
    disk.restart()
    learn(disk.session, transitions=rewards(8) + rewards(1, 0, 0, action="b"))
    assert values(disk.session)[0] == approx([by_visits([1, 8], value=3, first=3), 1 / 3])


@pytest.mark.parametrize(("alpha", "expected"), [("visits", by_visits([1, 0, 0])), (0.5, 0.125)])
def test_a_given_alpha_is_used_as_it_is(alpha, expected):
    disk = Disk(new_session(EXTERNAL, agent={"alpha": alpha}))
    disk.restart()
    for session in (disk.session.as_created(), disk.session):
        learn(session, transitions=rewards(1, 0, 0))
        assert values(session)[0][0] == approx(expected)


def test_only_an_external_world_averages_by_default():
    disk = Disk(new_session(EXTERNAL))
    disk.restart()
    assert disk.session.as_created().describe()["agent"]["alpha"] == "average"
    assert new_session(LINE).describe()["agent"]["alpha"] == "visits"


def test_the_padding_of_an_older_format_means_nothing():
    disk = Disk(new_session(EXTERNAL, agent={"alpha": "visits"}))
    learn(disk.session, transitions=rewards(6))
    disk.session.learner.cells["continued"] = True
    session = StoredSession.load(disk.stored.snapshot().replace(b'"format":3', b'"format":1'), [], Limits()).session
    session.set_agent(session.agent.changed(AgentChange(alpha="average")))
    learn(session, transitions=rewards(0, 0))
    assert values(session)[0][0] == approx(2)
