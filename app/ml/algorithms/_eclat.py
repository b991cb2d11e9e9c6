"""Eclat: the baskets that hold an itemset are the intersection of those of two shorter ones.

Bitsets over all baskets would take items times baskets. So each item in turn gets bitsets over its own baskets, for the
commoner items that it is frequent with. Those never have more bits than the baskets have entries.
"""

import math

import numpy as np

from app.compiled import compiled, compiled_inline
from app.errors import OverLimit
from app.libraries import Deferred
from app.messages import joined, tr
from app.ml.arrays import Array, Matrix
from app.ml.baskets.layouts import Baskets
from app.ml.rules.itemsets import MOST_ITEMS_IN_A_SET, Itemsets, least_count
from app.ml.rules.rules import USE_A_RECOMMENDER

special = Deferred("scipy.special")

_TOO_MANY = -1
_SAMPLE_BASKETS = 10_000
_SAMPLED_FROM_BASKETS = 100_000
_FALSE_ALARM_RATE = 1e-12
_LONG_BASKET = 64

_Bounds = tuple[int, int, int]
"""The least count, the greatest length, and the length that proves an explosion."""


def frequent_itemsets(baskets: Baskets, min_support: float, max_length: int | None, max_itemsets: int) -> Itemsets:
    min_count, longest = least_count(min_support, len(baskets)), min(max_length or math.inf, MOST_ITEMS_IN_A_SET)
    explodes = _sample_explodes(baskets.holds, min_count, int(longest), max_itemsets)
    found = None if explodes else _mine(baskets.holds, min_count, int(longest), max_itemsets)
    if found is None:
        advice = tr("lower `max_length`") if max_length else tr("set a `max_length` such as 3")
        detail = tr(
            "At min_support {min_support:g} ({min_count:,} of {n_baskets:,} baskets) there are more itemsets "
            "than the limit max_itemsets ({max_itemsets:,}). Raise `min_support`, or {advice}.",
            min_support=min_support,
            min_count=min_count,
            n_baskets=len(baskets),
            max_itemsets=max_itemsets,
            advice=advice,
        )
        raise OverLimit(joined([detail, USE_A_RECOMMENDER]), pointer="/params/min_support")
    frequent, (parents, lasts, counts) = found
    items = [baskets.items[item] for item in frequent.tolist()]
    return Itemsets(n_baskets=len(baskets), items=items, parents=parents, lasts=lasts, counts=counts)


def _sample_explodes(holds: Matrix, min_count: int, max_length: int, most: int) -> bool:
    """Returns whether a sample already proves that there are too many itemsets, which is quicker to find out."""
    n_baskets = holds.shape[0]
    if n_baskets < _SAMPLED_FROM_BASKETS:
        return False
    chances = special.bdtrc(np.arange(_SAMPLE_BASKETS + 1), _SAMPLE_BASKETS, min_count / n_baskets)
    sample = holds[np.random.default_rng(0).integers(n_baskets, size=_SAMPLE_BASKETS)]
    return _mine(sample, int((chances < _FALSE_ALARM_RATE).argmax()) + 1, max_length, most) is None


def _mine(holds: Matrix, min_count: int, max_length: int, most: int) -> tuple[Array, Array] | None:
    """The frequent items, rarest first, and the tree's parents, last items and counts. None if it outgrows `most`."""
    totals = np.bincount(holds.indices, minlength=holds.shape[1])
    frequent = np.argsort(totals, kind="stable")[(totals < min_count).sum() :]
    size = n_items = len(frequent)
    if size > most:
        return None
    by_item, tree = holds.tocsc()[:, frequent], np.empty((3, most), np.int32)
    tree[:, :size] = np.full(size, -1), np.arange(size), totals[frequent]
    # All subsets of a frequent itemset are frequent, so one of this length proves that there are too many.
    too_long = min((most + 1).bit_length(), MOST_ITEMS_IN_A_SET + 1)
    if max_length > 1:
        is_crowded = by_item.nnz >= holds.shape[0] * max(_LONG_BASKET, n_items / 8)
        size = (_grow_at_once if is_crowded else _grow_by_item)(by_item, tree, (min_count, max_length, too_long))
    return None if size == _TOO_MANY else (frequent, tree[:, :size].copy())


def _grow_by_item(by_item: Matrix, tree: Array, bounds: _Bounds) -> int:
    by_basket, (min_count, max_length, _) = by_item.tocsr(), bounds
    holders, starts = by_item.indices.astype(np.int32, copy=False), by_basket.indptr.astype(np.int64)
    codes, size = by_basket.indices.astype(np.int32, copy=False), int(by_item.shape[1])
    tally, met = np.zeros(size, np.int32), np.empty(size, np.int32)
    for item in range(by_item.shape[1]):
        own = holders[by_item.indptr[item] : by_item.indptr[item + 1]]
        seen = met[: _count_partners(item, own, starts, codes, tally, met)]
        partners = np.sort(seen[tally[seen] >= min_count])
        first, size = size, size + len(partners)
        if size > tree.shape[1]:
            return _TOO_MANY
        tree[0, first:size], tree[1, first:size], tree[2, first:size] = item, partners, tally[partners]
        tally[seen] = 0
        if len(partners) > 1 and max_length > 2:
            bits, tally[partners] = _bitsets(len(partners), len(own), bounds), np.arange(1, len(partners) + 1)
            _set_bits(item, own, starts, codes, tally, bits)
            tally[partners] = 0
            if (size := _descend(tree, first, size, 2, bits, bounds)) == _TOO_MANY:
                break
    return size


def _grow_at_once(by_item: Matrix, tree: Array, bounds: _Bounds) -> int:
    """Mines with bitsets over all baskets, which is quicker where baskets hold many of the items."""
    n_baskets, n_items = by_item.shape
    bits = _bitsets(n_items, n_baskets, bounds)
    for item in range(n_items):
        holds = np.zeros(bits.shape[1] * 64, bool)
        holds[by_item.indices[by_item.indptr[item] : by_item.indptr[item + 1]]] = True
        bits[item] = np.packbits(holds).view(np.uint64)
    return _descend(tree, 0, n_items, 1, bits, bounds)


def _bitsets(n_itemsets: int, n_baskets: int, bounds: _Bounds) -> Array:
    """Allocates empty bitsets, followed by room for as many again at each greater length."""
    bits = np.empty((n_itemsets * min(bounds[1:]), (n_baskets + 63) // 64), np.uint64)
    bits[:n_itemsets] = 0
    return bits


@compiled
def _count_partners(item: int, own: Array, starts: Array, codes: Array, tally: Array, met: Array) -> int:
    """Tallies the commoner items in the item's own baskets, and lists them in `met`. Each basket is in rising order."""
    n_met = 0
    for basket in own:
        at = starts[basket + 1] - 1
        while codes[at] > item:
            if tally[codes[at]] == 0:
                met[n_met] = codes[at]
                n_met += 1
            tally[codes[at]] += 1
            at -= 1
    return n_met


@compiled
def _set_bits(item: int, own: Array, starts: Array, codes: Array, rows_from_one: Array, bits: Array) -> None:
    for index in range(len(own)):
        at, bit = starts[own[index] + 1] - 1, np.uint64(1) << np.uint64(index & 63)
        while codes[at] > item:
            row = rows_from_one[codes[at]] - 1
            if row >= 0:
                bits[row, index >> 6] |= bit
            at -= 1


@compiled_inline
def _intersect(first: Array, second: Array, both: Array) -> int:
    count = 0
    for at in range(len(both)):
        both[at] = word = first[at] & second[at]
        # The compiler knows these lines as a count of bits, and uses the processor's own.
        word -= (word >> np.uint64(1)) & np.uint64(0x5555555555555555)
        word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
        word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        count += int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))
    return count


@compiled
def _descend(tree: Array, first: int, size: int, shortest: int, bits: Array, bounds: _Bounds) -> int:
    """Adds all that begins with one of the itemsets from `first` on, whose bitsets lead `bits`. Returns the new size.

    An itemset's children lie side by side in the tree, in the order of their last items.
    """
    min_count, max_length, too_long = bounds
    # For each length: the next itemset to extend, the end of its siblings, and the way from one to its row of bits.
    levels, length = np.empty((too_long + 3, 3), np.int64), shortest
    levels[length, 0], levels[length, 1], levels[length, 2] = first, size, -first
    while length >= shortest:
        node, stop, shift = levels[length, 0], levels[length, 1], levels[length, 2]
        if node + 1 >= stop:
            length -= 1
            continue
        levels[length, 0] += 1
        first, next_shift = size, stop + shift - size
        for sibling in range(node + 1, stop):
            count = _intersect(bits[node + shift], bits[sibling + shift], bits[size + next_shift])
            if count >= min_count:
                if size == tree.shape[1] or length + 1 >= too_long:
                    return _TOO_MANY
                tree[0, size], tree[1, size], tree[2, size] = node, tree[1, sibling], count
                size += 1
        if size - first > 1 and length + 1 < max_length:
            length += 1
            levels[length, 0], levels[length, 1], levels[length, 2] = first, size, next_shift
    return size
