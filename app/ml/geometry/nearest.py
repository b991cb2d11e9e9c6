"""The k nearest points, exactly. Of equally near ones the earlier wins, whatever the method or the thread count."""

from functools import cached_property
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy import sparse

from app.compiled import compiled, compiled_for, compiled_inline
from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.geometry.distances import Space, squared_norms
from app.ml.geometry.products import Products
from app.ml.threads import side_by_side

spatial = Deferred("scipy.spatial")
sklearn_metrics = Deferred("sklearn.metrics")

_TREE_UP_TO_COLUMNS = 12
_TREE_FROM_POINTS = 2_000
_TILE_ROWS, _RUN = 128, 64
"""Rows meet a run of points at a time. OpenBLAS multiplies matrices this small where they are, in half the time."""
_STEP_TILE_POINTS = 1_024
_SPARSE_CELLS = 2**19
_ROWS_OF_A_THREAD = 1_024
_NO_SIEVE = np.zeros((0, 0, 0), np.float32)
_UNDERFLOW, _FAR = 1e-30, 1e15
"""Single precision loses what is smaller, and nothing is ruled out for a row that is farther."""
_TIE = 1e-11
"""Distances that differ by less than this share are equal: scaling leaves rounding errors in true ties."""


class _Sieve:
    """Gives lower bounds of squared distances by one matrix product in single precision."""

    def __init__(self, points: Array) -> None:
        self._centre = points.mean(axis=0)
        centred = points - self._centre
        self.unit = float(max(centred.max(initial=0), -centred.min(initial=0))) or 1.0
        centred /= self.unit
        # The product's rounding error is below this share of the two squared lengths.
        self._kept = 1 - 4 * (points.shape[1] + 4) * float(np.finfo(np.float32).eps)
        n_points, width = len(points), points.shape[1] + 1
        padded = np.zeros((-(-n_points // _RUN) * _RUN, width), np.float32)
        np.multiply(centred, -2, out=padded[:n_points, :-1])
        padded[:n_points, -1] = self._kept * squared_norms(centred)
        self.tiles = np.ascontiguousarray(padded.reshape(-1, _RUN, width).transpose(0, 2, 1))
        """For each run, its points as columns."""

    def queries(self, x: Array) -> tuple[Array, Array]:
        """Returns rows to multiply with `tiles`, and what to add to each row of the product."""
        centred = (x - self._centre) / self.unit
        own = self._kept * squared_norms(centred) - _UNDERFLOW
        queries = np.ones((len(x), x.shape[1] + 1), np.float32)
        queries[:, :-1] = centred.clip(-_FAR, _FAR)
        return queries, np.where(own < _FAR**2 / 2, own, -np.inf)


class NearestIndex:
    def __init__(self, points: Matrix, space: Space, k: int) -> None:
        self._space, self._k = space, k
        self._points = space.embed(points)
        self._tree = None
        self._sieve: _Sieve | None = None
        n_points, width = self._points.shape
        if sparse.issparse(points):
            if space.power not in (1, 2):
                raise InvalidInput(
                    tr("With text or very many categories, the minkowski distance takes only p = 1 or 2.")
                )
        elif width <= _TREE_UP_TO_COLUMNS and n_points >= _TREE_FROM_POINTS:
            self._in_tree = _first_copies(self._points, k)
            self._tree = spatial.KDTree(self._points[self._in_tree])
        elif space.power == 2:
            self._sieve = _Sieve(self._points)

    def query(self, x: Matrix, threads: int = 1) -> tuple[Array, Array]:
        """Returns the distances and indices of each query's k nearest points, nearest first."""
        if threads > 1:
            # Each thread takes its own rows. BLAS would share out every tile, and wait at each for a busy core.
            parts = side_by_side(
                lambda rows: self.query(x[rows]), row_chunks(x.shape[0], 1, _ROWS_OF_A_THREAD), threads
            )
            return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])
        x = self._space.embed(x, is_query=True)
        distances, indices = np.full((x.shape[0], self._k), np.inf), np.zeros((x.shape[0], self._k), np.intp)
        if self._tree is not None:
            self._walk_tree(self._tree, x, distances, indices)
        elif sparse.issparse(x):
            for chunk in row_chunks(x.shape[0], self._points.shape[0], _SPARSE_CELLS):
                _keep_nearest(self._sparse_distances(x[chunk]), distances[chunk], indices[chunk])
        else:
            for chunk in row_chunks(len(x), 1, _TILE_ROWS):
                self._scan(np.ascontiguousarray(x[chunk]), distances[chunk], indices[chunk])
        return self._space.true_distance(distances), indices

    @property
    def takes_products(self) -> bool:
        """Whether `query_steps` can serve, and is quicker. With many columns a tree visits most points anyway."""
        is_euclidean = self._space.metric in ("euclidean", "minkowski") and self._space.power == 2
        n_points, width = self._points.shape
        is_quicker = self._tree is None or n_points <= 16 * 2**width
        return is_euclidean and is_quicker and not sparse.issparse(self._points)

    def query_steps(
        self, start: Array, end: Array, step_of: Array, n_steps: int, is_cumulative: bool
    ) -> tuple[Array, Array]:
        """As `query`, up to rounding, for each state of rows that take values from `end` in steps (see `Steps`)."""
        shape = (len(start), n_steps + 1, self._k)
        squares, indices = np.full(shape, np.inf), np.zeros(shape, np.intp)
        centre, tiles = self._step_tiles
        centred, order = start - centre, step_of.argsort(axis=1, kind="stable")
        steps = (centred, end - start, step_of, order, is_cumulative)
        for first, by_column, norms in tiles:
            _keep_nearest_by_steps(*steps, first, by_column, norms, centred @ by_column, squares, indices)
        return np.sqrt(squares).reshape(-1, self._k), indices.reshape(-1, self._k)

    @cached_property
    def _step_tiles(self) -> tuple[Array, list[tuple[int, Array, Array]]]:
        """The centre, and for each tile its first index, its centred points as columns, and their squared norms."""
        centre, tiles = self._points.mean(axis=0), []
        for tile in row_chunks(len(self._points), 1, _STEP_TILE_POINTS):
            points = self._points[tile] - centre
            tiles.append((tile.start, np.ascontiguousarray(points.T), squared_norms(points)))
        return centre, tiles

    @cached_property
    def _products(self) -> Products:
        return Products(self._points)

    def _sparse_distances(self, x: Matrix) -> Array:
        if self._space.power == 2:
            return self._products.distances(x)
        return np.asarray(sklearn_metrics.pairwise_distances(x, self._points, metric="manhattan"))

    def _scan(self, x: Array, distances: Array, indices: Array) -> None:
        sieve = self._sieve
        queries, own = sieve.queries(x) if sieve else (np.zeros((len(x), 0), np.float32), np.zeros(len(x)))
        tiles, unit = (sieve.tiles, sieve.unit) if sieve else (_NO_SIEVE, 1.0)
        _measure_nearest(x, self._points, self._space.power, queries, tiles, own, unit, distances, indices)

    def _walk_tree(self, tree: Any, x: Array, distances: Array, indices: Array) -> None:
        """Queries the tree for ever more neighbours, until the last is clearly farther than the kth."""
        pending, wanted = np.arange(len(x)), self._k + 1
        while len(pending):
            wanted = min(wanted, tree.n)
            unsettled = []
            for chunk in row_chunks(len(pending), wanted):
                rows = pending[chunk]
                found, candidates = tree.query(x[rows], range(1, wanted + 1), p=self._space.power)
                unsettled.append(rows[(found[:, -1] <= found[:, self._k - 1] * (1 + _TIE)) & (wanted < tree.n)])
                order = candidates.argsort(axis=1)
                nearest, which = np.full((len(rows), self._k), np.inf), np.zeros((len(rows), self._k), np.intp)
                _keep_nearest(np.take_along_axis(found, order, axis=1), nearest, which)
                chosen = np.take_along_axis(np.take_along_axis(candidates, order, axis=1), which, axis=1)
                distances[rows], indices[rows] = nearest, self._in_tree.take(chosen, mode="clip")
            pending, wanted = np.concatenate(unsettled), wanted * 3


def nearest_others(points: Matrix, space: Space, k: int, threads: int = 1) -> tuple[Array, Array]:
    """Returns the distances and indices of each point's k nearest, without the point itself."""
    distances, indices = NearestIndex(points, space, k + 1).query(points, threads)
    is_other = indices != np.arange(len(indices))[:, None]
    is_other[is_other.all(axis=1), -1] = False  # A point with many copies may not be among its own nearest.
    return distances[is_other].reshape(-1, k), indices[is_other].reshape(-1, k)


def _first_copies(points: Array, k: int) -> Array:
    """Returns the first k copies of each point. Later ones are never among the k nearest, and make ties slow."""
    order = np.lexsort(points.T)
    starts_run = np.concatenate([[True], (points[order[1:]] != points[order[:-1]]).any(axis=1)])
    positions = np.arange(len(order))
    return np.sort(order[positions - np.maximum.accumulate(np.where(starts_run, positions, 0)) < k])


@compiled_inline
def _offer(distance: float, index: int, row: int, distances: Array, indices: Array) -> None:
    k = slot = distances.shape[1]
    while slot > 0 and distance * (1 + _TIE) < distances[row, slot - 1]:
        slot -= 1
        if slot + 1 < k:
            distances[row, slot + 1], indices[row, slot + 1] = distances[row, slot], indices[row, slot]
    if slot < k:
        distances[row, slot], indices[row, slot] = distance, index


@compiled_inline
def _bits_below(values: Array, row: int, start: int, limit: Any) -> Any:
    """Returns a bit for each value of a run, set unless it exceeds the limit. A fixed length lets it be vectorised."""
    bits = np.uint64(0)
    for at in range(_RUN):
        bits |= np.uint64(values[np.uintp(row), np.uintp(start + at)] <= limit) << np.uint64(at)
    return bits


@compiled_inline
def _pop_lowest(bits: Any) -> tuple[int, Any]:
    """Returns the position of the lowest set bit, and the other bits."""
    return np.int64(trailing_zeros(bits)), bits & (bits - np.uint64(1))  # type: ignore[return-value]


@compiled
def _keep_nearest(found: Array, distances: Array, indices: Array) -> None:
    for row in range(found.shape[0]):
        for index in range(found.shape[1]):
            if found[row, index] < distances[row, -1]:
                _offer(found[row, index], index, row, distances, indices)


@compiled_inline
def _add_multiple(values: Array, factor: float, added: Array, sums: Array) -> None:
    for at in range(len(added)):
        sums[at] = values[at] + factor * added[at]


@compiled_inline
def _offer_squares(
    partial: Array, own: float, first: int, norms: Array, state: int, squares: Array, indices: Array
) -> None:
    """Offers a state the points whose squared distances are `own` more than the last row of `partial`."""
    limit = squares[state, -1] - own
    for run in range(0, len(norms), _RUN):
        bits = _bits_below(partial, 1, run, limit)
        while bits:
            at, bits = _pop_lowest(bits)
            if partial[1, run + at] < limit:
                square = partial[1, run + at] + own
                is_copy = square < _TIE * (1 + norms[run + at])
                _offer(0.0 if is_copy else square, first + run + at, state, squares, indices)
                limit = squares[state, -1] - own


@compiled_for(
    "void(float64[:, :], float64[:, :], int32[:, :], int64[:, :], boolean, int64, float64[:, ::1], float64[::1], "
    "float64[:, ::1], float64[:, :, ::1], int64[:, :, ::1])"
)
def _keep_nearest_by_steps(
    start: Array,
    changes: Array,
    step_of: Array,
    order: Array,
    is_cumulative: bool,
    first: int,
    by_column: Array,
    norms: Array,
    products: Array,
    squares: Array,
    indices: Array,
) -> None:
    """Updates each row's squared distances by the columns that a step changes, and scans them.

    The points are numbered from `first`. `order` has each row's columns by their step.
    """
    n_points = len(norms)
    # Squared distances less the row's own squared norm: at the start, and in the current state.
    partial = np.full((2, n_points + _RUN), np.inf)
    at_start, current = partial[0], partial[1]
    for row in range(start.shape[0]):
        nearest, which, position = squares[row], indices[row], 0
        own = own_at_start = (start[row] ** 2).sum()
        for index in range(n_points):
            at_start[index] = current[index] = norms[index] - 2 * products[row, index]
        for state in range(squares.shape[1]):
            is_changed = state == 0
            if not is_cumulative:
                own = own_at_start
            while position < order.shape[1] and step_of[row, order[row, position]] < state:
                column = order[row, position]
                position += 1
                change = changes[row, column]
                if change != 0:
                    own += change * (2 * start[row, column] + change)
                    if is_cumulative or is_changed:
                        for index in range(n_points):
                            current[index] -= 2 * change * by_column[column, index]
                    else:
                        _add_multiple(at_start, -2 * change, by_column[column], current)
                    is_changed = True
            if is_changed:
                _offer_squares(partial, own, first, norms, state, nearest, which)
            else:
                same = state - 1 if is_cumulative else 0
                for slot in range(squares.shape[2]):
                    nearest[state, slot], which[state, slot] = nearest[same, slot], which[same, slot]


@compiled_inline
def _power(value: float, p: float) -> float:
    return value * value if p == 2 else value if p == 1 else value**p


@compiled_inline
def _measure(x: Array, row: int, points: Array, index: int, p: float, distances: Array, indices: Array) -> None:
    """Offers a row a point, unless their distance proves too large on the way."""
    total, bound = 0.0, _power(distances[row, -1], p)
    for column in range(x.shape[1]):
        total += _power(abs(x[row, column] - points[index, column]), p)
        if total > bound:
            return
    _offer(np.sqrt(total) if p == 2 else total if p == 1 else total ** (1 / p), index, row, distances, indices)


@compiled
def _measure_nearest(
    x: Array,
    points: Array,
    p: float,
    queries: Array,
    tiles: Array,
    own: Array,
    unit: float,
    distances: Array,
    indices: Array,
) -> None:
    """Offers each row the points, but for those that the `tiles` of a `_Sieve` rule out."""
    estimates, limits = np.zeros((len(x), _RUN), np.float32), np.full(len(x), np.inf, np.float32)
    for first in range(0, len(points), _RUN):
        if len(tiles):
            np.dot(queries, tiles[first // _RUN], estimates)
        for row in range(len(x)):
            bits = _bits_below(estimates, row, 0, limits[row])
            while bits:
                at, bits = _pop_lowest(bits)
                if first + at < len(points) and estimates[row, at] <= limits[row]:
                    _measure(x, row, points, first + at, p, distances, indices)
                    if len(tiles):
                        limits[row] = (distances[row, -1] / unit) ** 2 - own[row]
