"""Frequent itemsets as a tree: each is an earlier one and one item more."""

import math
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from app.compiled import compiled
from app.ml.arrays import Array, within
from app.ml.stored import Indices, Stored, require

MOST_ITEMS_IN_A_SET = 60
"""Subsets are bit masks. No limit on the number of itemsets lets one grow so long."""


class Itemsets(Stored):
    """Frequent itemsets. The first ones are the single items, in the order of `items`."""

    n_baskets: int = Field(ge=1, lt=2**31)
    items: list[str]
    """The frequent ones, rarest first."""
    parents: Indices
    """The itemset without its last item, or -1 for a single item."""
    lasts: Indices
    counts: Indices

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        n_items, parents = len(self.items), self.parents
        require(len(set(self.items)) == n_items <= len(parents) == len(self.lasts) == len(self.counts), "sizes differ")
        require(within(self.lasts, n_items) and within(self.counts, self.n_baskets + 1, 1), "a number is out of range")
        require((parents[:n_items] == -1).all() and (self.lasts[:n_items] == np.arange(n_items)).all(), "items differ")
        require(within(parents[n_items:], len(self)) and (parents < np.arange(len(self))).all(), "itemsets loop")
        require(within(self.lengths, MOST_ITEMS_IN_A_SET + 1), "an itemset is too long")
        return self

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def lengths(self) -> Array:
        return _lengths(self.parents)

    @cached_property
    def alphabetical(self) -> Array:
        """Each item's rank in the order of the names."""
        return np.argsort(sorted(range(len(self.items)), key=self.items.__getitem__)).astype(np.int32)

    def members(self, nodes: Array) -> tuple[Array, Array]:
        """Returns the alphabetical ranks of these itemsets' items, concatenated, and where each set starts."""
        starts = np.concatenate([[0], np.cumsum(self.lengths[nodes], dtype=np.int64)])
        return _members(nodes.astype(np.int32), starts, self.parents, self.lasts, self.alphabetical), starts

    def names(self, nodes: Array) -> list[list[str]]:
        members, starts = self.members(nodes)
        names = [self._sorted_items[rank] for rank in members.tolist()]
        return [names[starts[at] : starts[at + 1]] for at in range(len(nodes))]

    def as_lists(self) -> pl.Series:
        """Returns every itemset as a list. As an Enum, an item takes a few bytes however long its name is."""
        nodes = np.arange(len(self), dtype=np.int32)
        names = pl.Series(self._sorted_items, dtype=pl.Enum(self._sorted_items))
        pairs = pl.DataFrame({"set": np.repeat(nodes, self.lengths), "item": names.gather(self.members(nodes)[0])})
        return pairs.set_sorted("set").group_by("set", maintain_order=True).agg("item")["item"]

    @cached_property
    def _sorted_items(self) -> list[str]:
        return sorted(self.items)


def grouped(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """Returns the positions sorted by key, and where each key's positions start."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(keys, minlength=n_keys))])
    return np.argsort(keys, kind="stable").astype(np.int32), starts


@compiled
def _lengths(parents: Array) -> Array:
    lengths = np.empty_like(parents)
    for node in range(len(parents)):
        lengths[node] = 1 if parents[node] < 0 else lengths[parents[node]] + 1
    return lengths


@compiled
def _members(nodes: Array, starts: Array, parents: Array, lasts: Array, ranks: Array) -> Array:
    members = np.empty(starts[-1], np.int32)
    for at in range(len(nodes)):
        node = nodes[at]
        for end in range(starts[at], starts[at + 1]):
            rank, slot = ranks[lasts[node]], end
            while slot > starts[at] and members[slot - 1] > rank:
                members[slot] = members[slot - 1]
                slot -= 1
            members[slot], node = rank, parents[node]
    return members


def least_count(min_support: float, n_baskets: int) -> int:
    """Returns the least count with this support. It divides, since 7 / 25 is the float 0.28 but 0.28 * 25 is over 7."""
    near = math.floor(min_support * n_baskets)
    return next(count for count in range(max(1, near - 1), near + 3) if count / n_baskets >= min_support)
