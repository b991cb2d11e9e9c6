"""Replicas that start together migrate the sessions of an earlier version once."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from sqlalchemy import insert, select

from app.rl import stored_world
from app.storage import schema
from app.storage.postgres import Postgres
from app.storage.sqlite import Sqlite
from tests.services.test_session_migration import check_steps, start, unpack


def copy_objects(source, target):
    for table in (schema.kinds, schema.objects, schema.chunks, schema.journal):
        columns = [column for column in table.c if column.name != "position"]
        rows = source.execute(select(*columns).order_by(*table.primary_key)).mappings().all()
        target.execute(insert(table), rows)


def test_sessions_are_migrated_by_replicas_that_start_together(postgres, tmp_path, monkeypatch):
    url = postgres.new_database()
    with closing(Sqlite(unpack(tmp_path))) as folder, closing(Postgres(url)) as shared:
        folder.read(lambda source: shared.write(lambda target: copy_objects(source, target)))
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with ThreadPoolExecutor() as pool:
        list(pool.map(start, [Postgres(url) for _ in range(3)]))
    monkeypatch.setattr(stored_world, "TABLES", {})
    start(Postgres(url), check_steps)
