"""What HTTP cannot provoke: writes that fail, and sessions that leave memory."""

import asyncio

import pytest

from app.errors import Busy, Conflict, StorageFailed
from app.limits import Limits
from app.rl.requests import NewSession, ResetRequest, StepRequest, TrainRequest
from app.services.sessions.service import SessionService
from app.storage.registry import Registry
from app.storage.sqlite import Sqlite
from app.storage.store import Store
from tests.rl.worlds import MAZE, everything

ENDLESS = TrainRequest(episodes=10**12, max_seconds=600)


class FailingDatabase(Sqlite):
    failing = False

    def write(self, change):
        if self.failing:
            raise StorageFailed("Nothing was saved: the disk is full.")
        return super().write(change)


def run(scenario, **limits):
    """Gives `scenario` the service, its database, and two sessions that are alike."""

    async def main():
        database = FailingDatabase(None)
        service = SessionService(Store(database, 2**30), Limits(**limits))
        request = NewSession.model_validate({"environment": MAZE, "agent": {"algorithm": "dyna_q"}})
        twins = [service.get((await service.create(request))["id"]) for _ in range(2)]
        try:
            await scenario(service, database, *twins)
        finally:
            await service.close()
            database.close()

    asyncio.run(main())


@pytest.mark.parametrize(
    "call",
    [
        lambda service, entry: service.step(entry, StepRequest(count=5)),
        lambda service, entry: service.start_training(entry, TrainRequest(episodes=50)).reply,
        lambda service, entry: service.reset(entry, ResetRequest(forget=True)),
    ],
)
def test_a_failed_write_changes_nothing(call):
    async def scenario(service, database, failed, spared):
        for entry in (failed, spared):
            await service.step(entry, StepRequest(count=30))
        database.failing = True
        with pytest.raises(StorageFailed):
            await call(service, failed)
        database.failing = False
        for entry in (failed, spared):
            await service.step(entry, StepRequest(count=30))
        assert await service.read(failed, everything) == await service.read(spared, everything)

    run(scenario)


def test_a_training_does_not_claim_what_a_failed_write_lost():
    async def scenario(service, database, entry, _):
        training = service.start_training(entry, ENDLESS)
        while not training.training.steps:
            await asyncio.sleep(0.001)
        database.failing = True
        with pytest.raises(StorageFailed):
            await service.step(entry, StepRequest())
        database.failing = False
        with pytest.raises(Conflict, match="lost"):
            await training.reply
        assert (await service.describe_now(entry))["steps"] == 0

    run(scenario)


def test_idle_sessions_leave_memory_and_come_back_the_same():
    async def scenario(service, _, first, second):
        for _ in range(3):
            for entry in (first, second):
                await service.step(entry, StepRequest(count=10))
        assert first.loaded is None
        assert await service.read(second, everything) == await service.read(first, everything)

    run(scenario, max_rl_loaded_bytes=1)


def test_a_stored_warning_can_still_be_translated():
    async def scenario(service, database, *_):
        request = NewSession.model_validate({"environment": {"kind": "line", "length": 50}, "max_steps": 1})
        entry = service.get((await service.create(request))["id"])
        await service.step(entry, StepRequest())
        reopened = Registry(Store(database, 2**30), "session", load=None)
        (warning,) = reopened.get(entry.id).record["warnings"]
        assert "({reward:g}, {where})" in warning["detail"].template
        assert warning["detail"].arguments["reward"] == 10
        assert warning["detail"].arguments["where"].template == "at its goal"

    run(scenario)


def test_trainings_are_limited_and_closing_saves_them():
    async def scenario(service, _, first, second):
        training = service.start_training(first, ENDLESS)
        with pytest.raises(Busy, match="max_rl_trainings"):
            service.start_training(second, ENDLESS)
        await service.close()
        assert training.reply.result()["stopped"] == "request"

    run(scenario, max_rl_trainings=1)
