"""Ranks the items for a history, by adding up the weights that lead from its items to each of the others."""

import threading
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.compiled import compiled
from app.ml.arrays import Array, Matrix, row_chunks, within
from app.ml.recommenders.histories import MOST_RECENT, Histories
from app.ml.stored import Floats, Indices, Stored, require

NO_ITEM = -1
NOTHING_EXCLUDED = np.zeros(0, np.int32)
LARGEST_WEIGHT = 1e6

_scratch = threading.local()
"""Each thread's working arrays. Clearing new ones for a long catalogue would take longer than a ranking."""


class Ranking(NamedTuple):
    items: Array
    """A row per history, best first. NO_ITEM pads a row once the catalogue is used up."""
    scores: Array


class Scorer(Stored):
    """An item's score is the sum of its weights from the history's liked items, plus `popularity` times its share.

    For a history with no liked item, it is just the share.
    """

    starts: Indices
    """Where each item's entries start in `targets` and `weights`."""
    targets: Indices
    weights: Floats
    shares: Floats
    """The share of users who like each item."""
    recency: Annotated[float, Field(ge=0)]
    """The weights from a history's nth newest liked item are divided by n to this power."""
    popularity: Annotated[float, Field(gt=0, le=LARGEST_WEIGHT)]

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        starts, n_weights = self.starts, len(self.weights)
        require(len(starts) == len(self.shares) + 1 and within(starts, n_weights + 1), "a weight is out of range")
        require(starts[0] == 0 and starts[-1] == n_weights == len(self.targets), "weights are incomplete")
        require((np.diff(starts) >= 0).all() and within(self.targets, len(self.shares)), "a target is out of range")
        require(within(self.shares, 2) and abs(self.weights).max(initial=0) < 1e100, "a score could overflow")
        return self

    @classmethod
    def of(cls, histories: Histories, weights: Matrix | None = None, recency: float = 0, popularity: float = 1) -> Self:
        """`weights` has a row for each item of a history, and a column for each offer. None gives the popular items."""
        weights = sparse.csr_array((histories.n_items,) * 2) if weights is None else weights
        return cls(
            starts=weights.indptr,
            targets=weights.indices,
            weights=weights.data,
            shares=histories.counts / len(histories),
            recency=recency,
            popularity=popularity,
        )

    @property
    def matrix(self) -> Matrix:
        return sparse.csr_array((self.weights, self.targets, self.starts), shape=(len(self.shares),) * 2)

    @cached_property
    def by_popularity(self) -> Array:
        return np.argsort(-self.shares, kind="stable").astype(np.int32)

    @cached_property
    def most_targets(self) -> int:
        return int(np.diff(self.starts).max(initial=0))

    def rank(self, histories: Histories, users: Array, limit: int, excluded: Array = NOTHING_EXCLUDED) -> Ranking:
        """Ranks the items that each of `users` lacks. A negative index stands for an empty history."""
        n_items = len(self.shares)
        assert histories.n_items == n_items
        shape = len(users), min(limit, n_items)
        items, scores = np.empty(shape, np.int32), np.empty(shape)
        work = getattr(_scratch, "arrays", None)
        if work is None or len(work[0]) < n_items:
            work = _scratch.arrays = np.zeros(n_items), np.zeros(n_items, np.bool_), np.empty(n_items + 1, np.int32)
        model = self.starts, self.targets, self.weights, self.shares, self.by_popularity, self.recency, self.popularity
        had = histories.starts, histories.items, histories.liked
        totals, is_touched, touched = work
        for rows in row_chunks(len(users), MOST_RECENT):
            _rank(*model, *had, users[rows], excluded, totals, is_touched, touched, items[rows], scores[rows])
        return Ranking(items, scores)


@compiled
def _rank(
    starts: Array,
    targets: Array,
    weights: Array,
    shares: Array,
    by_popularity: Array,
    recency: float,
    popularity: float,
    user_starts: Array,
    user_items: Array,
    liked: Array,
    users: Array,
    excluded: Array,
    totals: Array,
    is_touched: Array,
    touched: Array,
    items: Array,
    scores: Array,
) -> None:
    """Fills `items` and `scores`. `totals` and `is_touched` are all zero before and after."""
    for row, user in enumerate(users):
        first, stop = (user_starts[user], user_starts[user + 1]) if user >= 0 else (0, 0)
        # Items that may not be offered are marked without being listed, so they never become candidates.
        for item in user_items[first:stop]:
            is_touched[item] = True
        for item in excluded:
            is_touched[item] = True
        n_touched, n_liked = 0, 0
        for entry in range(stop - 1, first - 1, -1):
            if liked[entry] and n_liked < MOST_RECENT:
                n_liked += 1
                source, strength = user_items[entry], n_liked**-recency
                # Unsigned indices spare the checks for negative ones, which slow this loop.
                for at in range(np.uint32(starts[source]), np.uint32(starts[source + 1])):
                    target = np.uint32(targets[at])
                    totals[target] += strength * weights[at]
                    touched[np.uint32(n_touched)] = target
                    n_touched += not is_touched[target]
                    is_touched[target] = True
        # Of the items that no weight leads to, only the most popular can make the list.
        enough = n_touched + items.shape[1]
        for item in by_popularity:
            if n_touched == enough:
                break
            touched[n_touched] = item
            n_touched += not is_touched[item]
        prior = popularity if n_liked else 1.0
        for item in touched[:n_touched]:
            totals[item] += prior * shares[item]
        select_best(touched[:n_touched], totals, items[row], scores[row])
        for cleared in (touched[:n_touched], user_items[first:stop], excluded):
            for item in cleared:
                totals[item], is_touched[item] = 0.0, False


@compiled
def select_best(candidates: Array, values: Array, best: Array, scores: Array) -> None:
    """Fills `best` with the candidates of the highest `values`, in order, and then NO_ITEM. A tie goes to the lower."""
    size = min(len(best), len(candidates))
    best[:], scores[:] = NO_ITEM, -np.inf
    if size == 0:
        return
    # A heap, with the worst of those kept at its root.
    for item in candidates:
        if values[item] > scores[0] or (values[item] == scores[0] and item < best[0]):
            _replace_root(best, scores, size, item, values[item])
    for last in range(size - 1, 0, -1):
        worst, its_score = best[0], scores[0]
        _replace_root(best, scores, last, best[last], scores[last])
        best[last], scores[last] = worst, its_score


@compiled
def _replace_root(items: Array, scores: Array, size: int, item: int, score: float) -> None:
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and (scores[child + 1], -items[child + 1]) < (scores[child], -items[child]):
            child += 1
        if (score, -item) <= (scores[child], -items[child]):
            break
        items[slot], scores[slot], slot = items[child], scores[child], child
    items[slot], scores[slot] = item, score
