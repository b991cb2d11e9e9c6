"""Calls that wait for a session together share a commit, and nothing else."""

import asyncio

import pytest

from app.errors import Conflict, InvalidInput, StorageFailed
from app.rl.requests import ActRequest, LearnRequest, StepRequest
from tests.rl.worlds import everything
from tests.services.test_sessions import run


def together(*calls):
    return asyncio.gather(*calls, return_exceptions=True)


def test_calls_that_wait_together_are_saved_once_and_answered_as_if_alone():
    async def scenario(service, _, grouped, alone):
        replies = await together(*(service.step(grouped, StepRequest()) for _ in range(20)))
        assert grouped.edition == 1
        assert [reply["session"]["steps"] for reply in replies] == list(range(1, 21))
        for reply in replies:
            assert reply["transitions"] == (await service.step(alone, StepRequest()))["transitions"]
        grouped.loaded = None
        assert await service.read(grouped, everything) == await service.read(alone, everything)

    run(scenario)


def test_a_refusal_and_a_crash_cost_only_their_own_calls():
    def crash(session):
        session.step(StepRequest(count=9))
        raise ZeroDivisionError

    async def scenario(service, _, grouped, alone):
        first, refused, crashed, last = await together(
            service.step(grouped, StepRequest()),
            service.step(grouped, StepRequest(action="fly")),
            service._turns.change(grouped, crash),
            service.step(grouped, StepRequest()),
        )
        assert (type(refused), type(crashed)) == (InvalidInput, ZeroDivisionError)
        expected = await service.step(alone, StepRequest(count=2))
        assert first["transitions"] + last["transitions"] == expected["transitions"]
        assert await service.read(grouped, everything) == await service.read(alone, everything)

    run(scenario)


def test_nothing_is_acknowledged_when_the_commit_fails():
    async def scenario(service, database, entry, _):
        act = ActRequest(state=0)
        reward = LearnRequest(decision_id=(await service.act(entry, act))["decision_id"], reward=1)
        database.failing = True
        outcomes = await together(service.act(entry, act), service.learn(entry, reward), service.learn(entry, reward))
        assert [type(outcome) for outcome in outcomes] == [StorageFailed] * 3
        database.failing = False
        assert (await service.learn(entry, reward))["session"]["pending_decisions"] == 0
        with pytest.raises(Conflict):
            await service.learn(entry, reward)

    run(scenario)


def test_a_caller_that_leaves_does_not_disturb_the_others():
    async def scenario(service, _, entry, __):
        leaving, staying = (asyncio.create_task(service.step(entry, StepRequest())) for _ in range(2))
        await asyncio.sleep(0)
        leaving.cancel()
        assert (await staying)["session"]["steps"] == 2

    run(scenario)
