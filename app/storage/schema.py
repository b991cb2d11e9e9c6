"""The database's tables. A change here needs a migration, which a test enforces."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
)

VERSION = "0004"
"""The revision of the last migration."""

metadata = MetaData()


def _position() -> Column[int]:
    # SQLite counts only in an INTEGER, which there has 64 bits.
    return Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _count(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _owner() -> Column[str]:
    return Column("object_id", String, ForeignKey("objects.id", ondelete="CASCADE"), nullable=False, index=True)


# Every change to objects of a kind raises its revision, and holds that row until it commits. So revisions become
# visible in order, and whoever has seen one can ask for all that came after it.
kinds = Table("kinds", metadata, Column("kind", String, primary_key=True), _count("revision"), _count("last_deletion"))

objects = Table(
    "objects",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("name", String),
    Column("created_at", String, nullable=False),
    Column("record", Text, nullable=False),
    _count("revision"),
    # How often its content has changed.
    _count("edition"),
    UniqueConstraint("kind", "name"),
    Index("ix_objects_revision", "kind", "revision"),
)

# An object's content, in pieces: one value in SQLite or PostgreSQL holds a gigabyte at most.
chunks = Table("chunks", metadata, _position(), _owner(), Column("data", LargeBinary, nullable=False))

# Changes to an object since its content was last written whole.
journal = Table("journal", metadata, _position(), _owner(), Column("data", LargeBinary, nullable=False))

held_names = Table("held_names", metadata, _position(), _owner(), Column("name", String, nullable=False, index=True))

replies = Table(
    "replies",
    metadata,
    Column("key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("started_at", Float, nullable=False, index=True),
    Column("head", Text),
    Column("body", LargeBinary),
)

# The pieces of a long reply, after the first.
reply_chunks = Table(
    "reply_chunks",
    metadata,
    _position(),
    Column("key", String, ForeignKey("replies.key", ondelete="CASCADE"), nullable=False, index=True),
    Column("data", LargeBinary, nullable=False),
)

# The objects that a reply is about. It is dropped when one of them is deleted.
reply_objects = Table(
    "reply_objects",
    metadata,
    Column("key", String, ForeignKey("replies.key", ondelete="CASCADE"), primary_key=True),
    Column("object_id", String, primary_key=True, index=True),
)

# How many of the rows that a model predicted on a day fell into each bin of its sketch.
drift_counts = Table(
    "drift_counts",
    metadata,
    Column("object_id", String, ForeignKey("objects.id", ondelete="CASCADE"), primary_key=True),
    Column("day", Integer, primary_key=True, index=True),
    # The verdict on the model's last days, when rows were last added.
    Column("drifted", Boolean, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

replicas = Table(
    "replicas",
    metadata,
    Column("id", String, primary_key=True),
    _count("beats"),
    Column("leases", Text, nullable=False),
)

agreed = Table("agreed", metadata, Column("name", String, primary_key=True), Column("value", String, nullable=False))
