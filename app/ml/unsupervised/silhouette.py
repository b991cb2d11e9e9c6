"""Silhouette scores, which measure how well clusters are separated."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from app.ml.arrays import Array
from app.ml.geometry.distances import Space
from app.ml.geometry.pairs import Pairs
from app.ml.unsupervised.algorithm import NOISE, Examples

_EXACT_UP_TO_ROWS = 5_000
_SAMPLE_ROWS = 3_000


def silhouettes(data: Examples, space: Space, clusterings: Sequence[Array]) -> list[float | None]:
    """The mean silhouette of the rows that are not noise, for each clustering. None without two clusters."""
    rows = data.sample(_EXACT_UP_TO_ROWS if data.n_rows <= _EXACT_UP_TO_ROWS else _SAMPLE_ROWS)
    if len(rows) < data.n_rows:
        rows = np.unique(np.concatenate([rows, *(_of_missed_clusters(labels, rows) for labels in clusterings)]))
    tallies = [_Tally(labels[rows]) for labels in clusterings]
    if defined := [tally for tally in tallies if tally.is_defined]:
        for block, distances in Pairs(data.x[rows], space).blocks():
            columns = np.ascontiguousarray(distances.T)
            for tally in defined:
                tally.add(block, columns)
    return [tally.total / tally.sizes.sum() if tally.is_defined else None for tally in tallies]


def _of_missed_clusters(labels: Array, sample: Array) -> Array:
    """Returns rows of other clusters if the sample holds only one, and so would have no silhouette."""
    seen = np.unique(labels[sample])
    return np.flatnonzero(~np.isin(labels, [NOISE, *seen]))[: 2 if (seen != NOISE).sum() < 2 else 0]


class _Tally:
    def __init__(self, labels: Array) -> None:
        rows = np.flatnonzero(labels != NOISE)
        _, indices, self.sizes = np.unique(labels[rows], return_inverse=True, return_counts=True)
        self.is_defined = 2 <= len(self.sizes) < len(rows)
        self.total = 0.0
        self._indices = np.full(len(labels), NOISE)
        self._indices[rows] = indices
        self._members = sparse.csr_array((np.ones(len(rows)), (indices, rows)), shape=(len(self.sizes), len(labels)))

    def add(self, rows: Array, distances: Array) -> None:
        """Adds the silhouettes of `rows`. `distances` has a column for each of them."""
        own, columns = self._indices[rows], np.arange(len(rows))
        sums = self._members @ distances
        inside = sums[own, columns] / np.maximum(self.sizes[own] - 1, 1)
        sums[own, columns] = np.inf
        outside = (sums / self.sizes[:, None]).min(axis=0)
        larger = np.maximum(inside, outside)
        counts = (own != NOISE) & (self.sizes[own] > 1) & (larger > 0)
        self.total += float(((outside - inside)[counts] / larger[counts]).sum())
