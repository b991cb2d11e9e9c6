from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Conflict, NotFound, StorageFailed
from app.storage import registry as registry_module
from app.storage.database import Database
from app.storage.registry import Registry
from app.storage.replies import Replies
from app.storage.schema import metadata


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path)) as opened:
        yield opened


def notes(database):
    return Registry(database, "note", lambda payload, changes: [payload, *changes])


def run_sql(database, statement):
    database.write(lambda connection: connection.exec_driver_sql(statement).close())


def test_the_migrations_build_the_declared_tables(database):
    assert database.read(lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)) == []


@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "rename", "delete"]), st.integers(0, 9), st.sampled_from(["a", "名", None]))
    )
)
def test_memory_and_database_agree_on_names(operations):
    with closing(Database(None)) as database:
        live, holders = notes(database), {}
        for operation, pick, name in operations:
            entries = live.entries()
            entry = entries[pick % len(entries)] if entries and operation != "add" else live.add({}, b"x", name=name)
            holders = {held: holder for held, holder in holders.items() if holder != entry.id}
            if operation == "delete" and entries:
                live.delete(entry)
                continue
            live.rename(entry, name)
            holders[name] = entry.id
        holders.pop(None, None)
        for each in (live, notes(database)):
            assert {entry.name: entry.id for entry in each.entries() if entry.name} == holders
            assert {name: found.id for name in ("a", "名") if (found := each.find(name))} == holders


def test_content_comes_back_whole_with_its_journal(database, monkeypatch):
    monkeypatch.setattr(registry_module, "_CHUNK_BYTES", 4)
    live = notes(database)
    entry = live.add({"n": 0}, b"several chunks")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: live.append(entry, {"n": 1}, bytes([number])), range(40)))
    reopened = notes(database)
    payload, *changes = reopened.content(reopened.get(entry.id))
    assert (payload, sorted(changes)) == (b"several chunks", [bytes([number]) for number in range(40)])
    live.replace(entry, {"n": 2}, b"new")
    assert live.content(entry) == [b"new"]
    live.delete(entry)
    with pytest.raises(NotFound):
        live.append(entry, {}, b"late")


def test_an_older_entry_that_finishes_last_does_not_take_the_name(database):
    live = notes(database)
    older, newer = live.add({}), live.add({})
    live.replace(newer, {}, b"x", name="n")
    live.replace(older, {}, b"x", name="n")
    assert live.get("n") is newer


def test_a_full_disk_changes_nothing(database):
    live = notes(database)
    kept = live.add({}, b"x", name="n")
    run_sql(database, "PRAGMA max_page_count = 40")
    with pytest.raises(StorageFailed, match="full"):
        live.add({}, bytes(2**20), name="n")
    assert [each.get("n").id for each in (live, notes(database))] == [kept.id] * 2
    assert live.entries() == [kept]


def test_a_folder_in_use_or_from_a_newer_version_is_refused(tmp_path):
    with closing(Database(tmp_path)) as database:
        with pytest.raises(StorageFailed, match="Another learnd"):
            Database(tmp_path)
        run_sql(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageFailed, match="newer learnd"):
        Database(tmp_path)


def test_a_request_that_was_cut_off_is_not_run_again(database):
    assert Replies(database).begin("key", "request") is None
    with pytest.raises(Conflict, match="cut off"):
        Replies(database).begin("key", "request")
