"""Text as runs of one to three characters, which keep the punctuation, endings and misspellings that words lose.

A stored model depends on these rules: changing them needs a new format version.
"""

import sys
from typing import Self

import numpy as np
from pydantic import model_validator

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix, search_sorted, sparse_matrix
from app.ml.features.text import Bag, folded
from app.ml.stored import Floats, Hashes, Stored, require

MOST_CHARACTERS = 1_000
"""The rest of a longer text is left to its words."""
_LONGEST, _BITS = 3, 21
_INDEX_BITS = np.uint64(32)


class Grams(Stored):
    """TF-IDF columns for runs of characters (sublinear counts, rows of length 1)."""

    keys: Hashes
    """Sorted. Each holds its characters' code points, plus 1, in 21 bits each."""
    idf: Floats

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(len(self.keys) == len(self.idf) > 0 and (self.idf > 0).all(), "runs of characters differ")
        return self

    @classmethod
    def fit(cls, bag: Bag, most: int) -> "Grams | None":
        """Keeps the `most` commonest runs of those in more than one row, if there are any."""
        keys, starts = _keys_of(bag)
        keys, rows_with = np.unique(keys[: _drop_repeats(keys, starts)], return_counts=True)
        kept = np.sort(np.argsort(-rows_with, kind="stable")[: min(most, (rows_with > 1).sum())])
        return cls(keys=keys[kept], idf=np.log(len(starts) / (1 + rows_with[kept])) + 1) if len(kept) else None

    def transform(self, bag: Bag) -> Matrix:
        return sparse_matrix(*self.entries(bag), (len(bag), len(self.keys)))

    def entries(self, bag: Bag) -> tuple[Array, Array, Array]:
        """Returns the row, column and value of each cell that is not 0."""
        keys, starts = _keys_of(bag)
        places = np.zeros(len(keys), np.uint64)
        places = places[: _look_up(keys, starts, self.keys, places)]
        places.sort()  # NumPy's sort is vectorised, and numba's is not.
        size = len(places)
        rows, indices, weights = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        n_cells = _weigh(places, self.idf, rows, indices, weights)
        return rows[:n_cells], indices[:n_cells], weights[:n_cells]

    def spelled(self, index: int) -> str:
        points = (int(self.keys[index]) >> _BITS * place & 2**_BITS - 1 for place in reversed(range(_LONGEST)))
        return "".join(chr(min(point - 1, sys.maxunicode)) for point in points if point)


def _keys_of(bag: Bag) -> tuple[Array, Array]:
    """Returns the keys of all runs, and where each row's begin."""
    written = [] if bag.texts is None else bag.texts.tolist()
    texts = [f" {folded(text[:MOST_CHARACTERS])[:MOST_CHARACTERS]} " if text else "" for text in written]
    points = np.frombuffer(bytearray("".join(texts), "utf-32-le", "surrogatepass"), "<u4")
    keys, starts = np.empty(_LONGEST * len(points), np.uint64), np.array([0, *map(len, texts)], np.int64)
    _find_keys(points, starts, keys)
    return keys[: starts[-1]], starts


@compiled_for("void(uint32[::1], int64[::1], uint64[::1])")
def _find_keys(points: Array, starts: Array, keys: Array) -> None:
    """`starts` comes with a 0 and then the length of each text."""
    first, n_keys = 0, 0
    for row in range(1, len(starts)):
        stop = first + starts[row]
        for start in range(first, stop):
            key = np.uint64(0)
            for at in range(start, min(start + _LONGEST, stop)):
                key = key << np.uint64(_BITS) | np.uint64(points[at] + 1)
                keys[n_keys] = key
                n_keys += 1
        first, starts[row] = stop, n_keys


@compiled_for("int64(uint64[::1], int64[::1])")
def _drop_repeats(keys: Array, starts: Array) -> int:
    """Moves each row's different keys to the front, and returns how many there are in all."""
    n_kept = 0
    for row in range(len(starts) - 1):
        keys[starts[row] : starts[row + 1]].sort()
        for at in range(starts[row], starts[row + 1]):
            if at == starts[row] or keys[at] != keys[n_kept - 1]:
                keys[n_kept] = keys[at]
                n_kept += 1
    return n_kept


@compiled_for("int64(uint64[::1], int64[::1], uint64[::1], uint64[::1])")
def _look_up(keys: Array, starts: Array, known: Array, places: Array) -> int:
    """Lists each key that is `known` as its row and its index, in one number. `places` comes as zeros."""
    n_found = 0
    for row in range(len(starts) - 1):
        own, indices = keys[starts[row] : starts[row + 1]], places[starts[row] : starts[row + 1]]
        search_sorted(known, own, indices)
        for at in range(len(own)):
            is_known = known[indices[at]] == own[at]
            places[n_found] = np.uint64(row) << _INDEX_BITS | indices[at]
            n_found += is_known
    return n_found


@compiled_for("int64(uint64[::1], float64[::1], int32[::1], int32[::1], float64[::1])")
def _weigh(places: Array, idf: Array, rows: Array, indices: Array, weights: Array) -> int:
    """Makes a cell of each run of equal `places`, and returns how many there are."""
    n_cells, first, count, squares = 0, 0, 0, 0.0
    for at, place in enumerate(places):
        count += 1
        if at + 1 < len(places) and places[at + 1] == place:
            continue
        row, index = place >> _INDEX_BITS, np.uint32(place)
        weight = idf[index] if count == 1 else idf[index] * (1 + np.log(count))
        rows[n_cells], indices[n_cells], weights[n_cells] = row, index, weight
        n_cells, count, squares = n_cells + 1, 0, squares + weight**2
        if at + 1 == len(places) or places[at + 1] >> _INDEX_BITS != row:
            weights[first:n_cells] /= np.sqrt(squares)
            first, squares = n_cells, 0.0
    return n_cells
