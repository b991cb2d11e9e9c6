"""The items that each user has, in order."""

from functools import cached_property
from typing import Self

import numpy as np
from pydantic import model_validator
from scipy import sparse

from app.ml.arrays import Array, Matrix, within
from app.ml.stored import Flags, Indices, Stored, require

MOST_RECENT = 1_000
"""Only so many of a user's liked items are learned from or scored, since the work grows with their square."""
_SHORT = 8


class Histories(Stored):
    """For each user or basket, its distinct items from the oldest to the newest."""

    n_items: int
    starts: Indices
    """Where each user's entries start, and then where the last one's end."""
    items: Indices
    liked: Flags
    """False for an item that says nothing of the user's taste, such as a badly rated one. It is still not offered."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        starts = self.starts
        require(len(starts) and within(starts, len(self.items) + 1) and (self.sizes >= 0).all(), "histories overlap")
        require(starts[0] == 0 and starts[-1] == len(self.items) == len(self.liked), "histories are incomplete")
        require(within(self.items, self.n_items), "an item is out of range")
        return self

    @classmethod
    def of(cls, owners: Array, items: Array, liked: Array, n_users: int, n_items: int) -> Self:
        """Groups events, given oldest first. A repeated item keeps its first position and its last `liked`."""
        pairs = owners.astype(np.int64) * n_items + items
        order = np.argsort(pairs, kind="stable")
        firsts, lasts = order[np.diff(pairs[order], prepend=-1) != 0], order[np.diff(pairs[order], append=-1) != 0]
        by_user = np.lexsort((firsts, owners[firsts]))
        starts = np.r_[0, np.bincount(owners[firsts], minlength=n_users).cumsum()]
        return cls(n_items=n_items, starts=starts, items=items[firsts[by_user]], liked=liked[lasts[by_user]])

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """The user of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @property
    def pairs(self) -> Array:
        """A number for each entry, which stands for its user and its item."""
        return self.owners.astype(np.int64) * self.n_items + self.items

    @property
    def n_liked(self) -> Array:
        return np.bincount(self.owners[self.liked], minlength=len(self))

    @property
    def are_short(self) -> bool:
        """Whether most of the histories that hold a pair of liked items hold only a few."""
        lengths = self.n_liked
        return bool(2 * (lengths >= _SHORT).sum() < (lengths > 1).sum())

    @cached_property
    def counts(self) -> Array:
        """For each item, the number of users who like it."""
        return np.bincount(self.items[self.liked], minlength=self.n_items)

    def ages(self) -> Array:
        """Returns, for each entry, how many liked items of the same user are newer."""
        running = np.r_[0, self.liked.cumsum()]
        return np.asarray(np.repeat(running[self.starts[1:]], self.sizes) - running[1:])

    def where(self, is_kept: Array) -> Self:
        """Returns the same users with only some of the entries."""
        starts = np.r_[0, is_kept.cumsum()][self.starts]
        return type(self)(n_items=self.n_items, starts=starts, items=self.items[is_kept], liked=self.liked[is_kept])

    def take(self, users: Array) -> Self:
        """Returns the histories of these users, in this order. A negative index gives an empty one."""
        firsts = self.starts[users.clip(0)]
        sizes = np.where(users < 0, 0, self.starts[users.clip(0) + 1] - firsts)
        starts = np.r_[0, sizes.cumsum()]
        entries = np.repeat(firsts - starts[:-1], sizes) + np.arange(starts[-1])
        return type(self)(n_items=self.n_items, starts=starts, items=self.items[entries], liked=self.liked[entries])

    def renumbered(self, indices: Array, n_items: int) -> Self:
        """Returns the histories in another catalogue, where `indices` has each item's index, or a negative one."""
        known = self.where(indices[self.items] >= 0)
        return type(self)(n_items=n_items, starts=known.starts, items=indices[known.items], liked=known.liked)

    def followed_by(self, newer: Self) -> Self:
        """Appends to each history the one at the same index."""
        owners, items = np.r_[self.owners, newer.owners], np.r_[self.items, newer.items]
        return self.of(owners, items, np.r_[self.liked, newer.liked], len(self), self.n_items)

    def matrix(self, recency: float = 0.0) -> Matrix:
        """Returns users by items: for a user's nth newest liked item, 1 over n to the power `recency`."""
        ages = self.ages()
        counts = self.liked & (ages < MOST_RECENT)
        kept = self.where(counts)
        return sparse.csr_array(
            ((ages[counts] + 1.0) ** -recency, kept.items, kept.starts), shape=(len(self), self.n_items)
        )
