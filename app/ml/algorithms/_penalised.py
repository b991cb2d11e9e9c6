"""Ridge and logistic regression for a run of penalties, which share one Gram matrix and start from each other.

They minimise what scikit-learn's do. `auto` needs hundreds of small fits, where its checks take longer than the fit.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._compact import link_of, sharpness_of
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import Link, link_for, linked
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples
from app.schema import Input

linalg = Deferred("scipy.linalg")
optimize = Deferred("scipy.optimize")

_GRAM_UP_TO_COLUMNS = 1_000
_STOPPING = {"maxiter": 100, "gtol": 0.02, "ftol": 1e-7}
"""The slope is in standard errors of the weights."""
_JITTER = 1e-10
_LEAST_PROBABILITY = 1e-300
_VARIANCE_OF_A_CLASS = 0.25
"""At most. Scaling the penalty by it gives `alpha` about the same effect on classes as on numbers."""


class _Problem:
    _offset: Array

    def __init__(self, x: Matrix, y: Array, n_classes: int) -> None:
        self._n_classes, self._mean = n_classes, np.asarray(x.mean(axis=0)).ravel()
        is_dense = isinstance(x, np.ndarray)
        # A sparse matrix is centred as it is used.
        self._x, self._offset = (x - self._mean, 0 * self._mean) if is_dense else (x, self._mean)
        if n_classes:
            self._unit, self._y = 1.0, (y[:, None] == np.arange(n_classes))[:, int(n_classes == 2) :].astype(float)
            self._actual = np.arange(len(y)) * n_classes + y
            shares = self._y.mean(axis=0)
            self._curvature = float((shares * (1 - shares)).mean())
            self._bias = np.log(shares / (1 - shares) if n_classes == 2 else shares)
        else:
            self._unit, self._curvature = float(y.std()) or 1.0, 1.0
            self._y, self._bias = y[:, None] / self._unit, np.array([y.mean() / self._unit])
        self._weights = np.zeros((x.shape[1], len(self._bias)))
        if x.shape[1] <= _GRAM_UP_TO_COLUMNS:
            self._gram = dense(self._x.T @ self._x) - len(y) * np.outer(self._offset, self._offset)
        else:
            self._gram = np.asarray((self._x * self._x).sum(axis=0)).ravel() - len(y) * self._offset**2

    def solve(self, alpha: float) -> Linear:
        """Searches in units where the Hessian is about the identity. Where it is exactly that, one step is enough."""
        n_rows, shape = len(self._y), (len(self._weights) + 1, len(self._bias))
        root = self._root(alpha)
        bias_unit = (n_rows * self._curvature) ** -0.5

        def moved(step: Array) -> tuple[Array, Array]:
            step = step.reshape(shape)
            return self._weights + _divided(root, step[1:], False), self._bias + bias_unit * step[0]

        def loss_and_slope(step: Array) -> tuple[float, Array]:
            weights, bias = moved(step)
            loss, errors = self._loss(self._x @ weights + (bias - self._offset @ weights))
            totals = errors.sum(axis=0)
            slope = self._x.T @ errors - np.outer(self._offset, totals) + alpha * weights
            slopes = np.concatenate([bias_unit * totals, _divided(root, slope, True).ravel()])
            return loss + alpha / 2 * float((weights**2).sum()), slopes

        start = np.zeros(shape).ravel()
        if self._n_classes or root.ndim == 1:
            step = optimize.minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options=_STOPPING).x
        else:
            step = -loss_and_slope(start)[1]
        self._weights, self._bias = moved(step)
        bias = self._bias - self._mean @ self._weights
        return Linear(weights=self._weights * self._unit, bias=bias * self._unit, link=link_for(self._n_classes))

    def _root(self, alpha: float) -> Array:
        """Returns the Cholesky factor of an estimate of the Hessian, or the roots of its diagonal."""
        hessian = self._curvature * self._gram
        if hessian.ndim == 1:
            return np.asarray(np.sqrt(hessian.clip(0) + alpha))
        np.fill_diagonal(hessian, hessian.diagonal() * (1 + _JITTER) + alpha)
        return np.asarray(linalg.cholesky(hessian, overwrite_a=True))

    def _loss(self, scores: Array) -> tuple[float, Array]:
        """Returns the summed loss, and its slope in each score."""
        if not self._n_classes:
            return float(((scores - self._y) ** 2).sum() / 2), scores - self._y
        probabilities = linked(scores, link_for(self._n_classes))
        loss = -np.log(probabilities.take(self._actual) + _LEAST_PROBABILITY).sum()
        return float(loss), probabilities[:, -len(self._bias) :] - self._y


def _divided(root: Array, values: Array, transposed: bool) -> Array:
    if root.ndim == 1:
        return np.asarray(values / root[:, None])
    return np.asarray(linalg.lapack.dtrtrs(root, values, trans=int(transposed))[0])


def penalised(x: Matrix, y: Array, n_classes: int, alphas: Sequence[float]) -> Iterator[Linear]:
    """Yields the solution for each penalty. `n_classes` is 0 for a number."""
    return map(_Problem(x, y, n_classes).solve, alphas)


def solutions(design: Matrix, y: Array, alphas: Sequence[float], params: Input, examples: Examples) -> Iterator[Linear]:
    """As `penalised`, with the link and the sharpness that a compact algorithm's parameters ask for."""
    link, factor, n_classes = link_of(params, examples), sharpness_of(params), len(examples.classes)
    alphas = [alpha * _VARIANCE_OF_A_CLASS for alpha in alphas] if n_classes else alphas
    for found in penalised(design, logs_of(y) if link == "exp" else y, n_classes, alphas):
        yield with_link(Linear(weights=found.weights * factor, bias=found.bias * factor), link, design, y)


def with_link(scores: Linear, link: Link, design: Matrix, y: Array) -> Linear:
    """Gives a link to a model of the scores. On the log scale it also shifts them, to predict the mean of `y`."""
    shift = np.log(y.sum() / np.exp(scores.predict(design)).sum()) if link == "exp" else 0.0
    return Linear(weights=scores.weights, bias=scores.bias + shift, link=link)


def logs_of(y: Array) -> Array:
    if (lowest := y.min()) <= 0:
        detail = tr("`log_target` needs a target above 0, and it has the value {value:g}.", value=float(lowest))
        raise InvalidInput(detail, pointer="/params/log_target")
    return np.asarray(np.log(y))
