"""A frozen recommender."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from app.budget import stop_if_abandoned
from app.errors import Forbidden, InvalidInput, listed, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.baskets.model import BasketModel, lists_per_basket
from app.ml.features.privacy import could_identify
from app.ml.recommenders.columns import EventColumns
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.holdout import TOP
from app.ml.recommenders.ids import UNKNOWN, Id, Ids
from app.ml.recommenders.scorer import NO_ITEM, NOTHING_EXCLUDED, Ranking, Scorer
from app.ml.stored import require
from app.schema import Notice

_MOST_REASONS = 5
_LEAST_REACH, _MOST_REACH = 20, 100
_FEWEST_PUBLIC_USERS = 5
"""What goes with an item that fewer users have is little else than those users' histories."""


class Audience(NamedTuple):
    """Those who are to get offers."""

    histories: Histories
    rows: Array
    """The index of each one's history, or UNKNOWN for a stranger."""
    warnings: list[Notice]
    has_known_users: bool


class Offers(NamedTuple):
    audience: Audience
    ranking: Ranking
    warnings: list[Notice]


class Recommender(BasketModel):
    scorer: Scorer
    items: Ids
    users: Ids | None
    """None if it learned from baskets."""
    histories: Histories
    details: EventColumns

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        require(len(self.items) == self.histories.n_items == len(self.scorer.shares), "the items do not fit")
        require(len(self.histories) == len(self.users or self.histories) > 0, "the users do not fit")
        return self

    @cached_property
    def _items_could_identify(self) -> bool:
        return could_identify(np.bincount(self.histories.items))

    @property
    def hides_items(self) -> bool:
        return self.is_restricted and self._items_could_identify

    def for_users(self, ids: Sequence[Id | None]) -> Audience:
        """Looks up users. A missing id, like an unknown one, is a stranger."""
        if self.users is None:
            detail = tr("This recommender learned from baskets, so it knows no users. Send `baskets`.")
            raise InvalidInput(detail, pointer="/users")
        rows, warnings = self.users.find(ids), []
        if UNKNOWN in rows and not self.is_restricted:
            unknown = [each for each, row in zip(ids, rows, strict=True) if row == UNKNOWN]
            detail = tr(
                "Users who were not in the training table got the popular items ({n_unknown:,}): {unknown}.",
                n_unknown=len(unknown),
                unknown=listed(unknown),
            )
            warnings.append(Notice(code="unknown_users", detail=detail))
        return Audience(self.histories, np.array(rows, np.int64), warnings, True)

    def for_lists(self, items: Sequence[Id], starts: Array, indices: Array) -> Audience:
        """Looks up baskets, each of which is a run of `indices` into `items`."""
        liked = np.ones(len(indices), bool)
        return self.for_histories(items, Histories(n_items=len(items), starts=starts, items=indices, liked=liked))

    def for_histories(self, items: Sequence[Id], baskets: Histories, users: Sequence[Id] | None = None) -> Audience:
        """Looks up histories that index `items`. If they have `users`, they follow what is known of those."""
        indices = np.array(self.items.find(items), np.int32)
        unknown = [item for item, index in zip(items, indices.tolist(), strict=True) if index < 0 and item != ""]
        known = baskets.renumbered(indices, len(self.items))
        liked = known.liked
        if self.hides_items:
            liked = liked & (self.histories.counts[known.items] >= _FEWEST_PUBLIC_USERS)
        histories = Histories.of(known.owners, known.items, liked, len(known), known.n_items)
        if has_users := users is not None and self.users is not None:
            if self.is_restricted:
                raise Forbidden(
                    tr(
                        "This key may not add items to a user: offers that stay the same would show that the user "
                        "has them. Send `users` or `baskets`."
                    )
                )
            histories = self.histories.take(self.for_users(users or []).rows).followed_by(histories)
        return Audience(histories, np.arange(len(histories)), self.unknown_items(unknown), has_users)

    def recommend(self, audience: Audience, limit: int, exclude: Sequence[Id] = ()) -> Offers:
        excluded, warnings = NOTHING_EXCLUDED, audience.warnings
        if exclude:
            indices = self.items.find(exclude)
            excluded = np.array([index for index in indices if index != UNKNOWN], np.int32)
            unknown = [item for item, index in zip(exclude, indices, strict=True) if index == UNKNOWN]
            warnings = warnings + self.unknown_items(unknown)
        hides_history = self.is_restricted and audience.has_known_users
        if hides_history and (exclude or limit > _LEAST_REACH):
            offers = self._within_reach(audience, limit, excluded, warnings)
        else:
            offers = Offers(audience, self.scorer.rank(audience.histories, audience.rows, limit, excluded), warnings)
        if hides_history:
            # A score is a sum over the user's items, so those of baskets would let the key solve for them.
            scores = offers.ranking.scores
            scores[:] = 1 / np.arange(1, scores.shape[1] + 1)
        return offers

    def _within_reach(self, audience: Audience, limit: int, excluded: Array, warnings: list[Notice]) -> Offers:
        """Gives the predict key only a user's first offers. The items that a full list lacks are the user's history."""
        reach = min(max(len(self.items) // 2, _LEAST_REACH), _MOST_REACH)
        reason = tr(
            "This key sees only a user's first {reach} offers, since a longer list would show what they have.",
            reach=reach,
        )
        if limit > reach:
            raise Forbidden(reason, pointer="/limit")
        items, scores = self.scorer.rank(audience.histories, audience.rows, reach)
        has_more = items[:, -1] != NO_ITEM
        items[np.isin(items, excluded)] = NO_ITEM
        order = np.argsort(items == NO_ITEM, axis=1, kind="stable")[:, :limit]
        ranking = Ranking(np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1))
        is_short = (has_more & (ranking.items[:, -1] == NO_ITEM)).any()
        return Offers(
            audience, ranking, [*warnings, Notice(code="short_lists", detail=reason)] if is_short else warnings
        )

    def as_lists(self, offers: Offers, explain: bool = False) -> list[list[dict[str, Any]]]:
        ids, (items, scores) = self.items.values, offers.ranking
        lists: list[list[dict[str, Any]]] = [
            [{"item": ids[item], "score": score} for item, score in zip(*row, strict=True) if item != NO_ITEM]
            for row in zip(items.tolist(), scores.tolist(), strict=True)
        ]
        if explain:
            strengths = offers.audience.histories.take(offers.audience.rows).matrix(self.scorer.recency)
            weights = self.scorer.matrix
            for row, entries in enumerate(lists):
                stop_if_abandoned()
                own = slice(*strengths.indptr[row : row + 2])
                sources = strengths.indices[own]
                parts = weights[sources][:, items[row, : len(entries)]].toarray().T * strengths.data[own]
                for entry, shares in zip(entries, parts, strict=True):
                    largest = np.argsort(-shares, kind="stable")[:_MOST_REASONS]
                    entry["because"] = [
                        {"item": ids[sources[at]], "contribution": float(shares[at])}
                        for at in largest
                        if shares[at] > 0
                    ]
        return lists

    def as_columns(self, offers: Offers) -> pl.DataFrame:
        """Returns a row per user or basket, with a list in each cell."""
        items, scores = offers.ranking
        is_offer = items != NO_ITEM
        flat = {"recommendations": self.items.series.gather(items[is_offer]), "scores": scores[is_offer]}
        return lists_per_basket(flat, is_offer.sum(axis=1))

    def results(self) -> pl.DataFrame:
        return self.results_of("similar" if self.users is None else "users")

    def results_of(self, kind: str) -> pl.DataFrame:
        if kind == "users" and self.users is not None:
            return self._listed("user", self.users, self._first_offers, "item")
        if kind == "similar":
            return self._listed("item", self.items, self._similar, "offer")
        if kind != "items":
            kinds = listed(["users", "items", "similar"][self.users is None :])
            raise InvalidInput(tr("`of` is {kind}. This recommender lists: {kinds}.", kind=shown(kind), kinds=kinds))
        order = self.scorer.by_popularity
        counts = {"count": self.histories.counts[order], "share": self.scorer.shares[order]}
        return pl.DataFrame({"item": self.items.series.gather(order), **counts})

    @cached_property
    def _first_offers(self) -> Ranking:
        """The top 10 for each user or basket that it learned from."""
        return self.scorer.rank(self.histories, np.arange(len(self.histories)), TOP)

    @cached_property
    def _similar(self) -> Ranking:
        each = np.arange(n_items := len(self.items))
        return self.scorer.rank(Histories.of(each, each, np.ones(n_items, bool), n_items, n_items), each, TOP)

    def _listed(self, owner: str, owners: Ids, ranking: Ranking, offer: str) -> pl.DataFrame:
        rows, ranks = np.nonzero(ranking.items != NO_ITEM)
        offered, scores = self.items.series.gather(ranking.items[rows, ranks]), ranking.scores[rows, ranks]
        return pl.DataFrame({owner: owners.series.gather(rows), "rank": ranks + 1, offer: offered, "score": scores})

    def row_schema(self) -> dict[str, Any]:
        ids = self.items.values
        kind = "string" if isinstance(ids[0], str) else "number"
        return self.basket_schema(kind, ids, [ids[self.scorer.by_popularity[0]]])

    def self_check(self) -> None:
        self.row_schema()
        self.as_lists(self.recommend(Audience(self.histories, np.zeros(1, np.int64), [], False), 1), explain=True)
