from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import sparse

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.ml import stored
from app.ml.algorithms._eclat import frequent_itemsets
from app.ml.baskets.layouts import Baskets
from app.ml.families import load_model
from app.ml.rules.itemsets import least_count
from tests.ml.rules.mining import all_itemsets, all_rules, itemsets_of, mined, rules_of

BASKETS = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=9), min_size=1, max_size=30)
SHARES = st.fractions(0, 1, max_denominator=12)
SUPPORTS = st.fractions(Fraction(1, 30), Fraction(1, 2), max_denominator=30)
SIZES = st.none() | st.integers(1, 5)


def twins(n_items):
    return [[f"item{number}" for number in range(n_items)]] * 2


@given(BASKETS, SUPPORTS, SHARES, SHARES.map(lambda share: 2 * share), SIZES, SIZES, st.booleans())
def test_itemsets_and_rules_are_those_of_brute_force(baskets, support, confidence, lift, length, width, prune):
    floors = {"min_support": float(support), "min_confidence": float(confidence), "min_lift": float(lift)}
    model = mined(baskets, **floors, max_length=length, max_consequent=width, prune_redundant=prune)
    assert itemsets_of(model) == all_itemsets(baskets, support, length)
    assert rules_of(model) == all_rules(baskets, support, confidence, lift, length, width, prune)
    assert model.summary["n_rules"] == len(rules_of(model))
    assert model.results()["lift"].is_sorted(descending=True)


def test_pruning_looks_past_the_next_shorter_rules():
    """a → z holds in 10 of 13 baskets, with b or c in 2 of 4, and with both in 2 of 3."""
    baskets = [list(items) for items in ["abcz", "abcz", "abc", "ab", "ac", "bc", *["az"] * 8]]
    whole, pruned = (rules_of(mined(baskets, min_confidence=0, prune_redundant=prune)) for prune in (False, True))
    confidence = {"".join(given): figures[1] for (given, wanted), figures in whole.items() if wanted == ("z",)}
    assert confidence["a"] > confidence["abc"] > max(confidence[pair] for pair in ("ab", "ac", "bc"))
    assert (("a", "b", "c"), ("z",)) not in pruned
    assert (("a",), ("z",)) in pruned


@pytest.mark.parametrize(
    ("n_items", "density", "support", "max_length"),
    [(12, 0.6, 0.05, None), (60, 0.1, 0.004, None), (140, 0.5, 0.17, None), (140, 0.5, 0.27, 2)],
    ids=["dense", "sparse", "long baskets", "long baskets in pairs"],
)
def test_itemsets_and_rules_are_mlxtends(n_items, density, support, max_length):
    holds = pd.DataFrame(np.random.default_rng(0).random((701, n_items)) < density).add_prefix("i")
    baskets = [holds.columns[row].tolist() for row in holds.to_numpy()]
    model = mined(baskets, min_support=support, min_confidence=0.5501, max_length=max_length, max_consequent=None)
    expected = apriori(holds, support, use_colnames=True, max_len=max_length, low_memory=True)
    assert itemsets_of(model) == {
        tuple(sorted(each.itemsets)): round(each.support * 701) for each in expected.itertuples()
    }
    rules = association_rules(expected, 701, min_threshold=0.5501, return_metrics=["confidence", "lift"])
    found = rules_of(model)
    assert len(found) == len(rules) > 20
    for rule in rules.head(500).itertuples():
        figures = found[tuple(sorted(rule.antecedents)), tuple(sorted(rule.consequents))]
        assert figures[1:3] == pytest.approx((rule.confidence, rule.lift))


def test_a_threshold_is_met_by_its_own_fraction_and_by_nothing_less():
    assert least_count(0.28, 25) == 7
    assert least_count(0.2800000001, 25) == 8
    assert least_count(1e-300, 25) == 1
    assert all(least_count(count / n, n) == count for n in range(1, 120) for count in range(1, n + 1))


@given(BASKETS, st.lists(st.sampled_from("abcdefgxy"), max_size=5), st.integers(1, 4), st.sampled_from([1, 2]))
def test_recommendations_are_the_best_rules_that_apply(baskets, basket, limit, width):
    model = mined(baskets, min_confidence=0.2, max_consequent=width)
    best = {}
    for (antecedent, (item,)), (_, confidence, lift, _) in all_rules(baskets, 0, Fraction(1, 5)).items():
        if set(antecedent) <= set(basket) and item not in basket and lift > 1:
            best[item] = min(best.get(item, (0,)), (-confidence, -lift, item))
    expected = [{"item": item, "confidence": -share, "lift": -lift} for share, lift, item in sorted(best.values())]
    twice = np.tile(np.arange(len(basket)), 2)
    offers = model.recommend(basket, np.arange(3) * len(basket), twice, limit)
    assert model.as_lists(offers, explain=False) == [expected[:limit]] * 2
    assert bool(offers.warnings) == bool(set(basket).difference(*baskets))


def test_limits_are_exact():
    assert mined(twins(6), Limits(max_itemsets=63, max_rules=186)).summary["n_rules"] == 6 * 2**5 - 6
    with pytest.raises(OverLimit, match=r"max_itemsets.*min_support.*max_length"):
        mined(twins(6), Limits(max_itemsets=62))
    with pytest.raises(OverLimit, match=r"max_rules.*min_confidence"):
        mined(twins(6), Limits(max_rules=185))
    assert mined(twins(40), max_length=2).summary["n_itemsets"] == 40 + 40 * 39 / 2


@given(BASKETS, st.integers(1, 130))
def test_only_too_many_itemsets_are_refused(baskets, most):
    if len(expected := all_itemsets(baskets, 0)) <= most:
        assert itemsets_of(mined(baskets, Limits(max_itemsets=most))) == expected
    else:
        with pytest.raises(OverLimit):
            mined(baskets, Limits(max_itemsets=most))


def test_a_flood_of_rules_draws_a_hint_that_works():
    assert "prune_redundant" in mined(twins(14)).description.warnings[0].detail
    pruned = mined(twins(14), prune_redundant=True)
    assert pruned.summary["n_rules"] == 14 * 13
    assert "many_rules" not in [notice.code for notice in pruned.description.warnings]


def test_a_million_itemsets_are_within_the_limit():
    baskets = Baskets(twins(20)[0], sparse.csr_array(np.ones((2, 20), bool)))
    assert len(frequent_itemsets(baskets, 0.5, None, Limits().max_itemsets)) == 2**20 - 1


def test_the_sample_of_a_large_table_refuses_nothing_that_fits():
    """Thirty items are together in one basket fewer than it takes."""
    holds = sparse.csr_array(np.arange(100_000)[:, None] < np.full(30, 999))
    assert len(frequent_itemsets(Baskets(twins(30)[0], holds), 0.01, None, 1_000)) == 0
    with pytest.raises(OverLimit):
        frequent_itemsets(Baskets(twins(30)[0], holds), 0.001, None, 1_000)


@pytest.mark.parametrize(
    ("baskets", "params", "advice"),
    [
        ([["a"], ["b"]], {}, "layout=baskets"),
        ([[], []], {}, "No basket holds two items"),
        ([["a", "b"]], {"max_length": 1}, "raise `max_length`"),
        ([["a", "b"], ["a"], ["b"]], {"min_support": 0.5}, "in 2 of the 3 baskets: lower `min_support`"),
        ([["a", "b"], ["a"], ["b"], ["a"], ["b"]], {}, "`min_confidence` from 0.5 to 0.33"),
        ([["a", "b"]], {"min_lift": 1.5}, "`min_lift` (1.5)"),
    ],
)
def test_no_rule_gives_a_hint(baskets, params, advice):
    model = mined(baskets, **params)
    assert model.results().is_empty()
    assert [advice in notice.detail for notice in model.description.warnings] == [True]


@pytest.mark.parametrize(
    ("array", "value"),
    [("parents", 6), ("parents", -1), ("lasts", 3), ("counts", 0), ("antecedents", 7), ("consequents", -1)],
)
def test_an_imported_model_is_checked(array, value):
    model = mined(twins(3))
    getattr(model.rules if array in ("antecedents", "consequents") else model.rules.itemsets, array)[-1] = value
    with pytest.raises(InvalidInput, match="not a whole learnd model"):
        load_model(stored.save(model))
