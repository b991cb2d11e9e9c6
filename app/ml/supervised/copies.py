"""Tells rows that are copies of each other from rows that repeat because their columns have few values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from app.ml.arrays import Array
from app.ml.features.rows import TableRows
from app.ml.features.seen import hash_column, mixed
from app.tables.table import Table

_MANY_COPIES = 0.05


@dataclass(frozen=True)
class Copies:
    share: float
    groups: Array
    """For every row of the table, a number that its copies share."""


def find_copies(table: Table, used: Sequence[str], rows: Array, seed: int) -> Copies | None:
    """Finds duplicate rows, if there are more than chance would give. `used` names the features, then the target."""
    source, random = TableRows.of(table), np.random.default_rng(seed)
    *features, target = (hash_column(source, name, table.types[name], None) for name in used)
    by_features = reduce(mixed, features)
    by_all = mixed(by_features, target)
    n_points, n_distinct = (_n_distinct(hashes[rows]) for hashes in (by_features, by_all))
    share = 1 - n_distinct / len(rows)
    if share <= _MANY_COPIES:
        return None
    # With each column shuffled on its own, what still repeats does so by chance. A target that the features
    # determine adds no variety, and would only seem to once it is shuffled.
    varying = features if n_distinct == n_points else [*features, target]
    shuffled = reduce(mixed, (random.permutation(column[rows]) for column in varying))
    by_chance = 1 - _n_distinct(shuffled) / len(rows)
    if share - by_chance <= max(_MANY_COPIES, by_chance / 2):
        return None
    # Were equal features split by their target, a held-out row would leave only its opposites to learn from.
    return Copies(share, by_features if 2 * n_points >= n_distinct else by_all)


def _n_distinct(hashes: Array) -> int:
    """Counts by sorting. `np.unique` would fill a hash table, which takes ten times as long."""
    return 1 + int(np.count_nonzero(np.diff(np.sort(hashes))))
