"""Splits, search, baselines, diagnosis and thresholds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import datasets, metrics
from sklearn import model_selection as selection
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from app.errors import InvalidInput
from app.ml.supervised.request import MinPrecision, MinRecall
from app.ml.supervised.splits import Splitter
from app.ml.supervised.thresholds import threshold_meeting
from tests.support.training import NO_VALIDATION, ask, codes, numbered, table_of, trained

X, Y = datasets.make_classification(200, 5, n_informative=3, weights=[0.7], flip_y=0.1, random_state=0)
TABLE = numbered(X, Y)
RANDOM = np.random.default_rng(0)


def folds(seed=0, n_folds=5):
    return selection.StratifiedKFold(n_folds, shuffle=True, random_state=seed)


def test_holdout_is_train_test_split_and_can_skip_the_refit():
    old, new, y_old, y_new = selection.train_test_split(X, Y, test_size=0.3, random_state=5, stratify=Y)
    reference = DecisionTreeClassifier(random_state=5).fit(old, y_old)
    model = trained("classifier", TABLE, "decision_tree", validation={"test_size": 0.3, "refit": False}, seed=5)
    evaluation = model.description.evaluation
    assert evaluation.test.accuracy == approx(reference.score(new, y_new))
    assert evaluation.baseline.accuracy == approx(np.mean(y_new == 0))
    assert ask(model, new)["predictions"] == reference.predict(new).tolist()
    refitted = trained("classifier", TABLE, "decision_tree", validation={"test_size": 0.3}, seed=5)
    assert ask(refitted, X)["predictions"] == Y.tolist()
    assert refitted.description.evaluation == evaluation.model_copy(update={"refit": True})


def test_cross_validation_pools_the_folds_and_scales_inside_each():
    x, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    splits = selection.KFold(4, shuffle=True, random_state=3)
    expected = selection.cross_val_predict(make_pipeline(StandardScaler(), Ridge(50)), x, y, cv=splits)
    model = trained("regressor", numbered(x, y), "ridge", {"alpha": 50}, validation={"folds": 4}, seed=3)
    assert model.results()["prediction"].to_numpy() == approx(expected)
    assert model.description.evaluation.test.r2 == approx(metrics.r2_score(y, expected))


@pytest.mark.parametrize(("metric", "scoring"), [("accuracy", "accuracy"), ("f1", "f1"), ("log_loss", "neg_log_loss")])
def test_a_search_is_nested_inside_the_validation(metric, scoring):
    ks = [1, 5, 15, 45]
    estimator = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": ks}
    search = selection.GridSearchCV(estimator, grid, scoring=scoring, cv=folds(n_folds=3), return_train_score=True)
    asked = {"grid": {"n_neighbors": ks}, "metric": metric, "folds": 3}
    described = trained("classifier", TABLE, "knn", search=asked).description
    found = search.fit(X, Y).cv_results_
    assert [trial.score for trial in described.search.trials] == approx(abs(found["mean_test_score"]))
    assert [trial.train_score for trial in described.search.trials] == approx(abs(found["mean_train_score"]))
    assert described.params["n_neighbors"] == ks[search.best_index_]
    assert described.evaluation.test.accuracy == approx(
        np.mean(selection.cross_val_predict(search, X, Y, cv=folds()) == Y)
    )


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"search": {"grid": {"max_dept": [1]}}}, "max_depth"),
        ({"search": {"grid": {"max_depth": [1, 0]}}}, "search.grid.max_depth"),
        ({"search": {"grid": {"max_depth": [1]}}, "params": {"max_depth": 2}}, "both"),
        ({"search": {"grid": {"max_depth": list(range(1, 99)), "min_samples_leaf": list(range(1, 99))}}}, "9,604"),
        ({"search": {}}, "needs a `grid`"),
        ({"validation": {"folds": 201}}, "200 at most"),
        ({"validation": {"group_by": "x9"}}, "x9"),
        ({"features": ["x0", "y"]}, "target"),
        ({"features": ["x0", "x0"]}, "twice"),
        ({"positive": 2}, "not among the classes"),
    ],
)
def test_refusals(fields, named):
    with pytest.raises(InvalidInput, match=named):
        trained("classifier", TABLE, "decision_tree", **fields)


def test_auto_finds_a_curve_and_is_repeatable():
    table = numbered(*datasets.make_circles(600, noise=0.05, factor=0.5, random_state=0))
    first, second = (trained("classifier", table).description for _ in range(2))
    assert first == second
    assert first.evaluation.method == "holdout"
    assert first.algorithm == first.search.best.algorithm != "logistic"
    assert first.evaluation.test.accuracy == 1


@pytest.mark.filterwarnings("ignore:The least populated class")
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 7)), min_size=2, max_size=40), st.floats(0.01, 0.99))
def test_splits_keep_groups_together_and_time_in_order(pairs, test_size):
    strata, keys = np.array(pairs).T
    rows = np.arange(len(keys))
    for kind in ("plain", "groups", "order"):
        splitter = Splitter(0, strata, **({} if kind == "plain" else {kind: keys}))
        if splitter.n_units(rows) < 2:
            continue
        cv = splitter.folds(rows, min(5, splitter.most_folds(rows)))
        for train, test in [splitter.holdout(rows, test_size), *cv]:
            assert len(train) > 0 < len(test)
            assert not set(train) & set(test)
            assert kind != "groups" or not set(keys[train]) & set(keys[test])
            assert kind != "order" or keys[train].max() < keys[test].min()
        assert kind == "order" or sorted(np.concatenate([test for _, test in cv])) == rows.tolist()


def test_order_by_tests_on_the_later_rows():
    day = RANDOM.permutation(40)
    model = trained(
        "regressor", table_of({"day": day, "y": day * 2}), "linear", validation={"test_size": 0.25, "order_by": "day"}
    )
    assert (model.results()["split"] == "test").to_list() == (day >= 30).tolist()


def test_copies_and_groups_do_not_pass_for_skill():
    noise, y = np.tile(RANDOM.normal(size=(100, 3)), (3, 1)), np.tile(RANDOM.integers(2, size=100), 3)

    def described(x, **fields):
        return trained("classifier", numbered(x, y), "knn", {"n_neighbors": 1}, **fields).description

    default, plain = described(noise), described(noise, validation={"method": "cv"})
    assert default.evaluation.test.accuracy < 0.65 < 0.9 < plain.evaluation.test.accuracy
    assert "duplicate_rows" in codes(default.warnings)
    assert "duplicate_rows" in codes(plain.warnings)
    patients = np.column_stack([noise + RANDOM.normal(0, 0.001, noise.shape), np.tile(np.arange(100), 3)])
    grouped = described(patients, validation={"group_by": "x3"})
    assert grouped.evaluation.test.accuracy < 0.65
    assert [each.name for each in grouped.ignored] == ["x3"]


@pytest.mark.parametrize(("family", "width", "n_values"), [("classifier", 4, 5), ("regressor", 1, 150)])
def test_copies_are_found_among_columns_with_few_values_too(family, width, n_values):
    random = np.random.default_rng(0)
    x = random.integers(n_values, size=(300, width))
    y = random.integers(2, size=300) if family == "classifier" else random.normal(size=300)
    described = trained(family, numbered(np.tile(x, (2, 1)), np.tile(y, 2)), "decision_tree").description
    assert "duplicate_rows" in codes(described.warnings)
    assert described.evaluation.test.accuracy < 0.6 if family == "classifier" else described.evaluation.test.r2 < 0


def test_a_threshold_that_selects_every_row_says_so_and_leaves_the_diagnosis_alone():
    described = trained("classifier", TABLE, "decision_tree", threshold={"min_recall": 0.99}).description
    assert (codes(described.warnings), described.evaluation.diagnosis) == (["threshold_selects_all"], "overfitting")


def test_a_precision_that_rests_on_a_few_rows_is_not_promised():
    is_positive = np.arange(1000) % 2 == 0
    is_positive[:5] = True
    with pytest.raises(InvalidInput, match="No threshold"):
        threshold_meeting(MinPrecision(min_precision=0.95), is_positive, np.linspace(1, 0, 1000))


def test_repeats_among_few_values_are_not_copies():
    x = RANDOM.integers(2, size=(200, 3))
    described = trained("classifier", numbered(x, x[:, 0] ^ x[:, 1]), "decision_tree").description
    assert described.warnings == []
    assert described.evaluation.test.accuracy == 1


@pytest.mark.parametrize(
    ("leak", "family"),
    [
        (Y * 10 + RANDOM.random(200), "classifier"),
        (np.array(["no", "yes"])[Y], "classifier"),
        (X[:, 0] * 7, "regressor"),
    ],
)
def test_a_feature_that_gives_the_target_away_is_named(leak, family):
    table = table_of({"honest": X[:, 1], "leak": leak, "y": Y if family == "classifier" else X[:, 0]})
    (warning,) = trained(family, table, "decision_tree").description.warnings
    assert (warning.code, "'leak'" in warning.detail) == ("target_leak", True)


def test_the_baseline_ranks_nothing_though_the_folds_differ():
    model = trained("classifier", numbered(X[:103], Y[:103]), "naive_bayes")
    assert model.description.evaluation.baseline.roc_auc == 0.5


def test_diagnosis():
    x = RANDOM.uniform(-3, 3, (400, 1))

    def diagnosis(algorithm, y, **fields):
        return trained("classifier", numbered(x, y), algorithm, **fields).description.evaluation.diagnosis

    assert diagnosis("logistic", x[:, 0] > 0) == "good_fit"
    assert diagnosis("logistic", abs(x[:, 0]) > 2) == "underfitting"
    assert diagnosis("decision_tree", x[:, 0] + RANDOM.normal(0, 3, 400) > 0) == "overfitting"
    assert diagnosis("logistic", x[:, 0] > 0, validation=NO_VALIDATION) is None


def test_rows_without_a_target_are_left_out_and_counted():
    model = trained("regressor", table_of({"x": [1, 2, 3, 4, 5], "y": [2, None, 6, None, 10]}), "linear")
    assert model.results()["row"].to_list() == [0, 2, 4]
    assert model.description.warnings[0].detail.startswith("2 rows")


def test_thresholds_by_hand():
    is_positive, chances = np.array([1, 0, 1, 1, 0, 0, 1]) == 1, np.array([0.9, 0.8, 0.7, 0.5, 0.5, 0.2, 0.1])
    assert threshold_meeting(MinRecall(min_recall=0.5), is_positive, chances) == 0.7
    assert threshold_meeting(MinRecall(min_recall=0.51), is_positive, chances) == 0.5
    assert threshold_meeting(MinPrecision(min_precision=0.6), is_positive, chances) == 0.5
    assert threshold_meeting(MinPrecision(min_precision=0.7), is_positive, chances) == 0.9
    with pytest.raises(InvalidInput, match=r"the most is 0\.6"):
        threshold_meeting(MinPrecision(min_precision=0.9), ~is_positive[::-1], chances)


@pytest.mark.parametrize("validation", [{}, {"method": "holdout"}, NO_VALIDATION])
def test_a_recall_target_holds_on_new_rows_though_a_forest_knows_its_own(validation):
    x, y = datasets.make_classification(3500, 6, weights=[0.75], flip_y=0.2, random_state=1)
    asked = {"threshold": {"min_recall": 0.8}, "validation": validation}
    model = trained("classifier", numbered(x[:1500], y[:1500]), "random_forest", {"n_estimators": 40}, **asked)
    assert metrics.recall_score(y[1500:], ask(model, x[1500:])["predictions"]) == approx(0.8, abs=0.06)


def test_the_trade_off_table_is_of_held_out_rows():
    model = trained("classifier", TABLE, "logistic", positive=0, threshold=0.33)
    chances = np.array(model.results()["probabilities"].to_list())[:, 0]
    for row in model.description.evaluation.thresholds:
        assert row.recall == approx(metrics.recall_score(Y == 0, chances >= row.threshold))
    assert model.description.evaluation.test.recall == approx(metrics.recall_score(Y == 0, chances >= 0.33))
