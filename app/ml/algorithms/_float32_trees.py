"""scikit-learn's trees see float32. These give them numbers that stay distinct, and read their splits in float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.trees import Nodes

_SMALLEST_GAP = 1e-7
"""scikit-learn does not split between values that are closer."""


class Float32View:
    """Casts a matrix to float32. A column whose values would merge is mapped to distinct whole numbers."""

    def __init__(self, x: Matrix, n_numeric: int) -> None:
        self._moved: dict[int, tuple[Array, Array]] = {}
        for column in range(n_numeric):
            values = np.unique(dense(x[:, [column]]))
            with np.errstate(over="ignore", invalid="ignore"):
                cast = values.astype(np.float32)
                if not (cast[1:] > cast[:-1] + np.float32(_SMALLEST_GAP)).all() or not np.isfinite(cast).all():
                    self._moved[column] = values, _whole_numbers(values)

    def of(self, x: Matrix) -> Matrix:
        with np.errstate(over="ignore"):
            cast = x.astype(np.float32)
        if not self._moved:
            return cast
        n_leading = max(self._moved) + 1
        leading = dense(cast[:, :n_leading])
        for column, (values, stand_ins) in self._moved.items():
            leading[:, column] = np.interp(dense(x[:, [column]])[:, 0], values, stand_ins)
        return cast if isinstance(x, np.ndarray) else sparse.hstack([leading, cast[:, n_leading:]], format="csr")

    def nodes(self, trees: Sequence[Any]) -> list[Nodes]:
        """Reads the `tree_` of each fitted estimator, with thresholds in the original float64 values."""
        return [
            Nodes(
                is_leaf=tree.children_left < 0,
                columns=tree.feature,
                thresholds=self._thresholds(tree.feature, tree.threshold),
                left=tree.children_left,
                right=tree.children_right,
                values=tree.value[:, 0, :],
            )
            for tree in trees
        ]

    def _thresholds(self, columns: Array, fitted: Array) -> Array:
        thresholds = _float64_boundary(fitted)
        for column, (values, stand_ins) in self._moved.items():
            splits = np.flatnonzero(columns == column)
            above = values[np.searchsorted(stand_ins, fitted[splits], side="right").clip(max=len(values) - 1)]
            thresholds[splits] = np.minimum(np.interp(fitted[splits], stand_ins, values), np.nextafter(above, -np.inf))
        return thresholds


def _whole_numbers(values: Array) -> Array:
    """Maps sorted values to distinct whole numbers below 2^24, keeping their spacing as far as possible."""
    steps = np.arange(len(values))
    grid = np.round((values - values[0]) / ((values[-1] - values[0]) or 1) * max(2**24 - len(values), 0))
    return np.asarray(np.maximum.accumulate(grid - steps) + steps)


def _float64_boundary(thresholds: Array) -> Array:
    """The largest float64 that still goes left once it is cast to float32."""
    below = thresholds.astype(np.float32)
    below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
    middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
