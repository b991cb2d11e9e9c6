"""Holds out users' last items, and scores how well a scorer finds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from app.ml.arrays import Array
from app.ml.description import RankingMetrics
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.scorer import NO_ITEM, Scorer

TOP = 10
HELD_OUT_SHARE = 0.2
_DISCOUNTS = 1 / np.log2(np.arange(2, TOP + 2))
_MOST_USERS = 10_000
"""More would take longer, and change a score by less than 0.005."""
_PLENTY_OF_USERS = 2_000
_FOLDS = 4
_MOST_ITEMS_TO_FOLD = 1_500


class Outcome(NamedTuple):
    """How a scorer did for each tested user."""

    ndcg: Array
    offers: Array
    n_items: int

    def metrics(self) -> RankingMetrics:
        hit_rate, ndcg = float((self.ndcg > 0).mean()), float(self.ndcg.mean())
        coverage = len(np.unique(self.offers[self.offers != NO_ITEM])) / self.n_items
        return RankingMetrics(n_users=len(self.ndcg), hit_rate=hit_rate, ndcg=ndcg, coverage=coverage)


def beats(own: Array, other: Array, standard_errors: float) -> bool:
    """Returns whether the mean gain over the same users is more than so many standard errors."""
    gains = own - other
    return len(gains) > 1 and bool(gains.mean() > standard_errors * gains.std(ddof=1) / len(gains) ** 0.5 + 1e-12)


@dataclass(frozen=True)
class Holdout:
    histories: Histories
    is_held: Array
    """Whether each entry of `histories` is held out."""
    users: Array
    """Those who are tested. They are dealt to the folds in turn."""
    n_folds: int

    @classmethod
    def of(cls, histories: Histories, seed: int) -> Self | None:
        """Holds out the last fifth of the liked items, and at least one, of users who have two. None if nobody has."""
        n_liked = histories.n_liked
        users = np.random.default_rng(seed).permutation(np.flatnonzero(n_liked > 1))
        if not len(users):
            return None
        n_folds, most_users = 1, _MOST_USERS
        # An item less in every short history would remove most pairs. So each fit lacks those of only some users.
        if histories.are_short:
            if histories.n_items <= _MOST_ITEMS_TO_FOLD and len(users) < _FOLDS * _MOST_USERS:
                n_folds = min(_FOLDS, len(users))
            else:
                most_users = min(_MOST_USERS, max(_PLENTY_OF_USERS, len(users) // _FOLDS))
        users, n_held = users[:most_users], np.zeros(len(histories), np.int64)
        n_held[users] = np.maximum(1, n_liked[users] * HELD_OUT_SHARE + 1e-9)
        return cls(histories, histories.ages() < n_held[histories.owners], users, n_folds)

    @cached_property
    def earlier(self) -> Histories:
        """For each tested user, the items that are not held out."""
        return self.histories.where(~self.is_held).take(self.users)

    @cached_property
    def later(self) -> Histories:
        """For each tested user, the liked items that are held out."""
        return self.histories.where(self.is_held & self.histories.liked).take(self.users)

    def folds(self) -> Iterator[Histories]:
        """Yields what each fold's scorer may learn from."""
        for fold in range(self.n_folds):
            is_tested = np.zeros(len(self.histories), bool)
            is_tested[self.users[fold :: self.n_folds]] = True
            yield self.histories.where(~(self.is_held & is_tested[self.histories.owners]))

    def offers(self, scorers: Sequence[Scorer], histories: Histories) -> Array:
        """Returns the top items for a history of each tested user, by the scorer of that user's fold."""
        offers = np.empty((len(self.users), min(TOP, histories.n_items)), np.int32)
        for fold, scorer in enumerate(scorers):
            rows = np.arange(fold, len(self.users), self.n_folds)
            offers[rows] = scorer.rank(histories, rows, TOP).items
        return offers

    def score(self, scorers: Sequence[Scorer]) -> Outcome:
        return outcome_of(self.offers(scorers, self.earlier), self.later)


def outcome_of(offers: Array, wanted: Histories) -> Outcome:
    """Scores a row of offers for each history of `wanted`, none of which may be empty."""
    pairs = np.arange(len(offers))[:, None] * wanted.n_items + offers
    hits = np.isin(pairs, wanted.pairs) & (offers != NO_ITEM)
    ideal = _DISCOUNTS.cumsum()[wanted.sizes.clip(max=TOP) - 1]
    return Outcome(hits @ _DISCOUNTS[: offers.shape[1]] / ideal, offers, wanted.n_items)
