"""Finds the range of each number column's ordinary values, whatever extreme ones lie beyond it."""

import numpy as np

from app.ml.arrays import Array, Matrix, dense
from app.ml.features.encoder import Encoder
from app.ml.frozen.outliers import NumberRanges

_EXTREME_SHARE = 0.05
"""More values than this beyond a jump are a group of their own."""
_NEARLY_CONSTANT = 0.01
_JUMPS = (2.0, 10.0)
"""The least and greatest factor by which a fence lies farther from the median than its edge."""
_TAIL_VALUES = 10
_TAIL_FACTOR = 4.0
"""A Pareto tail's largest value passes its fence with a chance of about exp(-this)."""
_FEW_VALUES = 3
_LINEAR_WIDTHS = 3
_DAYS_AHEAD = 25 * 365
_ROUNDING = 1e-12
_LEAST_DISTANCE = 1e-150


def fit_ranges(x: Matrix, encoder: Encoder) -> NumberRanges:
    numbers = dense(x[:, : encoder.n_numeric])
    medians = np.zeros(encoder.n_numeric)
    reaches, jumps, widths = np.ones((2, len(medians))), np.ones((2, len(medians))), np.ones(len(medians))
    for at, column in enumerate(numbers.T):
        values, scale = np.sort(column), encoder.scale[at]
        medians[at] = median = values[(len(values) - 1) // 2]
        offsets = values - median
        offsets[abs(offsets) <= max(_ROUNDING * abs(median), _LEAST_DISTANCE)] = 0
        own_size = max(abs(median + encoder.offset[at] / scale), 1 / scale)
        step, typical = _step_and_typical(offsets, own_size)
        for side, distances in enumerate((-offsets, offsets[::-1])):
            reaches[side, at], jumps[side, at] = _reach_and_jump(distances, step, typical)
        widths[at] = _LINEAR_WIDTHS * typical
    # New rows have later dates as a matter of course.
    days_ahead = _DAYS_AHEAD * np.array([column.kind == "date" for column in encoder.columns[: len(medians)]])
    edges = np.array([reaches[0], np.maximum(reaches[1], days_ahead / encoder.scale)])
    ranges = NumberRanges(
        medians=medians,
        reaches=reaches,
        edges=edges,
        fences=edges * jumps,
        widths=widths,
        deviations=np.ones(len(medians)),
    )
    deviations = ranges.compressed(numbers).std(axis=0)
    return ranges.model_copy(update={"deviations": np.where(deviations > 0, deviations, 1.0)})


def _step_and_typical(offsets: Array, own_size: float) -> tuple[float, float]:
    """Returns the least and the median distance from the median, among the values that differ from it."""
    distances = np.sort(abs(offsets[offsets != 0]))
    if len(distances) == 0:
        return own_size, own_size
    step, typical = float(distances[0]), float(distances[(len(distances) - 1) // 2])
    if len(distances) <= _few(len(offsets), _NEARLY_CONSTANT):
        # All that differ from a nearly constant column may be extreme, so only its own size can judge them.
        return min(step, own_size), min(typical, own_size)
    return step, typical


def _reach_and_jump(distances: Array, step: float, typical: float) -> tuple[float, float]:
    """Returns the largest ordinary one of a side's descending `distances`, and the factor from it to the fence.

    Each value in turn is taken for the last ordinary one. Its fence depends only on the values inside it, so extreme
    values cannot hide each other, and the faster those grow, the farther out it lies.
    """
    ranks = np.arange(_few(len(distances), _EXTREME_SHARE) + 1)
    inner = np.minimum(2 * ranks + _TAIL_VALUES, len(distances) - 1)
    # With the step added, 3 is no jump in a column of 0 and 1.
    edges, inner_edges = (np.maximum(distances[each], typical) + step for each in (ranks, inner))
    tail_index = np.log(edges / inner_edges) / np.log((inner + 1) / (ranks + 1))
    jumps = np.exp((_TAIL_FACTOR * tail_index).clip(*np.log(_JUMPS)))
    n_extreme = (np.flatnonzero(distances[ranks[:-1]] > (edges * jumps)[1:]) + 1).max(initial=0)
    return float(edges[n_extreme]), float(jumps[n_extreme])


def _few(n_rows: int, share: float) -> int:
    """Returns a share of the rows as a count. In a small table it is a few, up to a quarter of them."""
    return max(int(share * n_rows), min(_FEW_VALUES, n_rows // 4))
