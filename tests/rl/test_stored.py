import sys
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Conflict, StorageFailed
from app.limits import Limits
from app.rl import stored_world
from app.rl.agent import AgentChange
from app.rl.requests import ActRequest, TableEdit
from app.rl.stored import StoredSession
from tests.rl.worlds import EXTERNAL, LINE, MAZE, agents, everything, learn, mdps, new_session, open_grid, step, train


class Disk:
    """Saves a session as the service does."""

    def __init__(self, session):
        self.stored = StoredSession(session)
        self.save(whole=True)

    @property
    def session(self):
        return self.stored.session

    def save(self, whole=False):
        """Returns the bytes written."""
        if whole or self.stored.needs_snapshot:
            self.snapshot, self.journal = self.stored.snapshot(), []
            return len(self.snapshot)
        self.journal.append(self.stored.journal_entry())
        return len(self.journal[-1])

    def restart(self):
        self.stored = StoredSession.load(self.snapshot, self.journal, self.session.limits)


def edit(session, state, action, value):
    session.edit(TableEdit.model_validate({"cells": [{"state": state, "action": action, "value": value}]}))


def lockstep(create, calls, perform):
    """One session is saved after every call and sometimes restarted. The other never leaves memory."""
    disk, steady = Disk(create()), create()
    for call, whole, restart in calls:
        assert perform(disk.session, call) == perform(steady, call)
        disk.save(whole)
        if restart:
            disk.restart()
        assert everything(disk.session) == everything(steady)


def saved(calls):
    return st.lists(st.tuples(calls, st.sampled_from([False, False, True]), st.booleans()), min_size=4, max_size=12)


CALLS = {
    "step": lambda session: step(session, count=3),
    "train": lambda session: train(session, episodes=3),
    "thin the history": lambda session: train(session, episodes=1500),
    "reset": lambda session: session.reset(None),
    "edit": lambda session: edit(session, "s0", session.world.actions[0], 0),
    "plan": lambda session: session.set_agent(session.agent.changed(AgentChange(algorithm="dyna_q", epsilon=0.5))),
}


@given(mdps(), agents(), saved(st.sampled_from(list(CALLS))))
def test_a_restart_changes_nothing(world, agent, calls):
    lockstep(lambda: new_session(world, agent=agent, max_steps=4), calls, lambda session, call: CALLS[call](session))


@given(agents(), saved(st.tuples(st.sampled_from(["x", "y", "1", 1, 2]), st.integers(0, 4))))
def test_a_restart_keeps_new_states_and_pending_decisions(agent, calls):
    issued = {}

    def act_and_reward_an_earlier_one(session, call):
        state, age = call
        decision = session.act(ActRequest(state=state))[0]
        own = issued.setdefault(id(session.limits), [])
        own.append(decision.pop("decision_id"))
        try:
            return decision, learn(session, decision_id=own[-1 - age % len(own)], reward=age, next_state="y")
        except Conflict as error:
            return decision, error.code

    def create():
        return new_session(EXTERNAL, Limits(max_rl_pending_decisions=2), agent=agent)

    lockstep(create, calls, act_and_reward_an_earlier_one)


def test_the_bytes_of_a_step_do_not_grow_with_the_table():
    written = []
    for side in (8, 200):
        disk = Disk(new_session(open_grid(side), agent={"initial_q": "random"}))
        written.append(sum(step(disk.session) and disk.save() for _ in range(600)))
        assert len(repr(disk.session.describe())) < 1000
    assert written[1] <= written[0] < 600 * 1000


def test_the_journal_stays_bounded():
    disk = Disk(new_session(MAZE))
    for _ in range(600):
        step(disk.session)
        disk.save()
    assert len(disk.journal) < 300


def test_a_lowered_limit_does_not_lock_a_session_away():
    disk = Disk(new_session(MAZE))
    assert step(StoredSession.load(disk.snapshot, [], Limits(max_rl_cells=1)).session)


@pytest.mark.parametrize("world", ["FrozenLake8x8-v1", "CliffWalkingSlippery-v1", "Taxi-v4"])
def test_a_gymnasium_session_loads_and_forgets_without_gymnasium(world, monkeypatch):
    saved, steady, fresh = (new_session({"kind": "gymnasium", "id": world}) for _ in range(3))
    assert step(saved, count=50) == step(steady, count=50)
    disk = Disk(saved)
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.setattr(stored_world, "TABLES", {})
    disk.restart()
    for loaded, expected in ((disk.session, steady), (disk.session.as_created(), fresh)):
        assert step(loaded, count=500) == step(expected, count=500)
        assert everything(loaded) == everything(expected)


def test_a_damaged_transition_table_is_not_loaded():
    snapshot = bytearray(Disk(new_session({"kind": "gymnasium", "id": "Taxi-v4"})).snapshot)
    snapshot[-500] ^= 1
    with pytest.raises(zlib.error):
        StoredSession.load(bytes(snapshot), [], Limits())


def test_a_newer_format_is_refused():
    snapshot = Disk(new_session(LINE)).snapshot.replace(b'"format":3', b'"format":4')
    with pytest.raises(StorageFailed, match="newer learnd"):
        StoredSession.load(snapshot, [], Limits())
