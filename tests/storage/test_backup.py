import threading
from contextlib import closing

import pytest
from typer.testing import CliRunner

from app.cli import cli
from app.storage.registry import Registry
from app.storage.sqlite import Sqlite
from app.storage.store import Store


def notes_of(database):
    return Registry(Store(database, 1), "note", lambda payload, journal: [payload, *journal])


def backup(file, folder, **env):
    return CliRunner().invoke(cli, ["backup", str(file)], env={"LEARND_DATA_DIR": str(folder), **env})


def test_a_backup_of_a_folder_in_use_is_the_state_of_one_moment(tmp_path):
    folder, done, payload = tmp_path / "a #?% folder", threading.Event(), bytes(range(256)) * 2**15
    with closing(Sqlite(folder)) as database:
        notes = notes_of(database)
        entry = notes.add({"n": 0}, payload, name="n")

        def write():
            while not done.is_set():
                notes.append(entry, {"n": entry.record["n"] + 1}, b"step")

        writer = threading.Thread(target=write)
        writer.start()
        acknowledged, result = entry.record["n"], backup(tmp_path / "learnd.db", folder)
        done.set()
        writer.join()
    assert result.exit_code == 0, result.output
    assert sorted(each.name for each in tmp_path.iterdir()) == [folder.name, "learnd.db"]
    assert (tmp_path / "learnd.db").stat().st_mode & 0o077 == 0
    with closing(Sqlite(tmp_path)) as database:
        notes = notes_of(database)
        assert notes.get("n").record["n"] >= acknowledged
        assert notes.content(notes.get("n")) == [payload, *[b"step"] * notes.get("n").record["n"]]
        assert database.read(lambda each: each.exec_driver_sql("PRAGMA auto_vacuum").scalar_one()) == 1


@pytest.mark.parametrize(
    ("file", "folder", "env", "words"),
    [
        ("copy", "nowhere", {}, "--data-dir"),
        ("data/learnd.db", "data", {}, "exists already"),
        ("nowhere/copy", "data", {}, "no folder"),
        ("copy", "data", {}, "not a database"),
        ("copy", "data", {"LEARND_DATABASE_URL": "postgresql:///name"}, "pg_dump"),
    ],
)
def test_a_backup_that_fails_says_why_and_leaves_no_file(tmp_path, file, folder, env, words):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "learnd.db").write_bytes(b"something else" * 100)
    result = backup(tmp_path / file, tmp_path / folder, **env)
    assert (result.exit_code, words in result.stderr) == (1, True), result.output
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["data", "learnd.db"]
