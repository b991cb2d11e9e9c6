import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from app.errors import StorageFailed
from app.storage.registry import Registry
from app.storage.schema import VERSION, metadata
from app.storage.sqlite import Sqlite
from app.storage.store import Store
from app.storage.upgrade import migrate
from tests.support.server import ROOT


def test_the_migrations_build_the_declared_tables_and_keep_what_was_stored(tmp_path):
    first = create_engine(f"sqlite:///{tmp_path / 'learnd.db'}")
    with first.begin() as connection:
        migrate(connection, "0001")
        connection.exec_driver_sql("INSERT INTO objects VALUES ('note_1', 'note', 'old', '2020', '{\"n\": 1}')")
        connection.exec_driver_sql("INSERT INTO chunks VALUES (1, 'note_1', x'61')")
        connection.exec_driver_sql("INSERT INTO journal VALUES (1, 'note_1', x'62')")
    first.dispose()
    with closing(Sqlite(tmp_path)) as database:
        assert database.read(lambda each: compare_metadata(MigrationContext.configure(each), metadata)) == []
        assert database.read(lambda each: MigrationContext.configure(each).get_current_revision()) == VERSION
        notes = Registry(Store(database, 1), "note", lambda payload, journal: [payload, *journal])
        entry = notes.get("old")
        assert (entry.record, notes.content(entry)) == ({"n": 1}, [b"a", b"b"])
        notes.append(entry, {}, b"c")
        notes.unload(entry)
        assert notes.content(entry) == [b"a", b"b", b"c"]


def test_a_start_imports_neither_alembic_nor_psycopg(tmp_path):
    script = (
        "import sys, pathlib; from app.storage.store import Sqlite\n"
        "for _ in range(2): Sqlite(pathlib.Path(sys.argv[1])).close()\n"
        "print(sorted({'alembic', 'psycopg', 'sqlalchemy'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout.strip() == "['sqlalchemy']", done.stderr


def test_a_file_that_is_no_database_is_refused_in_plain_words(tmp_path):
    (tmp_path / "learnd.db").write_bytes(b"something else" * 100)
    with pytest.raises(StorageFailed, match="not a database"):
        Sqlite(tmp_path)
