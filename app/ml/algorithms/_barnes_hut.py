"""t-SNE's optimisation for many rows, with scikit-learn's objective and schedule.

As in Barnes and Hut's method, a far group of points repels as one. Here the tree is walked once for each small group
of points and not for each point, so that the forces on a whole group are summed by vector instructions.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from app.compiled import compiled, compiled_inline
from app.ml.arrays import Array, Matrix
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import nearest_others

EXAGGERATED_ITERATIONS = 250
_ANGLE = 0.5
"""A cell counts as one point if its size is within this share of its distance."""
_GROUP = 32
_BISECTIONS, _ENTROPY_TOLERANCE = 100, 1e-5
_FIRST, _STOP, _CHILD = range(3)
_LOW, _HIGH, _CENTRE = range(3)


class Schedule(NamedTuple):
    early_exaggeration: float
    learning_rate: float
    max_iter: int


def affinities(x: Array, perplexity: float) -> Matrix:
    """Returns the joint probabilities of rows and their nearest others."""
    n_rows, k = len(x), min(len(x) - 1, int(3 * perplexity + 1))
    distances, indices = nearest_others(x, Space(), k)
    conditional = _conditional(distances**2, np.log(perplexity))
    links = sparse.csr_array((conditional.ravel(), indices.ravel(), np.arange(n_rows + 1) * k), (n_rows, n_rows))
    return (links + links.T) / (2 * n_rows)


def descend(joint: Matrix, start: Array, schedule: Schedule) -> tuple[Array, float]:
    """Returns the map that gradient descent reaches from `start`, and its Kullback-Leibler divergence."""
    n_rows, n_axes = start.shape
    freedom, points, order = n_axes - 1.0, np.pad(start, ((0, 0), (0, 3 - n_axes))), np.arange(n_rows)
    links = joint.indptr.astype(np.int64), joint.indices.astype(np.uint32), joint.data
    pull, push = np.zeros((2, n_rows, 3))
    for exaggeration, momentum, n_steps in (
        (schedule.early_exaggeration, 0.5, EXAGGERATED_ITERATIONS),
        (1.0, 0.8, schedule.max_iter - EXAGGERATED_ITERATIONS),
    ):
        velocity, gains = np.zeros_like(points), np.ones_like(points)
        for _ in range(n_steps):
            _attract(points, *links, freedom, pull)
            total = _repel(points, order, *_tree(points, order), freedom, push)
            gradient = (exaggeration * pull - push / total) * (2 * (freedom + 1) / freedom)
            gains = np.where(velocity * gradient < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = momentum * velocity - schedule.learning_rate * gains * gradient
            points += velocity
    total, (rows, others) = _repel(points, order, *_tree(points, order), freedom, push), joint.nonzero()
    squares, shares = sum((axis[rows] - axis[others]) ** 2 for axis in points.T), joint.data[joint.data != 0]
    divergence = shares @ (np.log(shares * total) + (freedom + 1) / 2 * np.log1p(squares / freedom))
    return points[:, :n_axes].copy(), float(divergence)


@compiled
def _conditional(squares: Array, entropy: float) -> Array:
    """Finds, for each row, the Gaussian over its neighbours that has this entropy."""
    shares = np.empty_like(squares)
    for row in range(len(squares)):
        beyond = squares[row] - squares[row].min()
        low, high, precision = 0.0, np.inf, 1 / beyond.mean() if beyond.any() else 1.0
        for _ in range(_BISECTIONS):
            total = weighted = 0.0
            for at in range(len(beyond)):
                shares[row, at] = np.exp(-precision * beyond[at])
                total, weighted = total + shares[row, at], weighted + shares[row, at] * beyond[at]
            excess = np.log(total) + precision * weighted / total - entropy
            if abs(excess) <= _ENTROPY_TOLERANCE:
                break
            low, high = (precision, high) if excess > 0 else (low, precision)
            precision = min(2 * precision, (low + high) / 2)
        for at in range(len(beyond)):
            shares[row, at] /= total
    return shares


@compiled_inline
def _attract(points: Array, starts: Array, others: Array, shares: Array, freedom: float, pull: Array) -> None:
    for row in range(len(points)):
        x = y = z = 0.0
        for link in range(starts[row], starts[row + 1]):
            other = others[np.uintp(link)]
            dx, dy = points[row, 0] - points[other, 0], points[row, 1] - points[other, 1]
            dz = points[row, 2] - points[other, 2]
            weight = shares[np.uintp(link)] * freedom / (freedom + dx * dx + dy * dy + dz * dz)
            x, y, z = x + weight * dx, y + weight * dy, z + weight * dz
        pull[row, 0], pull[row, 1], pull[row, 2] = x, y, z


@compiled
def _tree(points: Array, order: Array) -> tuple[Array, Array]:
    """Halves cells along their longest side, sorting `order` so that each is a range of it.

    Returns each cell's range and first child, or 0, and the corners and centre of its points.
    """
    cells, boxes = np.empty((2 * len(points), 3), np.int64), np.empty((2 * len(points), 3, 3))
    cells[0, _FIRST], cells[0, _STOP], n_cells, cell = 0, len(points), 1, 0
    while cell < n_cells:
        first, stop, longest, extent = cells[cell, _FIRST], cells[cell, _STOP], 0, 0.0
        for axis in range(3):
            low, high, total = np.inf, -np.inf, 0.0
            for at in range(first, stop):
                value = points[order[at], axis]
                low, high, total = min(low, value), max(high, value), total + value
            boxes[cell, _LOW, axis], boxes[cell, _HIGH, axis] = low, high
            boxes[cell, _CENTRE, axis] = total / (stop - first)
            longest, extent = (axis, high - low) if high - low > extent else (longest, extent)
        cells[cell, _CHILD] = n_cells if stop - first > _GROUP else 0
        if cells[cell, _CHILD]:
            middle, split = boxes[cell, _LOW, longest] + extent / 2, first
            for at in range(first, stop):
                if points[order[at], longest] < middle:
                    order[at], order[split], split = order[split], order[at], split + 1
            split = split if first < split < stop else (first + stop) // 2
            cells[n_cells, _FIRST], cells[n_cells, _STOP] = first, split
            cells[n_cells + 1, _FIRST], cells[n_cells + 1, _STOP] = split, stop
            n_cells += 2
        cell += 1
    return cells[:n_cells], boxes[:n_cells]


@compiled_inline
def _is_far(boxes: Array, cell: int, group: int) -> bool:
    size = squared_distance = 0.0
    for axis in range(3):
        centre, size = boxes[cell, _CENTRE, axis], max(size, boxes[cell, _HIGH, axis] - boxes[cell, _LOW, axis])
        squared_distance += max(boxes[group, _LOW, axis] - centre, centre - boxes[group, _HIGH, axis], 0.0) ** 2
    return size**2 <= _ANGLE**2 * squared_distance


@compiled_inline
def _push_group(lanes: Array, x: float, y: float, z: float, mass: float, freedom: float) -> None:
    """`lanes` has a run for each of a group's three coordinates, three forces, and sum of similarities."""
    for at in range(_GROUP):
        dx, dy, dz = lanes[at] - x, lanes[_GROUP + at] - y, lanes[2 * _GROUP + at] - z
        nearness = freedom / (freedom + dx * dx + dy * dy + dz * dz)
        similarity = mass * (nearness if freedom == 1 else nearness * np.sqrt(nearness))
        lanes[3 * _GROUP + at] += similarity * nearness * dx
        lanes[4 * _GROUP + at] += similarity * nearness * dy
        lanes[5 * _GROUP + at] += similarity * nearness * dz
        lanes[6 * _GROUP + at] += similarity


@compiled
def _repel(points: Array, order: Array, cells: Array, boxes: Array, freedom: float, push: Array) -> float:
    """Fills `push` with the repulsion of each point, and returns the sum of the similarities of all pairs."""
    lanes, waiting, total = np.zeros(7 * _GROUP), np.empty(len(cells), np.int64), -float(len(points))
    for group in np.flatnonzero(cells[:, _CHILD] == 0):
        members = order[cells[group, _FIRST] : cells[group, _STOP]]
        lanes[:], waiting[0], n_waiting = 0, 0, 1
        for at, member in enumerate(members):
            for axis in range(3):
                lanes[axis * _GROUP + at] = points[member, axis]
        while n_waiting:
            cell, n_waiting = waiting[n_waiting - 1], n_waiting - 1
            first, stop, child = cells[cell, _FIRST], cells[cell, _STOP], cells[cell, _CHILD]
            if _is_far(boxes, cell, int(group)):
                x, y, z = boxes[cell, _CENTRE, 0], boxes[cell, _CENTRE, 1], boxes[cell, _CENTRE, 2]
                _push_group(lanes, x, y, z, float(stop - first), freedom)
            elif child:
                waiting[n_waiting], waiting[n_waiting + 1], n_waiting = child, child + 1, n_waiting + 2
            else:
                for at in range(first, stop):
                    _push_group(lanes, points[order[at], 0], points[order[at], 1], points[order[at], 2], 1.0, freedom)
        for at, member in enumerate(members):
            total += lanes[6 * _GROUP + at]
            for axis in range(3):
                push[member, axis] = lanes[(3 + axis) * _GROUP + at]
    return total
