"""DBSCAN in memory that grows with the rows, however many neighbours each has.

scikit-learn lists every point's neighbours first. Here a count stops at `min_samples`, and a point leaves the search
once a cluster has taken it. Clusters grow in the same order, so the labels are the same.
"""

import numpy as np
from scipy import sparse

from app.compiled import compiled, compiled_inline
from app.libraries import Deferred
from app.ml.arrays import Array, Matrix
from app.ml.geometry.distances import EARTH_RADIUS_KM, Space, squared_norms
from app.ml.geometry.pairs import Pairs
from app.ml.unsupervised.algorithm import NOISE

neighbors = Deferred("sklearn.neighbors")

_TREE_UP_TO_COLUMNS = 32
_ROUNDING = 1e-12
_DEEPEST = 128


def compares_all_pairs(x: Matrix) -> bool:
    return bool(sparse.issparse(x) or x.shape[1] > _TREE_UP_TO_COLUMNS)


def dense_regions(x: Matrix, space: Space, eps: float, min_samples: int) -> tuple[Array, Array]:
    """Returns each row's cluster, and whether it is a core point."""
    lacks_direction = space.metric == "cosine" and not squared_norms(x).all()
    if compares_all_pairs(x) or lacks_direction:
        return _by_pairs(Pairs(x, space), eps * (1 + _ROUNDING), min_samples)
    points = space.embed(x)
    _, order, nodes, (lows, highs) = neighbors.KDTree(points, leaf_size=16).get_arrays()
    tree = (points[order], np.array(nodes["idx_start"]), np.array(nodes["idx_end"]), np.array(lows), np.array(highs))
    with np.errstate(over="ignore"):
        reach = float(np.float64(_embedded_radius(space, eps)) ** space.power)
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    is_core = _find_cores(tree, space.power, reach, min_samples)
    return _grow_clusters(tree, space.power, reach, is_core, positions)[positions], is_core[positions]


def _embedded_radius(space: Space, eps: float) -> float:
    if space.metric == "haversine":
        return float(2 * np.sin(min(eps / EARTH_RADIUS_KM, np.pi) / 2)) * (1 + _ROUNDING)
    return float(np.sqrt(2 * eps)) * (1 + _ROUNDING) if space.metric == "cosine" else eps


def _by_pairs(pairs: Pairs, eps: float, min_samples: int) -> tuple[Array, Array]:
    counts = np.concatenate([(found <= eps).sum(axis=1) for _, found in pairs.blocks()])
    is_core, labels, n_clusters = counts >= min_samples, np.full(pairs.n_rows, NOISE), 0
    for first in np.flatnonzero(is_core):
        if labels[first] != NOISE:
            continue
        labels[first], frontier = n_clusters, np.array([first])
        while len(frontier):
            is_reached = np.zeros(pairs.n_rows, bool)
            for _, found in pairs.blocks(frontier):
                is_reached |= (found <= eps).any(axis=0)
            taken = np.flatnonzero(is_reached & (labels == NOISE))
            labels[taken], frontier = n_clusters, taken[is_core[taken]]
        n_clusters += 1
    return labels, is_core


Tree = tuple[Array, Array, Array, Array, Array]
"""The points in the tree's order; and for each node its first point, its end, and the corners of its box.

Node n has the children 2n + 1 and 2n + 2. Distances are compared as their pth powers.
"""


@compiled_inline
def _raised(difference: float, p: float) -> float:
    return difference * difference if p == 2 else difference if p == 1 else float(difference**p)


@compiled_inline
def _between(points: Array, a: int, b: int, p: float) -> float:
    total = 0.0
    for column in range(points.shape[1]):
        total += _raised(abs(points[a, column] - points[b, column]), p)
    return total


@compiled_inline
def _to_box(points: Array, point: int, lows: Array, highs: Array, node: int, p: float) -> float:
    total = 0.0
    for column in range(points.shape[1]):
        value = points[point, column]
        total += _raised(max(lows[node, column] - value, value - highs[node, column], 0.0), p)
    return total


@compiled
def _find_cores(tree: Tree, p: float, reach: float, min_samples: int) -> Array:
    points, starts, ends, lows, highs = tree
    is_core, stack = np.zeros(len(points), np.bool_), np.zeros(_DEEPEST, np.int64)
    for point in range(len(points)):
        count, height, stack[0] = 0, 1, 0
        while height and count < min_samples:
            height -= 1
            node = stack[height]
            if _to_box(points, point, lows, highs, node, p) > reach:
                continue
            if 2 * node + 1 >= len(starts):
                for other in range(starts[node], ends[node]):
                    count += _between(points, point, other, p) <= reach
            else:
                # The side of the point itself is searched first, as it is the likelier to fill the count.
                is_left = point < ends[2 * node + 1]
                stack[height], stack[height + 1] = 2 * node + 1 + is_left, 2 * node + 2 - is_left
                height += 2
        is_core[point] = count >= min_samples
    return is_core


@compiled
def _grow_clusters(tree: Tree, p: float, reach: float, is_core: Array, positions: Array) -> Array:
    points, starts, ends, lows, highs = tree
    labels, untaken = np.full(len(points), NOISE), ends - starts
    waiting, stack, cluster = np.zeros(len(points) + 1, np.int64), np.zeros(_DEEPEST, np.int64), 0
    for first in positions:
        if labels[first] != NOISE or not is_core[first]:
            continue
        waiting[0], n_waiting = first, 1
        while n_waiting:
            n_waiting -= 1
            point, height, stack[0] = waiting[n_waiting], 1, 0
            while height:
                height -= 1
                node = stack[height]
                if untaken[node] == 0 or _to_box(points, point, lows, highs, node, p) > reach:
                    continue
                if 2 * node + 1 < len(starts):
                    stack[height], stack[height + 1] = 2 * node + 1, 2 * node + 2
                    height += 2
                    continue
                for other in range(starts[node], ends[node]):
                    if labels[other] == NOISE and _between(points, point, other, p) <= reach:
                        labels[other], waiting[n_waiting] = cluster, other
                        n_waiting += is_core[other]
                        _take_one(untaken, node)
        cluster += 1
    return labels


@compiled_inline
def _take_one(untaken: Array, node: int) -> None:
    while node >= 0:
        untaken[node] -= 1
        node = (node - 1) // 2
