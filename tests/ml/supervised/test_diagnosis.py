"""Skill beyond chance, the diagnosis and its advice, and leaks."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from sklearn import datasets, metrics

from app.ml.supervised.scored import Scored
from app.ml.supervised.skill import is_beyond_chance, ranking_gains, squared_errors
from app.ml.supervised.splits import Splitter
from app.ml.supervised.targets import Classes
from tests.support.training import NO_VALIDATION, codes, numbered, table_of, trained

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_rows_parts_add_up_to_scikit_learns_scores(n_classes):
    y, probabilities = RANDOM.integers(n_classes, size=90), RANDOM.multinomial(5, [1 / n_classes] * n_classes, 90) / 5
    target, scored = Classes(y, range(n_classes), 1 if n_classes == 2 else None), Scored(np.arange(90), probabilities)
    given = probabilities[:, 1] if n_classes == 2 else probabilities
    expected = metrics.roc_auc_score(y, given, multi_class="ovr", average="weighted")
    assert 0.5 + ranking_gains(target, scored).sum() == approx(expected)
    assert squared_errors(target, scored).mean() == approx(metrics.brier_score_loss(y, given, scale_by_half=False))


def test_the_paired_test_agrees_with_a_t_test_on_normal_gains():
    for shift in np.linspace(-0.1, 0.3, 30):
        gains = RANDOM.normal(shift, 1, 400)
        p_value = stats.ttest_1samp(gains, 0, alternative="greater").pvalue
        assert 0.003 < p_value < 0.025 or is_beyond_chance(gains, np.arange(400), Splitter(0)) == (p_value < 0.01)


@pytest.mark.parametrize("kind", ["groups", "order"])
def test_a_few_lucky_groups_or_periods_are_no_proof(kind):
    rows, keys = np.arange(500), np.repeat(np.arange(10), 50)
    lucky, steady = np.repeat([1.0, -1, 1, 1, -1, 1, -1, 1, -1, 1], 50), np.tile([1.0, -1, 1, 1, -1], 100)
    assert is_beyond_chance(lucky, rows, Splitter(0))
    assert not is_beyond_chance(lucky, rows, Splitter(0, **{kind: keys}))
    assert is_beyond_chance(steady, rows, Splitter(0, **{kind: keys}))
    assert is_beyond_chance(steady, rows, Splitter(0, **{kind: keys // 5}))


def test_one_huge_gain_does_not_drown_the_others():
    assert is_beyond_chance(np.r_[np.ones(40), 1e9], np.arange(41), Splitter(0))


@pytest.mark.parametrize("algorithm", ["logistic", "decision_tree"])
@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
def test_real_labels_show_skill_and_shuffled_ones_do_not(load, algorithm):
    x, y = load(return_X_y=True)
    real, shuffled = (
        trained("classifier", numbered(x[:, :5], labels), algorithm).description
        for labels in (y, np.random.default_rng(0).permutation(y))
    )
    assert (codes(real.warnings), codes(shuffled.warnings)) == ([], ["no_skill"])
    assert shuffled.evaluation.diagnosis != "good_fit"


def test_a_drifting_share_of_a_class_is_no_skill():
    random, day = np.random.default_rng(0), np.arange(3000)
    table = table_of({"day": day, "x": random.normal(size=3000), "y": random.random(3000) < (day / 3000) ** 2})
    described = trained("classifier", table, "logistic", features=["x"], validation={"order_by": "day"}).description
    assert described.evaluation.test.roc_auc > 0.7
    assert "no_skill" in codes(described.warnings)


def test_being_right_about_held_out_rows_of_the_commonest_class_alone_is_no_skill():
    table = table_of({"day": np.arange(100), "y": np.arange(100) < 10})
    described = trained("classifier", table, "logistic", validation={"order_by": "day", "test_size": 0.3}).description
    assert (described.evaluation.test.accuracy, described.evaluation.diagnosis) == (1, None)
    assert "no_skill" in codes(described.warnings)


@pytest.mark.parametrize(("n_rows", "diagnosis"), [(4, None), (20, "good_fit")])
def test_a_few_rows_that_are_all_right_are_too_few_to_tell(n_rows, diagnosis):
    is_apple = np.arange(n_rows) % 2 == 0
    table = table_of({"grams": 120 + 30 * is_apple + np.arange(n_rows) / 4, "y": is_apple})
    evaluation = trained("classifier", table, "logistic").description.evaluation
    assert (evaluation.test.accuracy, evaluation.diagnosis) == (1, diagnosis)


def test_a_perfect_line_through_five_rows_has_skill():
    described = trained("regressor", numbered([[1], [2], [3], [4], [5]], [2, 4, 6, 8, 10]), "linear").description
    assert (described.warnings, described.evaluation.diagnosis) == ([], "good_fit")


@pytest.mark.parametrize("fields", [{}, {"threshold": 0.02}, {"params": {"class_weight": "balanced"}}])
def test_neither_a_rare_class_nor_a_threshold_nor_weights_bend_the_diagnosis(fields):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 2))
    table = numbered(x, random.random(3000) < expit(1.2 * x[:, 0] - 4.5))
    described = trained("classifier", table, "logistic", **fields).description
    evaluation = described.evaluation
    assert (evaluation.diagnosis, "no_skill" in codes(described.warnings)) == ("good_fit", False)
    assert evaluation.advice.startswith(f"On new rows its ROC AUC is {evaluation.test.roc_auc:.2f}, against 0.50")
    assert ("face value" in evaluation.advice) == ("params" in fields)


def test_three_times_the_error_on_new_rows_is_overfitting_though_r2_stays_high():
    x = np.random.default_rng(0).normal(size=(400, 2))
    table = numbered(x[:, :1], 80_000 * x[:, 0] + 22_000 * x[:, 1])
    evaluation = trained("regressor", table, "random_forest", {"n_estimators": 15}).description.evaluation
    train, test, baseline = evaluation.train, evaluation.test, evaluation.baseline
    assert (train.r2 - test.r2 < 0.15, test.rmse > 2 * train.rmse, evaluation.diagnosis) == (True, True, "overfitting")
    assert evaluation.advice.startswith(f"On new rows its RMSE is {test.rmse:,.0f}, against {baseline.rmse:,.0f} for")
    assert f"its RMSE is {train.rmse:,.0f}" in evaluation.advice
    assert trained("regressor", table, "linear").description.evaluation.diagnosis == "good_fit"


def test_a_model_that_is_worse_than_the_mean_says_so():
    table = numbered(RANDOM.normal(size=(200, 3)), RANDOM.normal(size=200))
    described = trained("regressor", table, "decision_tree").description
    assert "no better than the baseline" in described.evaluation.advice
    assert codes(described.warnings) == ["no_skill"]
    unchecked = trained("regressor", table, "decision_tree", validation=NO_VALIDATION).description
    assert (unchecked.evaluation.advice.startswith("It was not validated"), unchecked.warnings) == (True, [])


def leaks(columns, family="classifier", types=None, **fields):
    table = table_of(columns, **(types or {}))
    warnings = trained(family, table, "decision_tree", {"max_depth": 1}, validation=NO_VALIDATION | fields)
    return [each.detail.split("'")[1] for each in warnings.description.warnings if each.code == "target_leak"]


LEFT = RANDOM.random(600) < 0.25
SOME = LEFT & (RANDOM.random(600) < 0.4)
REASONS = RANDOM.choice(["price", "moved", "service"], 600)
NOISE = RANDOM.normal(size=600)


def only(is_kept, values):
    return [value if kept else None for kept, value in zip(is_kept, values.tolist(), strict=True)]


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (only(SOME, REASONS), "category"),
        (only(SOME, REASONS), "text"),
        (only(~SOME, NOISE), "number"),
        (only(~LEFT & (NOISE > 0), NOISE), "number"),
        (np.where(SOME, REASONS, "not given"), "category"),
        (np.where(SOME, NOISE, 0), "number"),
        (np.where(SOME, "closed", REASONS), "category"),
    ],
)
def test_a_column_that_marks_part_of_one_class_is_a_leak(column, kind):
    assert leaks({"noise": NOISE[::-1], "exit": column, "y": LEFT}, types={"exit": kind}) == ["exit"]


@pytest.mark.parametrize(
    "column",
    [
        only(RANDOM.random(600) < np.where(LEFT, 0.6, 0.04), REASONS),
        np.where(~LEFT & (NOISE > 0.3), "prepaid", "monthly"),
        np.where(SOME & (np.cumsum(SOME) <= 5), "closed", "open"),
        RANDOM.integers(200, size=600).astype(str).astype(object) + "x",
        NOISE + 3 * LEFT,
    ],
    ids=["mostly leavers", "rules leavers out", "a handful", "many small levels", "a strong number"],
)
def test_a_strong_feature_or_a_chance_run_is_no_leak(column):
    assert leaks({"noise": NOISE[::-1], "honest": list(column), "y": LEFT}) == []


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine, datasets.load_digits])
def test_real_measurements_are_no_leaks(load):
    x, y = load(return_X_y=True)
    assert leaks({f"x{at}": column for at, column in enumerate(x[:600].T)} | {"y": y[:600]}) == []


def test_the_column_that_orders_a_series_is_no_leak():
    columns = {"day": np.arange(300) * 1.5, "y": np.arange(300) + RANDOM.normal(size=300)}
    assert (leaks(columns, "regressor"), leaks(columns, "regressor", order_by="day")) == (["day"], [])
