"""The reward window, late rewards, and storage."""

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from app.errors import Conflict, InvalidInput, LearndError
from app.rl import kinds
from tests.rl.bandit.bandits import act, estimates, greedy, learn, new_bandit, patch, report, reward


def test_a_decision_takes_the_default_after_its_window_and_a_late_reward_replaces_it(clock):
    late, timely = (new_bandit("a", default_reward=-1) for _ in range(2))
    states = [{"x": x} for x in range(4)]
    decisions = act(late, states)
    reward(timely, act(timely, states), [-1, 7, -1, -1])
    clock.now += 599
    assert (report(late, "mean_reward"), late.describe()["pending_decisions"]) == ({"a": None}, 4)
    clock.now += 1
    assert (report(late, "mean_reward"), late.describe()["pending_decisions"]) == ({"a": -1}, 0)
    assert [warning["code"] for warning in late.describe()["warnings"]] == ["reward_never_found"]
    reward(late, decisions[1:2], [7])
    assert late.report() == timely.report()
    assert estimates(late, states) == pytest.approx(estimates(timely, states))


def test_a_decision_that_is_pushed_out_takes_the_default_and_no_reward(clock):
    session = new_bandit("a", default_reward=2, limits={"max_rl_pending_decisions": 3})
    decisions = act(session, [{}] * 5)
    assert (report(session, "mean_reward"), report(session, "pending_decisions")) == ({"a": 2}, {"a": 3})
    reward(session, decisions[2:3], [5])
    for decision, code in ((decisions[1], "decision_expired"), (decisions[2], "decision_rewarded")):
        with pytest.raises(Conflict) as refused:
            reward(session, [decisions[4], decision], [1, 1])
        assert (refused.value.code, refused.value.pointer) == (code, "/transitions/1")
    with pytest.raises(Conflict, match="twice"):
        reward(session, [decisions[4]] * 2, [1, 1])
    with pytest.raises(InvalidInput, match="no decision"):
        reward(session, act(new_bandit(), [{}]), [1])
    assert report(session, "mean_reward") == {"a": 3}


def test_where_only_clicks_are_reported_a_new_action_is_not_judged_by_its_clicks_alone(clock):
    session = new_bandit(["old"])
    reward(session, act(session, [{}] * 100)[:20], [1] * 20)
    clock.now += 600
    patch(session, actions=["old", "new"])
    updates = reward(session, act(session, [{}] * 100, actions=["new"])[:5], [1] * 5)
    assert all(each["held"] and each["q_after"] == each["q_before"] for each in updates)
    assert estimates(session, [{}])[0] == pytest.approx([0.2, 0.2])
    clock.now += 600
    # The prior counts as four rewards at the mean of the two rates.
    assert estimates(session, [{}])[0] == pytest.approx([(20 + 0.5) / 104, (5 + 0.5) / 104], abs=0.001)


def test_before_the_first_window_ends_an_action_with_no_clicks_is_not_favoured(clock):
    session = new_bandit(["liked", "ignored"])
    reward(session, act(session, [{}] * 200, actions=["liked"])[:20], [1] * 20)
    assert act(session, [{}])[0]["probability"] == pytest.approx(0.5, abs=0.05)


def test_memory_and_the_snapshot_stay_flat(clock):
    stored, sizes = kinds.stored(new_bandit(limits={"max_rl_pending_decisions": 100})), []
    for start in range(0, 900, 300):
        act(stored.session, [{"x": n % 5, "visitor": f"v{n}"} for n in range(start, start + 300)])
        sizes.append((len(stored.snapshot()), stored.nbytes))
    assert sizes[-1] == pytest.approx(sizes[0], rel=0.05)


STATES = st.dictionaries(st.sampled_from(["x", "y"]), st.none() | st.integers(-3, 3)) | st.fixed_dictionaries(
    {"kind": st.sampled_from(["p", "q", "名"])}
)
CALLS = st.one_of(
    st.tuples(st.just("act"), st.lists(STATES, min_size=1, max_size=4)),
    st.tuples(st.just("reward"), st.integers(1, 8)),
    st.tuples(st.just("example"), STATES),
    st.tuples(st.just("patch"), st.sampled_from(["ab", "bcd"])),
    st.tuples(st.just("wait"), st.sampled_from([200, 600])),
)


def perform(session, call, argument):
    ledger = session.memory.ledger
    try:
        if call == "act":
            return [(each["action"], round(each["probability"], 6)) for each in act(session, argument)]
        if call == "reward":
            reward(session, [{"decision_id": f"{ledger.prefix}-{ledger.issued + 1 - argument}"}], [argument])
        elif call == "example":
            learn(session, [{"state": argument, "action": "b", "reward": len(argument)}])
        elif call == "patch":
            patch(session, actions=list(argument))
    except LearndError as error:
        return error.code
    return None


def test_two_replicas_and_a_restart_go_on_as_one_session_does(clock):
    # Shrinking a failure would take minutes.
    @settings(max_examples=10, phases=[Phase.generate])
    @given(st.lists(st.tuples(CALLS, st.integers(0, 1), st.booleans()), min_size=20, max_size=30))
    def check(calls):
        def create():
            limits = {"max_rl_pending_decisions": 6}
            return new_bandit("ab", {"half_life": 20}, limits, budgets={"a": 6}, horizon=30)

        steady, first = create(), kinds.stored(create())
        snapshot, journal = first.snapshot(), []
        replicas = [first, kinds.load(snapshot, journal, steady.limits)]
        for (call, argument), index, reads in calls:
            clock.now += argument if call == "wait" else 0
            if reads:
                greedy(replicas[1 - index].session, [{"x": 1}])
            assert perform(replicas[index].session, call, argument) == perform(steady, call, argument)
            if replicas[index].needs_snapshot:
                snapshot, journal = replicas[index].snapshot(), []
                replicas[1 - index] = kinds.load(snapshot, journal, steady.limits)
            else:
                journal.append(replicas[index].journal_entry())
                replicas[1 - index].extend(journal[-1:])
        states = [{"x": 1, "y": 2}, {"kind": "p"}]
        for stored in (*replicas, kinds.load(snapshot, journal, steady.limits)):
            assert stored.session.report() == steady.report()
            assert estimates(stored.session, states) == pytest.approx(estimates(steady, states), abs=1e-6)

    check()
