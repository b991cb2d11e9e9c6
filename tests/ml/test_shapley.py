"""Contributions are Shapley values against the training rows."""

import gzip

import numpy as np
import pytest
from pytest import approx

from app.errors import InvalidInput
from app.limits import Limits
from app.ml import shapley
from app.ml.families import load_model
from app.ml.job import Job, train
from tests.support.shapley import brute_force
from tests.support.training import NO_VALIDATION, ask, codes, numbered, saved, table_of, trained
from tests.system.compatibility.make_fixtures import SETS
from tests.system.fuzz.forging import forged

KINDS = [
    ("regressor", "linear", {}),
    ("regressor", "random_forest", {"n_estimators": 10}),
    ("regressor", "svm", {}),
    ("classifier", "logistic", {}),
    ("classifier", "gradient_boosting", {"max_iter": 10, "min_samples_leaf": 5}),
    ("classifier", "svm", {}),
    ("classifier", "naive_bayes", {}),
    ("classifier", "mlp", {"max_iter": 20}),
]


def shoppers(n_rows):
    """Returns columns that depend on each other, their rows, and an amount in which they interact."""
    random = np.random.default_rng(0)
    age, noise = random.normal(size=(2, n_rows))
    pay, town = np.exp(age / 2 + random.normal(0, 0.5, n_rows)), random.choice(list("aaabc"), n_rows)
    amount = age * (town == "a") + pay + age * noise / 2
    columns = {"age": np.where(noise > 1.5, np.nan, age), "pay": pay, "town": town, "noise": noise}
    return columns, [list(row) for row in table_of(columns).frame.rows()], amount


def fitted(family, algorithm, params, n_rows):
    columns, rows, amount = shoppers(n_rows)
    y = amount if family == "regressor" else np.digitize(amount, [0.5, 1.8])
    return trained(family, table_of(columns | {"y": y}), algorithm, params, validation=NO_VALIDATION), rows


def check_against_brute_force(model, rows, tolerance):
    for row, explanation in zip(rows[:2], ask(model, rows[:2], explain=True)["explanations"], strict=True):
        base, values = brute_force(model, rows, row, explanation.get("class"))
        assert explanation["base"] == approx(base)
        assert explanation["contributions"] == approx(values, abs=tolerance * max(map(abs, values.values())))
        assert sum(explanation["contributions"].values()) == approx(sum(values.values()))


@pytest.mark.parametrize(("family", "algorithm", "params"), KINDS)
def test_a_small_model_gets_the_exact_values(family, algorithm, params):
    check_against_brute_force(*fitted(family, algorithm, params, 60), tolerance=1e-8)


@pytest.mark.parametrize(("family", "algorithm", "params"), KINDS)
def test_sampled_rows_and_orders_come_close(family, algorithm, params, monkeypatch):
    monkeypatch.setattr(shapley, "_BUDGET_IF_EXACT", 0)
    model, rows = fitted(family, algorithm, params, 500)
    assert model.background is None or len(model.background.weights) == 200
    check_against_brute_force(model, rows, tolerance=0.08)


@pytest.mark.parametrize("algorithm", ["isolation_forest", "auto"])
def test_an_anomaly_score_gets_the_exact_values(algorithm):
    columns, rows, _ = shoppers(60)
    request = {"algorithm": algorithm, "params": {"n_estimators": 10}}
    model = load_model(train(Job("detector", request, table_of(columns), None, [], Limits()), lambda _: None))
    check_against_brute_force(model, rows, tolerance=1e-8)


@pytest.mark.parametrize("copies", [1, 30])
@pytest.mark.parametrize(
    ("algorithm", "params"), [("linear", {}), ("random_forest", {"n_estimators": 5}), ("gradient_boosting", {})]
)
def test_the_commonest_value_contributes_too(algorithm, params, copies):
    table = table_of({"g": (["a"] * 60 + ["b"] * 40) * copies, "y": ([0] * 60 + [100] * 40) * copies})
    model = trained("regressor", table, algorithm, params, validation=NO_VALIDATION)
    a, b = ask(model, [["a"], ["b"]], explain=True)["explanations"]
    assert [a["base"], a["contributions"]["g"], b["contributions"]["g"]] == approx([40, -40, 60], abs=0.01)


def test_after_a_refit_the_base_is_the_mean_over_all_rows():
    columns, rows, amount = shoppers(300)
    model = trained("classifier", table_of(columns | {"y": amount > 1}), "svm", validation={"method": "holdout"})
    reply = ask(model, rows[:1], explain=True)
    expected = ask(model, rows)["probabilities"][:, int(reply["predictions"][0])].mean()
    assert reply["explanations"][0]["base"] == approx(expected)


def test_a_few_huge_answers_are_not_lost_in_the_sample():
    x = np.random.default_rng(0).normal(size=(3000, 2))
    x[:, 0] = np.arange(3000) < 3
    params = {"n_estimators": 1, "bootstrap": False}
    model = trained("regressor", numbered(x, 1e6 * x[:, 0]), "random_forest", params, validation=NO_VALIDATION)
    (explanation,) = ask(model, x[-1:], explain=True)["explanations"]
    assert explanation == {"base": approx(1000), "contributions": {"x0": approx(-1000), "x1": 0}}


@pytest.mark.parametrize(
    ("algorithm", "params"), [("lasso", {"alpha": 0.5}), ("gradient_boosting", {"max_iter": 3, "max_depth": 2})]
)
def test_unused_features_get_exactly_nothing(algorithm, params):
    x = np.random.default_rng(0).normal(size=(600, 25))
    model = trained("regressor", numbered(x, 3 * x[:, 0] + 2 * x[:, 1]), algorithm, params, validation=NO_VALIDATION)
    for explanation in ask(model, x[:3], explain=True)["explanations"]:
        assert {name for name, value in explanation["contributions"].items() if value} == {"x0", "x1"}


def test_a_row_is_explained_the_same_alone_and_in_a_batch():
    x = np.random.default_rng(0).normal(size=(300, 20))
    model = trained("classifier", numbered(x, x[:, 0] > x[:, 1]), "logistic", validation=NO_VALIDATION)
    alone, last = (
        ask(model, x[29:30], explain=True)["explanations"][0],
        ask(model, x[:30], explain=True)["explanations"][-1],
    )
    assert (alone["class"], alone["contributions"]) == (last["class"], approx(last["contributions"]))


@pytest.mark.parametrize("algorithm", ["logistic", "decision_tree", "knn"])
def test_the_class_is_the_predicted_one_under_a_threshold_too(algorithm):
    columns, rows, amount = shoppers(60)
    table = table_of(columns | {"y": np.where(amount > 1, "high", "low")})
    reply = ask(
        trained("classifier", table, algorithm, validation=NO_VALIDATION), rows[:9], explain=True, threshold=0.1
    )
    assert [each["class"] for each in reply["explanations"]] == reply["predictions"]
    assert set(reply["predictions"]) == {"high", "low"}


@pytest.mark.parametrize("n_words", [10, 3000], ids=["dense", "sparse"])
@pytest.mark.parametrize(("family", "algorithm"), [("classifier", "logistic"), ("regressor", "ridge")])
def test_terms_add_up_to_their_columns_exact_value(family, algorithm, n_words):
    random = np.random.default_rng(0)
    is_bad = random.random(80) < 0.3
    fillers = [" ".join(f"w{word}" for word in words) for words in random.integers(0, n_words, (80, 6))]
    columns = {
        "review": [f"{filler} {'awful' if bad else ''}" for filler, bad in zip(fillers, is_bad, strict=True)],
        "basket": [["tea", "jam"] if each else ["tea", "egg"] for each in random.random(80) < 0.5],
        "price": random.normal(size=80) + is_bad,
    }
    table = table_of(columns | {"y": is_bad * 1}, review="text", basket="items")
    model, row = trained(family, table, algorithm, validation=NO_VALIDATION), ["awful, unheard of", ["jam"], 2]
    (explanation,) = ask(model, [row], explain=True)["explanations"]
    rows = [list(each) for each in zip(columns["review"], columns["basket"], columns["price"].tolist(), strict=True)]
    values = brute_force(model, rows, row, explanation.get("class"))[1]
    assert explanation["contributions"] == approx(values, abs=1e-9)
    assert [each["term"] for each in explanation["terms"]] == ["awful", "jam", "(absent)", "(absent)"]
    for name in ("review", "basket"):
        own = [each["contribution"] for each in explanation["terms"] if each["feature"] == name]
        assert sum(own) == approx(values[name], abs=1e-9)


@pytest.mark.parametrize("algorithm", ["linear", "decision_tree", "knn"])
def test_no_rows_are_stored_for_a_model_that_needs_none(algorithm):
    assert fitted("regressor", algorithm, {}, 30)[0].background is None


@pytest.mark.parametrize(("array", "value"), [("weights", 0), ("weights", 2), ("mean_outputs", np.inf)])
def test_a_damaged_background_is_refused(array, value):
    x = np.random.default_rng(0).normal(size=(30, 2))
    file = saved("classifier", numbered(x, x[:, 0] > 0), "logistic", validation=NO_VALIDATION)
    with pytest.raises(InvalidInput, match="background"):
        load_model(forged(file, lambda document, arrays: arrays[document["background"][array]].fill(value)))


@pytest.mark.parametrize(
    ("name", "warnings"), [("forest", ["needs_retrain"]), ("logistic", ["needs_retrain"]), ("isolation", [])]
)
def test_an_old_model_explains_rightly_or_names_retrain(name, warnings):
    model = load_model(gzip.decompress((SETS / "440fbc3" / f"{name}.model.gz").read_bytes()))
    rows = [[feature.typical for feature in model.encoder.features]]
    reply, plain = ask(model, rows, explain=True), ask(model, rows)
    assert list(reply["predictions"]) == list(plain["predictions"])
    assert codes(reply["warnings"]) == codes(plain["warnings"]) + warnings
    (explanation,) = reply["explanations"]
    if warnings:
        assert (explanation["base"], explanation["contributions"]) == (None, {})
        assert "`retrain`" in reply["warnings"][-1].detail
    else:
        assert explanation["base"] == approx(model.results()["score"].mean())
