"""A database that is shared with another application, has several hosts, or comes from an earlier version."""

import socket
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from app.errors import Gone
from app.storage.postgres import Postgres
from app.storage.registry import Registry
from app.storage.replies import Replies, Reply
from app.storage.schema import VERSION, metadata
from app.storage.store import Store


def notes_of(store):
    return Registry(store, "note", lambda payload, _: payload)


@pytest.mark.parametrize("theirs", ["ae1027a6acf", "0001"])
def test_another_applications_version_table_is_left_alone(postgres, theirs):
    url = postgres.new_database()
    postgres.sql(url, f"CREATE TABLE alembic_version AS SELECT '{theirs}' AS version_num")
    for _ in range(2):
        Postgres(url).close()
    assert postgres.sql(url, "SELECT * FROM alembic_version, learnd_version") == f"{theirs}|{VERSION}"


def test_the_first_host_that_answers_is_used(postgres):
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = postgres.new_database().replace("@", f"@127.0.0.1:{held.getsockname()[1]},")
        with closing(Postgres(url)) as database:
            port = database.read(lambda each: each.exec_driver_sql("SELECT inet_server_port()").scalar_one())
    assert port == postgres.port


def test_schema_0002_is_migrated_and_then_a_deletion_takes_its_replies_on_every_replica(postgres):
    url, later = postgres.new_database(), {"reply_objects", "drift_counts"}
    older = create_engine(url.replace("postgresql", "postgresql+psycopg"))
    with older.begin() as connection:
        metadata.create_all(connection, [table for table in metadata.sorted_tables if table.name not in later])
        connection.exec_driver_sql(
            "CREATE TABLE alembic_version AS SELECT '0002'::varchar(32) AS version_num;"
            "INSERT INTO objects VALUES ('note_1', 'note', NULL, '2020', '{}');"
            """INSERT INTO replies VALUES ('old', 'request', 1e18, '[201,[["location","/notes/note_1"]]]', 'cells')"""
        )
    older.dispose()
    with closing(Store(Postgres(url), 1)) as one, closing(Store(Postgres(url), 1)) as another:
        assert one.database.read(lambda each: compare_metadata(MigrationContext.configure(each), metadata)) == []
        replies, notes = Replies(one), notes_of(another)
        replies.finish(replies.begin("new", "request"), Reply(200, [], b"cells"), {"note_1"})
        assert [replies.begin(key, "request").body for key in ("old", "new")] == [b"cells", b"cells"]
        notes.delete(notes.get("note_1"))
        for key in ("old", "new"):
            with pytest.raises(Gone):
                replies.begin(key, "request")
    assert postgres.sql(url, "SELECT count(body), min(version_num) FROM replies, alembic_version") == f"0|{VERSION}"
