"""The base class of frozen estimators, and their link functions."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from app.compiled import compiled_for
from app.ml.arrays import CHUNK_CELLS, Array, Matrix, row_chunks
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen.explainer import ExplainContext, Explainer
from app.ml.frozen.steps import Steps
from app.ml.stored import Stored

Link = Literal["identity", "non_negative", "exp", "logistic", "softmax"]

_COST_OF_A_COLUMN = 30
_SMALL_COST = 100_000
_AGAINST_ZERO = np.array([[0.0, 1.0]])
"""The logistic function of a score is its softmax beside a zero."""


class Part(NamedTuple):
    """An estimator that takes a matrix, and its weight in a model's outputs."""

    weight: float
    encoder: Encoder
    estimator: "FrozenEstimator"


class FrozenEstimator(Stored):
    """A fitted estimator as plain arrays. Its validators check that the arrays agree with each other."""

    kind: str

    takes_matrix: ClassVar[bool] = True
    """False if `predict` takes whatever `encode` returns, because the estimator holds encoders of its own."""
    takes_dense_rows: ClassVar[bool] = False
    """Whether `predict` takes dense rows even if it was fitted on sparse ones."""

    @abstractmethod
    def predict(self, x: Matrix) -> Array:
        """Returns a row of outputs for each row of `x`: class probabilities, or whatever the family expects."""

    @abstractmethod
    def accepts(self, width: int) -> bool:
        """Returns whether `predict` can take a matrix with this many columns."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """The approximate cost of predicting one row, in multiplications."""

    def explainer(self, context: ExplainContext) -> Explainer | None:
        """Returns the estimator's own way to explain such outputs. Without one, quantities get Shapley values."""
        return None

    def parts(self, encoder: Encoder) -> list[Part]:
        """Returns the estimators whose weighted outputs add up to this one's. Override it unless `takes_matrix`."""
        return [Part(1.0, encoder, self)]

    def predict_steps(self, steps: Steps) -> Array:
        """Returns the outputs of every state of every row. Overrides save time by updating only what a step changes."""
        states = np.arange(np.prod(steps.shape))
        outputs = [self.predict(steps.matrix(states[each])) for each in row_chunks(len(states), len(steps.columns))]
        return np.concatenate(outputs).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        """The approximate cost of `predict_steps` for one row."""
        return (n_steps + 1) * (self.cost + 10 * n_columns)

    def fits(self, encoder: Encoder) -> bool:
        """Returns whether the estimator can serve in a model with this encoder."""
        return self.accepts(encoder.width)

    def encode(self, encoder: Encoder, feature_values: FeatureValues) -> Any:
        """Converts feature values to what `predict` takes."""
        # SciPy takes longer to make a sparse row than a small estimator takes over a dense one.
        is_dense = self.takes_dense_rows and len(feature_values.values) == 1 and self.cost <= _SMALL_COST
        return encoder.transform(feature_values, not is_dense)

    def predict_values(self, encoder: Encoder, feature_values: FeatureValues) -> Array:
        """Encodes and predicts one or more rows, a chunk at a time."""
        n_rows, cells = len(feature_values.values), min(encoder.width, 256) if encoder.is_sparse else encoder.width
        if n_rows * cells <= CHUNK_CELLS:
            return self.predict(self.encode(encoder, feature_values))
        chunks = (self.encode(encoder, feature_values.take(rows)) for rows in row_chunks(n_rows, cells))
        return np.concatenate(list(map(self.predict, chunks)))

    def cost_with(self, encoder: Encoder) -> int:
        """Returns the cost of encoding and predicting one row."""
        return self.cost + _COST_OF_A_COLUMN * encoder.width


def linked(scores: Array, link: Link) -> Array:
    """Applies a link function to raw scores, which it may overwrite."""
    if link == "identity":
        return scores
    if link == "non_negative":
        return np.maximum(scores, 0.0)
    if link == "exp":
        return np.asarray(np.exp(scores))
    if link == "logistic":
        scores = scores.dot(_AGAINST_ZERO)
    softmax(scores, 1.0)
    return scores


def softmax(scores: Array, sharpness: float) -> None:
    """Applies the softmax to each row in place. NumPy is slow along short rows, but only its `exp` is vectorised."""
    _subtract_highest(scores, sharpness)
    np.exp(scores, scores)
    _divide_by_total(scores)


@compiled_for("void(float64[:, :], float64)")
def _subtract_highest(scores: Array, sharpness: float) -> None:
    for row in range(scores.shape[0]):
        highest = -np.inf
        for column in range(scores.shape[1]):
            highest = max(highest, scores[row, column] * sharpness)
        for column in range(scores.shape[1]):
            scores[row, column] = scores[row, column] * sharpness - highest


@compiled_for("void(float64[:, :])")
def _divide_by_total(scores: Array) -> None:
    for row in range(scores.shape[0]):
        total = 0.0
        for column in range(scores.shape[1]):
            total += scores[row, column]
        for column in range(scores.shape[1]):
            scores[row, column] /= total


def link_for(n_classes: int) -> Link:
    """Returns the link for a number of classes, or 0 for regression. scikit-learn gives two classes one score."""
    return "identity" if n_classes == 0 else "logistic" if n_classes == 2 else "softmax"
