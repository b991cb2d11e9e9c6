"""An anomaly score that combines an isolation forest, the nearest rows, and each number's distance from its column."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.neighbors import Neighbors
from app.ml.frozen.trees import Trees
from app.ml.stored import FloatRows, Floats, Stored, require

EXTREME_SCORE = 1.0
"""Only a row with a value beyond a fence scores above this."""
_MOST_DEVIATIONS = 4
_COST_OF_A_NUMBER = 60


class NumberRanges(Stored):
    """Where the ordinary values lie in each of the matrix's first columns."""

    medians: Floats
    reaches: FloatRows
    """How far the ordinary values reach from the median: a row for below it, and a row for above."""
    edges: FloatRows
    """Likewise, the distances from which a value raises the score."""
    fences: FloatRows
    """Likewise, the distances from which a value is extreme."""
    widths: Floats
    """Distances up to about this count in full, and larger ones by their logarithm."""
    deviations: Floats
    """The standard deviations after that."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        n_columns = len(self.medians)
        require(self.reaches.shape == self.edges.shape == self.fences.shape == (2, n_columns), "ranges differ")
        require(len(self.widths) == len(self.deviations) == n_columns, "scales differ")
        require(all((each > 0).all() for each in (self.edges, self.widths, self.deviations)), "a scale is not positive")
        require((np.log(self.edges) < np.log(np.maximum(self.fences, self.edges))).all(), "a fence is inside its edge")
        return self

    def compressed(self, numbers: Array) -> Array:
        """Returns each number's distance from its median, in a form that no long tail dominates."""
        offsets = (numbers - self.medians).clip(-self.reaches[0], self.reaches[1])
        return np.asarray(np.arcsinh(offsets / self.widths))

    def standardised(self, x: Matrix) -> Matrix:
        """Returns the matrix that the forest splits, and in which distances are measured."""
        n_numbers = len(self.medians)
        numbers = (self.compressed(dense(x[:, :n_numbers])) / self.deviations).clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        if isinstance(x, np.ndarray):
            return np.hstack([numbers, x[:, n_numbers:]])
        return sparse.hstack([sparse.csr_array(numbers), x[:, n_numbers:]], format="csr")

    def raised(self, scores: Array, x: Matrix) -> Array:
        """Raises scores below 1 as a row's farthest value goes from its edge to its fence, where the score is 1."""
        offsets = dense(x[:, : len(self.medians)]) - self.medians
        edges, fences = (np.where(offsets < 0, below, above) for below, above in np.log([self.edges, self.fences]))
        logs = np.log(np.maximum(abs(offsets), np.finfo(float).tiny))
        shares = ((logs - edges) / (fences - edges)).max(axis=1, initial=0)
        tenfolds = (logs - fences).max(axis=1, initial=0) / np.log(10)
        # Squared, so that a new row just past the training range is hardly raised.
        return np.asarray(scores + (EXTREME_SCORE - scores) * np.minimum(shares, 1) ** 2 + tenfolds)


class Outliers(FrozenEstimator):
    """Predicts the mean of the forest's score and a score of distance, raised for a value outside its column."""

    kind: Literal["outliers"] = "outliers"
    forest: Trees
    ranges: NumberRanges
    neighbors: Neighbors
    """A sample of the standardised training rows."""
    usual_distance: float = Field(gt=0)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(self.neighbors.k > 1, "there are too few neighbours")
        require(len(self.ranges.medians) <= self.neighbors.points.shape[1], "there are too many ranges")
        return self

    def predict(self, x: Matrix) -> Array:
        standardised = self.ranges.standardised(x)
        distances = distance_to_others(self.neighbors.index.query(standardised)[0])
        return self.combined(x, self.forest.predict(standardised)[:, 0], distances)[:, None]

    def combined(self, x: Matrix, forest_scores: Array, distances: Array) -> Array:
        return self.ranges.raised((forest_scores + distances / (distances + self.usual_distance)) / 2, x)

    def accepts(self, width: int) -> bool:
        return self.forest.accepts(width) and self.neighbors.accepts(width)

    @property
    def cost(self) -> int:
        return self.forest.cost + self.neighbors.cost + _COST_OF_A_NUMBER * len(self.ranges.medians)


def distance_to_others(distances: Array) -> Array:
    """Returns the mean distance to the neighbours but the nearest, which for a training row may be the row itself."""
    return np.asarray(distances[..., 1:].mean(axis=-1))
