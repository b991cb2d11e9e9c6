"""Finds the pairs of items that a recommender keeps weights for."""

import numpy as np
from scipy import sparse

from app.compiled import compiled
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.recommenders.scorer import NO_ITEM, select_best


def largest_per_row(weights: Array, n_kept: int) -> Matrix:
    """Returns a sparse copy with only each row's weights of the largest magnitude."""
    n_rows, n_columns = weights.shape
    if n_columns <= n_kept:
        return sparse.csr_array(weights)
    columns = np.concatenate(
        [abs(weights[rows]).argpartition(-n_kept)[:, -n_kept:].copy() for rows in row_chunks(n_rows, n_columns)]
    )
    return _from_rows(columns, np.take_along_axis(weights, columns, axis=1), n_columns)


def tail_pairs(likes: Matrix, head: Array, n_kept: int) -> Matrix:
    """Returns items by items: how many more users have both than chance would give, for each item's top pairs.

    `likes` is users by items. Pairs within `head` are left out.
    """
    n_items = likes.shape[1]
    if len(head) == n_items:
        return sparse.csr_array((n_items, n_items))
    is_head = np.zeros(n_items, np.bool_)
    is_head[head] = True
    by_item = likes.tocsc()
    indices = [part.astype(np.int32) for part in (likes.indptr, likes.indices, by_item.indptr, by_item.indices)]
    partners, excesses = np.empty((n_items, n_kept), np.int32), np.empty((n_items, n_kept))
    _count_pairs(indices[0], indices[1], indices[2], indices[3], is_head, partners, excesses)
    return _from_rows(partners, np.where((partners != NO_ITEM) & (excesses > 0), excesses, 0), n_items)


def _from_rows(columns: Array, values: Array, width: int) -> Matrix:
    is_kept = values != 0
    starts = np.r_[0, is_kept.sum(axis=1).cumsum()].astype(np.int32)
    return sparse.csr_array((values[is_kept], columns[is_kept].astype(np.int32), starts), shape=(len(columns), width))


@compiled
def _count_pairs(
    user_starts: Array, items: Array, item_starts: Array, users: Array, is_head: Array, partners: Array, excesses: Array
) -> None:
    together, touched = np.zeros(len(is_head)), np.empty(len(is_head), np.int32)
    for item in range(len(is_head)):
        n_touched, n_slots = 0, 0
        for user in users[item_starts[item] : item_starts[item + 1]]:
            n_slots += user_starts[user + 1] - user_starts[user] - 1
            for other in items[user_starts[user] : user_starts[user + 1]]:
                if other != item and not (is_head[item] and is_head[other]):
                    if together[other] == 0:
                        touched[n_touched] = other
                        n_touched += 1
                    together[other] += 1
        # By chance, the other items of this item's users would be drawn by popularity.
        for other in touched[:n_touched]:
            together[other] -= n_slots * (item_starts[other + 1] - item_starts[other]) / len(items)
        select_best(touched[:n_touched], together, partners[item], excesses[item])
        for other in touched[:n_touched]:
            together[other] = 0
