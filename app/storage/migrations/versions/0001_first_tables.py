"""Objects with their content, journals and names, and the replies to idempotent requests."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "objects",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("name", sa.String),
        sa.Column("created_at", sa.String, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.UniqueConstraint("kind", "name"),
    )
    values: dict[str, sa.Column[Any]] = {
        "chunks": sa.Column("data", sa.LargeBinary, nullable=False),
        "journal": sa.Column("data", sa.LargeBinary, nullable=False),
        "held_names": sa.Column("name", sa.String, nullable=False, index=True),
    }
    for table, value in values.items():
        owner = sa.ForeignKey("objects.id", ondelete="CASCADE")
        op.create_table(
            table,
            sa.Column("position", sa.Integer, primary_key=True),
            sa.Column("object_id", sa.String, owner, nullable=False, index=True),
            value,
        )
    op.create_table(
        "replies",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False, index=True),
        sa.Column("head", sa.Text),
        sa.Column("body", sa.LargeBinary),
    )
