"""The objects that each kept reply is about, so that deleting one deletes the reply."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    links = op.create_table(
        "reply_objects",
        sa.Column("key", sa.String, sa.ForeignKey("replies.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("object_id", sa.String, primary_key=True, index=True),
    )
    connection = op.get_bind()
    ids = set(connection.scalars(sa.text("SELECT id FROM objects")))
    for key, head in connection.execute(sa.text("SELECT key, head FROM replies WHERE head IS NOT NULL")).all():
        # Only a reply that made an object says which. Any other goes with the next deletion of anything.
        made = dict(json.loads(head)[1]).get("location", "*").rpartition("/")[2]
        if made == "*" or made in ids:
            connection.execute(sa.insert(links), {"key": key, "object_id": made})
        else:
            connection.execute(sa.text("DELETE FROM reply_chunks WHERE key = :key"), {"key": key})
            connection.execute(
                sa.text("UPDATE replies SET head = '[410,[]]', body = NULL WHERE key = :key"), {"key": key}
            )
