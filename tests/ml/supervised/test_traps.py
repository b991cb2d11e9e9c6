"""Where scikit-learn's own answer would be wrong or unsteady, and where small or odd tables break its defaults."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.ml.families import FAMILIES
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex
from tests.support.training import NO_VALIDATION, ask, codes, numbered, table_of, trained

EVERY = [(family, name) for family in ("classifier", "regressor") for name in FAMILIES[family].algorithms]


@pytest.mark.parametrize("algorithm", ["decision_tree", "random_forest", "gradient_boosting"])
@pytest.mark.parametrize(("start", "step"), [(20180101, 1), (1.7e15, 1), (1e-12, 1e-13), (1e60, 1e59), (-5e9, 0.001)])
def test_numbers_that_float32_would_merge_stay_distinct(algorithm, start, step):
    x = np.repeat(start + step * np.arange(60.0), 2)
    y = np.repeat(np.arange(60) > 30, 2)
    model = trained("classifier", table_of({"x": x, "y": y}), algorithm, validation=NO_VALIDATION)
    assert ask(model, x[:, None])["predictions"] == y.tolist()


def test_thresholds_are_shown_in_the_datas_units():
    def first_rule(x, **fields):
        table = table_of({"x": x, "y": list("aabb")})
        return trained("classifier", table, "decision_tree", validation=NO_VALIDATION, **fields).summary["rules"][0]

    assert first_rule([20180130, 20180131, 20180132, 20180133]) == "if x <= 20180131.5 then a (100% of 2 rows)"
    assert first_rule([1.2, 1.9, 3.0, 4.4]).startswith("if x <= 2.45 then")
    assert first_rule([1.2, 1.9, 3.0, 4.4], preprocess={"scale": "standard"}).startswith("if x <= 2.45 then")
    assert first_rule(["2022-01-06", "2024-01-03", "2024-01-05", "2025-01-02"]).startswith("if x <= 2024-01-04 then")


@given(st.lists(st.integers(-500, 500), min_size=2, max_size=30, unique=True), st.integers(0, 99))
def test_a_value_on_a_split_goes_where_scikit_learn_sends_it(tenths, seed):
    x, y = np.array(tenths)[:, None] / 10, np.random.default_rng(seed).normal(size=len(tenths))
    between = np.arange(-1000, 1001)[:, None] / 20
    model = trained("regressor", numbered(x, y), "decision_tree", validation=NO_VALIDATION)
    assert ask(model, between)["predictions"] == approx(DecisionTreeRegressor().fit(x, y).predict(between))


@pytest.mark.parametrize("order", [["a", "b"], ["b", "a"]])
def test_of_equally_near_neighbours_the_earlier_row_wins(order):
    x = {"a": 0.1, "b": 0.7}
    table = table_of({"x": [*map(x.get, order), 33.3, 91.7], "y": [*order, "c", "c"]})
    model = trained("classifier", table, "knn", {"n_neighbors": 1}, validation=NO_VALIDATION)
    assert ask(model, [[0.4]])["predictions"] == order[:1]


@pytest.mark.parametrize("shape", [(60, 2), (2500, 2), (2500, 3), (300, 20)], ids=str)
@pytest.mark.parametrize("p", [1, 2, 3])
def test_every_search_method_finds_the_same_neighbours_among_ties(shape, p):
    random = np.random.default_rng(p)
    points, queries = random.integers(0, 9, shape) * 1.0, random.integers(0, 18, (50, shape[1])) / 2
    exact = cdist(queries, points, "minkowski", p=p)
    expected = np.argsort(exact.round(9), axis=1, kind="stable")[:, :7]
    distances, indices = NearestIndex(points, Space(metric="minkowski", p=p), 7).query(queries)
    assert (indices == expected).all()
    assert distances == approx(np.take_along_axis(exact, expected, axis=1))


@pytest.mark.parametrize(("algorithm", "params"), [("knn", {"n_neighbors": 1}), ("linear", {})])
def test_a_timestamp_does_not_drown_a_small_feature(algorithm, params):
    random = np.random.default_rng(0)
    x = np.column_stack([1.7e12 + random.integers(0, 2, 80) * 1e10, random.random(80)])
    model = trained("regressor", numbered(x, 3 * x[:, 1]), algorithm, params, preprocess={"scale": "none"})
    assert ask(model, x)["predictions"] == approx(3 * x[:, 1], abs=1e-6)


def test_knn_on_the_globe():
    table = table_of({"lat": [-17.0, -17, 0], "lon": [179.9, 170, 10], "y": ["near", "far", "farthest"]})
    model = trained("classifier", table, "knn", {"metric": "haversine", "n_neighbors": 1}, validation=NO_VALIDATION)
    (found,) = ask(model, [[-17, -179.9]], explain=True)["explanations"][0]["neighbors"]
    assert found == {"row": 0, "actual": "near", "distance": approx(0.2 * 111.195 * np.cos(np.radians(17)), rel=1e-4)}
    with pytest.raises(InvalidInput, match="latitude 116"):
        ask(model, [[116, 40]])


@pytest.mark.parametrize(("family", "algorithm"), EVERY)
@pytest.mark.parametrize("y", [[0, 1], [0, 1, 0, 1, 0, 1, 2]], ids=len)
def test_tiny_tables_train_on_defaults(family, algorithm, y):
    table = table_of({"x": np.arange(len(y)) * 1.5, "kind": (["a", None, "b"] * 3)[: len(y)], "y": y})
    model = trained(family, table, algorithm)
    assert np.isfinite(ask(model, [[None, None], [1, "new"]])["predictions"]).all()
    if family == "classifier" and len(y) == 2:
        assert "not_validated" in codes(model.description.warnings)
    else:
        assert model.description.evaluation.test.n_rows == len(y)


def test_boosting_learns_from_thirty_rows():
    x = np.arange(30.0)
    model = trained("classifier", table_of({"x": x, "y": x > 14}), "gradient_boosting")
    assert model.description.evaluation.train.accuracy == 1
    assert model.description.params["min_samples_leaf"] == 3


def test_a_default_adapts_but_a_given_value_is_refused():
    table = table_of({"x": [1, 2, 8, 9], "y": list("aabb")})
    assert trained("classifier", table, "knn").description.params["n_neighbors"] == 4
    with pytest.raises(InvalidInput, match="`n_neighbors` is 5"):
        trained("classifier", table, "knn", {"n_neighbors": 5})


@pytest.mark.parametrize("algorithm", [name for family, name in EVERY if family == "regressor" and name != "auto"])
def test_a_constant_target_is_predicted(algorithm):
    model = trained("regressor", table_of({"x": np.arange(20) / 2, "y": [7] * 20}), algorithm, validation=NO_VALIDATION)
    assert ask(model, [[3]])["predictions"] == approx([7], abs=0.2)
    assert model.description.evaluation.train.r2 is None


def test_class_weights_are_given_by_label():
    table = table_of({"x": [0, 0, 0, 1], "y": [7, 7, 9, 9]})
    model = trained("classifier", table, "decision_tree", {"class_weight": {"9": 6}}, validation=NO_VALIDATION)
    assert ask(model, [[0]])["probabilities"] == approx(np.array([[0.25, 0.75]]))
    with pytest.raises(InvalidInput, match="'8'"):
        trained("classifier", table, "decision_tree", {"class_weight": {"8": 6}})


def test_a_solver_that_stops_early_says_so():
    x = np.random.default_rng(0).normal(size=(60, 4))
    model = trained("classifier", numbered(x, x[:, 0] + x[:, 1] > 0), "logistic", {"max_iter": 1})
    assert codes(model.description.warnings) == ["not_converged"]


def test_numbers_too_large_are_refused_not_answered_with_nan():
    x = np.arange(20.0)
    model = trained("regressor", table_of({"x": x, "y": x**2}), "svm", {"kernel": "poly", "degree": 5})
    with pytest.raises(InvalidInput, match="Row 1"):
        ask(model, [[1], [1e90]])
    with pytest.raises(InvalidInput, match=r"'x' is 1e\+300 in row 0"):
        ask(model, [[1e300]])


def test_work_past_the_memory_limit_is_refused_with_the_size_that_fits():
    table = numbered(np.random.default_rng(0).normal(size=(100, 4)), np.arange(100))
    with pytest.raises(OverLimit, match="50 rows would fit"):
        trained("regressor", table, "linear", limits=Limits(max_training_bytes=1600))


@pytest.mark.parametrize("algorithm", ["decision_tree", "random_forest"])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-9), (1.7e9, 1)])
def test_trees_learn_a_tiny_target_and_one_with_a_large_offset(algorithm, offset, unit):
    x = np.random.default_rng(0).random((200, 1))
    model = trained("regressor", numbered(x, offset + unit * x[:, 0]), algorithm, validation={"method": "holdout"})
    assert model.description.evaluation.test.r2 > 0.99


def test_a_timestamp_does_not_drown_naive_bayes():
    random = np.random.default_rng(0)
    y = random.integers(2, size=100)
    x = np.column_stack([1.7e12 + random.random(100) * 1e10, y + random.normal(0, 0.05, 100)])
    assert trained("classifier", numbered(x, y), "naive_bayes").description.evaluation.test.accuracy == 1


def test_an_svm_with_a_drawn_duel_is_served():
    model = trained("classifier", table_of({"x": [1, 1, 2, 3], "y": list("abbc")}), "svm")
    assert ask(model, [[2]])["predictions"] == ["b"]
