"""What every frozen form offers."""

from abc import abstractmethod
from typing import Literal

import numpy as np
from scipy.special import expit

from app.ml.stored import Array, Matrix, Stored

Link = Literal["identity", "exp", "logistic", "softmax"]


class Form(Stored):
    """A fitted estimator as plain arrays. Its validators make sure that they agree with each other."""

    kind: str

    @abstractmethod
    def answer(self, x: Matrix) -> Array:
        """A row per row of `x`: class probabilities, or whatever else the model's family expects."""

    @abstractmethod
    def accepts(self, width: int) -> bool:
        """Whether `answer` can take a matrix with this many columns."""

    @property
    @abstractmethod
    def cost(self) -> int:
        """Roughly the arithmetic for one row, in multiplications."""


def linked(scores: Array, link: Link) -> Array:
    if link == "identity":
        return scores
    if link == "exp":
        return np.asarray(np.exp(scores))
    if link == "logistic":
        return np.asarray(expit(scores * np.array([-1.0, 1.0])))
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return np.asarray(shares)


def link_for(n_classes: int) -> Link:
    """scikit-learn gives two classes one score, and more classes one each. No classes means regression."""
    return "identity" if n_classes == 0 else "logistic" if n_classes == 2 else "softmax"
