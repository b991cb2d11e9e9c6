"""What `auto` chooses, and that its scores can be trusted."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from app.ml.supervised.blending import best_sharpness, greedy_weights
from app.ml.supervised.fitting import Task
from app.ml.supervised.targets import Numbers
from tests.support.curves import curved_rows
from tests.support.training import NO_VALIDATION, ask, codes, numbered, table_of, trained

QUICK, HOLDOUT = {"effort": "quick"}, {"method": "holdout"}


def curves(n_rows, seed=0):
    rows = curved_rows(n_rows, seed)
    return {name: [row[name] for row in rows] for name in rows[0]}


def test_weights_cancel_errors_and_leave_out_a_useless_member():
    y, error = np.random.default_rng(0).normal(size=(2, 50))
    assert greedy_weights(np.array([y + 2 * error, y + 9, y - 3 * error])[..., None], y) == approx([0.6, 0, 0.4])


def test_calibration_tames_bold_probabilities():
    # The class is 1 in four rows of five, and the scores are a quarter too large.
    y, chance = np.array([1, 1, 1, 1, 0]), expit(np.log(4) / 0.8)
    assert best_sharpness(np.tile([1 - chance, chance], (1, 5, 1)), np.ones(1), np.ones(1, bool), y) == 0.8


@pytest.mark.parametrize("effort", ["quick", "standard", "best"])
def test_an_ensemble_lists_its_members_and_comes_close_to_the_noise(effort):
    table = table_of(curves(400))
    model = trained("regressor", table, params={"effort": effort}, target="price", validation=NO_VALIDATION)
    description, members = model.description, model.summary["members"]
    assert (description.algorithm, description.params) == ("ensemble", {"effort": effort})
    assert sum(member["weight"] for member in members) == approx(1)
    assert {member["algorithm"] for member in members} < {trial.algorithm for trial in description.search.trials}
    new = curved_rows(500, 1)
    errors = ask(model, new)["predictions"] - [row["price"] for row in new]
    assert errors.std() < 0.5  # The noise is 0.3, and a straight line is off by 1.6.


def test_an_ensemble_is_the_weighted_mean_of_its_members_trained_by_name():
    table, new, fields = table_of(curves(200)), curved_rows(20, 1), {"target": "price", "validation": NO_VALIDATION}
    model = trained("regressor", table, **fields)
    shares = [
        each["weight"]
        * ask(trained("regressor", table, each["algorithm"], each["params"], **fields), new)["predictions"]
        for each in model.summary["members"]
    ]
    assert ask(model, new)["predictions"] == approx(sum(shares))


def test_where_a_straight_line_is_as_good_it_comes_with_its_coefficients():
    random = np.random.default_rng(0)
    x = random.normal(size=(600, 2))
    model = trained("regressor", numbered(x, x @ [2, -1] + random.normal(size=600)))
    assert model.summary["coefficients"] == approx({"x0": 2, "x1": -1}, abs=0.15)
    model = trained("classifier", numbered(x, random.random(600) < expit(x @ [2, -1])))
    assert model.summary["coefficients"] == [approx({"x0": 2, "x1": -1}, abs=0.4)]


@pytest.mark.parametrize("family", ["classifier", "regressor"])
def test_noise_scores_as_noise(family):
    random, n_rows = np.random.default_rng(0), 600
    columns = {f"x{at}": random.normal(size=n_rows) for at in range(10)}
    columns["shop"] = [f"s{each}" for each in random.integers(200, size=n_rows)]
    columns["note"] = [" ".join(f"w{each}" for each in words) for words in random.integers(300, size=(n_rows, 6))]
    y = random.normal(size=n_rows)
    table = table_of(columns | {"y": y > 0 if family == "classifier" else y}, note="text")
    description = trained(family, table).description
    test, baseline, metric = description.evaluation.test, description.evaluation.baseline, description.search.metric
    assert getattr(test, metric) == approx(getattr(baseline, metric), rel=0.03)
    assert "no_skill" in codes(description.warnings)


def test_held_out_rows_have_no_say_in_the_model():
    columns, fields = curves(300), {"target": "price", "validation": HOLDOUT | {"refit": False}}
    model = trained("regressor", table_of(columns), **fields)
    for row in model.results().filter(split="test")["row"]:
        columns["price"][row] = 18 - columns["price"][row]
    other, new = trained("regressor", table_of(columns), **fields), curved_rows(20, 1)
    assert other.description.search == model.description.search
    assert ask(other, new)["predictions"].tolist() == ask(model, new)["predictions"].tolist()
    assert other.description.evaluation.test.rmse > 5 * model.description.evaluation.test.rmse


@pytest.mark.parametrize("option", ["group_by", "order_by"])
def test_the_inner_folds_keep_groups_and_time_order(option, monkeypatch):
    visit, fitted_on, examples = np.arange(200) * 7 % 40, [], Task.examples

    def recorded(self, candidate, rows, threads):
        fitted_on.append(rows)
        return examples(self, candidate, rows, threads)

    monkeypatch.setattr(Task, "examples", recorded)
    table = table_of(curves(200) | {"visit": visit})
    trained("regressor", table, params=QUICK, target="price", validation=HOLDOUT | {option: "visit"})
    assert len({tuple(rows) for rows in fitted_on}) == 5  # Three folds, the holdout's training rows, and all.
    for rows in fitted_on:
        others = np.delete(visit, rows)
        assert not np.isin(visit[rows], others).any()
        assert option == "group_by" or (others > visit[rows].max()).all()


def test_probabilities_are_calibrated():
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, (6_000, 3))
    chances = expit(2 * np.sin(2 * x[:, 0]) + 2 * (x[:, 1] * x[:, 2] > 1) - 1)
    table = numbered(x[:1_500], random.random(1_500) < chances[:1_500])
    found = ask(trained("classifier", table, validation=NO_VALIDATION), x[1_500:])["probabilities"][:, 1]
    for fifth in np.array_split(np.argsort(found), 5):
        assert found[fifth].mean() == approx(chances[1_500:][fifth].mean(), abs=0.05)


TARGETS = {
    "a line that meets 0": lambda x, noise: (x - x.min()) + abs(noise) / 10,
    "mostly 0": lambda x, noise: (x + noise / 3).clip(0),
    "0 in all rows but one": lambda x, noise: 5.0 * (x == x.max()),
    "always 0": lambda x, noise: 0 * x,
}


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_target_that_was_never_negative_is_never_predicted_negative(target):
    x, noise = np.random.default_rng(0).normal(size=(2, 120))
    model = trained("regressor", numbered(x[:, None], target(x, noise)), validation=HOLDOUT)
    assert ask(model, np.linspace(-30, 30, 200)[:, None])["predictions"].min() >= 0


def test_a_skewed_target_is_learned_on_the_log_scale():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 3))
    table = numbered(x, np.exp(x @ [0.8, 0.5, 0.3] + random.normal(0, 0.05, 300)))
    model = trained("regressor", table, validation=NO_VALIDATION)
    assert ask(model, [[1, 1, 1], [-2, -1, 0]])["predictions"] == approx(np.exp([1.6, -2.1]), rel=0.05)


def test_many_classes_with_crooked_borders_are_told_apart():
    x = np.random.default_rng(0).uniform(0, 1, (1_500, 2))
    # Each class is two cells of a grid, far from each other.
    y = np.random.default_rng(0).permutation(64)[(x * 8).astype(int) @ [8, 1]] % 32
    model = trained("classifier", numbered(x[:1_000], y[:1_000]), params=QUICK, validation=NO_VALIDATION)
    assert np.mean(ask(model, x[1_000:])["predictions"] == y[1_000:]) > 0.8


def test_a_wild_target_is_named_and_only_a_named_algorithm_learns_from_it():
    random = np.random.default_rng(0)
    x = random.normal(size=(200, 1))
    y = 50 + 10 * x[:, 0] + random.normal(0, 2, 200)
    y[7] = 999_999
    auto, named = trained("regressor", numbered(x, y), params=QUICK), trained("regressor", numbered(x, y), "linear")
    assert ask(auto, [[0], [1]])["predictions"] == approx([50, 60], abs=1)
    assert (auto.description.n_rows, named.description.n_rows) == (199, 200)
    assert codes(auto.description.warnings) == ["wild_target"]
    assert "999999.0 in the rows 7," in named.description.warnings[0].detail


@pytest.mark.parametrize("share_above_zero", [1, 0.3, 0.01])
def test_a_long_tail_is_not_wild(share_above_zero):
    random = np.random.default_rng(0)
    for _ in range(50):
        y = random.lognormal(0, 2, 500) * (random.random(500) < share_above_zero)
        assert not Numbers.of(table_of({"y": y}), "y").wild


def test_many_classes_of_text_beside_a_date_get_a_weight_for_each_word():
    random = np.random.default_rng(0)
    kind = np.arange(620) % 31
    notes = [f"paid to shop{each} for the order" for each in kind]
    days = (np.datetime64("2020-01-01") + random.integers(0, 2_000, len(kind))).astype(str).tolist()
    table = table_of({"note": notes, "due": days, "y": [f"kind{each}" for each in kind]}, note="text")
    description = trained("classifier", table, params={"effort": "quick"}).description
    assert {"logistic", "splines"} & {trial.algorithm for trial in description.search.trials} == {"logistic"}
    assert description.evaluation.test.accuracy == 1


def test_a_date_that_says_nothing_does_not_spoil_later_answers():
    random = np.random.default_rng(0)
    x, days = random.normal(size=400), np.datetime64("2024-01-01") + random.integers(90, size=400)
    table = table_of({"signup": days.astype(str), "x": x, "y": x + random.normal(size=400)})
    model = trained("regressor", table, params=QUICK, validation=NO_VALIDATION)
    assert ask(model, [["2034-01-01", -1], ["2034-01-01", 1]])["predictions"] == approx([-1, 1], abs=0.5)
