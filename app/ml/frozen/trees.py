"""One tree or many, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.compiled import compiled, compiled_for, compiled_inline
from app.ml.arrays import Array, Matrix, dense, row_chunks, within
from app.ml.features.encoder import MISSING_NUMBER, MOST_CODES
from app.ml.frozen.base import FrozenEstimator, Link, linked
from app.ml.frozen.explainer import ExplainContext, Explainer
from app.ml.frozen.steps import Steps, accumulate
from app.ml.stored import FloatRows, Floats, Hashes, Indices, require

LEAF = -1
ABOVE_ALL = 1e200
"""A threshold that sends no value right."""
_MOST_WALKS = 512
"""A walk is one row's way down one tree. So many go side by side, and stay in the cache."""
_MISSING_CODE = MOST_CODES
_PLAIN_SETS = np.arange(_MISSING_CODE + 2) > _MISSING_CODE
"""The first bits of all sets. From bit 0 they are the empty set, and from bit 1 that of a missing number alone."""
_NO_SETS = np.zeros(0, np.int32), np.zeros(0, np.uint64)

_Nodes = tuple[Array, Array, Array, Array, Array, Array]
"""`columns`, `thresholds`, `left`, `right`, `set_starts` and `set_bits`."""
_Rows = tuple[Array, Array, Array]
"""`start`, `end` and `step_of` of some `Steps`."""


@dataclass(frozen=True)
class Nodes:
    """One tree as a library holds it, with an entry per node."""

    is_leaf: Array
    columns: Array
    thresholds: Array
    left: Array
    right: Array
    values: Array
    missing_goes_right: Array | None = None
    """For a split on a number. Without it, MISSING_NUMBER goes left, like any low value."""
    is_categorical: Array | None = None
    right_codes: Array | None = None
    """A row per node, and a flag per code: whether a categorical split sends it right. Any further code goes left."""


class Trees(FrozenEstimator):
    """The sum of the leaves that a row reaches, divided by `divisor`, plus `bias`."""

    kind: Literal["trees"] = "trees"
    roots: Indices
    columns: Indices
    """The column that a node tests, or LEAF."""
    thresholds: Floats
    """A value at or below it goes left."""
    left: Indices
    """For a leaf, its row in `leaves`."""
    right: Indices
    leaves: FloatRows
    """A column per score; or a single one, and then the trees take turns at the scores."""
    bias: Floats
    divisor: float = Field(1.0, gt=0)
    link: Link = "identity"
    shown_thresholds: Floats | None = None
    """For a tree that explains itself: in the data's units, without the noise of float32."""
    set_starts: Indices | None = None
    """Where a node's set begins in `set_bits`. A code whose bit is set goes right, whatever the threshold."""
    set_bits: Hashes | None = None

    @classmethod
    def of(cls, trees: Sequence[Nodes], **fields: Any) -> "Trees":
        sizes = [len(tree.is_leaf) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        shifts = np.repeat(roots.astype(np.int32), sizes)

        def joined(name: str, dtype: type) -> Array:
            return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe")

        is_leaf, thresholds = joined("is_leaf", bool), joined("thresholds", np.float64)
        if any(tree.missing_goes_right is not None or tree.is_categorical is not None for tree in trees):
            starts, bits = _sets(trees)
            thresholds[starts >= len(_PLAIN_SETS)] = ABOVE_ALL
            fields |= {"set_starts": starts, "set_bits": bits} if starts.any() else {}
        return cls(
            roots=roots,
            columns=np.where(is_leaf, LEAF, joined("columns", np.int32)),
            thresholds=np.where(is_leaf, 0, np.minimum(thresholds, ABOVE_ALL)),
            left=np.where(is_leaf, np.cumsum(is_leaf, dtype=np.int32) - 1, joined("left", np.int32) + shifts),
            right=np.where(is_leaf, 0, joined("right", np.int32) + shifts),
            leaves=np.concatenate([tree.values[tree.is_leaf] for tree in trees]),
            **fields,
        )

    takes_dense_rows: ClassVar[bool] = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        n_nodes = len(self.columns)
        per_node = (self.thresholds, self.left, self.right, self.shown_thresholds, self.set_starts)
        require(all(each is None or len(each) == n_nodes for each in per_node), "nodes differ")
        require(len(self.roots) > 0 and within(self.roots, n_nodes), "a root is out of range")
        require(self.columns.min() >= LEAF, "a column is out of range")
        require(len(self.bias) > 0 and self.leaves.shape[1] in (1, len(self.bias)), "leaves and bias differ")
        require(within(self.left[self.columns == LEAF], len(self.leaves)), "a leaf is out of range")
        splits = np.flatnonzero(self.columns != LEAF)
        for children in (self.left[splits], self.right[splits]):
            # Children come after their parent, so no walk can loop.
            require(within(children, n_nodes) and (children > splits).all(), "a branch is out of range")
        # Otherwise a small file could send every row down one long chain once for each of its roots.
        reached = np.concatenate([self.roots, self.left[splits], self.right[splits]])
        require(np.bincount(reached).max() == 1, "trees share a node")
        require((self.set_starts is None) == (self.set_bits is None), "sets are incomplete")
        if self.set_starts is not None and self.set_bits is not None:
            require(within(self.set_starts, 64 * len(self.set_bits) - _MISSING_CODE), "a set is out of range")
            require(self.shown_thresholds is None, "a path cannot show sets")
        return self

    def predict(self, x: Matrix) -> Array:
        if not isinstance(x, np.ndarray):
            return np.concatenate([self.predict(x[rows].toarray()) for rows in row_chunks(*x.shape)])
        sums = np.zeros((len(x), len(self.bias)))
        _add_leaves(np.ascontiguousarray(x), self.roots, *self._nodes, self.leaves, self.divisor, self.bias, sums)
        return linked(sums, self.link)

    @cached_property
    def _nodes(self) -> _Nodes:
        starts, bits = (
            _NO_SETS if self.set_starts is None or self.set_bits is None else (self.set_starts, self.set_bits)
        )
        return self.columns, self.thresholds, self.left, self.right, starts, bits

    def predict_steps(self, steps: Steps) -> Array:
        start, end, step_of, columns = steps.start, steps.end, steps.step_of, self.columns
        if len(steps.columns) < steps.encoder.width:
            # One more column, of zeros, stands for all that were left out. LEAF is the last index.
            indices = np.append(np.full(steps.encoder.width, len(steps.columns)), LEAF).astype(np.int32)
            indices[steps.columns] = np.arange(len(steps.columns))
            start, end, step_of = (np.pad(each, ((0, 0), (0, 1))) for each in (start, end, step_of))
            columns = indices[columns]
        sums = np.zeros((*steps.shape, len(self.bias)))
        rows = (np.ascontiguousarray(start), np.ascontiguousarray(end), np.ascontiguousarray(step_of))
        nodes = (columns, *self._nodes[1:])
        _add_leaves_of_steps(rows, steps.is_cumulative, self.roots, nodes, self.leaves, sums)
        scores = sums.reshape(-1, len(self.bias)) / self.divisor + self.bias
        return linked(scores, self.link).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        n_paths = min(n_steps + 1, (len(self.columns) // len(self.roots)).bit_length())
        per_path = 6 * self._usual_depth + 2 * len(self.leaves[0])
        return len(self.roots) * n_paths * per_path + 30 * n_steps * (len(self.bias) + 1)

    @cached_property
    def _usual_depth(self) -> int:
        """Trees on text are far deeper than their size suggests: a row lacks most words, and passes a test for each."""
        balanced = (len(self.columns) // len(self.roots)).bit_length()
        return max(balanced + 2, len(self._path(np.zeros(self.columns.max() + 1))))

    def accepts(self, width: int) -> bool:
        return bool(self.columns.max() < width)

    @cached_property
    def cost(self) -> int:
        return len(self.roots) * (10 * (len(self.columns) // len(self.roots)).bit_length() + len(self.leaves[0]))

    def explainer(self, context: ExplainContext) -> Explainer | None:
        if (shown := self.shown_thresholds) is None:
            return None
        columns = context.encoder.columns

        def conditions(row: Array) -> list[str]:
            return [columns[self.columns[node]].condition(shown[node], left) for node, left in self._path(row)]

        return Explainer(lambda x: [{"path": conditions(dense(x[row : row + 1])[0])} for row in range(x.shape[0])])

    def _path(self, row: Array) -> list[tuple[int, bool]]:
        """Returns the splits that a row passes in the first tree, and whether it goes left at each."""
        steps, node = [], int(self.roots[0])
        while self.columns[node] != LEAF:
            goes_left = bool(row[self.columns[node]] <= self.thresholds[node])
            steps.append((node, goes_left))
            node = int(self.left[node] if goes_left else self.right[node])
        return steps


def _sets(trees: Sequence[Nodes]) -> tuple[Array, Array]:
    """Returns `set_starts` and `set_bits`."""
    starts, sets = [], [np.zeros((0, MOST_CODES), bool)]
    for tree in trees:
        goes_right = np.zeros(len(tree.is_leaf)) if tree.missing_goes_right is None else tree.missing_goes_right
        starts.append((goes_right.astype(bool) & ~tree.is_leaf).astype(np.int32))
        if tree.is_categorical is not None and tree.right_codes is not None:
            has_set = tree.is_categorical.astype(bool) & ~tree.is_leaf
            starts[-1][has_set] = -1
            sets.append(np.zeros((has_set.sum(), MOST_CODES), bool))
            sets[-1][:, : tree.right_codes.shape[1]] = tree.right_codes[has_set]
    # Few sets differ, so that they stay in the processor's cache.
    packed = np.packbits(np.concatenate(sets), axis=1, bitorder="little")
    different, indices = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    plain = np.packbits(np.pad(_PLAIN_SETS, (0, -len(_PLAIN_SETS) % 64)), bitorder="little")
    joined = np.concatenate(starts)
    joined[joined < 0] = 8 * len(plain) + MOST_CODES * indices
    # The last word is for the bit that would follow the last set.
    return joined, np.concatenate([plain, different.view(np.uint8), np.zeros(8, np.uint8)]).view("<u8")


@compiled_inline
def _step(x: Array, row: int, node: Any, nodes: _Nodes) -> Any:
    """Returns the child of a split that a row goes to. It has no branch, which the processor would often mispredict.

    Unsigned indices spare numba a test for negative ones.
    """
    columns, thresholds, left, right, set_starts, set_bits = nodes
    value = x[np.uintp(row), np.uint32(columns[node])]
    goes_right = value > thresholds[node]
    if len(set_starts):
        code = _MISSING_CODE if value == MISSING_NUMBER else np.int64(value) & (MOST_CODES - 1)
        bit = np.uint64(set_starts[node] + code)
        goes_right |= bool(set_bits[bit >> np.uint64(6)] >> (bit & np.uint64(63)) & np.uint64(1))
    return np.uint32(left[node] + ((right[node] - left[node]) & -np.int32(goes_right)))


@compiled_inline
def _walk_to_leaves(x: Array, nodes: _Nodes, rows: Array, reached: Array, going: Array) -> None:
    """Moves each of `reached` down to the leaf for its one of `rows`. `going` is room for as many indices.

    All walks take a step before any takes the next, so that no step waits for the one before.
    """
    columns, n_going = nodes[0], len(reached)
    for at in range(n_going):
        going[at] = at
    while n_going:
        walks, n_going = going[:n_going], 0
        for walk in walks:
            going[np.uintp(n_going)] = walk
            n_going += columns[reached[walk]] != LEAF
        for walk in going[:n_going]:
            reached[walk] = _step(x, rows[walk], reached[walk], nodes)


@compiled
def _add_leaves(
    x: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    left: Array,
    right: Array,
    set_starts: Array,
    set_bits: Array,
    leaves: Array,
    divisor: float,
    bias: Array,
    sums: Array,
) -> None:
    n_values, nodes = leaves.shape[1], (columns, thresholds, left, right, set_starts, set_bits)
    rows, reached, going = np.empty((3, _MOST_WALKS), np.uint32)
    for start in range(0, len(x), _MOST_WALKS):
        n_rows = min(_MOST_WALKS, len(x) - start)
        n_trees = min(_MOST_WALKS // n_rows, len(roots))
        for walk in range(n_trees * n_rows):
            rows[walk] = start + walk % n_rows
        for first in range(0, len(roots), n_trees):
            trees = range(first, min(first + n_trees, len(roots)))
            for tree in trees:
                reached[(tree - first) * n_rows :][:n_rows] = roots[tree]
            _walk_to_leaves(x, nodes, rows, reached[: len(trees) * n_rows], going)
            for tree in trees:
                own = reached[(tree - first) * n_rows :]
                score = tree % sums.shape[1] if n_values == 1 and sums.shape[1] > 1 else 0
                for row in range(n_rows):
                    leaf = np.uint32(left[own[row]])
                    for value in range(n_values):
                        sums[np.uintp(start + row), np.uintp(score + value)] += leaves[leaf, value]
    for row in range(sums.shape[0]):
        for score in range(sums.shape[1]):
            sums[row, score] = sums[row, score] / divisor + bias[score]


@compiled_inline
def _add_leaf(leaves: Array, leaf: int, sign: float, sums: Array, row: int, state: int, tree: int) -> None:
    score = tree % sums.shape[2] if leaves.shape[1] == 1 and sums.shape[2] > 1 else 0
    for value in range(leaves.shape[1]):
        sums[np.uintp(row), np.uintp(state), np.uintp(score + value)] += sign * leaves[np.uintp(leaf), value]


@compiled_inline
def _follow_cumulative(
    rows: _Rows, row: int, root: int, nodes: _Nodes, leaves: Array, tree: int, stack: Array, sums: Array
) -> None:
    """Sends all states of a row down a tree as one range, which divides where the start and the end part ways."""
    (start, end, step_of), (columns, _, left, _, _, _) = rows, nodes
    node, first, last, n_waiting = np.uint32(root), 0, sums.shape[1] - 1, 0
    while True:
        while columns[node] != LEAF:
            step = step_of[np.uintp(row), np.uint32(columns[node])]
            before, after = _step(start, row, node, nodes), _step(end, row, node, nodes)
            # Written without a branch: the entry counts only if the range divides.
            divides = (before != after) & (first <= step) & (step < last)
            stack[n_waiting, 0], stack[n_waiting, 1] = after, last
            n_waiting += divides
            last = step if divides else last
            node = after if step < first else before
        _add_leaf(leaves, left[node], 1.0, sums, row, first, tree)
        if n_waiting == 0:
            return
        n_waiting, first = n_waiting - 1, last + 1
        _add_leaf(leaves, left[node], -1.0, sums, row, first, tree)
        node, last = np.uint32(stack[n_waiting, 0]), stack[n_waiting, 1]


@compiled_inline
def _follow_each(
    rows: _Rows, row: int, root: int, nodes: _Nodes, leaves: Array, tree: int, stack: Array, sums: Array
) -> None:
    """Sends a row down a tree, and then each state that leaves its path."""
    (start, end, step_of), (columns, _, left, _, _, _) = rows, nodes
    node, n_waiting = np.uint32(root), 0
    while columns[node] != LEAF:
        step = step_of[np.uintp(row), np.uint32(columns[node])]
        before, after = _step(start, row, node, nodes), _step(end, row, node, nodes)
        parts = before != after
        for earlier in range(n_waiting):
            parts &= stack[earlier, 1] != step
        stack[n_waiting, 0], stack[n_waiting, 1] = after, step
        n_waiting += parts
        node = before
    own_leaf = left[node]
    _add_leaf(leaves, own_leaf, 1.0, sums, row, 0, tree)
    for waiting in range(n_waiting):
        node, step = np.uint32(stack[waiting, 0]), stack[waiting, 1]
        while columns[node] != LEAF:
            is_changed = step_of[np.uintp(row), np.uint32(columns[node])] == step
            node = _step(end, row, node, nodes) if is_changed else _step(start, row, node, nodes)
        _add_leaf(leaves, left[node], 1.0, sums, row, step + 1, tree)
        _add_leaf(leaves, own_leaf, -1.0, sums, row, step + 1, tree)


@compiled_for(
    "void(Tuple((float64[:, ::1], float64[:, ::1], int32[:, ::1])), boolean, int32[::1], "
    "Tuple((int32[::1], float64[::1], int32[::1], int32[::1], int32[::1], uint64[::1])), "
    "float64[:, ::1], float64[:, :, ::1])"
)
def _add_leaves_of_steps(
    rows: _Rows, is_cumulative: bool, roots: Array, nodes: _Nodes, leaves: Array, sums: Array
) -> None:
    # Each step waits at most once.
    stack = np.zeros((sums.shape[1], 2), np.int64)
    for tree in range(len(roots)):
        for row in range(sums.shape[0]):
            if is_cumulative:
                _follow_cumulative(rows, row, roots[tree], nodes, leaves, tree, stack, sums)
            else:
                _follow_each(rows, row, roots[tree], nodes, leaves, tree, stack, sums)
    for row in range(sums.shape[0]):
        accumulate(sums, row, is_cumulative)
