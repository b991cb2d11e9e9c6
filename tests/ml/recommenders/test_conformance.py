"""Scores against NumPy and scikit-learn, and metrics against hand arithmetic."""

from collections import Counter
from math import log2

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import sparse
from sklearn.linear_model import Ridge

from app.limits import Limits
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.holdout import Holdout, outcome_of
from app.ml.recommenders.scorer import NO_ITEM, Scorer
from tests.ml.recommenders.shops import PLAIN, items, offers, orders, trained
from tests.support.training import codes

ORDERS = orders()


def matrix_of(pairs):
    users, bought = np.array(pairs).T
    return sparse.csr_array((np.ones(len(pairs)), (users, bought))).toarray()


def ease_weights(x, regularization):
    inverse = np.linalg.inv(x.T @ x + regularization * np.eye(x.shape[1]))
    return np.eye(x.shape[1]) - inverse / inverse.diagonal()


def histories_of(lists, n_items):
    owners = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    flat = np.array([item for each in lists for item in each], np.int32)
    return Histories.of(owners, flat, np.ones(len(flat), bool), len(lists), n_items)


def check_scores(model, x, expected):
    for user, found in enumerate(offers(model, list(range(len(x))), limit=x.shape[1])):
        lacking = np.flatnonzero(x[user] == 0)
        assert {each["item"]: each["score"] for each in found} == approx(
            dict(zip(lacking, expected[user, lacking], strict=True)), abs=1e-8
        )


@pytest.mark.parametrize("regularization", [0.5, 100])
def test_ease_is_the_closed_form(regularization):
    x, model = matrix_of(ORDERS), trained(ORDERS, algorithm="ease", params=PLAIN | {"regularization": regularization})
    check_scores(model, x, x @ ease_weights(x, regularization))


def test_equal_users_is_a_weighted_ridge_regression_of_each_item_on_the_others():
    pairs = [pair for at, pair in enumerate(ORDERS) if at % 8 <= pair[0] % 7]
    x, model = (
        matrix_of(pairs),
        trained(pairs, algorithm="ease", params=PLAIN | {"regularization": 5, "equal_users": 1}),
    )
    expected, weights = np.empty_like(x), x.sum(axis=1).mean() / x.sum(axis=1)
    for item in range(x.shape[1]):
        others = np.delete(x, item, axis=1)
        expected[:, item] = Ridge(5, fit_intercept=False).fit(others, x[:, item], weights).predict(others)
    check_scores(model, x, expected)


def test_recency_popularity_and_explanations():
    params = PLAIN | {"regularization": 10, "recency": 1, "popularity": 0.2}
    x, model = matrix_of(ORDERS), trained(ORDERS, algorithm="ease", params=params)
    weights, basket, strengths = ease_weights(x, 10), [4, 9, 8], [1 / 3, 1 / 2, 1]
    for offer in offers(model, baskets=[basket], explain=True)[0]:
        parts = dict(zip(basket, strengths * weights[basket, offer["item"]], strict=True))
        assert offer["score"] == approx(sum(parts.values()) + 0.2 * x[:, offer["item"]].mean())
        because = sorted(((part, item) for item, part in parts.items() if part > 0), reverse=True)
        assert offer["because"] == [{"item": item, "contribution": approx(part)} for part, item in because]


def test_items_beyond_the_inverse_are_still_offered_by_what_they_go_with():
    rare = [(user, item) for user in (200, 201, 202) for item in (100, 101)] + [(203, 100)]
    model = trained(ORDERS + rare, algorithm="ease", limits=Limits(max_training_bytes=32 * 40**2))
    assert items(model, [203], limit=1) == [[101]]
    assert model.description.evaluation.test.ndcg > 1.5 * model.description.evaluation.baseline.ndcg


def test_ndcg_hit_rate_and_coverage_by_hand():
    offered = np.array([[0, 1, 2], [3, 1, NO_ITEM], [2, 3, 0]])
    outcome = outcome_of(offered, histories_of([[1, 2], [4], [2, 0, 5, 4]], 8))
    best_two = 1 + 1 / log2(3)
    expected = [(1 / log2(3) + 1 / 2) / best_two, 0, 1.5 / (best_two + 1 / 2 + 1 / log2(5))]
    assert outcome.ndcg == approx(expected)
    assert outcome.metrics().model_dump() == approx(
        {"n_users": 3, "hit_rate": 2 / 3, "ndcg": np.mean(expected), "coverage": 4 / 8}
    )


def test_the_evaluation_is_that_of_the_last_fifth_of_each_users_items():
    pairs = orders(size=10)
    model = trained(pairs, algorithm="ease", params=PLAIN | {"regularization": 10})
    x = matrix_of([pair for at, pair in enumerate(pairs) if at % 10 < 8])
    later, evaluation = matrix_of(pairs) - x, model.description.evaluation
    popular = np.broadcast_to(x.sum(axis=0), x.shape)
    for metrics, scores in ((evaluation.test, x @ ease_weights(x, 10)), (evaluation.baseline, popular)):
        top = np.argsort(np.where(x, np.inf, -scores), kind="stable")[:, :10]
        hits = np.take_along_axis(later, top, axis=1)
        assert metrics.hit_rate == approx(hits.any(axis=1).mean())
        assert metrics.ndcg == approx((hits @ (1 / np.log2(np.arange(2, 12)))).mean() / (1 + 1 / log2(3)))


def test_the_regularization_is_chosen_on_held_out_items():
    description = trained(ORDERS).description
    scores = {trial.params["regularization"]: trial.score for trial in description.search.trials[:3]}
    assert len(scores) == 3
    assert (description.algorithm, description.warnings) == ("ease", [])
    assert description.params == description.search.best.params
    chosen = next(trial.score for trial in description.search.trials if trial.params == description.params)
    assert chosen >= description.search.trials[0].score


@pytest.mark.parametrize("seed", range(5))
def test_without_tastes_it_is_no_worse_than_the_popular_items_and_says_so(seed):
    model = trained(orders(n_users=300, n_tastes=1, size=5, seed=seed))
    evaluation = model.description.evaluation
    assert evaluation.test.ndcg >= evaluation.baseline.ndcg
    assert codes(model.description.warnings) == ["no_skill"]


def test_popular_counts_users():
    counts = Counter(item for _, item in ORDERS)
    (found,) = offers(trained(ORDERS + ORDERS[:50], algorithm="popular"), ["stranger"])
    best = sorted(counts, key=lambda item: (-counts[item], item))[:10]
    assert found == [{"item": item, "score": approx(counts[item] / 150)} for item in best]


_LISTS = st.lists(st.lists(st.integers(0, 11), max_size=14), min_size=1, max_size=8)


@given(_LISTS, st.integers(0, 99), st.integers(1, 14), st.lists(st.integers(0, 11), max_size=3))
def test_a_ranking_is_a_stable_sort_of_the_items_that_a_user_lacks(lists, seed, limit, excluded):
    random, histories = np.random.default_rng(seed), histories_of(lists, 12)
    weights = random.integers(-2, 3, (12, 12)) * (random.random((12, 12)) < 0.2)
    scorer = Scorer.of(histories, sparse.csr_array(weights.astype(float)))
    ranking = scorer.rank(histories, np.arange(len(lists)), limit, np.array(excluded, np.int32))
    for own, found in zip(lists, ranking.items, strict=True):
        scores = weights[list(set(own))].sum(axis=0) + np.array(
            [sum(i in each for each in lists) for i in range(12)]
        ) / len(lists)
        expected = [item for item in np.argsort(-scores, kind="stable") if item not in own + excluded][:limit]
        assert found[found != NO_ITEM].tolist() == expected


@given(_LISTS)
def test_no_scorer_learns_from_an_item_that_it_is_tested_on(lists):
    histories = histories_of(lists, 12)
    distinct = [list(dict.fromkeys(each)) for each in lists]
    if (holdout := Holdout.of(histories, 0)) is None:
        assert max(map(len, distinct)) < 2
        return
    folds = list(holdout.folds())
    for at, user in enumerate(holdout.users):
        own, row = distinct[user], np.array([at])
        cut = len(own) - max(1, len(own) // 5)
        assert (holdout.earlier.take(row).items.tolist(), holdout.later.take(row).items.tolist()) == (
            own[:cut],
            own[cut:],
        )
        assert folds[at % len(folds)].take(np.array([user])).items.tolist() == own[:cut]
