"""Brings a database's tables up to date."""

from pathlib import Path

from sqlalchemy import Column, Connection, MetaData, String, Table, insert, inspect, select

from app.errors import StorageFailed, listed
from app.messages import tr
from app.storage.schema import VERSION, held_names, metadata

_USUAL_TABLE, _OWN_TABLE = "alembic_version", "learnd_version"


def upgrade(connection: Connection) -> None:
    has_table = inspect(connection).has_table
    version = Table(_version_table(connection), MetaData(), Column("version_num", String(32), primary_key=True))
    if not has_table(version.name):
        if taken := [name for name in metadata.tables if has_table(name)]:
            raise StorageFailed(
                tr(
                    "Another application has tables named {names} here. Give learnd a database or a schema of its own.",
                    names=listed(taken),
                )
            )
        metadata.create_all(connection, checkfirst=False)
        version.create(connection)
        connection.execute(insert(version), {"version_num": VERSION})
    elif (found := connection.execute(select(version)).scalar_one()) > VERSION:
        raise StorageFailed(
            tr("The database was written by a newer learnd (schema {version}); upgrade to open it.", version=found)
        )
    elif found < VERSION:
        migrate(connection)


def migrate(connection: Connection, version: str = "head") -> None:
    # Imported here because that takes a good part of a start, and few starts need it.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": _version_table(connection)})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    command.upgrade(config, version)


def _version_table(connection: Connection) -> str:
    """Names the table with the schema's version. Alembic's usual one is left to other applications where they may be.

    A database of learnd's that has its version in the usual table keeps it there, where an older learnd looks.
    """
    has_table = inspect(connection).has_table
    if has_table(_OWN_TABLE):
        return _OWN_TABLE
    is_usual = has_table(held_names.name) if has_table(_USUAL_TABLE) else connection.dialect.name == "sqlite"
    return _USUAL_TABLE if is_usual else _OWN_TABLE
