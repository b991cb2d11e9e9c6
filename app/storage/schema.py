"""The database's tables. A change here needs a migration, which a test enforces."""

from sqlalchemy import Column, Float, ForeignKey, Integer, LargeBinary, MetaData, String, Table, Text, UniqueConstraint

metadata = MetaData()


def _owner() -> Column[str]:
    return Column("object_id", String, ForeignKey("objects.id", ondelete="CASCADE"), nullable=False, index=True)


objects = Table(
    "objects",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("name", String),
    Column("created_at", String, nullable=False),
    Column("record", Text, nullable=False),
    UniqueConstraint("kind", "name"),
)

# An object's content, in pieces: one value in SQLite or PostgreSQL holds a gigabyte at most.
chunks = Table(
    "chunks",
    metadata,
    Column("position", Integer, primary_key=True),
    _owner(),
    Column("data", LargeBinary, nullable=False),
)

# Changes to an object since its content was last written whole.
journal = Table(
    "journal",
    metadata,
    Column("position", Integer, primary_key=True),
    _owner(),
    Column("data", LargeBinary, nullable=False),
)

held_names = Table(
    "held_names",
    metadata,
    Column("position", Integer, primary_key=True),
    _owner(),
    Column("name", String, nullable=False, index=True),
)

replies = Table(
    "replies",
    metadata,
    Column("key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("started_at", Float, nullable=False, index=True),
    Column("head", Text),
    Column("body", LargeBinary),
)
