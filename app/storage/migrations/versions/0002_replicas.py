"""What replicas need to follow each other, and long replies in pieces. Only SQLite databases have had schema 0001."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _count(name: str) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=False, server_default="0")


def _key(name: str) -> sa.Column[str]:
    return sa.Column(name, sa.String, primary_key=True)


def upgrade() -> None:
    op.create_table("kinds", _key("kind"), _count("revision"), _count("last_deletion"))
    op.add_column("objects", _count("revision"))
    op.add_column("objects", _count("edition"))
    op.create_index("ix_objects_revision", "objects", ["kind", "revision"])
    op.create_table(
        "reply_chunks",
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("key", sa.String, sa.ForeignKey("replies.key", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.create_table("replicas", _key("id"), _count("beats"), sa.Column("leases", sa.Text, nullable=False))
    op.create_table("agreed", _key("name"), sa.Column("value", sa.String, nullable=False))
