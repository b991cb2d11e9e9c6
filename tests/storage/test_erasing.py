"""What is left of a deleted object."""

import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine

from app.errors import Gone
from app.storage import sqlite
from app.storage.registry import Registry
from app.storage.replies import Replies, Reply
from app.storage.sqlite import Sqlite
from app.storage.store import Store
from app.storage.upgrade import migrate
from tests.support.server import wait_until


def notes_of(database):
    return Registry(Store(database, 1), "note", lambda payload, journal: [payload, *journal])


def marks_in(folder):
    data = b"".join(file.read_bytes() for file in folder.iterdir() if file.is_file())
    return {int(number) for number in re.findall(rb"mark(\d+)x", data)}


@pytest.fixture(autouse=True)
def without_delay(monkeypatch):
    monkeypatch.setattr(sqlite, "_ERASE_AFTER_SECONDS", 0.05)


def test_no_copy_of_a_deleted_row_stays_and_all_others_are_whole(tmp_path):
    """Among so many rows, SQLite moves some between pages, and its own secure_delete misses their old places."""
    chance, kept = random.Random(0), {}
    with closing(Sqlite(tmp_path)) as database:
        notes = notes_of(database)
        for number in range(250):
            record, payload, change = (f"mark{number}x" * chance.choice([5, 50, 300, 3000]) for _ in range(3))
            entry = notes.add({"text": record}, payload.encode(), name=f"mark{number}x")
            notes.append(entry, entry.record, change.encode())
            kept[number] = entry.id, {"text": record}, [payload.encode(), change.encode()]
            if chance.random() < 0.4:
                notes.delete(notes.get(kept.pop(chance.choice(list(kept)))[0]))
        for number in chance.sample(list(kept), len(kept) // 2):
            notes.delete(notes.get(kept.pop(number)[0]))
        wait_until(lambda: marks_in(tmp_path) == set(kept), 20)
    with closing(Sqlite(tmp_path)) as database:
        assert database.read(lambda each: each.exec_driver_sql("PRAGMA integrity_check").scalar_one()) == "ok"
        notes = notes_of(database)
        assert [(each.id, each.record, notes.content(each)) for each in notes.entries()[::-1]] == list(kept.values())


def test_erasing_waits_for_a_reader_and_holds_up_no_write(tmp_path):
    with closing(Sqlite(tmp_path)) as database, closing(sqlite3.connect(tmp_path / "learnd.db")) as reader:
        notes = notes_of(database)
        entry = notes.add({}, b"mark1x")
        reader.execute("BEGIN").execute("SELECT * FROM objects").fetchall()
        notes.delete(entry)
        first_try = database._eraser
        wait_until(lambda: database._eraser not in (first_try, None))
        notes.add({}, b"mark2x")
        assert reader.execute("SELECT data FROM chunks").fetchall() == [(b"mark1x",)]
        reader.rollback()
        wait_until(lambda: marks_in(tmp_path) == {2}, 20)


def test_a_start_erases_what_a_killed_server_left(tmp_path, monkeypatch):
    with monkeypatch.context() as killed, closing(Sqlite(tmp_path / "live")) as database:
        killed.setattr(sqlite, "erase", lambda *_: True)
        notes = notes_of(database)
        notes.delete(notes.add({}, b"mark1x"))
        for name in ("learnd.db", "learnd.db-wal"):
            (tmp_path / name).write_bytes((tmp_path / "live" / name).read_bytes())
    assert marks_in(tmp_path) == {1}
    with closing(Sqlite(tmp_path)):
        wait_until(lambda: not marks_in(tmp_path), 20)


def test_a_reply_is_not_kept_if_its_object_was_deleted_meanwhile(tmp_path):
    with closing(Sqlite(tmp_path)) as database:
        replies = Replies(Store(database, 1))
        replies.finish(replies.begin("key", "request"), Reply(201, [], b"mark1x"), {"note_deleted"})
        with pytest.raises(Gone):
            replies.begin("key", "request")
        assert not marks_in(tmp_path)


def test_the_replies_of_schema_0002_go_with_their_objects(tmp_path):
    older = create_engine(f"sqlite:///{tmp_path / 'learnd.db'}")
    with older.begin() as connection:
        migrate(connection, "0002")
        run = connection.exec_driver_sql
        for name in ("note_1", "note_2"):
            run("INSERT INTO objects VALUES (?, 'note', NULL, '2020', '{}', 0, 0)", (name,))
        for number in (1, 2, 3, 4):  # The object of the third is deleted, and the fourth made none.
            head = json.dumps([201, [["location", f"/v1/notes/note_{number}"]] * (number < 4)])
            run("INSERT INTO replies VALUES (?, 'request', 1e18, ?, ?)", (str(number), head, b"mark%dx" % number))
            run("INSERT INTO reply_chunks (key, data) VALUES (?, ?)", (str(number), b"mark%dx" % number))
    older.dispose()
    with closing(Sqlite(tmp_path)) as database:
        notes, replies = notes_of(database), Replies(Store(database, 1))
        assert [replies.begin(key, "request").body for key in "14"] == [b"mark1xmark1x", b"mark4xmark4x"]
        notes.delete(notes.get("note_1"))
        assert replies.begin("2", "request").body == b"mark2xmark2x"
        for key in "134":
            with pytest.raises(Gone):
                replies.begin(key, "request")
    assert marks_in(tmp_path) == {2}


def test_through_the_api_a_deletion_takes_its_replies_and_spares_what_was_made_from_it(api):
    def post(key, path, body, accept="application/json"):
        sent[key] = {"url": path, "json": body, "headers": {"idempotency-key": f"erasing {key}", "accept": accept}}
        return api.http.post(**sent[key]).raise_for_status()

    def gone():
        return {key for key, request in sent.items() if api.http.post(**request).status_code == 410}

    sent, rows = {}, [{"who": f"mark7001x{n}", "x": n, "y": 2 * n} for n in range(30)]
    table = post("upload", "/v1/datasets", {"rows": rows, "name": "mark7002x"}).headers["location"]
    slim = post("derive", f"{table}/derive", {"steps": [{"op": "drop", "columns": ["who"]}]}).headers["location"]
    request = {"dataset": "mark7002x", "target": "y", "features": ["x"], "algorithm": "ridge"}
    model = post("train", "/v1/regressors", request).json()["id"]
    assert "mark7001x" in post("score", f"/v1/regressors/{model}/predict", {"dataset": "mark7002x"}, "text/csv").text
    post("predict", f"/v1/regressors/{model}/predict", {"rows": [[1]]}, "text/csv")
    session = post("create", "/v1/rl/sessions", {"environment": {"kind": "line"}, "name": "mark7003x"})
    post("step", "/v1/rl/sessions/mark7003x/step", {})
    assert (gone(), marks_in(api.folder / "data")) == (set(), {7001, 7002, 7003})
    api.call("DELETE", table)
    assert gone() == {"upload", "score"}
    api.call("DELETE", session.headers["location"])
    wait_until(lambda: not marks_in(api.folder / "data"), 30)
    assert api.get(slim)["n_rows"] == 30
    assert api.post(f"/v1/regressors/{model}/predict", {"rows": [[10]]})["predictions"] == [pytest.approx(20, abs=1)]
    api.call("DELETE", f"/v1/models/{model}")
    assert gone() == set(sent) - {"derive"}
