"""The algorithms that `auto` blends, against scikit-learn and hand arithmetic."""

from itertools import product

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge

from app.errors import InvalidInput
from app.ml.algorithms._penalised import penalised
from app.ml.algorithms.local_level import _PENALTIES, _WANDERINGS, _smoothings
from app.ml.frozen.radial import closeness
from app.ml.geometry.products import Products
from tests.ml.supervised.test_conformance import logistic
from tests.support.training import NO_VALIDATION, ask, numbered, table_of, trained

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.integers(0, 12, (2, 400, 3)).astype(float)
Y = np.exp(np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 100 + RANDOM.normal(0, 0.2, 400))
NOT_RANDOM = {"max_features": 1.0, "subsample": 1.0, "n_cuts": 254}
TREES = {"max_iter": 8, "max_depth": 2, "learning_rate": 0.3, "l2_regularization": 2.0, "min_samples_leaf": 10}
MEMBERS = ["random_boosting", "splines", "radial_basis"]


def outputs(family, x, y, new, algorithm, params):
    reply = ask(trained(family, numbered(x, y), algorithm, params, validation=NO_VALIDATION), new)
    return reply.get("probabilities", reply["predictions"])


def test_without_its_random_draws_boosting_is_scikit_learns():
    expected = HistGradientBoostingRegressor(**TREES).fit(X, Y).predict(NEW)
    assert outputs("regressor", X, Y, NEW, "random_boosting", TREES | NOT_RANDOM) == approx(expected, rel=1e-5)
    expected = HistGradientBoostingClassifier(**TREES).fit(X, Y > 1.5).predict_proba(NEW)
    assert outputs("classifier", X, Y > 1.5, NEW, "random_boosting", TREES | NOT_RANDOM) == approx(expected, abs=1e-5)


def test_boosting_on_the_log_scale_has_the_poisson_loss():
    expected = HistGradientBoostingRegressor(loss="poisson", **TREES).fit(X, Y / Y.mean()).predict(NEW) * Y.mean()
    params = TREES | NOT_RANDOM | {"log_target": True}
    assert outputs("regressor", X, Y, NEW, "random_boosting", params) == approx(expected, rel=1e-5)


def test_symmetric_stumps_are_ordinary_stumps():
    expected = GradientBoostingRegressor(n_estimators=8, max_depth=1).fit(X, Y).predict(NEW)
    params = NOT_RANDOM | {"symmetric": True, "max_iter": 8, "max_depth": 1, "learning_rate": 0.1}
    assert outputs("regressor", X, Y, NEW, "random_boosting", params | {"l2_regularization": 0}) == approx(expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_run_of_penalties_gives_scikit_learns_fits(n_classes, layout):
    y = np.digitize(Y, [1.2, 2.2][: n_classes - 1]) if n_classes else Y
    alphas = [300.0, 1.0]
    for alpha, found in zip(alphas, penalised(layout(X), y, n_classes, alphas), strict=True):
        if n_classes:
            assert found.predict(NEW) == approx(logistic(alpha, tol=1e-8).fit(X, y).predict_proba(NEW), abs=0.003)
        else:
            assert found.predict(NEW)[:, 0] == approx(Ridge(alpha).fit(X, y).predict(NEW))


def test_the_kernel_is_materns():
    found = closeness(Products(X[:7]).distances(NEW[:5]))
    assert found == approx(Matern(length_scale=3**0.5, nu=1.5)(NEW[:5], X[:7]))


@pytest.mark.parametrize("algorithm", MEMBERS)
def test_sharpness_multiplies_the_scores(algorithm):
    y = np.digitize(Y, [1.2, 2.2])
    plain, bold = (outputs("classifier", X, y, NEW, algorithm, {"sharpness": each}) for each in (1, 1.5))
    assert bold == approx(softmax(1.5 * np.log(plain), axis=1))


@pytest.mark.parametrize("algorithm", MEMBERS)
def test_on_the_log_scale_the_prediction_is_still_the_mean(algorithm):
    y = np.exp(X[:, 0] / 10 + np.random.default_rng(1).normal(size=len(X)))
    assert outputs("regressor", X, y, X, algorithm, {"log_target": True}).mean() == approx(y.mean(), rel=0.08)
    with pytest.raises(InvalidInput) as refusal:
        outputs("regressor", X, y - 1, X, algorithm, {"log_target": True})
    assert refusal.value.pointer == "/params/log_target"


@pytest.mark.parametrize("algorithm", MEMBERS)
def test_a_level_and_a_missing_number_each_have_their_own_effect(algorithm):
    kind, is_missing = np.array(list("abcd") * 100), X[:, 1] < 3
    y = 5 * np.isin(kind, ["a", "c"]) + 3.0 * is_missing
    table = table_of({"size": np.where(is_missing, np.nan, X[:, 0]), "kind": kind.tolist(), "y": y})
    model = trained("regressor", table, algorithm, validation=NO_VALIDATION)
    assert ask(model, [[5, "a"], [5, "b"], [None, "c"], [None, "d"]])["predictions"] == approx([5, 0, 8, 3], abs=0.4)


def test_the_levels_of_a_series_are_those_of_a_gaussian_process():
    times = np.sort(X[:40, 0] ** 2)
    moments, moment_of_row = np.unique(times, return_inverse=True)
    x, y = X[:40, 1:], Y[:40]
    found = list(_smoothings(x, y, moment_of_row, np.diff(moments)))
    deviances = []
    for (wandering, penalty), each in zip(product(_WANDERINGS, _PENALTIES), found, strict=True):
        # The constant stands for a first level of which nothing is known.
        signal = 1e6 + wandering * np.minimum.outer(times, times) + x @ x.T / penalty
        duals = np.linalg.solve(signal + np.eye(40), y)
        assert each.levels[moment_of_row] + x @ each.weights == approx(signal @ duals, abs=1e-4)
        deviances.append(39 * np.log(y @ duals) + np.linalg.slogdet(signal + np.eye(40))[1] - each.deviance)
    assert np.ptp(deviances) < 0.05


@pytest.mark.parametrize(("trend", "expected"), [(0, [10, 199, 199]), (0.5, [10, 199.5, 209]), (1, [10, 200, 219])])
def test_a_share_of_the_trend_goes_on(trend, expected):
    times = np.arange(200.0)
    found = outputs("regressor", times[:, None], times, [[10], [200], [219]], "local_level", {"trend": trend})
    assert found == approx(expected, abs=0.01)
