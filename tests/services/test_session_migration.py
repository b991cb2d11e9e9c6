"""Gymnasium sessions of format 1 open whole, whatever has become of Gymnasium."""

import asyncio
import gzip
import json
import sqlite3
import sys
from contextlib import closing

import gymnasium
import orjson
import pytest
from gymnasium.envs.registration import EnvSpec

from app.errors import Conflict, StorageFailed
from app.limits import Limits
from app.rl import stored_world
from app.rl.requests import ResetRequest, StepRequest
from app.services.plots.of_sessions import SessionPictures
from app.services.sessions.service import SessionService
from app.storage.sqlite import Sqlite
from app.storage.store import Store
from tests.system.compatibility.make_fixtures import GYMNASIUM, SETS

RELEASED = SETS / "440fbc3"
ANSWERS = {
    request["url"]: answer
    for request, answer in json.loads(gzip.decompress((RELEASED / "answers.json.gz").read_bytes()))
}


class FullDisk(Sqlite):
    is_full = True

    def write(self, change):
        if self.is_full:
            raise StorageFailed("Nothing was saved: the disk is full.")
        return super().write(change)


def unpack(folder):
    (folder / "learnd.db").write_bytes(gzip.decompress((RELEASED / "learnd.db.gz").read_bytes()))
    return folder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    return unpack(tmp_path)


def start(database, scenario=None):
    async def main():
        with closing(Store(database, 2**30)) as store:
            service = SessionService(store, Limits())
            try:
                if scenario:
                    await scenario(service)
            finally:
                await service.close()

    asyncio.run(main())


async def check_steps(service, names=GYMNASIUM):
    for name in names:
        now = await service.step(service.get(name), StepRequest(count=5))
        assert orjson.loads(orjson.dumps(now)) == ANSWERS[f"/v1/rl/sessions/{name}/step"]


def snapshots(folder):
    with closing(sqlite3.connect(folder / "learnd.db")) as database:
        query = "SELECT name, data FROM objects JOIN chunks ON id = object_id WHERE kind = 'session'"
        return dict(database.execute(query))


def replace_snapshot(folder, name, data):
    with closing(sqlite3.connect(folder / "learnd.db")) as database, database:
        query = "UPDATE chunks SET data = ? WHERE object_id = (SELECT id FROM objects WHERE name = ?)"
        database.execute(query, [data, name])


def test_one_start_stores_the_tables_of_sessions_that_nobody_opens(folder, monkeypatch):
    start(Sqlite(folder))
    monkeypatch.setattr(stored_world, "TABLES", {})

    async def scenario(service):
        optimum, then = await service.optimum(service.get("lake")), ANSWERS["/v1/rl/sessions/lake/optimal"]
        assert optimum["values"].tolist() == [pytest.approx(row) for row in then["values"]]
        await check_steps(service)
        pictures = await service.read(service.get("cliff"), SessionPictures.of)
        assert "".join(pictures._letters()[36:]) == "SCCCCCCCCCCG"
        for name in GYMNASIUM:
            assert (await service.reset(service.get(name), ResetRequest(forget=True)))["steps"] == 0

    start(Sqlite(folder), scenario)


def test_a_full_disk_delays_only_the_migration(folder):
    before, database = snapshots(folder), FullDisk(folder)

    async def scenario(service):
        assert snapshots(folder) == before
        database.is_full = False
        await check_steps(service)

    start(database, scenario)
    start(Sqlite(folder))
    assert {name for name, data in snapshots(folder).items() if b'"world":' in data} == set(GYMNASIUM)


def test_an_unknown_id_or_damage_loses_nothing_and_stops_nothing_else(folder, monkeypatch):
    before = snapshots(folder)
    broken = {"taxi": before["taxi"].replace(b"Taxi-v4", b"Taxi-v5"), "lake": before["lake"][:-9]}
    for name, data in broken.items():
        replace_snapshot(folder, name, data)

    async def scenario(service):
        with pytest.raises(Conflict, match=r"no world 'Taxi-v5'\. Nothing is lost"):
            await service.step(service.get("taxi"), StepRequest())
        with pytest.raises(StorageFailed, match="damaged"):
            await service.step(service.get("lake"), StepRequest())
        await check_steps(service, ["cliff"])

    start(Sqlite(folder), scenario)
    assert broken.items() <= snapshots(folder).items()

    with monkeypatch.context() as later_gymnasium:
        later_gymnasium.setitem(sys.modules, "gymnasium", gymnasium)
        taxi = "gymnasium.envs.toy_text.taxi:TaxiEnv"
        later_gymnasium.setitem(gymnasium.registry, "Taxi-v5", EnvSpec("Taxi-v5", taxi, max_episode_steps=200))
        start(Sqlite(folder))

    async def opens(service):
        steps = await service.step(service.get("taxi"), StepRequest(count=5))
        assert steps["transitions"] == ANSWERS["/v1/rl/sessions/taxi/step"]["transitions"]

    start(Sqlite(folder), opens)
