"""The counts of the rows that each model predicted, by day. They are deleted with their model."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, delete, exists, insert, or_, select, update

from app.storage.database import Database
from app.storage.schema import drift_counts, held_names, objects

Counts = NDArray[Any]


class DriftCounts:
    """A day is a number of days since 1970, in UTC."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, model_id: str, day: int, counts: Counts, since: int, has_drifted: Callable[[Counts], bool]) -> None:
        """Adds to a day's counts, unless the model is gone, and notes whether the total from `since` has drifted."""

        def change(connection: Connection) -> None:
            # The lock makes other replicas wait, both those that add and one that deletes the model.
            if connection.scalar(select(objects.c.id).filter_by(id=model_id).with_for_update(key_share=True)) is None:
                return
            days = _days(connection, model_id, since, len(counts))
            days[day] = days.get(day, 0) + counts
            data = zlib.compress(days[day].astype("<f8").tobytes(), 1)
            connection.execute(delete(drift_counts).filter_by(object_id=model_id, day=day))
            self._database.require_room(connection, len(data))
            total = sum((each for at, each in days.items() if at >= since), np.zeros(len(counts)))
            drifted = has_drifted(total)
            connection.execute(insert(drift_counts).values(object_id=model_id, day=day, drifted=drifted, data=data))
            outdated = update(drift_counts).filter_by(object_id=model_id, drifted=not drifted)
            connection.execute(outdated.where(drift_counts.c.day >= since).values(drifted=drifted))

        self._database.write(change)

    def total(self, model_id: str, since: int, n_bins: int) -> Counts:
        days = self._database.read(lambda connection: _days(connection, model_id, since, n_bins))
        return sum(days.values(), np.zeros(n_bins))

    def drifting(self, since: int) -> set[str]:
        """Returns the ids of the models that were last noted as drifted, except those that have lost their name."""
        is_in_use = or_(objects.c.name.is_not(None), ~exists().where(held_names.c.object_id == objects.c.id))
        noted = select(drift_counts.c.object_id).where(drift_counts.c.drifted, drift_counts.c.day >= since)
        query = select(objects.c.id).where(objects.c.id.in_(noted), is_in_use)
        return self._database.read(lambda connection: set(connection.scalars(query)))

    def delete_before(self, day: int) -> None:
        old = drift_counts.c.day < day
        if self._database.read(lambda connection: connection.scalar(select(exists().where(old)))):
            self._database.write(lambda connection: connection.execute(delete(drift_counts).where(old)).close())


def _days(connection: Connection, model_id: str, since: int, n_bins: int) -> dict[int, Counts]:
    """Reads a model's counts by day. Damaged ones are left out, so that counting can go on."""
    days = {}
    for row in connection.execute(
        select(drift_counts).filter_by(object_id=model_id).where(drift_counts.c.day >= since)
    ):
        try:
            days[row.day] = np.frombuffer(zlib.decompress(row.data), "<f8").reshape(n_bins)
        except (zlib.error, ValueError):
            continue
    return days
