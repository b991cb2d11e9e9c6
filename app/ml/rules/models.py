"""A frozen ruleset."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, listed, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.features.feature import FIRST_LEVEL, UNSEEN, Feature
from app.ml.model import FrozenModel
from app.ml.rules.baskets import Layout
from app.ml.rules.recommender import Recommender
from app.ml.rules.rules import Rules, descending_order
from app.schema import Notice
from app.tables.table import ColumnType

_MOST_CHOICES = 1_000


@dataclass(frozen=True)
class Offers:
    rules: Array
    """The rule behind each recommendation, basket after basket."""
    sizes: Array
    """How many each basket has."""
    warnings: list[Notice]


class Ruleset(FrozenModel):
    rules: Rules
    rare_items: list[str]
    """Seen in training, but in too few baskets. They are no cause for a warning."""
    is_public: bool = False
    """Whether the items were counted and found to identify nobody."""
    layout: Layout
    source_columns: dict[str, ColumnType]

    @cached_property
    def recommender(self) -> Recommender:
        return Recommender(self.rules)

    def recommend(self, names: list[str], starts: Array, indices: Array, limit: int) -> Offers:
        """Recommends for baskets. `indices` point into `names`, and `starts` says where each basket's begin."""
        codes = np.array([self._known.code_of(name) for name in names], np.int64)
        items = np.where(codes < FIRST_LEVEL + len(self.rules.itemsets.items), codes - FIRST_LEVEL, -1)
        unknown = [names[at] for at in np.flatnonzero(codes == UNSEEN).tolist()]
        detail = tr(
            "Items that were in no training basket played no part ({n_unknown:,}): {unknown}.",
            n_unknown=len(unknown),
            unknown=listed(unknown),
        )
        warnings = [Notice(code="unknown_items", detail=detail)] if unknown and not self.hides_items else []
        return Offers(*self.recommender.best_rules(starts, items[indices], limit), warnings)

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
        measures, baskets = self.rules.measures(offers.rules), np.arange(len(offers.sizes))
        items = pl.Series(self.rules.itemsets.items, dtype=pl.String).gather(self.rules.consequents[offers.rules])
        flat = {"recommendations": items, "confidences": measures["confidence"], "lifts": measures["lift"]}
        lists = pl.DataFrame({"basket": np.repeat(baskets, offers.sizes), **flat}).group_by("basket").agg(pl.all())
        return pl.DataFrame({"basket": baskets}).join(lists, "basket", "left", maintain_order="left").drop("basket")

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
        items = [] if self.hides_items else self._known.levels
        examples = [] if self.hides_items else self.rules.itemsets.names(self.rules.antecedents[:1])
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "description": tr("One basket to recommend for."),
            "type": "array",
            "items": {"type": "string"} | ({"enum": sorted(items)} if 0 < len(items) <= _MOST_CHOICES else {}),
            "examples": examples or [[]],
        }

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
