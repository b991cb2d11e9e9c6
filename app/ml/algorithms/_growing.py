"""Grows boosted trees on binned columns. scikit-learn's own loop costs ten times as much on a few thousand rows."""

from typing import NamedTuple

import numpy as np

from app.compiled import compiled, compiled_inline
from app.ml.arrays import Array
from app.ml.frozen.tree_walks import LEAF

SQUARED, POISSON, LOGISTIC, SOFTMAX = range(4)
N_BINS = 256
MISSING_BIN = N_BINS - 1

_PRIOR_WEIGHT = 5.0
_SHORT_LIST = 33
"""Codes. The encoding has already put a longer list in order, in a column of its own."""
_LARGEST_STEP = 4.0
"""On a log scale, where Newton's step overshoots if the prediction is far too low."""
_LEAST_GAIN = 1e-12
_NO_CUT = N_BINS + 2
"""Above every bucket."""


class Rules(NamedTuple):
    loss: int
    depth: int
    rate: float
    l2: float
    least_rows: int
    n_columns: int
    """The columns that each level of a tree tries."""
    share_of_rows: float
    n_cuts: int
    is_symmetric: bool
    seed: int


class Binned(NamedTuple):
    bins: Array
    """A row per column. The rows that have a target come first."""
    n_bins: Array
    is_category: Array
    y: Array


class Grown(NamedTuple):
    """A row per tree, and an entry per node."""

    columns: Array
    """The column that a node tests, or LEAF."""
    left: Array
    """The right child follows the left."""
    goes_right: Array
    """A bit for each bin."""
    values: Array


def grow(data: Binned, rules: Rules, scores: Array, rounds: range) -> Grown:
    """Grows a tree for each round, and adds its leaves to `scores`. A round's random draws depend on its number."""
    shape = len(rounds), min(2 ** (rules.depth + 1), 2 * len(data.y))
    grown = Grown(
        np.full(shape, LEAF, np.int32),
        np.zeros(shape, np.int32),
        np.zeros((*shape, N_BINS // 8), np.uint8),
        np.zeros((*shape, scores.shape[1])),
    )
    _grow(data, rules, scores, rounds.start, grown)
    return grown


@compiled
def _grow(data: Binned, rules: Rules, scores: Array, first_round: int, grown: Grown) -> None:
    (width, n_rows), n_scores, most_leaves = data.bins.shape, scores.shape[1], grown.columns.shape[1] // 2
    # For each drawn row, and summed: each score's gradient and Hessian, and then a count.
    n_sums = 2 * n_scores + 1
    drawn, gradients = np.empty(len(data.y), np.uint32), np.ones((len(data.y), n_sums))
    leaf_of, leaf_of_drawn = np.empty(n_rows, np.uint32), np.empty(len(data.y), np.uint32)
    histogram, gains = np.empty((most_leaves, rules.n_cuts + 3, n_sums)), np.empty((most_leaves, rules.n_cuts + 2))
    columns, buckets = np.empty(width, np.uint32), np.zeros((rules.n_columns, N_BINS), np.uint16)
    best_gains, best = np.empty(most_leaves), np.empty((most_leaves, 3), np.uint32)
    node_of, by_level = np.empty(most_leaves, np.uint32), np.empty((3, N_BINS))
    for tree in range(len(grown.columns)):
        np.random.seed((rules.seed * 1_000_003 + first_round + tree) % 2**32)
        n_drawn = _draw_rows(rules.share_of_rows, drawn)
        _set_gradients(rules.loss, data.y, scores, drawn[:n_drawn], gradients)
        for at in range(width):
            columns[at] = at
        leaf_of[:], leaf_of_drawn[:], node_of[0], n_leaves = 0, 0, 0, 1
        for _ in range(rules.depth):
            best_gains[:n_leaves], best[:n_leaves] = _LEAST_GAIN, _NO_CUT
            for tried in range(rules.n_columns):
                at = tried + _below(width - tried)
                columns[at], columns[tried] = columns[tried], columns[at]
                bins, n_bins, own = data.bins[columns[tried]], data.n_bins[columns[tried]], buckets[tried]
                n_buckets = min(n_bins, rules.n_cuts + 1)
                if data.is_category[columns[tried]]:
                    _bucket_levels(bins, n_bins, n_buckets, drawn[:n_drawn], gradients, by_level, own)
                else:
                    _bucket_numbers(n_bins, n_buckets, own)
                histogram[:n_leaves] = 0
                _fill(histogram, bins, own, drawn[:n_drawn], leaf_of_drawn, gradients)
                _set_gains(histogram[:n_leaves], n_buckets + 1, rules, gains)
                _keep_best(gains[:n_leaves], n_buckets + 1, rules.is_symmetric, tried, best_gains, best)
            n_leaves = _split(best[:n_leaves], columns, buckets, node_of, grown, tree)
            for row in range(n_rows):
                leaf = leaf_of[row]
                tried = best[leaf, 0]
                goes_right = buckets[tried, data.bins[columns[tried], row]] > best[leaf, 1]
                leaf_of[row] = leaf + goes_right * (best[leaf, 2] - leaf)
            for at in range(n_drawn):
                leaf_of_drawn[at] = leaf_of[drawn[at]]
        _set_leaves(histogram[:n_leaves, 0], leaf_of_drawn[:n_drawn], gradients, rules, node_of, grown.values[tree])
        for row in range(n_rows):
            for score in range(n_scores):
                scores[row, score] += grown.values[tree, node_of[leaf_of[row]], score]


@compiled_inline
def _uniform() -> float:
    return np.random.random()


@compiled_inline
def _below(bound: int) -> int:
    return int(_uniform() * bound)


@compiled_inline
def _draw_rows(share: float, drawn: Array) -> int:
    n_drawn = 0
    for row in range(len(drawn)):
        drawn[n_drawn] = row
        n_drawn += _uniform() < share
    return n_drawn


@compiled_inline
def _set_gradients(loss: int, y: Array, scores: Array, drawn: Array, gradients: Array) -> None:
    """Sets the negative gradient and the Hessian of the loss."""
    for at in range(len(drawn)):
        row = drawn[at]
        if loss == SQUARED:
            gradients[at, 0] = y[row] - scores[row, 0]
        elif loss == POISSON:
            mean = np.exp(scores[row, 0])
            gradients[at, 0], gradients[at, 1] = y[row] - mean, mean
        elif loss == LOGISTIC:
            chance = 1 / (1 + np.exp(-scores[row, 0]))
            gradients[at, 0], gradients[at, 1] = y[row] - chance, chance * (1 - chance)
        else:
            total = 0.0
            for score in range(scores.shape[1]):
                gradients[at, 2 * score] = np.exp(scores[row, score])
                total += gradients[at, 2 * score]
            for score in range(scores.shape[1]):
                chance = gradients[at, 2 * score] / total
                gradients[at, 2 * score] = (y[row] == score) - chance
                gradients[at, 2 * score + 1] = chance * (1 - chance)


@compiled_inline
def _bucket_numbers(n_bins: int, n_buckets: int, buckets: Array) -> None:
    """Merges neighbouring bins, from a random start. The missing bin comes first or last."""
    start, step = (0.0, 1.0) if n_bins == n_buckets else (_uniform(), (n_buckets - 1) / n_bins)
    for at in range(n_bins):
        buckets[at] = 1 + int(start + at * step)
    buckets[MISSING_BIN] = _below(2) * (n_buckets + 1)


@compiled_inline
def _bucket_levels(
    bins: Array, n_bins: int, n_buckets: int, drawn: Array, gradients: Array, by_level: Array, buckets: Array
) -> None:
    """Orders a category's levels by their mean gradient, or at random: the best order alone would fit the noise."""
    keys, weights, order = by_level[0], by_level[1], by_level[2]
    is_random, score = n_bins > _SHORT_LIST or _uniform() < 0.5, _below(gradients.shape[1] // 2)
    for level in range(n_bins):
        keys[level], weights[level] = _uniform() if is_random else 0.0, _PRIOR_WEIGHT
    for at in range(0 if is_random else len(drawn)):
        keys[bins[drawn[at]]] += gradients[at, 2 * score]
        weights[bins[drawn[at]]] += gradients[at, 2 * score + 1]
    for level in range(n_bins):
        key, at = keys[level] / weights[level], level
        while at > 0 and keys[at - 1] > key:
            keys[at], order[at] = keys[at - 1], order[at - 1]
            at -= 1
        keys[at], order[at] = key, level
    start = _uniform()
    for at in range(n_bins):
        buckets[int(order[at])] = 1 + int((at + start) * n_buckets / n_bins)


@compiled_inline
def _fill(histogram: Array, bins: Array, buckets: Array, drawn: Array, leaf_of: Array, gradients: Array) -> None:
    if gradients.shape[1] == 3:
        # Unrolled, which is twice as fast.
        for at in range(len(drawn)):
            leaf, bucket = leaf_of[at], buckets[bins[drawn[at]]]
            histogram[leaf, bucket, 0] += gradients[at, 0]
            histogram[leaf, bucket, 1] += gradients[at, 1]
            histogram[leaf, bucket, 2] += 1
        return
    for at in range(len(drawn)):
        leaf, bucket = leaf_of[at], buckets[bins[drawn[at]]]
        for each in range(gradients.shape[1]):
            histogram[leaf, bucket, each] += gradients[at, each]


@compiled_inline
def _set_gains(histogram: Array, n_cuts: int, rules: Rules, gains: Array) -> None:
    """Sets what a cut after each bucket gains in each leaf, or NaN if it leaves too few rows on a side."""
    count = histogram.shape[2] - 1
    for leaf in range(len(histogram)):
        sums, unsplit = histogram[leaf], 0.0
        for cut in range(n_cuts):
            for each in range(count + 1):
                sums[cut + 1, each] += sums[cut, each]
        for each in range(0, count, 2):
            unsplit += sums[n_cuts, each] ** 2 / (sums[n_cuts, each + 1] + rules.l2)
        for cut in range(n_cuts):
            if rules.least_rows <= sums[cut, count] <= sums[n_cuts, count] - rules.least_rows:
                gain = -unsplit
                for each in range(0, count, 2):
                    gradient, hessian = sums[cut, each], sums[cut, each + 1]
                    gain += gradient**2 / (hessian + rules.l2)
                    gain += (sums[n_cuts, each] - gradient) ** 2 / (sums[n_cuts, each + 1] - hessian + rules.l2)
                gains[leaf, cut] = gain
            else:
                gains[leaf, cut] = np.nan


@compiled_inline
def _keep_best(gains: Array, n_cuts: int, is_symmetric: bool, tried: int, best_gains: Array, best: Array) -> None:
    """Keeps each leaf's best column and cut so far. In a symmetric tree it is the same for all that allow it."""
    for cut in range(n_cuts):
        total = 0.0
        for leaf in range(len(gains)):
            if is_symmetric:
                total += 0.0 if np.isnan(gains[leaf, cut]) else gains[leaf, cut]
            elif gains[leaf, cut] > best_gains[leaf]:
                best_gains[leaf], best[leaf, 0], best[leaf, 1] = gains[leaf, cut], tried, cut
        if total > best_gains[0]:
            best_gains[0] = total
            for leaf in range(len(gains)):
                best[leaf, 0], best[leaf, 1] = tried, _NO_CUT if np.isnan(gains[leaf, cut]) else cut


@compiled_inline
def _split(best: Array, columns: Array, buckets: Array, node_of: Array, grown: Grown, tree: int) -> int:
    """Records the splits, and puts the number of each new right leaf in `best`. Returns the number of leaves."""
    n_leaves = len(best)
    for leaf in range(len(best)):
        if best[leaf, 1] == _NO_CUT:
            best[leaf, 0] = 0
            continue
        node, left, tried = node_of[leaf], 2 * n_leaves - 1, best[leaf, 0]
        grown.columns[tree, node], grown.left[tree, node] = columns[tried], left
        for byte in range(N_BINS // 8):
            bits = 0
            for bit in range(8):
                bits |= (buckets[tried, 8 * byte + bit] > best[leaf, 1]) << bit
            grown.goes_right[tree, node, byte] = bits
        node_of[leaf], node_of[n_leaves], best[leaf, 2] = left, left + 1, n_leaves
        n_leaves += 1
    return n_leaves


@compiled_inline
def _set_leaves(sums: Array, leaf_of: Array, gradients: Array, rules: Rules, node_of: Array, values: Array) -> None:
    for leaf in range(len(sums)):
        for each in range(sums.shape[1]):
            sums[leaf, each] = 0
    for at in range(len(leaf_of)):
        for each in range(sums.shape[1]):
            sums[leaf_of[at], each] += gradients[at, each]
    largest = np.inf if rules.loss == SQUARED else _LARGEST_STEP
    for leaf in range(len(sums)):
        for score in range(values.shape[1]):
            step = sums[leaf, 2 * score] / max(sums[leaf, 2 * score + 1] + rules.l2, 1e-12)
            values[node_of[leaf], score] = rules.rate * min(max(step, -largest), largest)
