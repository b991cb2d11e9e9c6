"""The newest decisions, which can still get a reward."""

import secrets
from bisect import bisect_right

import numpy as np

from app.rl.decisions import not_pending, number_of
from app.rl.records import Floats, Indexes, Records

# `age` is the session's age in half-lives. `learned` says that `reward`, reported or the default, is in the model.
DECISION = np.dtype(
    [("time", "<f8"), ("age", "<f8"), ("reward", "<f8"), ("arm", "<i8"), ("rewarded", "?"), ("learned", "?")]
)


class Ledger:
    """Decisions are numbered from 1. Those up to `closed` are past their window, and those up to `expired` are gone."""

    def __init__(self) -> None:
        # Tells this session's ids from those of another, or from its own before a reset with `forget`.
        self.prefix = secrets.token_hex(4)
        self.issued = self.closed = self.expired = 0
        self.first = 1
        """The number of the first record."""
        self.records: Records = np.zeros(0, DECISION)
        self.rows: Floats = np.zeros((0, 0))

    @property
    def kept(self) -> slice:
        """The indexes of the decisions that have not expired."""
        return slice(max(self.expired + 1 - self.first, 0), self.issued + 1 - self.first)

    def append(self, time: float, age: float, reward: float, arm: int, row: list[float]) -> None:
        if self.issued + 1 - self.first == len(self.records) or len(row) > self.rows.shape[1]:
            self.compact(spare=16 + len(self.records[self.kept]) // 4, width=len(row))
        self.issued += 1
        self.records[self.issued - self.first] = time, age, reward, arm, False, False
        self.rows[self.issued - self.first, : len(row)] = row

    def compact(self, spare: int = 0, width: int = 0) -> None:
        """Drops the oldest decisions as far as they are expired or finished, and leaves room for `spare` more."""
        records = self.records[kept := self.kept]
        start = kept.start + int(np.argmin(np.append(records["rewarded"] & records["learned"], False)))
        rows = np.full((kept.stop - start + spare, max(width, self.rows.shape[1])), np.nan)
        rows[: kept.stop - start, : self.rows.shape[1]] = self.rows[start : kept.stop]
        self.records = np.concatenate([self.records[start : kept.stop], np.zeros(spare, DECISION)])
        self.rows, self.first = rows, self.first + start

    def find(self, decision_id: str) -> int:
        """Returns the number of a decision that has no reward yet."""
        number = number_of(decision_id, self.prefix)
        is_kept = max(self.expired, self.first - 1) < number <= self.issued
        if not is_kept or self.records[number - self.first]["rewarded"]:
            raise not_pending(decision_id, number, self.issued, self.expired)
        return number

    def is_older(self, number: int, time: float) -> bool:
        """Whether the decision was made by `time`. One that is no longer kept needs no reward, and so counts too."""
        return number < self.first or (
            number <= self.issued and bool(self.records[number - self.first]["time"] <= time)
        )

    def last_by(self, time: float) -> int:
        """Returns the number of the last decision that was made by `time`."""
        return self.first - 1 + bisect_right(self.records["time"], time, hi=self.kept.stop)

    def close(self, last: int) -> Indexes:
        """Ends the windows up to decision `last`. Returns the indexes of those among them that are not learned."""
        start, self.closed = max(self.closed + 1 - self.first, 0), max(self.closed, last)
        return start + np.flatnonzero(~self.records["learned"][start : max(last + 1 - self.first, 0)])
