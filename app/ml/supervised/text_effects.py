"""The effects of a text's terms: a linear model's scores, naive Bayes' scores, and the text's length.

Each errs in its own way, so that a learner on all three has far less loss than any one of them.
"""

from collections.abc import Sequence

import numpy as np

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix
from app.ml.supervised.effects import Backfit, CrossFitted

_EPOCHS = 6
_PENALTY = 1.0
_SMOOTHING = 0.1
_INTERCEPT_SCALE = 0.3


def n_term_effects(scores: Array) -> int:
    return int(2 * scores.shape[1] + 1)


def term_effects(x: Matrix, scores: Array, are_classes: bool, fits: Sequence[Backfit], seed: int) -> CrossFitted:
    """`x` is a CSR matrix with a column per term. `scores` are those of `scores_of`.

    For a number, the terms are fitted to what the other features leave of it.
    """
    indices, starts = x.indices.astype(np.int32, copy=False), x.indptr.astype(np.int64)

    def fit(rows: Array, residuals: Array) -> Array:
        is_used, own = np.zeros((len(scores), 1)), np.zeros(scores.shape)
        is_used[rows], own[rows] = 1, scores[rows] if are_classes else residuals[:, None]
        # In the same order each time, the descent would take far more epochs.
        order = np.random.default_rng(seed).permuted(np.tile(rows.astype(np.int64), (_EPOCHS, 1)), axis=1).ravel()
        linear = np.zeros((scores.shape[1], x.shape[1]))
        for column, weights in zip(own.T, linear, strict=True):
            _descend(starts, indices, x.data, 2 * column - 1 if are_classes else column, are_classes, order, weights)
        sums, totals = np.hsplit(x.T @ np.hstack([own, is_used]), [-1])
        marginal = _log_shares(sums) - _log_shares(totals - sums) if are_classes else sums / (totals + 1)
        return np.column_stack([linear.T, marginal, np.ones(x.shape[1])])

    whole, *folds = fits
    found = CrossFitted(fit(whole.train, whole.residuals), np.zeros((len(scores), n_term_effects(scores))))
    found.out_of_fold[:, -1] = x @ found.weights[:, -1]
    for fold in folds:
        found.out_of_fold[fold.test] = x[fold.test] @ fit(fold.train, fold.residuals)
    return found


def _log_shares(sums: Array) -> Array:
    return np.asarray(np.log((sums + _SMOOTHING) / (sums + _SMOOTHING).sum(axis=0)))


@compiled_for("void(int64[::1], int32[::1], float64[::1], float64[:], boolean, int64[::1], float64[::1])")
def _descend(
    starts: Array, indices: Array, values: Array, y: Array, has_hinge: bool, rows: Array, weights: Array
) -> None:
    """Fits ridge regression, or an SVM with the squared hinge loss, by coordinate descent on its dual.

    liblinear does the same, but copies the matrix for each fit, and shares one random generator among threads.
    """
    duals, intercept = np.zeros(len(y)), 0.0
    for row in rows:
        score, squares = intercept, _INTERCEPT_SCALE**2
        for at in range(starts[row], starts[row + 1]):
            score += weights[np.uint32(indices[at])] * values[at]
            squares += values[at] ** 2
        dual = duals[row] + (y[row] - score - _PENALTY * duals[row]) / (squares + _PENALTY)
        dual = 0.0 if has_hinge and dual * y[row] < 0 else dual
        change, duals[row] = dual - duals[row], dual
        if change != 0:
            intercept += change * _INTERCEPT_SCALE**2
            for at in range(starts[row], starts[row + 1]):
                weights[np.uint32(indices[at])] += change * values[at]
