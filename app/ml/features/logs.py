"""A log scale for amounts such as spending, where a few rows are far larger than the rest, with either sign."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import model_validator

from app.ml.arrays import Array
from app.ml.features.feature import Feature
from app.ml.stored import Floats, Indices, Stored, require

_FEWEST_ROWS = 30
_FEWEST_VALUES = 8
_HEAVY_FROM_SKEW = 1.5
_LOPSIDED_FROM_SKEW = 0.8
_BULK_QUANTILE = 0.98
_UNIT_QUANTILE = 0.05


class LogScale(Stored):
    """Maps a value v to log(1 + v / unit), mirrored below 0, so that every number has a place."""

    features: Indices
    units: Floats
    """A small amount of each feature. Far above it the scale is logarithmic, whatever the currency."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(len(self.features) == len(self.units) and (self.units > 0).all(), "a log's unit is wrong")
        return self

    def forward(self, values: Array) -> Array:
        """Returns a copy of the feature values, with these features on the log scale."""
        values = values.copy()
        values[:, self.features] = to_log(values[:, self.features], self.units)
        return values


def to_log(values: Array, units: Array | float) -> Array:
    return np.asarray(np.sign(values) * np.log1p(abs(values) / units))


def from_log(logs: Array, units: Array | float) -> Array:
    return np.asarray(np.sign(logs) * np.expm1(abs(logs)) * units)


def fit_log_scale(features: Sequence[Feature], values: Array) -> LogScale | None:
    """Returns the scale for the features that are heavy-tailed amounts, or None if there are none."""
    found = {at: _unit(values[:, at]) for at, feature in enumerate(features) if feature.type == "number"}
    units = {at: unit for at, unit in found.items() if unit}
    return LogScale(features=np.array(list(units)), units=np.array(list(units.values()))) if units else None


def _unit(column: Array) -> float | None:
    known = column[~np.isnan(column)]
    sizes = abs(known)
    if len(known) < _FEWEST_ROWS or (skew := _skew(sizes)) < _HEAVY_FROM_SKEW or len(np.unique(known)) < _FEWEST_VALUES:
        return None
    rarer_sign = min((known < 0).mean(), (known > 0).mean())
    if rarer_sign and _is_bell(known[sizes <= np.quantile(sizes, _BULK_QUANTILE)]):
        return None
    # Where both signs are common, a small unit would open a gap at 0 that passes for two clusters.
    unit = float(np.quantile(sizes[sizes > 0], max(_UNIT_QUANTILE, rarer_sign)))
    return unit if abs(_skew(to_log(sizes, unit))) < skew else None


def _is_bell(values: Array) -> bool:
    return abs(_skew(values)) < _LOPSIDED_FROM_SKEW and _skew(abs(values)) < _HEAVY_FROM_SKEW


def _skew(values: Array) -> float:
    centred = values - values.mean()
    if not (largest := abs(centred).max()):
        return 0.0
    centred /= largest
    squares = centred * centred
    return float((squares * centred).mean() / squares.mean() ** 1.5)
