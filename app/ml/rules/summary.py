"""The summary of a ruleset: its sizes, its strongest rules in words, and hints if it has none or too many."""

import math
from typing import Any

import numpy as np

from app.messages import Message, joined, tr
from app.ml.baskets.layouts import Baskets
from app.ml.rules.itemsets import least_count
from app.ml.rules.matching import RuleMatcher
from app.ml.rules.rules import USE_A_RECOMMENDER, RuleParams, Rules
from app.schema import Notice

_SHOWN = 10
_MANY_RULES = 100_000
_MOST_TRIED_BASKETS = 10_000
_FEWEST_TRIED_BASKETS, _MOST_TRIED_PAIRS = 100, 20_000_000
"""A basket may fit nearly every rule, so a flood of rules is tried on fewer."""


def summary_of(rules: Rules, n_items: int, params: RuleParams) -> dict[str, Any]:
    itemsets = rules.itemsets
    commonest = np.argsort(-itemsets.counts[: len(itemsets.items)], kind="stable")[:_SHOWN]
    return {
        "n_baskets": itemsets.n_baskets,
        "n_items": n_items,
        "n_itemsets": len(itemsets),
        "n_rules": len(rules),
        "min_count": least_count(params.min_support, itemsets.n_baskets),
        "top_items": [
            {"item": itemsets.items[item], "support": count / itemsets.n_baskets, "count": count}
            for item, count in zip(commonest.tolist(), itemsets.counts[commonest].tolist(), strict=True)
        ],
        "top_rules": _in_words(rules),
    }


def _in_words(rules: Rules) -> list[Message]:
    top = slice(_SHOWN)
    sides = (rules.itemsets.names(side[top]) for side in (rules.antecedents, rules.consequents))
    return [
        tr(
            "{antecedent} → {consequent}: in {count:,} of {n_baskets:,} baskets ({confidence:.0%}), "
            "{lift:.2f} times as often as in all baskets",
            antecedent=" + ".join(given),
            consequent=" + ".join(wanted),
            count=count,
            n_baskets=round(count / confidence),
            confidence=confidence,
            lift=lift,
        )
        for given, wanted, _, confidence, lift, count in zip(*sides, *rules.measures(top).values(), strict=True)
    ]


def hints(rules: Rules, largest_basket: int, params: RuleParams) -> list[Notice]:
    if len(rules) > _MANY_RULES and not params.prune_redundant:
        detail = tr(
            "{n_rules:,} rules are more than anyone can read. `prune_redundant` drops those that say no more "
            "than a shorter one; a higher `min_support` or a lower `max_length` leaves fewer still.",
            n_rules=len(rules),
        )
        return [Notice(code="many_rules", detail=detail)]
    if len(rules):
        return []
    parts = [tr("No rule was found."), _hint(rules, largest_basket, params)]
    return [Notice(code="no_rules", detail=joined([*parts, USE_A_RECOMMENDER] if largest_basket > 1 else parts))]


def few_recommendations(matcher: RuleMatcher, rules: Rules, baskets: Baskets) -> list[Notice]:
    """Warns if most of the training baskets would be offered nothing."""
    n_tried = np.clip(_MOST_TRIED_PAIRS // len(rules), _FEWEST_TRIED_BASKETS, _MOST_TRIED_BASKETS)
    sample = baskets.holds[np.random.default_rng(0).permutation(len(baskets))[:n_tried]]
    indices = {item: index for index, item in enumerate(rules.itemsets.items)}
    items = np.array([indices.get(item, -1) for item in baskets.items], np.int32)
    share = float((matcher.best_rules(sample.indptr, items[sample.indices], 1)[1] == 0).mean())
    detail = tr("These rules have nothing to recommend for {share:.0%} of the training baskets.", share=share)
    return [Notice(code="few_recommendations", detail=joined([detail, USE_A_RECOMMENDER]))] if share > 0.5 else []


def _hint(rules: Rules, largest_basket: int, params: RuleParams) -> Message:
    itemsets = rules.itemsets
    if largest_basket < 2:
        return tr(
            "No basket holds two items, so no `min_support` would give one. For a table with a row per item, "
            "name `basket` and `item`; for a file with a basket per line, upload it with layout=baskets."
        )
    if params.max_length == 1:
        return tr("A rule needs two items: raise `max_length`.")
    longer = slice(len(itemsets.items), None)
    if len(itemsets) == len(itemsets.items):
        min_count = least_count(params.min_support, itemsets.n_baskets)
        return tr(
            "No two items are together in {min_count:,} of the {n_baskets:,} baskets: lower `min_support` "
            "({min_support:g}).",
            min_count=min_count,
            n_baskets=itemsets.n_baskets,
            min_support=params.min_support,
        )
    reached = (itemsets.counts[longer] / itemsets.counts[itemsets.parents[longer]]).max()
    if reached >= params.min_confidence:
        return tr(
            "Some are confident enough, but none reaches `min_lift` ({min_lift:g}): lower it, or `min_support`.",
            min_lift=params.min_lift,
        )
    scale = 10 ** (1 - math.floor(math.log10(reached)))
    current, lower = params.min_confidence, math.floor(reached * scale) / scale
    hint = (
        tr(
            "Lower `min_confidence` from {current:g} to {lower:g} or less, and `min_lift` with it.",
            current=current,
            lower=lower,
        )
        if params.min_lift
        else tr("Lower `min_confidence` from {current:g} to {lower:g} or less.", current=current, lower=lower)
    )
    return joined([hint, tr("A lower `min_support` would admit rarer rules, which are often more confident.")])
