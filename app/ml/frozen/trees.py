"""One tree or many, as flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, Matrix, dense, row_chunks, within
from app.ml.features.encoder import MOST_CODES
from app.ml.frozen.base import FrozenEstimator, Link, linked
from app.ml.frozen.explainer import ExplainContext, Explainer
from app.ml.frozen.steps import Steps
from app.ml.frozen.tree_steps import add_leaves_of_steps
from app.ml.frozen.tree_walks import LEAF, MISSING_CODE, SET_OF_MISSING, NodeArrays, add_leaves
from app.ml.stored import FloatRows, Floats, Hashes, Indices, require

ABOVE_ALL = 1e200
"""A threshold that sends no value right."""
_PLAIN_SETS = np.arange(MISSING_CODE + 2) == SET_OF_MISSING + MISSING_CODE
"""The first bits of all sets, in which the empty set and that of a missing number overlap."""
_NO_SETS = np.zeros(0, np.int32), np.zeros(0, np.uint64)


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
            require(within(self.set_starts, 64 * len(self.set_bits) - MISSING_CODE), "a set is out of range")
            require(self.shown_thresholds is None, "a path cannot show sets")
        return self

    def predict(self, x: Matrix) -> Array:
        if not isinstance(x, np.ndarray):
            return np.concatenate([self.predict(x[rows].toarray()) for rows in row_chunks(*x.shape)])
        sums = np.zeros((len(x), len(self.bias)))
        add_leaves(np.ascontiguousarray(x), self.roots, *self._nodes, self.leaves, self.divisor, self.bias, sums)
        return linked(sums, self.link)

    @cached_property
    def _nodes(self) -> NodeArrays:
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
        add_leaves_of_steps(rows, steps.is_cumulative, self.roots, nodes, self.leaves, sums)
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
        starts.append(np.int32(SET_OF_MISSING) * (goes_right.astype(bool) & ~tree.is_leaf))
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
