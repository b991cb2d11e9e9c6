from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import Busy, Conflict, NotFound, StorageFailed
from app.storage import rows
from app.storage.registry import Registry
from app.storage.replies import Attempt, Replies, Reply
from app.storage.sqlite import Sqlite
from app.storage.store import Store


@pytest.fixture
def database(tmp_path):
    with closing(Sqlite(tmp_path)) as opened:
        yield opened


def notes(database):
    return Registry(Store(database, 2**30), "note", lambda payload, changes: [payload, *changes])


def run_sql(database, statement):
    database.write(lambda connection: connection.exec_driver_sql(statement).close())


@given(
    st.lists(
        st.tuples(st.sampled_from(["add", "rename", "delete"]), st.integers(0, 9), st.sampled_from(["a", "名", None]))
    )
)
def test_memory_and_database_agree_on_names(operations):
    with closing(Sqlite(None)) as database:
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
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 4)
    live = notes(database)
    entry = live.add({"n": 0}, b"several chunks")
    others = [live.add({}, b"x") for _ in range(7)]
    changes = [bytes([number]) for number in range(10)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda each: [live.append(each, {"n": 1}, change) for change in changes], [entry, *others]))
    reopened = notes(database)
    assert reopened.content(reopened.get(entry.id)) == [b"several chunks", *changes]
    assert [reopened.content(reopened.get(each.id)) for each in others] == [[b"x", *changes]] * 7
    live.replace(entry, {"n": 2}, b"new", [])
    live.unload(entry)
    assert live.content(entry) == [b"new"]
    live.delete(entry)
    with pytest.raises(NotFound):
        live.append(entry, {}, b"late")


def test_an_older_entry_that_finishes_last_does_not_take_the_name(database):
    live = notes(database)
    older, newer = live.add({}), live.add({})
    live.replace(newer, {}, b"x", [], name="n")
    live.replace(older, {}, b"x", [], name="n")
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
    with closing(Sqlite(tmp_path)) as database:
        with pytest.raises(StorageFailed, match="Another learnd"):
            Sqlite(tmp_path)
        run_sql(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StorageFailed, match="newer learnd"):
        Sqlite(tmp_path)


def test_a_request_that_was_cut_off_is_not_run_again(database):
    assert isinstance(Replies(Store(database, 1)).begin("key", "request"), Attempt)
    with pytest.raises(Conflict, match="cut off"):
        Replies(Store(database, 1)).begin("key", "request")


def test_a_refusal_frees_its_key_even_if_the_disk_filled_meanwhile(database):
    replies = Replies(Store(database, 1))
    attempt = replies.begin("key", "request")
    run_sql(database, "PRAGMA query_only = ON")
    with pytest.raises(StorageFailed):
        replies.forget(attempt)
    replies.release(attempt)
    with pytest.raises(StorageFailed):
        replies.begin("key", "request")
    run_sql(database, "PRAGMA query_only = OFF")
    assert isinstance(replies.begin("key", "request"), Attempt)
    assert replies.begin("key", "request") is None


def test_a_long_reply_is_kept_in_pieces(database, monkeypatch):
    monkeypatch.setattr(rows, "_CHUNK_BYTES", 4)
    replies, reply = Replies(Store(database, 1)), Reply(201, [("location", "/there")], b"a reply of many pieces")
    replies.finish(replies.begin("key", "request"), reply, set())
    assert replies.begin("key", "request") == reply
    assert database.read(lambda connection: connection.exec_driver_sql("SELECT body FROM replies").scalar()) == b"a re"


def test_changed_content_cannot_undo_a_change_that_it_has_not_seen(database):
    first = notes(database)
    written = first.add({}, b"x", [b"x"])
    second = notes(database)
    stale = second.content(read := second.get(written.id))
    first.append(written, {}, b"y")
    with pytest.raises(Busy):
        second.append(read, {}, b"z")
    with pytest.raises(Busy):
        second.replace(read, {}, b"z", stale)
    first.unload(written)
    assert first.content(written) == [b"x", b"y"]
