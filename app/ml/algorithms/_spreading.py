"""Label spreading (Zhou et al., 2004) on scikit-learn's graph, solved until every row has settled, however far out.

scikit-learn stops when the sum of all changes is small, which it is long before a label has reached the far rows.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from app.compiled import compiled
from app.libraries import Deferred
from app.ml.arrays import Array, Matrix
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex

csgraph = Deferred("scipy.sparse.csgraph")

_LEAST_MASS = 1e-280
"""Below this, a float is about to lose its digits."""


@dataclass(frozen=True)
class Spread:
    shares: Array
    """Each row's share of each class."""
    is_reached: Array
    n_iter: int
    converged: bool


@dataclass(frozen=True)
class Spreader:
    space: Space
    alpha: float
    tol: float
    max_iter: int | None

    def spread(self, x: Matrix, affinity: Matrix, seeds: Array) -> Spread:
        """Spreads labels along the weights in `affinity`. `seeds` are one-hot, and zero for no label."""
        shares, n_iter, converged = self._settle(affinity, seeds, np.ones(len(seeds), bool))
        is_reached = has_shares = shares.sum(axis=1) > 0
        if not is_reached.all():
            # A row can be nobody's neighbour, or too many steps out for a float. Links both ways get further.
            both_ways, n_done = sparse.csr_array(affinity.maximum(affinity.T)), 0
            while n_done < (n_done := int(has_shares.sum())) < len(seeds):
                shares = self._settle(both_ways, shares, ~has_shares)[0]
                has_shares = shares.sum(axis=1) > 0
        if not has_shares.all():
            nearest = NearestIndex(x[has_shares], self.space, 1).query(x[~has_shares])[1][:, 0]
            shares[~has_shares] = shares[has_shares][nearest]
        return Spread(shares, is_reached, n_iter, converged)

    def _settle(self, affinity: Matrix, seeds: Array, is_free: Array) -> tuple[Array, int, bool]:
        """Iterates until the class shares converge. They are all zero for a row that no seed reaches."""
        graph, sources = _normalised(affinity), np.flatnonzero(seeds.any(axis=1))
        steps = csgraph.dijkstra(graph.T, indices=sources, unweighted=True, min_only=True)
        # Rows are visited outwards from the labels, so that one sweep carries them all the way.
        order = np.argsort(steps, kind="stable")[: np.isfinite(steps).sum()]
        links = graph[order][:, order]
        # Compiled code checks every signed index for counting from the end.
        arrays = (links.indptr.astype(np.uint64), links.indices.astype(np.uint32), links.data * self.alpha)
        own, free = seeds[order], np.flatnonzero(is_free[order])
        mass, n_iter, converged = own.copy(), 0, False
        while not converged and n_iter != self.max_iter:
            converged, n_iter = _sweep(*arrays, free, own, mass) < self.tol, n_iter + 1
        totals, shares = mass.sum(axis=1, keepdims=True), np.zeros_like(seeds)
        shares[order] = mass / np.where(totals < _LEAST_MASS, np.inf, totals)
        return shares, n_iter, converged


def _normalised(affinity: Matrix) -> Matrix:
    graph = sparse.csr_array(affinity - sparse.diags_array(affinity.diagonal()))
    degrees = graph.sum(axis=0)
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    graph.data *= np.repeat(scale, np.diff(graph.indptr))
    graph.data *= scale[graph.indices]
    graph.eliminate_zeros()
    return graph


@compiled
def _sweep(starts: Array, others: Array, weights: Array, rows: Array, seeds: Array, mass: Array) -> float:
    """One Gauss-Seidel step. Returns the largest growth of a row's mass, as a share of that mass."""
    largest = 0.0
    for row in rows:
        before = after = 0.0
        for label in range(mass.shape[1]):
            total = seeds[row, label]
            for link in range(starts[row], starts[row + 1]):
                total += weights[link] * mass[others[link], label]
            before, after = before + mass[row, label], after + total
            # Arithmetic on the very smallest floats is many times slower.
            mass[row, label] = total if total > _LEAST_MASS * 1e-20 else 0.0
        if after >= _LEAST_MASS:
            largest = max(largest, 1 - before / after)
    return largest
