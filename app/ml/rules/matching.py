"""Finds, for each basket, the most confident rule that leads to each item it lacks."""

import numpy as np

from app.budget import reserve
from app.compiled import compiled
from app.limits import BYTES_PER_JSON_VALUE
from app.ml.arrays import Array, row_chunks
from app.ml.rules.itemsets import grouped
from app.ml.rules.rules import Rules, descending_order

_UNOFFERED = np.iinfo(np.int32).max
_HELD = -1


class RuleMatcher:
    """Walks only the part of the itemsets' tree that a basket holds, so the number of other rules costs nothing."""

    def __init__(self, rules: Rules) -> None:
        itemsets, measures = rules.itemsets, rules.measures()
        # The figures of a rule with a wider consequent are not those of any one item.
        useful = np.flatnonzero((measures["lift"] > 1) & (rules.consequents < len(itemsets.items)))
        by_name = -itemsets.alphabetical[rules.consequents[useful]]
        self._ranked = useful[descending_order(measures["confidence"][useful], measures["lift"][useful], by_name)]
        offered = rules.consequents[self._ranked]
        ranks, starts = grouped(rules.antecedents[self._ranked], len(itemsets))
        self._offers = (starts, ranks, offered[ranks])
        leads_to_a_rule = np.diff(starts) > 0
        for length in range(itemsets.lengths.max(initial=0), 1, -1):
            leads_to_a_rule[itemsets.parents[leads_to_a_rule & (itemsets.lengths == length)]] = True
        branches = np.flatnonzero(leads_to_a_rule & (itemsets.parents >= 0)).astype(np.int32)
        order, starts = grouped(itemsets.parents[branches], len(itemsets))
        self._children = (starts, branches[order], itemsets.lasts[branches[order]])
        self._n_items, self._n_offered = len(itemsets.items), int(np.count_nonzero(np.bincount(offered)))
        self.cost = len(branches) + len(useful) + self._n_items
        """The most steps that one basket can take."""

    def best_rules(self, starts: Array, items: Array, limit: int) -> tuple[Array, Array]:
        """Returns all baskets' rules, concatenated, and how many each has. An item below 0 is in no rule."""
        starts, items, width = starts.astype(np.int64), items.astype(np.int32), max(1, min(limit, self._n_offered))
        chosen, sizes, n_chosen = [np.zeros(0, np.int32)], [np.zeros(0, np.int64)], 0
        for rows in row_chunks(len(starts) - 1, width):
            bounds = starts[rows.start : rows.stop + 1]
            ranks = np.full((len(bounds) - 1, width), _UNOFFERED, np.int32)
            best = np.full(self._n_items, _UNOFFERED, np.int32)
            _recommend(bounds, items, self._children, self._offers, best, ranks)
            chosen.append(ranks[ranks != _UNOFFERED])
            sizes.append((ranks != _UNOFFERED).sum(axis=1))
            n_chosen += len(chosen[-1])
            reserve("work", n_chosen * BYTES_PER_JSON_VALUE)  # As they come, since few baskets fill a high `limit`.
        return self._ranked[np.concatenate(chosen)], np.concatenate(sizes)


_Groups = tuple[Array, Array, Array]
"""Where each itemset's entries start; the entries, which are its children or its rules' ranks; the item of each."""


@compiled
def _recommend(starts: Array, items: Array, children: _Groups, offers: _Groups, best: Array, out: Array) -> None:
    """Fills `out` with each basket's best ranks. `best` is scratch space for each item's lowest rank."""
    pending, touched = np.empty(len(best) + len(children[1]), np.int32), np.empty_like(best)
    for basket in range(len(out)):
        n_touched = 0
        for item in items[starts[basket] : starts[basket + 1]]:
            if item >= 0 and best[item] != _HELD:
                best[item], pending[n_touched], touched[n_touched] = _HELD, item, item
                n_touched += 1
        n_pending, worst_needed = n_touched, _UNOFFERED
        while n_pending:
            n_pending -= 1
            node, n_new = pending[n_pending], 0
            for at in range(offers[0][node], offers[0][node + 1]):
                rank, item = offers[1][at], offers[2][at]
                if rank > worst_needed:
                    break
                if best[item] == _UNOFFERED:
                    touched[n_touched] = item
                    n_touched += 1
                n_new += best[item] != _HELD
                best[item] = min(best[item], rank)
                # One antecedent's rules offer different items, so these alone would fill the list.
                worst_needed = rank if n_new == out.shape[1] else worst_needed
            for at in range(children[0][node], children[0][node + 1]):
                if best[children[2][at]] == _HELD:
                    pending[n_pending] = children[1][at]
                    n_pending += 1
        _collect(touched[:n_touched], best, out[basket])


@compiled
def _collect(touched: Array, best: Array, lowest: Array) -> None:
    """Puts the lowest ranks in order, and clears `best` for the next basket."""
    n_kept = 0
    for item in touched:
        rank, best[item] = best[item], _UNOFFERED
        if _HELD < rank < lowest[-1]:
            slot = n_kept
            while slot > 0 and lowest[slot - 1] > rank:
                lowest[slot] = lowest[slot - 1]
                slot -= 1
            lowest[slot], n_kept = rank, min(n_kept + 1, len(lowest) - 1)
