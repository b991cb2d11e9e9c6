"""Dot products of rows with fixed points, and the Euclidean distances that follow from them."""

from functools import cached_property

import numpy as np
from scipy import sparse

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array, Matrix
from app.ml.geometry.distances import squared_norms

_DENSE_FROM_SHARE = 1 / 8
_TILE_POINTS = 2_048
_ROUNDING = 1e-14
"""The product leaves copies of a row apart by this share of their squared lengths."""
_SPARSE = "Tuple((int32[::1], int32[::1], float64[::1]))"

_Sparse = tuple[Array, Array, Array]
"""A compressed matrix's starts, indices and values."""


class Products:
    """Distances lose digits far from the origin, so centre dense points and their rows first."""

    def __init__(self, points: Matrix) -> None:
        self._points, self.squared_norms = points, squared_norms(points)

    def of(self, x: Matrix, first: int = 0) -> Array:
        """Returns each row's products with the points from `first` on."""
        if isinstance(self._points, np.ndarray):
            return np.ascontiguousarray(x.dot(self._points[first:].T))
        products = np.zeros((x.shape[0], len(self.squared_norms) - first))
        _multiply(_arrays(x if sparse.issparse(x) else sparse.csr_array(x)), *self._columns, first, products)
        return products

    def distances(self, x: Matrix, first: int = 0) -> Array:
        found = self.of(x, first)
        to_squared_distances(found, squared_norms(x), self.squared_norms[first:], 1.0)
        return np.sqrt(found, out=found)

    @cached_property
    def _columns(self) -> tuple[_Sparse, Array, Array]:
        """The sparse points by column, a dense copy of each full column, and each column's place among those or -1.

        A table's numbers fill their columns. That makes every product differ from 0, which suits no sparse library.
        """
        by_column = self._points.T.tocsr()
        is_full = np.diff(by_column.indptr) >= _DENSE_FROM_SHARE * by_column.shape[1]
        full = by_column[np.flatnonzero(is_full)].toarray(order="C")
        return _arrays(by_column), full, np.where(is_full, is_full.cumsum() - 1, -1)


def _arrays(x: Matrix) -> _Sparse:
    return x.indptr.astype(np.int32, copy=False), x.indices.astype(np.int32, copy=False), x.data


@compiled_inline
def _add_multiple(factor: float, added: Array, sums: Array) -> None:
    for at in range(len(sums)):
        sums[at] += factor * added[at]


@compiled_for(f"void({_SPARSE}, {_SPARSE}, float64[:, ::1], int64[::1], int64, float64[:, ::1])")
def _multiply(x: _Sparse, by_column: _Sparse, full: Array, place_of: Array, first: int, products: Array) -> None:
    (starts, columns, values), (column_starts, points, weights) = x, by_column
    for tile in range(0, products.shape[1], _TILE_POINTS):
        for row in range(len(products)):
            sums = products[row, tile : tile + _TILE_POINTS]
            for at in range(starts[row], starts[row + 1]):
                if place_of[columns[at]] >= 0:
                    _add_multiple(values[at], full[place_of[columns[at]], first + tile :], sums)
    for row in range(len(products)):
        for at in range(starts[row], starts[row + 1]):
            if place_of[columns[at]] < 0:
                for entry in range(column_starts[columns[at]], column_starts[columns[at] + 1]):
                    if points[entry] >= first:
                        products[row, points[entry] - first] += values[at] * weights[entry]


@compiled_for("void(float64[:, ::1], float64[::1], float64[::1], float64)")
def to_squared_distances(products: Array, of_rows: Array, of_points: Array, factor: float) -> None:
    """Overwrites dot products with `factor` times the squared distances, given the squared norms of both sides."""
    for row in range(products.shape[0]):
        own = of_rows[row]
        for point in range(products.shape[1]):
            size = own + of_points[point]
            square = size - 2 * products[row, point]
            products[row, point] = 0.0 if square < _ROUNDING * size else factor * square
