from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.limits import Limits
from app.rl import views
from tests.rl.reference import ReferenceAgent, splitmix64
from tests.rl.worlds import EXTERNAL, LINE, agents, everything, learn, mdp, mdps, new_session, step, train

seeds = st.integers(0, 2**32 - 1)


def test_the_reference_generator_is_splitmix64():
    assert next(splitmix64(0)) == 0xE220A8397B1DCDAF


@given(mdps(), agents(initial=(0, 2.5)), seeds)
def test_the_compiled_loop_equals_plain_python(world, agent, seed):
    session, reference = new_session(world, agent=agent, seed=seed, max_steps=7), ReferenceAgent(world, agent, 7, seed)
    for taken in step(session, count=60):
        *expected, q_after = reference.step()
        assert [taken[key] for key in ("state", "action", "next_state", "terminated", "explored")] == expected
        assert taken["q_after"] == pytest.approx(q_after)
        assert taken["td_error"] == taken["target"] - taken["q_before"]
    table = views.q_table(session)
    for (state, action), value in reference.q.items():
        assert table["values"][table["states"].index(state), table["actions"].index(action)] == pytest.approx(value)


@given(mdps(), agents(), seeds)
def test_stepping_batching_and_training_agree(world, agent, seed):
    trained, batched, single = (new_session(world, agent=agent, seed=seed, max_steps=9) for _ in range(3))
    steps = train(trained, episodes=8)["steps"]
    assert step(batched, count=steps) == [step(single)[0] for _ in range(steps)]
    assert everything(trained) == everything(batched) == everything(single)


@given(mdps(), agents(algorithms=("q_learning", "expected_sarsa")), seeds)
def test_learning_from_steps_equals_taking_them(world, agent, seed):
    stepped, taught = (new_session(world, agent=agent, seed=seed, max_steps=5) for _ in range(2))
    fields = ("state", "action", "reward", "next_state", "terminated", "truncated")
    learn(taught, transitions=[{key: taken[key] for key in fields} for taken in step(stepped, count=40)])
    assert everything(taught) == everything(stepped)


def test_random_initial_values_do_not_depend_on_batching():
    batched, single = (new_session(EXTERNAL, agent={"initial_q": "random"}) for _ in range(2))
    moves = [{"state": number, "action": "a", "reward": 0, "next_state": number + 1} for number in range(20)]
    learn(batched, transitions=moves)
    for move in moves:
        learn(single, **move)
    assert everything(batched) == everything(single)
    untouched = views.values(single)[:, 1]
    assert len(set(untouched)) == 21
    assert abs(untouched).max() <= 0.01


def test_expected_sarsa_by_hand():
    session = new_session(EXTERNAL, agent={"algorithm": "expected_sarsa", "alpha": 1, "gamma": 0.5, "epsilon": 0.2})
    learn(session, state="t", action="a", reward=10)
    (update,) = learn(session, state="s", action="a", reward=1, next_state="t")
    assert update["target"] == pytest.approx(1 + 0.5 * (0.9 * 10 + 0.1 * 0))


def test_the_rate_falls_with_visits():
    session = new_session(EXTERNAL, agent={"alpha": "visits"})
    updates = learn(session, transitions=[{"state": 1, "action": "a", "reward": reward} for reward in (4, 0)])
    assert [update["q_after"] for update in updates] == pytest.approx([4, 4 - 4 * 2**-0.6])


def test_ties_are_broken_evenly():
    session = new_session({"kind": "grid", "map": ["S"]}, agent={"epsilon": 0})
    counts = Counter(taken["action"] for taken in step(session, count=4000))
    assert list(counts.values()) == pytest.approx([1000] * 4, abs=100)


def test_dyna_q_learns_from_fewer_episodes():
    plain, planning = (new_session(LINE, agent={"algorithm": name}) for name in ("q_learning", "dyna_q"))
    for session in (plain, planning):
        train(session, episodes=2)
    assert views.values(plain)[0, 1] == 0
    assert views.values(planning)[0, 1] > 1


def test_dyna_q_plans_with_the_odds_and_not_the_last_outcome():
    world = mdp(("s", "bet", "won", 0.25, 8, True), ("s", "bet", "lost", 0.75, 0, True))
    session = new_session(world, agent={"algorithm": "dyna_q", "planning_steps": 1000, "alpha": 0.005})
    train(session, episodes=2000)
    assert views.values(session)[0, 0] == pytest.approx(2, abs=0.6)


@pytest.mark.parametrize("max_cells", [1000, 104])
def test_dyna_q_does_not_plan_with_a_pair_that_it_cannot_model(max_cells):
    session = new_session(EXTERNAL, Limits(max_rl_cells=max_cells), agent={"algorithm": "dyna_q", "alpha": 1})
    moves = [
        {"state": state, "action": "a", "reward": end, "next_state": end, "terminated": True}
        for state in range(4)
        for end in range(50)
    ]
    learn(session, transitions=moves)
    assert views.values(session)[:4, 0].tolist() == [49] * 4


def test_history_is_thinned_evenly_and_keeps_the_latest_episode():
    session = new_session(LINE, agent={"epsilon": {"schedule": "linear", "start": 1, "end": 0, "episodes": 10**6}})
    train(session, episodes=2000)
    whole = views.history(session, slice(None))["items"]
    assert [row["episode"] for row in whole] == list(range(1, 2001))
    assert sum(row["steps"] for row in whole) == session.describe()["steps"]
    train(session, episodes=98_000)
    thinned = views.history(session, slice(None))
    assert [row["episode"] for row in thinned["items"]] == [*range(1, 100_000, 64), 100_000]
    assert thinned["items"][:32] == whole[::64]
    assert thinned["items"][-1]["epsilon"] == pytest.approx(1 - 99_999 / 10**6)
