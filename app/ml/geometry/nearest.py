"""The k nearest points, exactly. Of equally near ones the earlier wins, whatever the method or the thread count."""

from typing import Any

import numpy as np
from scipy import sparse

from app.compiled import compiled, compiled_for, compiled_inline
from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.geometry.distances import Space, squared_norms
from app.ml.threads import side_by_side

spatial = Deferred("scipy.spatial")
sklearn_metrics = Deferred("sklearn.metrics")

_TREE_UP_TO_COLUMNS = 12
_TREE_FROM_POINTS = 2_000
_TILE_ROWS, _TILE_CELLS, _RUN = 128, 2**17, 64
_ROWS_OF_A_THREAD = 1_024
_NO_ESTIMATES = np.zeros((0, 0), np.float32)
_UNDERFLOW, _FAR = 1e-30, 1e15
"""Single precision loses what is smaller, and nothing is ruled out for a row that is farther."""
_TIE = 1e-11
"""Distances that differ by less than this share are equal: scaling leaves rounding errors in true ties."""


class _Sieve:
    """Gives lower bounds of squared distances by one matrix product in single precision."""

    def __init__(self, points: Array) -> None:
        self._centre = points.mean(axis=0)
        centred = points - self._centre
        self.unit = float(abs(centred).max(initial=0)) or 1.0
        centred /= self.unit
        # The product's rounding error is below this share of the two squared lengths.
        self._kept = 1 - 4 * (points.shape[1] + 4) * float(np.finfo(np.float32).eps)
        self.points = np.column_stack([-2 * centred, self._kept * squared_norms(centred)]).astype(np.float32)

    def queries(self, x: Array) -> tuple[Array, Array]:
        """Returns rows to multiply with `points`, and what to add to each row of the product."""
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
            for chunk in row_chunks(x.shape[0], self._points.shape[0], 2**22):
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
        centre = self._points.mean(axis=0)
        points, centred, changes = self._points - centre, start - centre, end - start
        by_column, norms = np.ascontiguousarray(points.T), squared_norms(points)
        for rows in row_chunks(len(start), len(norms)):
            products = centred[rows] @ by_column
            steps = (centred[rows], changes[rows], step_of[rows], is_cumulative)
            _keep_nearest_by_steps(*steps, by_column, norms, products, squares[rows], indices[rows])
        return np.sqrt(squares).reshape(-1, self._k), indices.reshape(-1, self._k)

    def _sparse_distances(self, x: Matrix) -> Array:
        metric = "manhattan" if self._space.power == 1 else "euclidean"
        found: Array = sklearn_metrics.pairwise_distances(x, self._points, metric=metric)
        # The matrix product leaves a copy of a point at a distance like 1e-8.
        found[found < 1e-7 * np.sqrt(squared_norms(x))[:, None]] = 0
        return found

    def _scan(self, x: Array, distances: Array, indices: Array) -> None:
        """Goes through the points a tile at a time, so that the estimates stay in the processor's cache."""
        sieve, power = self._sieve, self._space.power
        queries, own = sieve.queries(x) if sieve else (x, np.zeros(len(x)))
        for tile in row_chunks(len(self._points), len(x), _TILE_CELLS):
            estimates, unit = (queries @ sieve.points[tile].T, sieve.unit) if sieve else (_NO_ESTIMATES, 1.0)
            _measure_nearest(x, self._points[tile], tile.start, power, estimates, own, unit, distances, indices)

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


@compiled
def _offer(distance: float, index: int, distances: Array, indices: Array) -> None:
    slot = len(distances)
    while slot > 0 and distance * (1 + _TIE) < distances[slot - 1]:
        slot -= 1
        if slot + 1 < len(distances):
            distances[slot + 1], indices[slot + 1] = distances[slot], indices[slot]
    if slot < len(distances):
        distances[slot], indices[slot] = distance, index


@compiled
def _keep_nearest(found: Array, distances: Array, indices: Array) -> None:
    for row in range(found.shape[0]):
        for index in range(found.shape[1]):
            if found[row, index] < distances[row, -1]:
                _offer(found[row, index], index, distances[row], indices[row])


@compiled_for(
    "void(float64[:, :], float64[:, :], int32[:, :], boolean, float64[:, ::1], float64[::1], float64[:, ::1], "
    "float64[:, :, ::1], int64[:, :, ::1])"
)
def _keep_nearest_by_steps(
    start: Array,
    changes: Array,
    step_of: Array,
    is_cumulative: bool,
    by_column: Array,
    norms: Array,
    products: Array,
    squares: Array,
    indices: Array,
) -> None:
    """Updates each row's dot products with the points by the columns that a step changes, and scans them."""
    current = np.empty(len(norms))
    for row in range(start.shape[0]):
        own = own_at_start = (start[row] ** 2).sum()
        for state in range(squares.shape[1]):
            if state == 0 or not is_cumulative:
                own = own_at_start
                for index in range(len(norms)):
                    current[index] = products[row, index]
            is_changed = state == 0
            for column in range(start.shape[1]):
                change = changes[row, column]
                if step_of[row, column] == state - 1 and change != 0:
                    is_changed = True
                    own += change * (2 * start[row, column] + change)
                    for index in range(len(norms)):
                        current[index] += change * by_column[column, index]
            if not is_changed:
                before = state - 1 if is_cumulative else 0
                for slot in range(squares.shape[2]):
                    squares[row, state, slot] = squares[row, before, slot]
                    indices[row, state, slot] = indices[row, before, slot]
                continue
            bound = np.inf
            for index in range(len(norms)):
                square = norms[index] + own - 2 * current[index]
                if square < bound:
                    is_copy = square < _TIE * (1 + norms[index])
                    _offer(0.0 if is_copy else square, index, squares[row, state], indices[row, state])
                    bound = squares[row, state, -1]


@compiled
def _measure_nearest(
    x: Array,
    points: Array,
    first: int,
    p: float,
    estimates: Array,
    own: Array,
    unit: float,
    distances: Array,
    indices: Array,
) -> None:
    """Offers each row the points, which are numbered from `first`, but for those that a `_Sieve` rules out."""
    for row in range(x.shape[0]):
        bound = distances[row, -1] ** p
        for start in range(0, len(points), _RUN):
            stop, limit = min(start + _RUN, len(points)), np.float32(bound / unit / unit - own[row])
            if len(estimates) and stop - start == _RUN and not _has_any_below(estimates, row, start, limit):
                continue
            for index in range(start, stop):
                if len(estimates) and estimates[row, index] > limit:
                    continue
                total = 0.0
                for column in range(x.shape[1]):
                    difference = abs(x[row, column] - points[index, column])
                    total += difference * difference if p == 2 else difference if p == 1 else difference**p
                    if total > bound:
                        break
                if total <= bound:
                    _offer(total ** (1 / p), first + index, distances[row], indices[row])
                    bound = distances[row, -1] ** p


@compiled_inline
def _has_any_below(estimates: Array, row: int, start: int, limit: Any) -> bool:
    """Tests a run of estimates. With a fixed length and no branch, it is vectorised."""
    found = False
    for at in range(_RUN):
        found |= estimates[np.uintp(row), np.uintp(start + at)] <= limit
    return found
