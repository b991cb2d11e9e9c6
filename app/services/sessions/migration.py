"""Adds the transition table to the Gymnasium sessions that were stored without one."""

import logging
from contextlib import suppress

from app.errors import LearndError
from app.rl.base import Stored
from app.rl.stored import FORMAT, migrated_snapshot
from app.storage.registry import Registry
from app.storage.store import Store, agree, agreed_value

_DONE = f"sessions-format-{FORMAT}"


def migrate_sessions(store: Store, registry: Registry[Stored]) -> None:
    """Runs at start, on any number of replicas at once. A session that fails is left as it is until the next start."""
    entries = [entry for entry in registry.entries() if entry.record["environment"]["kind"] == "gymnasium"]
    if not entries or agreed_value(store.database, _DONE):
        return
    is_complete = True
    for entry in entries:
        try:
            registry.migrate(entry, migrated_snapshot)
        except Exception as error:  # Neither a full disk nor one damaged session may stop the server.
            logging.getLogger(__name__).warning("Session %s was not migrated, and is unchanged: %s", entry.id, error)
            is_complete = False
    if is_complete:
        with suppress(LearndError):
            agree(store.database, _DONE, "done")
