"""Derives rules: the splits of a frequent itemset in two that are confident enough."""

from typing import Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from app.compiled import compiled, compiled_inline
from app.errors import OverLimit
from app.messages import joined, tr
from app.ml.arrays import Array, within
from app.ml.rules.itemsets import MOST_ITEMS_IN_A_SET, Itemsets
from app.ml.stored import Indices, Stored, require
from app.schema import Input

_TOO_MANY = -1
_MOST_WIDE_CANDIDATES = 20_000_000
"""With several items in the consequent. Lift and pruning could turn down billions, and never reach max_rules."""
USE_A_RECOMMENDER = tr("To fill a list of offers for every basket, train a recommender: POST /v1/recommenders.")


class RuleParams(Input):
    min_support: float = Field(0.01, gt=0, le=1)
    """The share of baskets that must hold all items of an itemset or rule. Every threshold is inclusive."""
    min_confidence: float = Field(0.5, ge=0, le=1)
    """Of the baskets with the antecedent, the share that must hold the consequent too."""
    min_lift: float | None = Field(None, ge=0)
    """Confidence over the consequent's own support. Above 1, the antecedent makes the consequent likelier."""
    max_length: int | None = Field(None, ge=1, le=10**9)
    """The most items in an itemset, and so on both sides of a rule together."""
    max_consequent: int | None = Field(1, ge=1, le=10**9)
    """The most items in a consequent. Null for any number."""
    prune_redundant: bool = False
    """Drop a rule if a part of its antecedent gives the same consequent with at least its confidence."""


class Rules(Stored):
    """Association rules. Each side is an index into the itemsets."""

    itemsets: Itemsets
    antecedents: Indices
    consequents: Indices
    counts: Indices

    @model_validator(mode="after")
    def _fit_the_itemsets(self) -> Self:
        require(len(self.antecedents) == len(self.consequents) == len(self.counts), "rules differ in length")
        for side in (self.antecedents, self.consequents):
            require(within(side, len(self.itemsets)), "an itemset is out of range")
            require(((self.counts > 0) & (self.counts <= self.itemsets.counts[side])).all(), "a count is out of range")
        return self

    def __len__(self) -> int:
        return len(self.counts)

    def measures(self, rules: Array | slice = slice(None)) -> dict[str, Array]:
        """Returns support, confidence, lift and count. Each ratio is one division, so it can equal a threshold."""
        counts, n_baskets = self.counts[rules].astype(np.int64), self.itemsets.n_baskets
        given, wanted = (self.itemsets.counts[side[rules]] for side in (self.antecedents, self.consequents))
        lift = counts * n_baskets / (given.astype(np.int64) * wanted)
        return {"support": counts / n_baskets, "confidence": counts / given, "lift": lift, "count": counts}


def descending_order(*keys: Array) -> Array:
    """Returns the positions sorted by each key in turn, largest first. Full ties keep their order."""
    frame = pl.DataFrame({str(at): key for at, key in enumerate(keys)})
    return frame.select(pl.arg_sort_by(frame.columns, descending=True, maintain_order=True)).to_series().to_numpy()


def rules_of(itemsets: Itemsets, params: RuleParams, max_rules: int) -> Rules:
    """Returns the rules by descending lift, then confidence, then count, with shorter ones first."""
    found = unordered_rules(itemsets, params, max_rules)
    measures = found.measures()
    order = descending_order(
        measures["lift"], measures["confidence"], found.counts, -itemsets.lengths[found.antecedents]
    )
    antecedents, consequents, counts = found.antecedents[order], found.consequents[order], found.counts[order]
    return Rules(itemsets=itemsets, antecedents=antecedents, consequents=consequents, counts=counts)


def unordered_rules(itemsets: Itemsets, params: RuleParams, max_rules: int) -> Rules:
    parents, n_items = itemsets.parents, len(itemsets.items)
    eldest = np.flatnonzero(np.diff(parents, prepend=-1))
    children = np.zeros((len(itemsets), 2), np.int32)
    children[parents[eldest], 0] = eldest
    children[:, 1] = np.bincount(parents[n_items:], minlength=len(itemsets))
    tree, found = (children, itemsets.lasts, itemsets.counts), np.empty((3, max_rules), np.int32)
    floors = (float(params.min_confidence), float(params.min_lift or 0))
    widest = params.max_consequent or MOST_ITEMS_IN_A_SET
    size = _split(tree, parents, itemsets.lengths, itemsets.n_baskets, floors, widest, params.prune_redundant, found)
    if size == _TOO_MANY:
        options = [tr("Raise `min_support` or `min_confidence`, or lower `max_length`.")]
        options += [tr("A lower `max_consequent` also gives fewer.")] * (widest > 1)
        options += [tr("Setting `prune_redundant` also gives fewer.")] * (not params.prune_redundant)
        detail = tr(
            "The {n_itemsets:,} itemsets give too many rules to weigh or keep: the limit max_rules is {max_rules:,}.",
            n_itemsets=len(itemsets),
            max_rules=max_rules,
        )
        raise OverLimit(joined([detail, *options, USE_A_RECOMMENDER]), pointer="/params/min_support")
    antecedents, consequents, counts = found[:, :size]
    return Rules(itemsets=itemsets, antecedents=antecedents, consequents=consequents, counts=counts)


_Tree = tuple[Array, Array, Array]
"""Each itemset's first child and number of children; its last item; its count."""


@compiled_inline
def _subset(tree: _Tree, members: Array, mask: int) -> int:
    """The itemset of the members that `mask` picks."""
    children, lasts, _ = tree
    node, position = -1, 0
    while mask:
        if mask & 1:
            item = members[position]
            if node < 0:
                node = item
            else:
                node, span = children[node, 0], children[node, 1]
                while span > 1:
                    half = span >> 1
                    node += half * (lasts[node + half] <= item)
                    span -= half
        mask, position = mask >> 1, position + 1
    return node


@compiled
def _is_redundant(tree: _Tree, members: Array, antecedent: int, consequent: int, count: int, given: int) -> bool:
    counts = tree[2]
    # Leaving out a single item nearly always shows it, so those parts go before all the others.
    untried, part = antecedent, antecedent
    while True:
        if untried:
            shorter, untried = antecedent ^ (untried & -untried), untried & (untried - 1)
        else:
            shorter = part = (part - 1) & antecedent
        if shorter == 0:
            return False
        both, alone = counts[_subset(tree, members, shorter | consequent)], counts[_subset(tree, members, shorter)]
        if np.int64(both) * given >= np.int64(alone) * count:
            return True


@compiled
def _split(
    tree: _Tree,
    parents: Array,
    lengths: Array,
    n_baskets: int,
    floors: tuple[float, float],
    widest: int,
    prunes: bool,
    found: Array,
) -> int:
    """Fills `found` with antecedents, consequents and counts, and returns how many."""
    _, lasts, counts = tree
    members, pending = np.empty(MOST_ITEMS_IN_A_SET, np.int64), np.empty((MOST_ITEMS_IN_A_SET**2, 3), np.int64)
    size = n_wide = 0
    for node in range(len(parents)):
        length, count, link = lengths[node], counts[node], node
        for position in range(length - 1, -1, -1):
            members[position], link = lasts[link], parents[link]
        # Consequents to extend: a mask, its size, and the first member that may join it.
        pending[0, 0], pending[0, 1], pending[0, 2], n_pending = 0, 0, 0, int(length > 1)
        while n_pending:
            n_pending -= 1
            narrower, width, start = pending[n_pending, 0], pending[n_pending, 1] + 1, pending[n_pending, 2]
            for position in range(start, length):
                right = narrower | (1 << position)
                left = ((1 << length) - 1) ^ right
                antecedent = _subset(tree, members, left)
                given = counts[antecedent]
                # A wider consequent leaves a commoner antecedent, so it cannot be more confident.
                if count / given < floors[0]:
                    continue
                if width < min(widest, length - 1):
                    pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2] = right, width, position + 1
                    n_pending += 1
                n_wide += width > 1
                consequent = _subset(tree, members, right)
                is_kept = np.int64(count) * n_baskets / (np.int64(given) * counts[consequent]) >= floors[1]
                is_kept = is_kept and not (prunes and _is_redundant(tree, members, left, right, count, given))
                if n_wide > _MOST_WIDE_CANDIDATES or (is_kept and size == found.shape[1]):
                    return _TOO_MANY
                if is_kept:
                    found[0, size], found[1, size], found[2, size] = antecedent, consequent, count
                    size += 1
    return size
