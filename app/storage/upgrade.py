"""Brings a database's tables up to date."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from app.errors import StorageFailed
from app.messages import tr
from app.storage.schema import VERSION, metadata

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def upgrade(connection: Connection) -> None:
    if not inspect(connection).has_table(_version.name):
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(insert(_version), {"version_num": VERSION})
    elif (found := connection.execute(select(_version)).scalar_one()) > VERSION:
        raise StorageFailed(
            tr("The database was written by a newer learnd (schema {version}); upgrade to open it.", version=found)
        )
    elif found < VERSION:
        migrate(connection)


def migrate(connection: Connection, version: str = "head") -> None:
    # Imported here because that takes a good part of a start, and few starts need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    command.upgrade(config, version)
