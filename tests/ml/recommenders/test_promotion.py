"""When a retrained recommender may take the old one's name."""

from functools import cache

import pytest

from tests.ml.recommenders.shops import orders, saved, trained

OLD = orders(n_users=400, n_items=200, n_tastes=10)


@cache
def old_model():
    return saved(OLD)


def newcomers(n_users, **options):
    return [(user + 1000, item) for user, item in orders(n_users, 200, seed=1, **options)]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (OLD, None),
        (OLD + newcomers(200, n_tastes=10), None),
        ([(f"u{user}", item) for user, item in OLD], None),
        (newcomers(400, n_tastes=7), None),
        (newcomers(400, n_tastes=1), "does not beat the baseline"),
        (newcomers(200, n_tastes=10, size=5), "that are new to the old model"),
        (OLD[:1200], "too few new ones"),
    ],
    ids=["the same", "more", "renamed users", "new tastes", "no tastes", "worse", "a part"],
)
def test_the_name_stays_only_for_a_reason(rows, reason):
    warnings = trained(rows, replaces=old_model()).description.warnings
    kept = [each.detail for each in warnings if each.code == "not_promoted"]
    assert [reason in detail for detail in kept] == ([True] if reason else []), kept
