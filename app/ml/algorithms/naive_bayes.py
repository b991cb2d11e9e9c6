"""Naive Bayes, with the distribution that suits each column."""

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.gaussian import Gaussian
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.training.algorithm import Positive
from app.schema import Input

special = Deferred("scipy.special")
naive_bayes = Deferred("sklearn.naive_bayes")

_UNEVEN = 1e12


class NaiveBayesParams(Input):
    var_smoothing: Positive = 1e-9
    """For numbers: this share of the largest variance is added to all. The default shrinks if scales differ widely."""
    alpha: Positive = 1.0
    """For categories and text: added to every count (Laplace smoothing)."""


class NaiveBayes(Supervised[NaiveBayesParams]):
    """Takes the features as independent within a class: normal numbers, counted categories and words."""

    family = "classifier"
    name = "naive_bayes"
    params = NaiveBayesParams
    needs_scaling = False

    def fit(self, params: NaiveBayesParams, examples: Examples) -> Fitted:
        encoder, x, y = examples.encoder, examples.x, examples.y
        priors = np.bincount(y) / len(y)
        numbers = dense(x[:, : encoder.n_numeric])
        spreads = numbers.var(axis=0)[np.ptp(numbers, axis=0) > 0]
        if len(spreads) and spreads.max() > _UNEVEN * spreads.min() and "var_smoothing" not in params.model_fields_set:
            params = params.model_copy(update={"var_smoothing": 1e-3 * float(spreads.min() / spreads.max())})
        normal = naive_bayes.GaussianNB(var_smoothing=params.var_smoothing).fit(numbers, y) if len(spreads) else None
        # A multinomial over one category's one-hot columns is scikit-learn's CategoricalNB.
        counted, weights = [], np.zeros((encoder.width, len(priors)))
        for feature in np.unique(encoder.owners[encoder.n_numeric :]):
            own = np.flatnonzero(encoder.owners == feature)
            columns = slice(own[0], own[-1] + 1)
            estimator = naive_bayes.MultinomialNB(alpha=params.alpha).fit(x[:, columns], y)
            counted.append((columns, estimator))
            weights[columns] = estimator.feature_log_prob_.T
        nothing = np.zeros((len(priors), 0))
        means, variances = (normal.theta_, normal.var_) if normal else (nothing, nothing)

        def reference(rows: Matrix) -> Array:
            parts = [estimator.predict_joint_log_proba(rows[:, columns]) for columns, estimator in counted]
            parts += [normal.predict_joint_log_proba(dense(rows[:, : encoder.n_numeric]))] if normal else []
            scores = np.zeros((rows.shape[0], 1)) + sum(parts) - (len(parts) - 1) * np.log(priors)
            return np.asarray(special.softmax(scores, axis=1))

        frozen = Gaussian(means=means, variances=variances, counted=Linear(weights=weights, bias=np.log(priors)))
        return Fitted(frozen, params, reference, lambda: {"priors": priors.tolist()})
