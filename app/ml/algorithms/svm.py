"""Support vector machines."""

from collections.abc import Iterator
from copy import copy
from itertools import combinations
from typing import Any, Literal

import numpy as np
from pydantic import Field

from app.libraries import Deferred
from app.ml.algorithms._standard_target import StandardTarget
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.kernel import Kernel, KernelMachine
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Supervised
from app.ml.supervised.splits import Split
from app.ml.training.algorithm import NonNegative, Positive
from app.schema import Input

optimize = Deferred("scipy.optimize")
special = Deferred("scipy.special")
svm = Deferred("sklearn.svm")
sklearn_base = Deferred("sklearn.base")
model_selection = Deferred("sklearn.model_selection")

_CALIBRATION_ROWS = 5_000
_CALIBRATION_FOLDS = 5


class _SvmParams(Input):
    kernel: Kernel = "rbf"
    """`linear` gives a straight boundary, and the others a curved one."""
    C: Positive = 1.0
    """Larger means a narrower margin and fewer errors on the training rows."""
    gamma: Literal["scale", "auto"] | Positive = "scale"
    """The kernel coefficient. Larger means that each row has a more local influence, and a less smooth fit."""
    degree: int = Field(3, ge=0, le=100)
    """The degree of the `poly` kernel."""
    coef0: float = 0.0
    """The constant term of the kernels `poly` and `sigmoid`."""
    tol: Positive = 1e-3
    """The tolerance at which the fit counts as converged."""


class SvmClassifierParams(_SvmParams):
    class_weight: ClassWeight = None


class SvmRegressorParams(_SvmParams):
    epsilon: NonNegative = 0.1
    """Errors below this many standard deviations of the target are not penalised."""


def _machine(estimator: Any, **fields: Any) -> KernelMachine:
    return KernelMachine(
        kernel=estimator.kernel,
        gamma=estimator._gamma,
        degree=estimator.degree,
        coef0=estimator.coef0,
        vectors=estimator.support_vectors_,
        **fields,
    )


def _classifier(estimator: Any, sharpness: float = 1.0) -> KernelMachine:
    return _machine(
        estimator,
        duals=dense(estimator.dual_coef_).T,
        intercepts=estimator.intercept_,
        class_starts=np.cumsum([0, *estimator.n_support_]) if len(estimator.classes_) > 2 else None,
        sharpness=sharpness,
    )


def _planes(estimator: Any) -> Array:
    return np.atleast_2d(dense(estimator.coef_))


class SvmClassifier(Supervised[SvmClassifierParams]):
    """The widest margin between classes, straight or curved by a kernel. Slow beyond some 20,000 rows."""

    family = "classifier"
    name = "svm"
    params = SvmClassifierParams

    def fit(self, params: SvmClassifierParams, examples: Examples) -> Fitted:
        estimator = svm.SVC(**examples.arguments(params), break_ties=True).fit(examples.x, examples.y)
        sharpness = _sharpness(estimator, examples)
        frozen = _classifier(estimator, sharpness)

        def reference(x: Matrix) -> Array:
            margins = copy(estimator).set_params(decision_function_shape="ovo").decision_function(x)
            # Rounding decides who gets the vote of a tied pair.
            is_clear = (abs(margins).reshape(x.shape[0], -1) > 1e-9).all(axis=1, keepdims=True)
            return np.where(is_clear, special.softmax(sharpness * _scores(estimator, x), axis=1), np.nan)

        return Fitted(frozen, params, reference, lambda: _classifier_summary(estimator, examples))


def _scores(estimator: Any, x: Matrix) -> Array:
    decisions = estimator.decision_function(x)
    return np.asarray(decisions if decisions.ndim == 2 else np.column_stack([-decisions, decisions]))


def _sharpness(fitted: Any, examples: Examples) -> float:
    """Temperature calibration on out-of-fold scores. It keeps their order, so the likeliest class is the SVM's own."""
    x, y, splits = examples.x, examples.y, list(_calibration_splits(examples.y, examples.seed))
    if not splits:
        return 1.0
    machines = ((_classifier(sklearn_base.clone(fitted).fit(x[train], y[train])), test) for train, test in splits)
    scores = np.concatenate([machine.decisions(x[test]) for machine, test in machines])
    actual = y[np.concatenate([test for _, test in splits])]

    def loss(log_sharpness: float) -> float:
        return float(
            -special.log_softmax(np.exp(log_sharpness) * scores, axis=1)[np.arange(len(actual)), actual].mean()
        )

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-10, 10), options={"xatol": 1e-10}).x))


def _calibration_splits(y: Array, seed: int) -> Iterator[Split]:
    """Yields folds of a sample. The rows outside it are held out too, so that fewer fits score as many rows."""
    rows, spare = np.arange(len(y)), np.zeros(0, np.intp)
    if len(y) > _CALIBRATION_ROWS:
        shuffled = np.random.default_rng(seed).permutation(rows)
        rows = np.union1d(shuffled[:_CALIBRATION_ROWS], np.unique(y, return_index=True)[1])
        spare = shuffled[~np.isin(shuffled, rows)]
    # A class with one row is in every training fold, so that all folds score the same classes.
    counts = np.bincount(y[rows])
    alone, rows = rows[counts[y[rows]] == 1], rows[counts[y[rows]] > 1]
    if len(rows) == 0:
        return
    n_wanted = len(rows)
    for train, test in model_selection.StratifiedKFold(min(_CALIBRATION_FOLDS, counts.max())).split(rows, y[rows]):
        held_out, spare = np.concatenate([rows[test], spare])[:n_wanted], spare[:0]
        yield np.concatenate([rows[train], alone]), held_out
        if not (n_wanted := n_wanted - len(held_out)):
            return


def _classifier_summary(estimator: Any, examples: Examples) -> dict[str, Any]:
    summary = {"n_support": estimator.n_support_.tolist(), "support_rows": examples.rows[estimator.support_].tolist()}
    if estimator.kernel == "linear":
        planes = _planes(estimator)
        coefficients, intercepts = zip(*map(examples.encoder.coefficients, planes, estimator.intercept_), strict=True)
        margins = (2 / np.linalg.norm(planes, axis=1)).tolist()
        # The class that a positive value speaks for comes first.
        pairs = list(combinations(examples.classes, 2)) if len(planes) > 1 else [examples.classes[::-1]]
        summary |= {"coefficients": list(coefficients), "intercept": list(intercepts), "pairs": pairs}
        summary["margin"] = margins if len(planes) > 1 else margins[0]
    return summary


class SvmRegressor(Supervised[SvmRegressorParams]):
    """Support vector regression on the standardised target, ignoring small errors. Slow beyond some 20,000 rows."""

    family = "regressor"
    name = "svm"
    params = SvmRegressorParams

    def fit(self, params: SvmRegressorParams, examples: Examples) -> Fitted:
        target = StandardTarget(examples.y)
        estimator = svm.SVR(**params.model_dump()).fit(examples.x, target.values)
        intercepts = target.restored(estimator.intercept_)
        if len(estimator.support_):
            frozen: FrozenEstimator = _machine(
                estimator, duals=dense(estimator.dual_coef_).T * target.spread, intercepts=intercepts
            )
        else:
            frozen = Linear(weights=np.zeros((examples.encoder.width, 1)), bias=intercepts)

        def summary() -> dict[str, Any]:
            found = {"n_support": len(estimator.support_), "support_rows": examples.rows[estimator.support_].tolist()}
            if params.kernel == "linear":
                coefficients, intercept = examples.encoder.coefficients(
                    _planes(estimator)[0] * target.spread, intercepts[0]
                )
                found |= {
                    "coefficients": coefficients,
                    "intercept": intercept,
                    "margin": 2 * params.epsilon * target.spread,
                }
            return found

        return Fitted(frozen, params, lambda x: target.restored(estimator.predict(x))[:, None], summary)
