"""Importances are shares of the loss that shuffling a column adds on held-out rows."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.spatial import KDTree
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from app.ml.algorithms.knn import KnnParams
from app.ml.geometry.nearest import NearestIndex
from app.ml.supervised.importances import _are_beyond_chance
from tests.support.training import NO_VALIDATION, numbered, table_of, trained

FOREST = {"n_estimators": 15}
HOLDOUT = {"method": "holdout", "refit": False}


def shares(*arguments, **fields):
    return trained(*arguments, **fields).summary["importances"]


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_a_linear_models_shares_follow_the_squared_weights():
    x = normal(1500, 5)
    found = shares("regressor", numbered(x[:, :4], x @ [3, 2, 1, 0, 1]), "linear")
    assert found == approx({"x0": 9 / 14, "x1": 4 / 14, "x2": 1 / 14, "x3": 0}, abs=0.03)
    assert list(found) == ["x0", "x1", "x2", "x3"]


@pytest.mark.parametrize("cut", [0, 5], ids=["even", "rare"])
def test_a_classifiers_shares_are_scikit_learns_of_the_log_loss(cut):
    x = normal(6000, 4)
    x, y = x[:, :3], x @ [1.5, 1, 0.7, 1.5] > cut
    train, test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=0, stratify=y)
    library = LogisticRegression().fit(train, y_train)
    added = permutation_importance(library, test, y_test, scoring="neg_log_loss", n_repeats=10, random_state=0)
    found = shares("classifier", numbered(x, y), "logistic", validation=HOLDOUT | {"test_size": 0.2})
    assert [found[f"x{at}"] for at in range(3)] == approx(
        added.importances_mean / added.importances_mean.sum(), abs=0.06
    )


def test_noise_that_a_forest_learns_by_heart_is_not_important():
    x = normal(600, 3)
    x[:, 0] = x[:, 0] > 0
    x, y = x[:, :2], 1.5 * x[:, 0] + x[:, 2] > 0.75
    summary = trained("classifier", numbered(x, y), "random_forest", FOREST).summary
    assert (summary["importances"], summary["importances_on"]) == ({"x0": 1, "x1": 0}, "test")
    gains = RandomForestClassifier(15, random_state=0).fit(x, y).feature_importances_
    assert summary["split_gains"] == approx({"x0": gains[0], "x1": gains[1]})
    assert gains[1] > gains[0]
    unvalidated = trained("classifier", numbered(x, y), "random_forest", FOREST, validation=NO_VALIDATION).summary
    assert unvalidated["importances_on"] == "train"
    assert unvalidated["importances"]["x1"] > 0.3


def test_among_many_useless_columns_hardly_any_counts():
    x = normal(400, 102)
    found = shares("regressor", numbered(x[:, :100], 2 * x[:, 0] + x[:, -1]), "ridge")
    assert found["x0"] > 0.98
    assert sum(share > 0 for share in found.values()) <= 3


def test_near_copies_of_a_column_share_its_importance():
    x = normal(400, 5)
    table = numbered(np.c_[x[:, 0] + x[:, 1] / 10, x[:, 0] + x[:, 2] / 10, x[:, 3]], x[:, 0] + x[:, 4] / 2)
    found = shares("regressor", table, "random_forest", FOREST | {"max_features": 1})
    assert min(found["x0"], found["x1"]) > 0.25
    assert found["x2"] < 0.02


def test_one_huge_error_does_not_hide_a_column():
    x = normal(200, 2)
    x[0, 0] = 300
    assert shares("regressor", numbered(x, x[:, 0] + x[:, 1] / 100), "linear")["x0"] > 0.99


def test_a_trend_matters_though_a_tree_sees_none_within_a_later_block():
    x = np.c_[np.arange(300), normal(300)]
    found = shares("regressor", numbered(x, x[:, 0] + x[:, 1]), "decision_tree", validation={"order_by": "x0"})
    assert found["x0"] > 0.95


def test_a_column_that_only_tells_the_groups_apart_does_not_matter_for_new_groups():
    of_person, of_row = np.repeat(normal(60, 3), 6, axis=0), np.random.default_rng(1).normal(size=360)
    columns = {"person": np.arange(360) // 6, "height": of_person[:, 0], "skill": of_person[:, 1], "effort": of_row}
    table = table_of(columns | {"y": 2 * of_person[:, 1] + of_person[:, 2] + of_row})
    fields = {"features": ["height", "skill", "effort"], "validation": {"group_by": "person"}}
    found = shares("regressor", table, "random_forest", FOREST, **fields)
    assert found["skill"] > found["effort"] > found["height"] == 0


@pytest.mark.parametrize("validation", [{}, NO_VALIDATION])
def test_a_tiny_table_still_names_its_column(validation):
    table = table_of({"size": range(8), "noise": normal(8), "y": np.arange(8) * 2.5})
    assert shares("regressor", table, "linear", validation=validation) == approx({"size": 1, "noise": 0})


@pytest.mark.parametrize(("algorithm", "params"), [("logistic", {}), ("random_forest", FOREST)])
def test_text_with_many_terms_is_shuffled_as_a_whole(algorithm, params):
    random = np.random.default_rng(0)
    y = random.random(150) < 0.4
    fillers = [" ".join(f"w{word}" for word in words) for words in random.integers(0, 2000, (300, 5))]
    notes = [f"{filler} {'very bad' if bad else 'quite fine'}" for filler, bad in zip(fillers[:150], y, strict=True)]
    table = table_of({"other": fillers[150:], "note": notes, "x": normal(150), "y": y}, note="text", other="text")
    assert shares("classifier", table, algorithm, params)["note"] > 0.95


def test_an_overconfident_model_still_names_its_columns():
    x = normal(3000, 8)
    copies = x[:, :1] + x[:, 1:6] / 3
    table = numbered(np.c_[copies, x[:, 6]], x[:, 0] + x[:, 7] > 0)
    found = shares("classifier", table, "naive_bayes")
    assert sum(found.values()) == approx(1)
    assert found["x5"] < 0.01


def test_features_are_selected_as_by_scipys_false_discovery_control():
    z_scores = np.r_[normal(30), 2 + normal(10)]
    expected = stats.false_discovery_control(stats.norm.sf(z_scores)) <= 0.2
    assert (_are_beyond_chance(z_scores) == expected).all()
    assert (expected & (z_scores < 2)).any()


def test_neighbours_along_steps_are_the_trees_own():
    points, start, end = np.split(normal(2540, 8), [2500, 2520])
    index = NearestIndex(points, KnnParams().space, 3)
    assert index.takes_products
    distances, indices = index.query_steps(start, end, np.tile(np.arange(8, dtype=np.int32), (20, 1)), 8, False)
    states = np.where(np.eye(9, 8, -1, dtype=bool), end[:, None], start[:, None]).reshape(-1, 8)
    expected = KDTree(points).query(states, 3)
    assert distances == approx(expected[0])
    assert (indices == expected[1]).all()
