"""Summaries and explanations, in the data's own columns and units."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn import datasets

from app.ml.algorithms import _tree_summary as tree_summary
from tests.support.training import NO_VALIDATION, ask, numbered, table_of, trained

RANDOM = np.random.default_rng(0)
X = RANDOM.normal([100, 0, 5], [30, 1, 0.1], (200, 3))


def test_logistic_coefficients_reproduce_the_probabilities_from_raw_values():
    x, y = datasets.load_iris(return_X_y=True)
    model = trained("classifier", numbered(x, y), "logistic")
    weights = np.array([list(each.values()) for each in model.summary["coefficients"]])
    assert softmax(x @ weights.T + model.summary["intercept"], axis=1) == approx(ask(model, x)["probabilities"])


def test_a_linear_svm_by_hand():
    table = table_of({"a": [0, 1, 5, 9], "b": [0, 1, 1, 0], "y": ["no", "no", "yes", "yes"]})
    params = {"kernel": "linear", "C": 1000.0}
    summary = trained("classifier", table, "svm", params, preprocess={"scale": "none"}).summary
    assert summary["coefficients"] == [approx({"a": 0.5, "b": 0}, abs=1e-3)]
    assert (summary["intercept"], summary["margin"]) == (approx([-1.5], abs=1e-3), approx(4, abs=1e-2))
    assert (summary["n_support"], summary["support_rows"]) == ([1, 1], [1, 2])


def test_a_trees_rules_nodes_and_path():
    table = table_of({"house": ["y", "y", "n", "n", "n", "n"], "pay": [1, 9, 1, 2, 8, 9], "y": [0, 0, 1, 1, 0, 0]})
    model = trained("classifier", table, "decision_tree", validation=NO_VALIDATION)
    first, second, third = model.summary["rules"]
    assert {first, second} in [
        {
            f"if pay <= 5 and house {owner} then 0 (100% of 1 row)",
            f"if pay <= 5 and house {other} then 1 (100% of 2 rows)",
        }
        for owner, other in (("= y", "!= y"), ("!= n", "= n"))
    ]
    assert third == "if pay > 5 then 0 (100% of 3 rows)"
    root = model.summary["tree"][0]
    assert (root["condition"], root["n_rows"], root["impurity"]) == ("pay <= 5", 6, approx(4 / 9))
    assert model.summary["tree"][root["right"]]["prediction"] == 0
    assert model.summary["split_gains"] == approx({"pay": 0.5, "house": 0.5})
    assert ask(model, [["n", 7]], explain=True)["explanations"] == [{"class": 0, "path": ["pay > 5"]}]


def test_a_huge_tree_lists_its_upper_levels_and_says_so(monkeypatch):
    monkeypatch.setattr(tree_summary, "_MOST_LEAVES", 10)
    summary = trained("regressor", numbered(X, X[:, 0]), "decision_tree", validation=NO_VALIDATION).summary
    assert (len(summary["rules"]), summary["n_leaves"], summary["truncated"]) == (10, 200, True)
    assert sum(node["n_rows"] for node in summary["tree"] if "left" not in node) == 200


@pytest.mark.parametrize("algorithm", ["knn", "svm", "naive_bayes", "random_forest", "gradient_boosting", "mlp"])
def test_importances_find_the_column_that_matters(algorithm):
    colour = RANDOM.choice(["red", "green", "blue"], 200)
    table = table_of({"noise": X[:, 0], "colour": colour, "y": colour == "red"})
    importances = trained("classifier", table, algorithm, validation=NO_VALIDATION).summary["importances"]
    assert sum(importances.values()) == approx(1)
    assert importances["colour"] > 0.9


def test_linear_contributions_are_weight_times_distance_from_the_mean():
    y = X @ [2, -3, 0] + 1
    (explained,) = ask(trained("regressor", numbered(X, y), "linear"), X[:1], explain=True)["explanations"]
    expected = (X[0] - X.mean(axis=0)) * [2, -3, 0]
    assert explained["contributions"] == approx(dict(zip(["x0", "x1", "x2"], expected, strict=True)), abs=1e-9)
    assert explained["base"] == approx(y.mean())


@pytest.mark.parametrize("algorithm", ["logistic", "svm", "naive_bayes", "random_forest", "gradient_boosting"])
def test_contributions_add_up_to_the_predicted_class_probability(algorithm):
    model = trained("classifier", numbered(X, np.digitize(X[:, 1], [-1, 1])), algorithm, validation=NO_VALIDATION)
    reply = ask(model, X[:5], explain=True)
    totals = [each["base"] + sum(each["contributions"].values()) for each in reply["explanations"]]
    assert totals == approx(reply["probabilities"].max(axis=1))


def test_neighbours_are_named_by_their_row_in_the_dataset():
    table = table_of({"x": [0, 10, 20, 30], "y": [1, None, 3, 4]})
    model = trained(
        "regressor", table, "knn", {"n_neighbors": 2}, preprocess={"scale": "none"}, validation=NO_VALIDATION
    )
    (explained,) = ask(model, [[19]], explain=True)["explanations"]
    assert explained["neighbors"] == [{"row": 2, "distance": 1, "actual": 3}, {"row": 3, "distance": 11, "actual": 4}]
