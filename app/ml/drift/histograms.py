"""The histograms that a sketch is made of, and the choice of their bins."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, within
from app.ml.features.feature import FIRST_LEVEL
from app.ml.features.privacy import could_identify
from app.ml.stored import Floats, Indices, Stored, require

Share = Annotated[float, Field(ge=0, le=1)]

_QUANTILES = np.arange(1, 32) / 32
_FREQUENT_SHARE, _FREQUENT_ROWS, _FREQUENT_PERSONAL_ROWS = 0.02, 3, 20
_MAGNITUDES = 10 ** ((np.arange(-35, 35) + 0.5) / 10)
_SPANS_OUTSIDE = np.array([0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 8])
_MOST_LEVELS_APART, _COMMONEST_LEVELS, _COMMON_ROWS, _LEVEL_GROUPS = 30, 20, 10, 8


class Histogram(Stored):
    feature: int | None
    """Its position, or None for the model's answers."""
    counts: Indices
    """The training rows in each bin. The first bin is that of missing values."""
    tolerance: Share = 0
    """The distance that is no news: for example, how far the stretches of a series were from the whole."""
    missing_tolerance: Share = 0
    """The same for the share of missing values."""
    design_effect: float = Field(1, ge=1)
    """How many rows are worth one independent row, where an entity's rows are alike."""

    @model_validator(mode="after")
    def _has_bins(self) -> Self:
        require(len(self.counts) >= 2 and self.counts.min() >= 0, "a histogram has no bins, or a negative count")
        return self


class NumberHistogram(Histogram):
    """Bin `i` holds the values from `edges[i - 2]` up to but not including `edges[i - 1]`."""

    kind: Literal["number", "clock", "known_terms", "length"]
    """A clock is a date, or the time in a series. The last two are measures of a text or of items."""
    edges: Floats
    median: float
    tolerated_range: tuple[float, float] | None = None
    """Outside of this, `tolerance` does not apply."""
    terms: list[str] = []  # noqa: RUF012
    """For `known_terms`, the terms whose share in a row is counted."""

    @model_validator(mode="after")
    def _edges_fit(self) -> Self:
        is_rising = (self.edges[1:] > self.edges[:-1]).all()
        require(len(self.counts) == len(self.edges) + 2 >= 3 and is_rising, "edges differ")
        return self


class LevelHistogram(Histogram):
    """The second bin is that of unseen levels. Its count is an estimate: the rows whose level occurs only once."""

    kind: Literal["level"] = "level"
    bins: Indices
    """For each level, its bin."""

    @model_validator(mode="after")
    def _bins_fit(self) -> Self:
        require(within(self.bins, len(self.counts), FIRST_LEVEL), "a level's bin is out of range")
        return self


AnyHistogram = Annotated[NumberHistogram | LevelHistogram, Field(discriminator="kind")]


def median(ordered: Array) -> float:
    """Returns the median of sorted values, or 0 of none."""
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2 if len(ordered) else 0.0


def number_edges(ordered: Array) -> Array:
    """Returns edges at quantiles of sorted values, around frequent ones, and outside. None gives away a rare value.

    The edges at fixed ratios to the typical magnitude are for estimating the median of rows in another unit.
    """
    if not len(ordered):
        return np.zeros(1)
    bounds = _bounds_of_runs(ordered)
    distinct, counts = ordered[bounds[:-1]], bounds[1:] - bounds[:-1]
    low, high = distinct[0], distinct[-1]
    span = high - low or abs(high) or 1.0
    below = bounds[1:].searchsorted(_QUANTILES * len(ordered))
    below = below[below < len(distinct) - 1]
    least = _FREQUENT_PERSONAL_ROWS if could_identify(counts) else _FREQUENT_ROWS
    enclosed = np.flatnonzero(counts >= max(least, _FREQUENT_SHARE * len(ordered)))
    gaps, fenced = (
        np.concatenate([[span], distinct[1:] - distinct[:-1], [span]]),
        np.concatenate([[0], enclosed, [len(counts) - 1]]),
    )
    margins = _power_of_ten(np.minimum(gaps[fenced], gaps[fenced + 1]) / 100)
    sizes = abs(ordered[ordered != 0])
    magnitude = _power_of_ten(median(np.sort(sizes[:: 1 + len(sizes) // 100]))) * 3 if len(sizes) else 1.0
    edges = [
        _roundest_between(distinct[below], distinct[below + 1]),
        (distinct[fenced] - margins)[:-1],
        (distinct[fenced] + margins)[1:],
        low - span * _SPANS_OUTSIDE,
        high + span * _SPANS_OUTSIDE,
        magnitude * _MAGNITUDES,
        -magnitude * _MAGNITUDES[:: 1 if low < 0 else 10],
    ]
    joined = np.sort(np.concatenate(edges))
    return np.asarray(joined[_bounds_of_runs(joined)[:-1]])


def _bounds_of_runs(ordered: Array) -> Array:
    """Returns where each run of equal values starts, and where the last ends. `np.unique` would sort again."""
    is_bound = np.ones(len(ordered) + 1, bool)
    is_bound[1:-1] = ordered[1:] != ordered[:-1]
    return is_bound.nonzero()[0]


def roundest_equivalent(edges: Array, counts: Array, index: int) -> float:
    """Returns a round number that divides the counted rows as `edges[index]` does: 0.5 rather than 0.0011.

    `counts` is without the bin of missing values.
    """
    below = counts.cumsum()[:-1]
    low, high = edges[below == below[index]][[0, -1]]
    return float(_roundest_between(low, high) if low < high else low)


def _power_of_ten(values: Array | float) -> Array:
    """Rounds down to a power of ten."""
    return np.asarray(10 ** np.floor(np.log10(np.maximum(values, 1e-300))))


def _roundest_between(low: Array, high: Array) -> Array:
    """Returns a round number from the middle half of each gap, so that it tells neither end."""
    step = _power_of_ten((high - low) / 2)
    return np.asarray(np.round((low + high) / 2 / step) * step)


def level_bins(counts: Array) -> Array:
    """Gives each level a bin. Of many levels, only the commonest get their own. `counts` has each one's rows."""
    if len(counts) <= _MOST_LEVELS_APART:
        return np.arange(len(counts)) + FIRST_LEVEL
    commonest = np.argsort(-counts, kind="stable")[:_COMMONEST_LEVELS]
    commonest = commonest[counts[commonest] >= _COMMON_ROWS]
    bins = np.arange(len(counts)) % _LEVEL_GROUPS
    bins[commonest] = _LEVEL_GROUPS + np.arange(len(commonest))
    return bins + FIRST_LEVEL
