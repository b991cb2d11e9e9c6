"""Splits rows into training and test rows. On plain tables the splits are scikit-learn's."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array

model_selection = Deferred("sklearn.model_selection")

Split = tuple[Array, Array]

_LARGEST_BLOCK, _LEAST_TESTED = 0.125, 0.2


@dataclass(frozen=True)
class Splitter:
    """Makes splits, as indices into the table. Its arrays have an entry for every row of the table."""

    seed: int
    strata: Array | None = None
    groups: Array | None = None
    order: Array | None = None
    tests_from: float | None = None
    """If set, folds in `order` test at most the later half, and where that leaves enough, only from this moment on."""

    def n_units(self, rows: Array) -> int:
        """Counts the rows, groups or moments that a split cannot divide further."""
        keys = self.groups if self.order is None else self.order
        return len(rows) if keys is None else len(np.unique(keys[rows]))

    def most_folds(self, rows: Array) -> int:
        return self.n_units(rows) - (self.order is not None)

    def holdout(self, rows: Array, test_size: float) -> Split:
        if self.order is not None:
            return self._in_order(self.order, rows, np.array([1 - test_size]))[0]
        units, unit_of_row = self._units(rows)
        indices = np.arange(len(units))
        if self.strata is None:
            return self._rows_of(rows, unit_of_row, *self._divide(indices, test_size, None))
        strata = self.strata[units]
        # A class with one row is better learned than tested.
        alone = np.bincount(strata)[strata] == 1
        if (~alone).sum() < 2:
            alone[:] = False
        train, test = self._divide(indices[~alone], test_size, strata[~alone])
        return self._rows_of(rows, unit_of_row, np.concatenate([train, indices[alone]]), test)

    def folds(self, rows: Array, n_folds: int) -> list[Split]:
        if self.order is not None:
            first = 1 / (n_folds + 1)
            if self.tests_from is not None:
                too_early = min(float((self.order[rows] <= self.tests_from).mean()) + 1 / len(rows), 1 - _LEAST_TESTED)
                first = max(0.5, 1 - n_folds * _LARGEST_BLOCK, too_early)
            return self._in_order(self.order, rows, np.linspace(first, 1, n_folds, endpoint=False))
        units, unit_of_row = self._units(rows)
        strata = None if self.strata is None else self.strata[units]
        can_stratify = strata is not None and np.bincount(strata).max() >= n_folds
        folds = (model_selection.StratifiedKFold if can_stratify else model_selection.KFold)(
            n_folds, shuffle=True, random_state=self.seed
        )
        return [self._rows_of(rows, unit_of_row, *split) for split in folds.split(units, strata)]

    def _divide(self, indices: Array, test_size: float, strata: Array | None) -> Split:
        n_test = min(int(np.ceil(test_size * len(indices))), len(indices) - 1)
        if strata is not None:
            counts = np.unique(strata, return_counts=True)[1]
            if counts.min() < 2 or len(counts) > min(n_test, len(indices) - n_test):
                strata = None
        train, test = model_selection.train_test_split(
            indices, test_size=n_test, random_state=self.seed, stratify=strata
        )
        return train, test

    def _units(self, rows: Array) -> tuple[Array, Array | None]:
        """Returns one row of each group, and the index of each row's group."""
        if self.groups is None:
            return rows, None
        _, first, unit_of_row = np.unique(self.groups[rows], return_index=True, return_inverse=True)
        return rows[first], unit_of_row

    @staticmethod
    def _rows_of(rows: Array, unit_of_row: Array | None, train: Array, test: Array) -> Split:
        if unit_of_row is None:
            return rows[train], rows[test]
        is_test = np.isin(unit_of_row, test)
        return rows[~is_test], rows[is_test]

    @staticmethod
    def _in_order(order: Array, rows: Array, shares: Array) -> list[Split]:
        """Splits by time: each block is tested after training on the rows before it. Equal moments stay together."""
        rows = rows[np.argsort(order[rows], kind="stable")]
        possible = np.flatnonzero(np.diff(order[rows])) + 1
        wanted = np.searchsorted(possible, np.floor(shares * len(rows) + 1e-9), side="right") - 1
        # Each block keeps at least one moment.
        steps = np.arange(len(shares))
        chosen = np.maximum.accumulate((wanted - steps).clip(0, len(possible) - len(shares))) + steps
        return [(rows[:start], rows[start:stop]) for start, stop in pairwise([*possible[chosen], len(rows)])]
