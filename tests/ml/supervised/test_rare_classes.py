"""The positive class, thresholds for a rare one, and few labels of a rare one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit
from sklearn import datasets, metrics

from app.ml.metrics import label_metrics
from app.ml.supervised.thresholds import best_f1_threshold
from tests.support.training import NO_VALIDATION, ask, codes, numbered, table_of, trained

QUICK = {"search": {"folds": 2}}


def events(n_rows, offset, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 2))
    return x, np.where(random.random(n_rows) < expit(1.3 * x[:, 0] - offset), "fraud", "ok")


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("ok", "fraud", "fraud"),
        ("正常", "欺诈", "欺诈"),
        ("Yes", "No", "Yes"),
        ("y", "n", "y"),
        ("是", "否", "是"),
        ("有", "无", "有"),
        ("POSITIVE", "negative", "POSITIVE"),
        ("T", "F", "T"),
        ("M", "F", "F"),
        ("y", "x", "x"),
        (1, 0, 1),
        (True, False, True),
        (4, 2, 2),
    ],
)
def test_the_positive_class_is_the_yes_or_else_the_rarer(common, rare, positive):
    y = [common] * 7 + [rare] * 3
    assert label_metrics(y, y[::-1], None, 10).positive == positive
    model = trained("classifier", table_of({"x": [0.5] * 7 + [1.5] * 3, "y": y}), "knn", validation=NO_VALIDATION)
    assert model.description.positive == model.description.evaluation.train.positive == positive


def test_only_true_labels_say_which_is_rarer_and_a_tie_goes_to_the_last():
    assert label_metrics(list("abb"), list("aaa"), None, 10).positive == "a"
    assert label_metrics(list("ab"), list("bb"), None, 10).positive == "b"


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=1, max_size=30))
def test_no_other_threshold_has_a_better_f1(pairs):
    is_positive, probabilities = np.array([pair[0] for pair in pairs]), np.array([pair[1] / 9 for pair in pairs])

    def f1(threshold):
        selected = probabilities >= threshold
        return 2 * (selected & is_positive).sum() / (selected.sum() + is_positive.sum())

    best, found = max(map(f1, np.unique(probabilities)[1:]), default=0), best_f1_threshold(is_positive, probabilities)
    assert found is None if best == 0 else f1(found) == approx(best)


def test_auto_finds_a_rare_class_and_a_threshold_of_a_half_is_the_way_back():
    table, (new, truth) = numbered(*events(600, 3)), events(3000, 3, seed=1)
    model = trained("classifier", table, **QUICK)
    reply = ask(model, new)
    likeliest = np.array(reply["classes"])[reply["probabilities"].argmax(axis=1)]
    found, plain = (metrics.f1_score(truth, got, pos_label="fraud") for got in (reply["predictions"], likeliest))
    assert found > max(0.3, plain + 0.1)
    assert model.description.search.metric == "log_loss"
    assert "threshold" not in model.request
    halved = trained("classifier", table, threshold=0.5, **QUICK)
    assert ask(halved, new)["predictions"] == likeliest.tolist()
    assert model.description.warnings == halved.description.warnings == []


@pytest.mark.parametrize(("n_positive", "is_set"), [(19, True), (20, False)])
def test_rare_is_under_a_fifth_of_the_labelled_rows(n_positive, is_set):
    y = [1] * n_positive + [0] * (100 - n_positive) + [None] * 50
    table = table_of({"x": np.linspace(0, 1, 150), "y": y})
    described = trained("classifier", table, validation=NO_VALIDATION, **QUICK).description
    assert (described.threshold is not None) == is_set


@pytest.mark.system
def test_held_out_rows_have_no_say_in_the_threshold_that_they_are_scored_at():
    x, y = events(150, 2.5)
    model = trained("classifier", numbered(x, y), validation={"folds": 2}, **QUICK)
    results, test = model.results(), model.description.evaluation.test
    assert test.f1 == approx(metrics.f1_score(y, results["prediction"], pos_label="fraud"))
    # Each fold's threshold is what a training on the other fold alone finds.
    thresholds = np.unique(model.result_thresholds)
    assert len(thresholds) == 2
    others = model.result_thresholds != thresholds[0]
    alone = trained("classifier", numbered(x[others], y[others]), validation=NO_VALIDATION, **QUICK)
    assert alone.description.threshold == approx(thresholds[0])


def test_a_metric_overrides_autos_and_a_named_search_keeps_accuracy():
    table = numbered(*events(60, 0))
    asked = {"search": {"metric": "accuracy", "folds": 2}, "validation": NO_VALIDATION}
    search = trained("classifier", table, **asked).description.search
    best = max(search.trials, key=lambda trial: round(trial.score, 9))
    assert (search.metric, search.best.algorithm, search.best.params) == ("accuracy", best.algorithm, best.params)
    named = trained("classifier", table, "knn", search={"grid": {"n_neighbors": [1, 3]}}, validation=NO_VALIDATION)
    assert named.description.search.metric == "accuracy"


@pytest.mark.parametrize("algorithm", ["logistic", "label_spreading"])
def test_a_named_algorithm_that_misses_a_rare_class_says_so(algorithm):
    x, y = events(500, 3)
    table = numbered(x, y)
    described = trained("classifier", table, algorithm).description
    (warning,) = [each for each in described.warnings if each.code == "rare_class_missed"]
    assert described.threshold is None
    assert "`threshold`" in warning.detail
    assert f"finds {described.evaluation.test.confusion_matrix[0][0]} of its {sum(y == 'fraud')} rows" in warning.detail
    assert "rare_class_missed" not in codes(trained("classifier", table, algorithm, threshold=0.1).description.warnings)


def test_a_rare_class_that_is_found_or_a_common_one_that_is_missed_draws_no_such_warning():
    x, y = events(500, 1.2)
    missed = trained("classifier", numbered(x, y), "logistic").description
    assert (missed.evaluation.test.recall < 0.5, missed.warnings) == (True, [])
    assert trained("classifier", numbered(x, x.sum(axis=1) > 1.7), "logistic").description.warnings == []


def messages(n_rows, seed):
    """One in seven is spam. Half of a message's words belong to its class."""
    random = np.random.default_rng(seed)
    is_spam = random.random(n_rows) < 1 / 7
    words = [
        [f"{'hs'[int(spam)] if random.random() < 0.5 else 'w'}{word}" for word in random.integers(60, size=12)]
        for spam in is_spam
    ]
    return list(map(" ".join, words)), np.where(is_spam, "spam", "ham").tolist()


def test_self_training_finds_a_class_that_scikit_learns_rule_crowds_out():
    (texts, labels), (new, truth) = messages(600, 0), messages(300, 1)
    table = table_of({"text": texts, "y": labels[:60] + [None] * 540}, text="text")

    def f1(**params):
        model = trained("classifier", table, "self_training", params, validation=NO_VALIDATION)
        return metrics.f1_score(truth, ask(model, [[text] for text in new])["predictions"], pos_label="spam")

    assert f1(balance=False) < 0.1 < 0.8 < f1()


def test_equally_many_labels_of_unequal_classes_force_no_equal_guesses():
    x, y = datasets.make_blobs([570, 30], centers=[[0, 0], [4, 4]], shuffle=False, random_state=0)
    labels = [int(label) if 560 <= row < 580 else None for row, label in enumerate(y)]
    model = trained("classifier", numbered(x, labels), "self_training", validation=NO_VALIDATION)
    assert np.mean(ask(model, x)["predictions"] == y) > 0.97


@pytest.mark.parametrize(
    ("unlabelled", "cause"),
    [(np.linspace(-3, -2, 60), "All 60 rows"), (np.r_[np.linspace(-40, -2, 100), np.linspace(30, 31, 100)], "worse")],
)
def test_guesses_that_are_one_sided_or_harmful_are_dropped(unlabelled, cause):
    x = np.r_[np.linspace(-2, -1, 6), np.linspace(1, 2, 6), unlabelled][:, None]
    labels, base = ["a"] * 6 + ["b"] * 6, {"algorithm": "naive_bayes"}
    table = numbered(x, labels + [None] * len(unlabelled))
    model = trained("classifier", table, "self_training", {"base": base}, validation=NO_VALIDATION)
    (warning,) = [each for each in model.description.warnings if each.code == "guesses_dropped"]
    alone = trained("classifier", numbered(x[:12], labels), "naive_bayes", validation=NO_VALIDATION)
    assert (cause in warning.detail, model.summary["n_pseudo_labelled"]) == (True, 0)
    assert ask(model, x)["probabilities"] == approx(ask(alone, x)["probabilities"])


def test_a_few_positives_are_all_tested_so_that_a_good_model_shows_its_skill():
    x, y = events(700, 4.3)
    model = trained("classifier", numbered(x, y), params={"effort": "quick"})
    assert model.description.evaluation.test.n_rows == 700
    assert "no_skill" not in codes(model.description.warnings)


@pytest.mark.parametrize("seed", range(3))
def test_no_default_threshold_flags_every_row(seed):
    x = np.random.default_rng(seed).normal(size=(600, 2))
    model = trained("classifier", numbered(x, np.arange(600) < 3), params={"effort": "quick"}, **QUICK)
    assert not all(ask(model, x)["predictions"])
