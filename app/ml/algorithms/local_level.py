"""A series as a wandering level, a steady trend, and the effects of its seasons and other features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from app.errors import listed
from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._aberrant import without_aberrant
from app.ml.algorithms._compact import Compact, ForNumbers, link_of
from app.ml.algorithms._penalised import logs_of, with_link
from app.ml.algorithms._time_column import time_position, times_at
from app.ml.arrays import Array, Matrix, dense
from app.ml.features.dates import date_part
from app.ml.features.encoder import Encoder, numeric_positions
from app.ml.features.fit import check_dense_size
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Shape
from app.ml.supervised.basis import Basis, fit_basis
from app.schema import Notice

linalg = Deferred("scipy.linalg")

_WANDERINGS = 10.0 ** np.arange(-7, 3)
"""The variance of the level's change in an average step of time, over that of the noise."""
_PENALTIES = (0.001, 0.1, 10.0)
_WAVE_HEIGHT = 3.0
"""How much greater the yearly wave is expected to be than a single month's own effect."""
_SHORTEST_STEP = 0.001
_TRENDS = (0.0, 0.5, 1.0)
_SPANS_AHEAD = 10
_LONGEST_CLOSURE_DAYS, _LONGEST_CLOSURE_SHARE = 21, 0.25
_AUTO_CELLS, _AUTO_COLUMNS = 2_000_000, 300


class LocalLevelParams(ForNumbers):
    time_column: str | None = None
    """The feature along which the level wanders. If left out, the first of dates, or else of numbers."""
    trend: float = Field(1.0, ge=0, le=1)
    """The share of the past trend that goes on after the latest row. With 0 the forecast stays at the last level."""


class _Smoothed(NamedTuple):
    deviance: float
    """-2 times the log of the marginal likelihood, up to a constant."""
    levels: Array
    weights: Array
    bands: Array
    """The precision of the levels, given the weights: the diagonal above the main one, and the main one."""
    smooth_x: Array
    """The levels that each column of x would have as the target."""
    precision: Array
    """Of the weights."""


class _Judged(NamedTuple):
    smoothed: _Smoothed
    surprises: Array


class _Solved(NamedTuple):
    basis: Basis
    linear: Linear
    left_out: list[str]
    """The aberrant moments, as a user would write them."""


class LocalLevel(Compact[LocalLevelParams]):
    """Forecasts a series from where it stands now, with its seasons and trend, as exponential smoothing does."""

    family = "regressor"
    name = "local_level"
    params = LocalLevelParams
    is_forecaster = True

    def fit(self, params: LocalLevelParams, examples: Examples) -> Fitted:
        basis, linear, left_out = next(_solve(params, examples, [params.trend]))
        frozen = basis.frozen(linear.weights, linear.bias, linear.link)
        return Fitted(frozen, params, lambda x: linear.predict(basis.transform(x)), warnings=_warnings(left_out))

    def path(self, params: LocalLevelParams, examples: Examples, x: Matrix) -> Iterator[tuple[LocalLevelParams, Array]]:
        for trend, (basis, linear, _) in zip(_TRENDS, _solve(params, examples, _TRENDS), strict=True):
            yield params.model_copy(update={"trend": trend}), linear.predict(basis.transform(x))

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        if shape.time is None or shape.cells > min(_AUTO_CELLS, _AUTO_COLUMNS * shape.n_rows):
            return []
        scales = [shape.bound, *[{"log_target": True}] * shape.is_positive]
        return [{"time_column": shape.time.name} | each for each in scales]


def _warnings(left_out: list[str]) -> list[Notice]:
    detail = tr(
        "The forecast ignores {periods}: far from what the rest of the series predicts, as a period that is not "
        "complete would be. A change that lasts is followed once a later period confirms it.",
        periods=listed(left_out),
    )
    return [Notice(code="aberrant_periods", detail=detail)] if left_out else []


def _solve(params: LocalLevelParams, examples: Examples, trends: Sequence[float]) -> Iterator[_Solved]:
    """Yields the model for each share of the trend. The level is the time column's curve in the basis."""
    x, position = examples.x, time_position(params.time_column, examples)
    column = numeric_positions(examples.encoder.features).tolist().index(position)
    moments, moment_of_row = np.unique(times_at(position, examples), return_inverse=True)
    span = np.ptp(moments) or 1.0
    steps = (moments - moments[0]) / span * (len(moments) - 1)
    basis = _with_yearly_wave(fit_basis(examples.encoder, x), examples.encoder).with_curve(column, moments, steps)
    check_dense_size(len(x), basis.edges[-1], examples.max_bytes)
    y = logs_of(examples.y) if params.log_target else examples.y
    unit = y.std() or 1.0
    fit = partial(_judged, dense(basis.transform(x)), (y - y.mean()) / unit, moment_of_row, np.diff(steps))
    time = examples.encoder.features[position]
    n_closed, is_unique = 0, np.zeros(len(moments), bool)
    if time.type == "datetime":
        n_closed, months = _n_closed(moments, moment_of_row, examples.y), date_part(moments, "month").astype(int)
        is_unique = np.bincount(months)[months] == 1
    (best, _), kept = without_aberrant(fit, is_unique, n_last=max(1, n_closed))
    levels, weights, rows = best.levels, best.weights, kept[moment_of_row]
    curve = levels + weights[basis.edges[column]] * steps
    rise_ahead = weights[basis.edges[column]] * steps[-1] * _SPANS_AHEAD
    weights[basis.edges[column]] = 1
    linear = Linear(weights=unit * weights[:, None], bias=np.array([y.mean()]))
    knots = np.append(moments, np.nextafter(moments[-1] + span * _SPANS_AHEAD, np.inf))
    left_out = list(map(time.spelled, moments[~kept]))
    for trend in trends:
        basis = basis.with_curve(column, knots, np.append(curve, curve[-1] + trend * rise_ahead))
        linked = with_link(linear, link_of(params, examples), basis.transform(x[rows]), examples.y[rows])
        yield _Solved(basis, linked, left_out)


def _with_yearly_wave(basis: Basis, encoder: Encoder) -> Basis:
    """Adds a sine and a cosine to the months. Two or three years are too few to tell twelve effects from wandering."""
    curves = list(basis.curves)
    for column, (_, part) in enumerate(encoder.dates, encoder.n_numeric - len(encoder.dates)):
        if part == "month":
            angles = 2 * np.pi * (curves[column].knots % 12) / 12
            wave = _WAVE_HEIGHT * np.column_stack([np.sin(angles), np.cos(angles)])
            curves[column] = replace(curves[column], heights=np.hstack([curves[column].heights, wave]))
    return replace(basis, curves=curves)


def _n_closed(days: Array, moment_of_row: Array, y: Array) -> int:
    """Counts the moments at the end that hold only zeros, unless they last too long to be a passing closure."""
    n_zeros = int(np.bincount(moment_of_row, y != 0)[::-1].astype(bool).argmax())
    is_short = days[-1] - days[-n_zeros] < _LONGEST_CLOSURE_DAYS and n_zeros <= _LONGEST_CLOSURE_SHARE * len(days)
    return n_zeros if is_short else 0


def _judged(x: Array, y: Array, moment_of_row: Array, gaps: Array, kept: Array) -> _Judged:
    """Returns the likeliest smoothing of the kept moments, and how each moment surprises the others."""
    rows, counts = kept[moment_of_row], np.bincount(moment_of_row)
    best = min(_smoothings(x[rows], y[rows], moment_of_row[rows], gaps), key=lambda each: each.deviance)
    errors = np.bincount(moment_of_row, y - x @ best.weights) / counts - best.levels
    apart = _sums(x, moment_of_row, len(kept)) / counts[:, None] - best.smooth_x
    of_fit = _inverse_diagonal(best.bands) + (apart @ np.linalg.inv(best.precision) * apart).sum(axis=1)
    # The fit's own variance adds to the noise of a moment that it has not seen, and comes off that of one it has.
    variances = 1 / counts + np.where(kept, -of_fit, of_fit)
    return _Judged(best, errors / np.sqrt(variances.clip(1e-12)))


def _inverse_diagonal(bands: Array) -> Array:
    """Returns the diagonal of a tridiagonal matrix's inverse, from its pivots in both directions."""
    forwards = linalg.cholesky_banded(bands)[1] ** 2
    backwards = linalg.cholesky_banded(bands[::-1, ::-1], lower=True)[0, ::-1] ** 2
    return np.asarray(1 / (forwards + backwards - bands[1]))


def _sums(columns: Array, moment_of_row: Array, n_moments: int) -> Array:
    return np.column_stack([np.bincount(moment_of_row, each, n_moments) for each in columns.T])


def _smoothings(x: Array, y: Array, moment_of_row: Array, gaps: Array) -> Iterator[_Smoothed]:
    """Fits y = x @ weights + a random walk + noise, for each speed of the walk and each ridge penalty on the weights.

    The walk's precision matrix is tridiagonal, so solving for its levels takes linear time.
    """
    both, counts = np.column_stack([x, y]), np.bincount(moment_of_row, minlength=len(gaps) + 1)
    gram, sums = both.T @ both, _sums(both, moment_of_row, len(counts))
    for wandering in _WANDERINGS:
        ties = np.pad(1 / (wandering * gaps.clip(_SHORTEST_STEP)), 1)
        bands = np.array([-ties[:-1], counts + ties[:-1] + ties[1:]])
        root = linalg.cholesky_banded(bands)
        smooth = linalg.cho_solve_banded((root, False), sums)
        left = gram - sums.T @ smooth
        of_levels = 2 * np.log(root[1]).sum() + len(gaps) * np.log(wandering)
        for penalty in _PENALTIES:
            precision = left[:-1, :-1] + penalty * np.eye(x.shape[1])
            weights = np.linalg.solve(precision, left[:-1, -1])
            squares = max(left[-1, -1] - weights @ left[:-1, -1], 1e-12)
            deviance = (len(y) - 1) * np.log(squares) + of_levels + np.linalg.slogdet(precision / penalty)[1]
            levels = smooth[:, -1] - smooth[:, :-1] @ weights
            yield _Smoothed(deviance, levels, weights, bands, smooth[:, :-1], precision)
