"""A frozen ruleset."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.baskets.model import BasketModel, lists_per_basket
from app.ml.features.feature import FIRST_LEVEL, UNSEEN, Feature
from app.ml.rules.matching import RuleMatcher
from app.ml.rules.rules import Rules, descending_order
from app.schema import Notice


@dataclass(frozen=True)
class Offers:
    rules: Array
    """The rule behind each recommendation, basket after basket."""
    sizes: Array
    """How many each basket has."""
    warnings: list[Notice]


class Ruleset(BasketModel):
    rules: Rules
    rare_items: list[str]
    """Seen in training, but in too few baskets. They are no cause for a warning."""
    is_public: bool = False
    """Whether the items were counted and found to identify nobody."""

    @cached_property
    def matcher(self) -> RuleMatcher:
        return RuleMatcher(self.rules)

    def recommend(self, names: list[str], starts: Array, indices: Array, limit: int) -> Offers:
        """Recommends for baskets. `indices` point into `names`, and `starts` says where each basket's begin."""
        codes = np.array([self._known.code_of(name) for name in names], np.int64)
        items = np.where(codes < FIRST_LEVEL + len(self.rules.itemsets.items), codes - FIRST_LEVEL, -1)
        unknown = [names[at] for at in np.flatnonzero(codes == UNSEEN).tolist()]
        return Offers(*self.matcher.best_rules(starts, items[indices], limit), self.unknown_items(unknown))

    def as_lists(self, offers: Offers, explain: bool) -> list[list[dict[str, Any]]]:
        used, indices = np.unique(offers.rules, return_inverse=True)
        measures, itemsets = self.rules.measures(used), self.rules.itemsets
        found = zip(
            self.rules.consequents[used], measures["confidence"].tolist(), measures["lift"].tolist(), strict=True
        )
        entries = [{"item": itemsets.items[item], "confidence": share, "lift": lift} for item, share, lift in found]
        if explain:
            for entry, names in zip(entries, itemsets.names(self.rules.antecedents[used]), strict=True):
                entry["antecedent"] = names
        flat = [entries[index] for index in indices.tolist()]
        return [flat[start:stop] for start, stop in pairwise(accumulate(offers.sizes.tolist(), initial=0))]

    def as_columns(self, offers: Offers) -> pl.DataFrame:
        """A row per basket, with a list in each cell."""
        measures = self.rules.measures(offers.rules)
        items = pl.Series(self.rules.itemsets.items, dtype=pl.String).gather(self.rules.consequents[offers.rules])
        flat = {"recommendations": items, "confidences": measures["confidence"], "lifts": measures["lift"]}
        return lists_per_basket(flat, offers.sizes)

    def results(self) -> pl.DataFrame:
        lists = self.rules.itemsets.as_lists()
        sides = {"antecedent": lists.gather(self.rules.antecedents), "consequent": lists.gather(self.rules.consequents)}
        return pl.DataFrame({**sides, **self.rules.measures()})

    def results_of(self, kind: str) -> pl.DataFrame:
        if kind == "rules":
            return self.results()
        if kind != "itemsets":
            raise InvalidInput(tr("`of` is {kind}. A ruleset lists its 'rules' or its 'itemsets'.", kind=shown(kind)))
        itemsets = self.rules.itemsets
        order = descending_order(itemsets.counts, -itemsets.lengths)
        counts, items = itemsets.counts[order], itemsets.as_lists().gather(order)
        return pl.DataFrame({"items": items, "support": counts / itemsets.n_baskets, "count": counts})

    def row_schema(self) -> dict[str, Any]:
        examples = self.rules.itemsets.names(self.rules.antecedents[:1])
        return self.basket_schema("string", self._known.levels, examples[0] if examples else [])

    def self_check(self) -> None:
        (basket,) = self.row_schema()["examples"]
        self.as_lists(self.recommend(basket, np.array([0, len(basket)]), np.arange(len(basket)), 1), explain=True)

    @property
    def hides_items(self) -> bool:
        return self.is_restricted and self._known.is_personal

    @cached_property
    def _known(self) -> Feature:
        """The known items as a category, so that they are matched as levels are."""
        return Feature(
            name="items", type="category", levels=self.rules.itemsets.items + self.rare_items, is_public=self.is_public
        )
