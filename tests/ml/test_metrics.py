import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from app.ml.geometry.distances import Space
from app.ml.metrics import classification_metrics, label_metrics, regression_metrics


@given(st.integers(2, 4), st.integers(0, 999))
def test_classification_equals_scikit_learn(n_classes, seed):
    random = np.random.default_rng(seed)
    actual = np.append(random.integers(n_classes, size=15), range(n_classes))
    votes = random.integers(0, 4, (len(actual), n_classes)) + np.eye(n_classes)[0]
    chances = votes / votes.sum(axis=1, keepdims=True)
    predicted, is_binary = chances.argmax(axis=1), n_classes == 2
    got = classification_metrics(actual, predicted, list(range(n_classes)), 1 if is_binary else None, chances)
    average = "binary" if is_binary else "macro"
    expected = metrics.precision_recall_fscore_support(actual, predicted, average=average, zero_division=0)[:3]
    assert [got.precision or 0, got.recall, got.f1] == approx(expected)
    assert got.confusion_matrix == metrics.confusion_matrix(actual, predicted).tolist()
    assert got.roc_auc == approx(
        metrics.roc_auc_score(actual, chances[:, 1] if is_binary else chances, multi_class="ovr")
    )
    assert got.log_loss == approx(metrics.log_loss(actual, chances))


@given(st.integers(2, 30), st.integers(0, 999))
def test_regression_equals_scikit_learn(n_rows, seed):
    actual, predicted = np.random.default_rng(seed).normal(size=(2, n_rows))
    got = regression_metrics(actual, predicted)
    scorers = (
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
    )
    assert [got.mse, got.rmse, got.mae, got.r2] == approx([score(actual, predicted) for score in scorers])


@pytest.mark.parametrize(
    ("labels", "positive"), [([1, 2], 1), ([-1, 1], 1), ([False, True], True), (["No", "Yes"], "Yes")]
)
def test_the_default_positive_class(labels, positive):
    assert label_metrics(labels, labels, None, 10).positive == positive


def test_undefined_figures_are_none():
    got = label_metrics([0, 0], [0, 0], None, 10)
    assert (got.accuracy, got.positive, got.precision, got.recall) == (1, 1, None, None)
    assert regression_metrics(np.array([0.1] * 3), np.zeros(3)).r2 is None


@pytest.mark.parametrize(
    ("metric", "extra"), [("euclidean", {}), ("manhattan", {}), ("minkowski", {"p": 3}), ("cosine", {})]
)
def test_distances_equal_scikit_learns(metric, extra):
    a, b = np.random.default_rng(0).normal(size=(2, 6, 3))
    a[0] = b[1] = 0
    assert Space(metric=metric, **extra).pairwise(a, b) == approx(metrics.pairwise_distances(a, b, metric, **extra))


def test_haversine_is_in_kilometres_and_takes_longitudes_to_360():
    a, b = np.random.default_rng(0).uniform([-90, -180], [90, 360], (2, 6, 2))
    expected = metrics.pairwise.haversine_distances(np.radians(a), np.radians(b)) * 6371.0088
    assert Space(metric="haversine").pairwise(a, b) == approx(expected)
