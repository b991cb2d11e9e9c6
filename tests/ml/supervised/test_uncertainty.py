"""The intervals of scores, against SciPy and by simulation, and what is concluded from them."""

import numpy as np
import pytest
from pytest import approx
from scipy import signal, stats

from app.ml.metrics import classification_metrics, regression_metrics
from app.ml.supervised.comparison import standings
from app.ml.supervised.uncertainty import Units, estimate_classification, estimate_regression
from tests.support.training import NO_VALIDATION, numbered, trained


def of_classes(actual, probabilities, units=None):
    predicted, n_classes = probabilities.argmax(axis=1), probabilities.shape[1]
    positive = 1 if n_classes == 2 else None
    metrics = classification_metrics(actual, predicted, range(n_classes), positive, probabilities)
    return estimate_classification(metrics, actual, predicted, probabilities, positive, units or Units.of(len(actual)))


def of_numbers(actual, predicted, units=None):
    return estimate_regression(regression_metrics(actual, predicted), actual, predicted, units or Units.of(len(actual)))


def decided(*counts):
    """Takes the numbers of true negatives, false positives, false negatives and true positives."""
    positive = np.repeat([0.1, 0.9, 0.1, 0.9], counts)
    return np.repeat([0, 0, 1, 1], counts), np.c_[1 - positive, positive]


@pytest.mark.parametrize(("name", "hits", "n"), [("accuracy", 86, 100), ("precision", 6, 17), ("recall", 6, 9)])
def test_a_share_has_wilsons_interval(name, hits, n):
    found = of_classes(*decided(80, 11, 3, 6))[name]
    assert (found.low, found.high) == approx(stats.binomtest(hits, n).proportion_ci(method="wilson"))


def test_nine_of_nine_look_unsure():
    found = of_classes(*decided(991, 0, 0, 9))
    assert [found[name].value for name in ("recall", "f1", "roc_auc")] == [1, 1, 1]
    assert found["recall"].low == approx(9 / (9 + 1.96**2), abs=1e-4)
    assert max(found["f1"].low, found["roc_auc"].low) < 0.9 < 0.99 < found["accuracy"].low


def test_copies_in_a_group_add_no_certainty():
    actual, predicted = np.random.default_rng(0).normal(size=(2, 40))
    single = of_numbers(actual, predicted)
    copied = of_numbers(actual.repeat(200), predicted.repeat(200), Units.of(8000, groups=np.arange(40).repeat(200)))
    for name, each in single.items():
        assert (copied[name].low, copied[name].high) == approx((each.low, each.high))


def test_a_training_reports_every_figure_and_the_advice_quotes_them():
    x = np.random.default_rng(0).normal(size=(300, 2))
    table = numbered(x[:, :1], stats.rankdata(x[:, 0] + 0.3 * x[:, 1]) > 291)
    evaluation = trained("classifier", table, "naive_bayes").description.evaluation
    figures = {name: value for name, value in evaluation.test if type(value) is float}
    assert figures.keys() == evaluation.uncertainty.keys()
    assert all(low <= figures[name] <= high for name, (low, high) in evaluation.uncertainty.items())
    assert "between {:.2f} and {:.2f}".format(*evaluation.uncertainty["roc_auc"]) in evaluation.advice
    assert "rests on 9 rows" in evaluation.advice
    assert trained("classifier", table, "knn", validation=NO_VALIDATION).description.evaluation.uncertainty is None


def test_a_small_steady_lead_is_real_though_the_intervals_overlap():
    actual, errors, others = np.random.default_rng(0).normal(size=(3, 200))
    found = [of_numbers(actual, actual + each) for each in (1.02 * errors, errors, errors)]
    worse, best, equal = standings("abc", "abc", found, True)
    assert found[0]["rmse"].low < found[1]["rmse"].value
    assert [(each.against, each.is_best, each.beyond_chance) for each in (worse, best, equal)] == [
        ("b", False, True),
        ("c", True, False),
        ("b", False, False),
    ]
    pair = standings("ab", "ab", [of_numbers(actual, actual + each) for each in (others, errors)], True)[0]
    paired = stats.ttest_rel(abs(others), abs(errors)).confidence_interval()
    assert pair.differences["mae"].interval == approx(paired, abs=0.005)
    assert standings("a", "a", found[:1], True) == [None]


def noise(random, n_rows, tie):
    """Standard normal values that are independent, alike in groups of ten, or alike in time."""
    if tie == "time":
        return signal.lfilter([0.6], [1, -0.8], random.normal(size=n_rows + 50))[50:]
    own = random.normal(size=n_rows)
    return 0.8 * random.normal(size=n_rows // 10).repeat(10) + 0.6 * own if tie == "groups" else own


def simulated(random, n_rows, tie, n_classes, bias):
    """Returns the estimates of two equally good models on the same rows, one at a time."""
    rows = np.arange(n_rows)
    units = Units.of(n_rows, rows // 10 if tie == "groups" else None, rows if tie == "time" else None)

    def draw():
        return np.column_stack([noise(random, n_rows, tie) for _ in range(n_classes or 1)])

    truth = 1.5 * draw()
    truth[:, -1] += bias
    actual = truth + draw()
    for _ in range(2):
        guess = truth + 0.6 * draw()
        if n_classes:
            yield of_classes(actual.argmax(axis=1), np.exp(guess) / np.exp(guess).sum(axis=1, keepdims=True), units)
        else:
            yield of_numbers(actual[:, 0], guess[:, 0], units)


@pytest.mark.system
@pytest.mark.parametrize("tie", [None, "groups", "time"])
@pytest.mark.parametrize(("n_classes", "bias"), [(0, 0), (2, 0), (2, -4.5), (3, 0)])
def test_intervals_hold_the_true_score_and_equal_models_seldom_differ(tie, n_classes, bias):
    random, held, differ = np.random.default_rng(0), [], []
    true = next(simulated(random, 200_000, None, n_classes, bias))
    for _ in range(120):
        pair = list(simulated(random, 400, tie, n_classes, bias))
        held += [(name, each.low <= true[name].value <= each.high) for found in pair for name, each in found.items()]
        differ.append(standings("ab", "ab", pair, True)[0].beyond_chance)
    shares = [np.mean([is_held for each, is_held in held if each == name]) for name in true]
    assert min(shares) > 0.85, shares
    assert 0.9 < np.mean(shares) < 0.995
    assert np.mean(differ) < 0.11
