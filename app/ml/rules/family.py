"""Rulesets."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np

from app.limits import Limits
from app.messages import tr
from app.ml.baskets.choice import choose_layout, misread_baskets, quantities_in
from app.ml.baskets.layouts import Baskets, Layout
from app.ml.description import Description, FeatureName, Progress
from app.ml.features.privacy import could_identify
from app.ml.rules.algorithm import RuleMiner
from app.ml.rules.matching import RuleMatcher
from app.ml.rules.models import Ruleset
from app.ml.rules.request import RulesetRequest
from app.ml.rules.summary import few_recommendations, hints, summary_of
from app.ml.training.family import Family, Trained, how_trained, require_agreement
from app.tables.table import Table

_RECOUNTED_RULES = 10


class Rulesets(Family[RulesetRequest]):
    name = "ruleset"
    purpose = tr("Find what goes together")
    verb = "recommend"
    allows_predict_key = True
    pictures = ("rules",)
    default_algorithm = "association_rules"
    model = Ruleset
    request = RulesetRequest
    algorithms: Mapping[str, RuleMiner[Any]]

    def plan(self, request: RulesetRequest, table: Table, limits: Limits) -> Description:
        return self._plan(request, table)[1]

    def train(
        self, request: RulesetRequest, table: Table, limits: Limits, report: Callable[[Progress], None]
    ) -> Trained:
        report(Progress(done=0, total=2, stage=tr("reading the baskets")))
        layout, description = self._plan(request, table)
        baskets = layout.read(table)
        report(Progress(done=1, total=2, stage=tr("mining")))
        rules = self.algorithms[request.algorithm].mine(request.params, baskets, limits)
        advice = hints(rules, int(np.diff(baskets.holds.indptr).max()), request.params)
        advice += few_recommendations(RuleMatcher(rules), rules, baskets) if len(rules) else []
        description.warnings += baskets.warnings + advice
        description.progress = Progress(done=2, total=2, stage=tr("done"))
        frequent = set(rules.itemsets.items)
        model = Ruleset(
            description=description,
            summary=summary_of(rules, len(baskets.items), request.params)
            | {"quantities": quantities_in(layout, table)},
            request=how_trained(request),
            rules=rules,
            rare_items=[item for item in baskets.items if item not in frequent],
            is_public=not could_identify(np.bincount(baskets.holds.indices, minlength=len(baskets.items))),
            layout=layout,
            source_columns=table.types,
        )
        return Trained(model, partial(_recount, baskets))

    def _plan(self, request: RulesetRequest, table: Table) -> tuple[Layout, Description]:
        layout, ignored = choose_layout(request, table)
        return layout, Description(
            family=self.name,
            algorithm=request.algorithm,
            params=request.params.model_dump(),
            n_rows=table.frame.height,
            features=[FeatureName(name=name, type=table.types[name]) for name in layout.columns],
            ignored=ignored,
            seed=request.seed,
            warnings=misread_baskets(layout, table),
        )


def _recount(baskets: Baskets, loaded: Ruleset) -> None:
    """Counts some of the stored rules again, by their items' names and without bitsets."""
    rules, itemsets = loaded.rules, loaded.rules.itemsets
    sample = np.linspace(0, len(rules) - 1, min(len(rules), _RECOUNTED_RULES)).astype(np.intp)
    by_item, indices = baskets.holds.tocsc(), {item: index for index, item in enumerate(baskets.items)}

    def count(names: list[str]) -> int:
        holders = (
            by_item.indices[by_item.indptr[at] : by_item.indptr[at + 1]] for at in map(indices.__getitem__, names)
        )
        return len(reduce(partial(np.intersect1d, assume_unique=True), holders))

    sides = zip(itemsets.names(rules.antecedents[sample]), itemsets.names(rules.consequents[sample]), strict=True)
    confidences = [count(given + wanted) / count(given) for given, wanted in sides]
    require_agreement(rules.measures(sample)["confidence"], np.array(confidences))
