"""Distances between all pairs of rows, a block at a time."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from scipy import sparse

from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.geometry.distances import Space
from app.ml.geometry.products import Products

scipy_distance = Deferred("scipy.spatial.distance")
sklearn_metrics = Deferred("sklearn.metrics")

_EXACT_UP_TO_COLUMNS = 64


class Pairs:
    """Distances within one set of points. A row is at distance 0 from itself, even a row of zeros under cosine."""

    def __init__(self, x: Matrix, space: Space) -> None:
        if sparse.issparse(x) and space.power not in (1, 2):
            raise InvalidInput(tr("With text or very many categories, the minkowski distance takes only p = 1 or 2."))
        self.n_rows: int = x.shape[0]
        self._space, self._points = space, space.embed(x)
        self._queries = space.embed(x, is_query=True)
        by_products = space.power == 2 and (sparse.issparse(x) or x.shape[1] > _EXACT_UP_TO_COLUMNS)
        if by_products and not sparse.issparse(x):
            centre = self._points.mean(axis=0)
            self._points, self._queries = self._points - centre, self._queries - centre
        self._products = Products(self._points) if by_products else None

    def blocks(self, rows: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Yields `rows` a block at a time, with their distances to every row."""
        rows = np.arange(self.n_rows) if rows is None else rows
        for chunk in row_chunks(len(rows), self.n_rows):
            found = self._measure(rows[chunk], 0)
            found[np.arange(len(found)), rows[chunk]] = 0
            yield rows[chunk], found

    def condensed(self) -> Array:
        """Returns all distances in the order of SciPy's `pdist`."""
        distances, filled = np.empty(self.n_rows * (self.n_rows - 1) // 2), 0
        for chunk in row_chunks(self.n_rows, self.n_rows, 2**20):
            for turn, line in enumerate(self._measure(chunk, chunk.start), 1):
                distances[filled : filled + len(line) - turn] = line[turn:]
                filled += len(line) - turn
        return distances

    def _measure(self, rows: Array | slice, first: int) -> Array:
        """Returns the distances from `rows` to the rows from `first` on."""
        queries = self._queries[rows]
        if self._products:
            embedded = self._products.distances(queries, first)
        elif sparse.issparse(queries):
            embedded = sklearn_metrics.pairwise_distances(queries, self._points[first:], metric="manhattan")
        else:
            embedded = scipy_distance.cdist(queries, self._points[first:], "minkowski", p=self._space.power)
        return self._space.true_distance(embedded)


def count_distinct(x: Matrix, enough: int) -> int:
    """Counts the distinct rows, up to `enough`."""
    return len(distinct_rows(x, enough))


def distinct_rows(x: Matrix, enough: int) -> list[int]:
    """Returns the index of one row for each distinct point, up to `enough` of them."""
    seen: dict[bytes, int] = {}
    for chunk in row_chunks(x.shape[0], x.shape[1], 2**16):
        # Adding zero turns -0.0 into 0.0.
        rows = np.ascontiguousarray(dense(x[chunk]) + 0.0)
        seen.update(zip(rows.view(f"V{rows.shape[1] * 8}")[:, 0].tolist(), count(chunk.start)))
        if len(seen) >= enough:
            break
    return list(seen.values())[:enough]


def too_many_clusters(n_clusters: int, n_distinct: int, pointer: str = "/params/n_clusters") -> InvalidInput:
    detail = tr(
        "`n_clusters` is {n_clusters:,}, but can be {n_distinct:,} at most: there are no more distinct points.",
        n_clusters=n_clusters,
        n_distinct=n_distinct,
    )
    return InvalidInput(detail, code="too_many_clusters", pointer=pointer)
