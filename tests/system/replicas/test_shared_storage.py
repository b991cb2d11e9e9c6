"""Registries and RL sessions on one PostgreSQL, without HTTP."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from app.errors import NotFound, StorageFailed
from app.limits import Limits
from app.rl.requests import ActRequest, LearnRequest, NewSession, StepRequest, TrainRequest
from app.services.sessions.service import SessionService
from app.storage import rows
from app.storage.database import Unavailable
from app.storage.postgres import Postgres
from app.storage.registry import Registry
from app.storage.store import Store, agree
from tests.rl.worlds import EXTERNAL, MAZE, everything, learn, new_session, step, train
from tests.support.server import wait_until
from tests.system.replicas.postgres import PASSWORD


def notes(store):
    return Registry(store, "note", lambda payload, journal: [payload, *journal])


def test_replicas_that_write_at_once_end_with_what_the_database_holds(stores):
    registries = [notes(store) for store in stores]

    def work(seed):
        registry, chance = registries[seed % 2], random.Random(seed)
        kept, deleted = set(), set()
        for _ in range(40):
            name, roll = chance.choice(["a", "b", "名", None]), chance.random()
            if roll < 0.5 or not (entries := registry.entries()):
                kept.add(registry.add({}, b"x", name=name).id)
            elif roll < 0.75:
                registry.delete(entry := chance.choice(entries))
                deleted.add(entry.id)
            else:
                with suppress(NotFound):
                    registry.rename(chance.choice(entries), name)
        return kept, deleted

    with ThreadPoolExecutor(6) as pool:
        added, deleted = (set().union(*each) for each in zip(*pool.map(work, range(6)), strict=True))
    query = "SELECT id, name FROM objects"
    stored = dict(stores[0].database.read(lambda connection: connection.exec_driver_sql(query).all()))
    assert set(stored) == added - deleted
    for registry in registries:
        registry.catch_up()
        assert {entry.id: entry.name for entry in registry.entries()} == stored
        assert {entry.id for entry in registry.named()} == {each for each, name in stored.items() if name}


def test_any_bytes_and_text_come_back_whole(stores, monkeypatch):
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 100)
    first, second = map(notes, stores)
    record, payload = {"te\0xt": "a\0b 中文 '); --"}, bytes(range(256)) * 3
    first.add(record, payload, name="100% '名'")
    second.catch_up()
    entry = second.get("100% '名'")
    assert (entry.record, second.content(entry)) == (record, [payload])
    assert second.versions("a\0b") == []


def test_replicas_agree_on_the_first_proposal(stores):
    with ThreadPoolExecutor() as pool:
        answers = set(pool.map(lambda number: agree(stores[number % 2].database, "key", str(number)), range(6)))
    assert len(answers) == 1


def test_a_backup_restores_everything_and_takes_new_writes(postgres):
    url = postgres.new_database()
    with closing(Store(Postgres(url), 1)) as store:
        notes(store).add({"n": 1}, b"kept", name="old")
    with closing(Store(Postgres(postgres.copy(url).replace("postgresql:", "postgres:")), 1)) as store:
        restored = notes(store)
        restored.add({}, b"new", name="new")
        assert [restored.content(entry) for entry in restored.entries()] == [[b"new"], [b"kept"]]


def test_a_connection_lost_at_the_commit_is_not_called_a_refusal(postgres):
    url = postgres.new_database()

    def cut_off(connection):
        backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        postgres.sql(url, f"SELECT pg_terminate_backend({backend}, 60000)")

    with closing(Postgres(url)) as database:
        with pytest.raises(Unavailable) as lost:
            database.write(cut_off)
        assert lost.value.code == "outcome_unknown"
        assert agree(database, "works", "again") == "again"


def test_a_database_that_stops_answering_holds_no_write_for_ever(postgres, monkeypatch):
    monkeypatch.setattr("app.storage.postgres._MAX_UNANSWERED_CHECKS", 8)
    with closing(Store(Postgres(postgres.new_database()), 1)) as store, ThreadPoolExecutor() as pool:
        registry = notes(store)
        with postgres.frozen(), pytest.raises(Unavailable):
            pool.submit(registry.add, {}, b"refused").result(timeout=60)
        wait_until(lambda: not pool.submit(registry.add, {}, b"taken").exception())
        assert [registry.content(entry) for entry in registry.entries()] == [[b"taken"]]


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    with pytest.raises(StorageFailed, match="LATIN1"):
        Postgres(postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0"))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda url: url.replace(PASSWORD, PASSWORD + "x"), "authentication failed"),
        (lambda url: url + "_absent", "does not exist"),
        (lambda url: url + "?nonsense=1", "nonsense"),
        (lambda url: url.replace("postgresql", "mysql"), "must look like"),
        (lambda url: url.replace(PASSWORD, f"x@{PASSWORD}"), "%40"),
        (lambda url: url.replace("@127.0.0.1", ""), "must look like"),
    ],
)
def test_a_bad_url_is_explained_in_one_line_without_its_password(postgres, change, reason):
    with pytest.raises(StorageFailed, match=reason) as refused:
        Postgres(change(postgres.url("postgres")))
    assert PASSWORD[:11] not in refused.value.detail
    assert "\n" not in refused.value.detail


def on_both(stores, scenario, **request):
    """Gives `scenario` a service and its entry on each replica, for one new session."""

    async def main():
        services = [SessionService(store, Limits()) for store in stores]
        created = await services[0].create(NewSession.model_validate(request))
        try:
            await scenario([(service, await service.current(created["id"])) for service in services])
        finally:
            for service in services:
                await service.close()

    asyncio.run(main())


@pytest.mark.parametrize("algorithm", ["q_learning", "dyna_q"])
def test_steps_and_trainings_in_turn_leave_the_table_of_one_process(stores, algorithm):
    alone, chance = new_session(MAZE, agent={"algorithm": algorithm}), random.Random(0)

    async def scenario(replicas):
        # Enough for the journal to be emptied several times behind the other replica's back.
        for _ in range(120):
            service, entry = chance.choice(replicas)
            if chance.random() < 0.1:
                train(alone, episodes=700)
                await service.start_training(entry, TrainRequest(episodes=700)).reply
            else:
                assert (await service.step(entry, StepRequest(count=7)))["transitions"] == step(alone, count=7)
        for service, entry in replicas:
            assert await service.read(entry, everything) == everything(alone)

    on_both(stores, scenario, environment=MAZE, agent={"algorithm": algorithm})


def test_a_decision_of_one_replica_is_rewarded_on_the_other(stores):
    alone = new_session(EXTERNAL)

    async def scenario(replicas):
        for number in range(30):
            (actor, acting), (learner, learning) = replicas if number % 3 else replicas[::-1]
            request = ActRequest(state=f"state {number // 2}")
            decided = await actor.act(acting, request)
            await learner.learn(learning, LearnRequest(decision_id=decided["decision_id"], reward=number))
            learn(alone, decision_id=alone.act(request)[0]["decision_id"], reward=number)
        for service, entry in replicas:
            assert await service.read(entry, everything) == everything(alone)

    on_both(stores, scenario, environment=EXTERNAL)
