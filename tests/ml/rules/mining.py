"""A training as a worker runs it, and the same answers by brute force in exact fractions."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from app.tables.reading.inline import InlineTable, read_inline


def table_of(**inline):
    return read_inline(InlineTable(**inline), Limits()).table


def trained(table, limits=None, **options):
    job = Job("ruleset", options, table, None, [], limits or Limits())
    return load_model(train(job, lambda _: None))


def mined(baskets, limits=None, **params):
    return trained(table_of(baskets=baskets), limits, params=params)


def itemsets_of(model):
    return {tuple(row["items"]): row["count"] for row in model.results_of("itemsets").to_dicts()}


def rules_of(model):
    rows = model.results().rows()
    return {(tuple(antecedent), tuple(consequent)): tuple(figures) for antecedent, consequent, *figures in rows}


def subsets(items, most=None):
    return [subset for size in range(1, (most or len(items)) + 1) for subset in combinations(sorted(items), size)]


def all_itemsets(baskets, min_support, max_length=None):
    counts = Counter(subset for basket in baskets for subset in subsets(set(basket), max_length))
    return {items: count for items, count in counts.items() if Fraction(count, len(baskets)) >= min_support}


def all_rules(baskets, min_support, min_confidence, min_lift=0, max_length=None, max_consequent=1, prune=False):
    counts, rules = all_itemsets(baskets, min_support, max_length), {}
    for items, count in counts.items():
        for consequent in subsets(items, max_consequent):
            if antecedent := tuple(item for item in items if item not in consequent):
                confidence = Fraction(count, counts[antecedent])
                lift = confidence / Fraction(counts[consequent], len(baskets))
                if confidence >= min_confidence and lift >= min_lift:
                    rules[antecedent, consequent] = (Fraction(count, len(baskets)), confidence, lift, count)

    def is_redundant(antecedent, consequent):
        shorter = [rules.get((part, consequent)) for part in subsets(antecedent) if part != antecedent]
        return any(rule and rule[1] >= rules[antecedent, consequent][1] for rule in shorter)

    return {rule: tuple(map(float, figures)) for rule, figures in rules.items() if not (prune and is_redundant(*rule))}
