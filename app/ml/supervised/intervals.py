"""Prediction intervals: cross-conformal, with each held-out error measured against the size expected for its row."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array
from app.ml.features.dates import date_part
from app.ml.features.feature import Feature
from app.ml.frozen.trees import Trees
from app.ml.stored import Floats, Stored, require

_LARGEST_INPUT = 1e30


class Growth(Stored):
    """How errors grow with a size, such as the prediction: as a power, which unlike a tree holds beyond its range."""

    least: float = Field(gt=0)
    """Smaller sizes count as this."""
    power: float = Field(ge=0, le=1)

    def of(self, sizes: Array) -> Array:
        return np.asarray(np.fmax(abs(sizes) / self.least, 1) ** self.power)


class Horizon(Stored):
    """How the errors of a forecast grow with the time since the last training row."""

    feature: int = Field(ge=0)
    start: float
    growth: Growth

    def of(self, values: Array) -> Array:
        return self.growth.of((values[:, self.feature] - self.start).clip(0))


class ErrorModel(Stored):
    """How far a regressor's predictions are off. A row's scale is the product of the parts below."""

    is_nonnegative: bool
    """Whether the target was never negative."""
    growth: Growth
    horizon: Horizon | None = None
    trees: Trees | None
    """The scale below and above the prediction. None if there were too few rows."""
    band_centres: Floats
    band_factors: Floats
    """For these predictions, the factors that even out the coverage. Between them they are interpolated."""
    scores: Floats
    """The held-out errors over their scales, sorted."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(len(self.scores) and self.scores[0] >= 0 and (np.diff(self.scores) >= 0).all(), "errors are unsorted")
        require(len(self.band_centres) == len(self.band_factors) > 0 and self.band_factors.min() > 0, "bands differ")
        if (trees := self.trees) is not None:
            require(trees.leaves.shape[1] == 2 and trees.link == "identity", "the error trees have other outputs")
            require(trees.leaves.min() >= 0 and trees.bias.min() >= 0, "an expected error is negative")
        return self

    def fits(self, features: Sequence[Feature]) -> bool:
        n_columns = tree_inputs(features, np.zeros((0, len(features))), np.zeros(0)).shape[1]
        has_time = self.horizon is None or self.horizon.feature < len(features)
        return has_time and (self.trees is None or self.trees.accepts(n_columns))

    @np.errstate(all="ignore")
    def intervals(self, features: Sequence[Feature], values: Array, predictions: Array, level: float) -> Array:
        """Returns each row's low and high end. There must be `rows_needed(level)` scores."""
        score = self.scores[_rounded_up((len(self.scores) + 1) * level, len(self.scores)) - 1]
        tops = top_centres(predictions, self.is_nonnegative)
        scales = self.growth.of(tops) * np.interp(predictions, self.band_centres, self.band_factors)
        if self.horizon is not None:
            scales *= self.horizon.of(values)
        sides = (
            np.ones((1, 2)) if self.trees is None else self.trees.predict(tree_inputs(features, values, predictions))
        )
        below, above = np.nan_to_num(score * scales[:, None] * sides).T
        low = predictions - below
        if self.is_nonnegative:
            low = np.where(predictions >= 0, low.clip(0), low)
        return np.asarray(np.nan_to_num(np.column_stack([low, tops + above])))


def rows_needed(level: float) -> int:
    """Returns the fewest held-out errors whose largest is exceeded by no more than 1 - `level` of new ones."""
    return _rounded_up(level / (1 - level), math.inf)


def _rounded_up(count: float, most: float) -> int:
    """Rounds up to between 1 and `most`, but not for the noise of floats: 0.9 / (1 - 0.9) is 9."""
    return int(min(max(1, math.ceil(count * (1 - 1e-9))), most))


def top_centres(predictions: Array, is_nonnegative: bool) -> Array:
    """Returns what errors above are measured from. A negative prediction of a price is known to be that much off."""
    return predictions.clip(0) if is_nonnegative else predictions


def tree_inputs(features: Sequence[Feature], values: Array, predictions: Array) -> Array:
    """Returns the trees' matrix: the feature values, each date's weekday and hour, and the prediction."""
    dates = [values[:, index] for index, each in enumerate(features) if each.type == "datetime"]
    parts = [part for days in dates for part in (date_part(days, "weekday"), date_part(days, "hour"))]
    # A missing value becomes the lowest.
    return np.asarray(np.fmin(np.fmax(np.column_stack([values, *parts, predictions]), -_LARGEST_INPUT), _LARGEST_INPUT))
