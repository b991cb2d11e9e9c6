"""Expands a compact matrix for a linear model, whose weights then fold into one curve for each column."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix
from app.ml.features.encoder import MISSING_NUMBER, Encoder
from app.ml.frozen.additive import Additive, knots_around
from app.ml.frozen.base import Link

_SCORES = np.array([-12, -7, -4.5, -3, -2, -1, 1, 2, 3, 4.5, 7, 12])
_CLIPPED_SCORES = _SCORES / np.sqrt(1 + (_SCORES / 3) ** 2)
_TAIL = 0.005
"""The share of values at each end that counts as less extreme than it is, in a mean and a deviation."""
_QUANTILES = np.linspace(0, 1, 33)
_SPARSE_FROM_LEVELS = 300


@dataclass(frozen=True)
class _Curves:
    """The functions of one column. They are straight between the knots, and level beyond them."""

    knots: Array
    heights: Array
    """A row per knot, a column per function."""


@dataclass(frozen=True)
class Basis:
    curves: list[_Curves]
    is_sparse: bool

    @cached_property
    def edges(self) -> Array:
        """Where each column's functions begin in the design matrix, and where the last one's end."""
        return np.cumsum([0, *(each.heights.shape[1] for each in self.curves)])

    def with_curve(self, column: int, knots: Array, heights: Array) -> "Basis":
        """Returns a basis in which a column has this one function."""
        curves = [*self.curves[:column], _Curves(knots, heights[:, None]), *self.curves[column + 1 :]]
        return replace(self, curves=curves)

    def transform(self, x: Array) -> Matrix:
        """Returns a column for each function of each column of `x`."""
        blocks, edges = [], self.edges
        design = np.empty((len(x), 0 if self.is_sparse else edges[-1]))
        for column, curves in enumerate(self.curves):
            if self.is_sparse:
                blocks.append(_hats(x[:, column], curves.knots) @ sparse.csr_array(curves.heights))
            else:
                _interpolate(x[:, column], curves.knots, curves.heights, design[:, edges[column] : edges[column + 1]])
        return sparse.hstack(blocks, format="csr") if self.is_sparse else design

    def frozen(self, weights: Array, bias: Array, link: Link = "identity") -> Additive:
        """Freezes `transform(x) @ weights + bias`, where `weights` has a column for each score."""
        by_column = np.split(weights, self.edges[1:-1])
        return Additive(
            starts=np.cumsum([0, *(len(each.knots) for each in self.curves)]),
            knots=np.concatenate([each.knots for each in self.curves]),
            heights=np.concatenate([each.heights @ own for each, own in zip(self.curves, by_column, strict=True)]),
            bias=bias,
            link=link,
        )


def fit_basis(encoder: Encoder, x: Array, n_knots: int = 0) -> Basis:
    """Gives a number its softly clipped standard score and up to `n_knots` splines, and a level a 0/1 column."""
    first_part = encoder.n_numeric - len(encoder.dates)
    seasons = {column for column, (_, part) in enumerate(encoder.dates, first_part) if part != "day"}
    curves = []
    for column, n_codes in enumerate(encoder.n_codes.tolist()):
        values = x[:, column]
        if n_codes or column in seasons:
            knots = np.arange(n_codes, dtype=float) if n_codes else np.unique(values)
            curves.append(_Curves(knots, np.eye(len(knots))[:, np.isin(knots, values)].copy()))
        else:
            curves.append(_of_number(values, n_knots))
    return Basis(curves, is_sparse=encoder.n_codes.sum() > max(_SPARSE_FROM_LEVELS, 4 * encoder.width * (1 + n_knots)))


def _of_number(values: Array, n_splines: int) -> _Curves:
    known = np.sort(values[values != MISSING_NUMBER])
    if len(known) == 0 or known[0] == known[-1]:
        curves = _Curves(known[:1] if len(known) else np.zeros(1), np.zeros((1, 1)))
    else:
        curves = _score_and_splines(known, n_splines)
    if len(known) == len(values):
        return curves
    # A missing value gets the mean of each function, and a function of its own.
    heights = np.pad(curves.heights, ((1, 0), (0, 1)))
    heights[0, -1] = 1
    return _Curves(np.append(MISSING_NUMBER, curves.knots), heights)


def _score_and_splines(ordered: Array, n_splines: int) -> _Curves:
    """Returns centred functions of values that are sorted, and not all equal."""
    n_tail = int(_TAIL * len(ordered))
    usual = ordered.clip(ordered[n_tail], ordered[-1 - n_tail]) if ordered[n_tail] < ordered[-1 - n_tail] else ordered
    # In units of the range, since the squares of tiny values would be 0.
    span = usual[-1] - usual[0]
    reach = usual.mean() + span * ((usual - usual[0]) / span).std() * _SCORES
    quantiles = np.unique(ordered[np.round(_QUANTILES * (len(ordered) - 1)).astype(np.intp)])
    n_splines = min(n_splines, len(quantiles) - 1) if len(quantiles) > 2 else 0
    knots = np.unique(np.concatenate([reach, quantiles if n_splines else []]))
    ranks = np.searchsorted(ordered, quantiles, "left") + np.searchsorted(ordered, quantiles, "right")
    # Waves over the ranks, the quicker the lower: a ridge penalty then prefers a smooth curve, as a spline's does.
    waves = np.arange(1, n_splines + 1)
    angles = np.pi * np.interp(knots, quantiles, ranks / (2 * len(ordered)))[:, None] * waves
    heights = np.column_stack([np.interp(knots, reach, _CLIPPED_SCORES), np.cos(angles) / waves])
    at_values = np.empty((len(ordered), heights.shape[1]))
    _interpolate(ordered, knots, heights, at_values)
    return _Curves(knots, heights - at_values.mean(axis=0))


def _hats(values: Array, knots: Array) -> Matrix:
    """Returns each value's weights for the knots around it, as a sparse row."""
    columns, weights = np.empty((len(values), 2), np.int32), np.empty((len(values), 2))
    _find_knots(values, knots, columns, weights)
    starts = np.arange(0, weights.size + 1, 2, dtype=np.int32)
    return sparse.csr_array((weights.ravel(), columns.ravel(), starts), shape=(len(values), len(knots)))


@compiled_for("void(float64[:], float64[::1], int32[:, ::1], float64[:, ::1])")
def _find_knots(values: Array, knots: Array, columns: Array, weights: Array) -> None:
    for row in range(len(values)):
        columns[row, 0], columns[row, 1], weight = knots_around(values[row], knots, 0, len(knots))
        weights[row, 0], weights[row, 1] = weight, 1 - weight


@compiled_for("void(float64[:], float64[::1], float64[:, :], float64[:, :])")
def _interpolate(values: Array, knots: Array, heights: Array, found: Array) -> None:
    for row in range(len(values)):
        below, above, weight = knots_around(values[row], knots, 0, len(knots))
        for at in range(heights.shape[1]):
            found[row, at] = weight * heights[below, at] + (1 - weight) * heights[above, at]
