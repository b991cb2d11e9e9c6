"""What every frozen form offers."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix
from app.ml.stored import Stored

Link = Literal["identity", "exp", "logistic", "softmax"]

_AGAINST_ZERO = np.array([[0.0, 1.0]])
"""The logistic function of a score is its softmax beside a zero."""


class FrozenEstimator(Stored):
    """A fitted estimator as plain arrays. Its validators make sure that they agree with each other."""

    kind: str

    @abstractmethod
    def predict(self, x: Matrix) -> Array:
        """A row per row of `x`: class probabilities, or whatever else the model's family expects."""

    @abstractmethod
    def accepts(self, width: int) -> bool:
        """Whether `answer` can take a matrix with this many columns."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the arithmetic for one row, in multiplications."""


def linked(scores: Array, link: Link) -> Array:
    """May overwrite `scores`."""
    if link == "identity":
        return scores
    if link == "exp":
        return np.asarray(np.exp(scores))
    if link == "logistic":
        scores = scores.dot(_AGAINST_ZERO)
    softmax(scores, 1.0)
    return scores


@compiled_for("void(float64[:, :], float64)")
def softmax(scores: Array, sharpness: float) -> None:
    """In place. NumPy would take five passes, and is slow along short rows."""
    for row in range(scores.shape[0]):
        highest, total = -np.inf, 0.0
        for column in range(scores.shape[1]):
            scores[row, column] *= sharpness
            highest = max(highest, scores[row, column])
        for column in range(scores.shape[1]):
            scores[row, column] = np.exp(scores[row, column] - highest)
            total += scores[row, column]
        for column in range(scores.shape[1]):
            scores[row, column] /= total


def link_for(n_classes: int) -> Link:
    """scikit-learn gives two classes one score, and more classes one each. No classes means regression."""
    return "identity" if n_classes == 0 else "logistic" if n_classes == 2 else "softmax"
