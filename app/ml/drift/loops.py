"""The compiled loops that count rows into bins, and test the counts against those of training.

All histograms of a sketch lie end to end in one array. A row of `layout` tells where one is.
"""

import numpy as np

from app.compiled import compiled, compiled_for
from app.ml.arrays import Array
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN

COLUMN, HAS_LEVELS, FIRST_BIN, N_BINS, FIRST_ENTRY, N_ENTRIES = range(6)
"""The columns of `layout`. The entries of a histogram are its edges, or the bins of its levels."""
DESIGN_EFFECT, TOLERANCE, CRITICAL_OF_A_SHARE, CRITICAL_OF_THE_WHOLE = range(4)
"""The columns of `criteria`. The critical values are z-scores."""
MISSING_DISTANCE, VALUE_DISTANCE, DISTANCE, HAS_DRIFTED, WORST_BIN = range(5)
"""The columns of `findings`. The first two distances are as measured; the third is the larger, less its tolerance."""

_BLOCK_ROWS = 256
_VARIANCE_OF_UNSEEN = 2
"""The estimate of the share of unseen levels varies up to about twice as much as a counted share."""
_FEW_UNSEEN = 0.02
"""With more, training overstates its rare levels too much for a test of the whole histogram."""
_LARGE_CHANGE = 0.1
_LARGE_CHANGE_OF_A_RARE_SHARE, _LARGE_RATIO = 0.03, 3.0


@compiled
def _count_numbers(values: Array, edges: Array, counts: Array, found: Array) -> None:
    """Takes each step of a binary search for all values together, so that no step waits for the one before."""
    found[:] = 0
    length = len(edges)
    while length > 1:
        half = np.uint64(length >> 1)
        for row in range(len(values)):
            found[row] += half * np.uint64(edges[found[row] + half] <= values[row])
        length -= length >> 1
    for row in range(len(values)):
        index = 1 + np.int64(found[row]) + (edges[found[row]] <= values[row])
        counts[MISSING if np.isnan(values[row]) else index] += 1


@compiled
def _count_levels(codes: Array, bins: Array, counts: Array) -> None:
    for code in codes:
        if FIRST_LEVEL <= code < FIRST_LEVEL + len(bins):
            counts[int(bins[int(code) - FIRST_LEVEL])] += 1
        else:
            counts[MISSING if code == MISSING else UNSEEN] += 1


@compiled_for("void(float64[:, :], int64[:, ::1], float64[::1], float64[::1])")
def count_rows(values: Array, layout: Array, entries: Array, counts: Array) -> None:
    column, found = np.empty(_BLOCK_ROWS), np.empty(_BLOCK_ROWS, np.uint64)
    for start in range(0, len(values), _BLOCK_ROWS):
        n_rows = min(_BLOCK_ROWS, len(values) - start)
        for histogram in range(len(layout)):
            for row in range(n_rows):
                column[row] = values[start + row, layout[histogram, COLUMN]]
            first, own_counts = layout[histogram, FIRST_ENTRY], counts[layout[histogram, FIRST_BIN] :]
            own_entries = entries[first : first + layout[histogram, N_ENTRIES]]
            if layout[histogram, HAS_LEVELS]:
                _count_levels(column[:n_rows], own_entries, own_counts)
            else:
                _count_numbers(column[:n_rows], own_entries, own_counts, found[:n_rows])


@compiled
def _deviance(old: float, new: float, old_share: float) -> float:
    """Returns one bin's term of the G statistic, with Yates's correction. `old_share` is that of all rows."""
    total = old + new
    expected = total * old_share
    if abs(old - expected) <= 0.5:
        return 0.0
    old += 0.5 if old < expected else -0.5
    return float(2 * (old * np.log(old / expected) + (total - old) * np.log((total - old) / (total - expected))))


@compiled
def _compare_shares(
    old: float, new: float, n_old: float, n_new: float, tolerance: float, critical: float
) -> tuple[float, bool]:
    """Returns how far two shares differ beyond the tolerance, and whether that is large and beyond chance."""
    change = abs(new - old) - tolerance
    if change < _LARGE_CHANGE_OF_A_RARE_SHARE:
        return max(change, 0.0), False
    old += tolerance if new > old else -tolerance
    smaller = min(old, new, 1 - old, 1 - new)
    if change < _LARGE_CHANGE and smaller + change < _LARGE_RATIO * smaller:
        return change, False
    share = n_old / (n_old + n_new)
    statistic = _deviance(old * n_old, new * n_new, share) + _deviance((1 - old) * n_old, (1 - new) * n_new, share)
    return change, statistic > critical**2


@compiled
def _rank_sum_z(old: Array, new: Array, n_old: float, n_new: float) -> float:
    """Returns the absolute z-score of Wilcoxon's rank-sum test, with each bin's rows tied."""
    total, below, rank_sum, variance = n_old + n_new, 0.0, 0.0, 0.0
    for index in range(1, len(old)):
        size = old[index] + new[index]
        rank = (below + size / 2) / total - 0.5
        rank_sum += new[index] * rank
        variance += size * rank**2
        below += size
    return float(abs(rank_sum) / np.sqrt(variance * n_old * n_new / total**2 + 1e-300))


@compiled
def _g_test_z(old: Array, new: Array, n_old: float, n_new: float, design_effect: float) -> float:
    """Returns the G-test of the known levels as a z-score, by Wilson and Hilferty's approximation."""
    share = n_old / (n_old + n_new - new[UNSEEN])
    statistic, freedom = 0.0, max(1, len(old) - FIRST_LEVEL - 1)
    for index in range(FIRST_LEVEL, len(old)):
        statistic += _deviance(old[index] / design_effect, new[index] / design_effect, share)
    variance = 2 / (9 * freedom)
    return float(((max(statistic, 0.0) / freedom) ** (1 / 3) - 1 + variance) / np.sqrt(variance))


@compiled_for("void(float64[::1], float64[::1], int64[:, ::1], float64[::1], float64[:, ::1], float64[:, ::1])")
def compare_counts(
    training: Array, counts: Array, layout: Array, tolerances: Array, criteria: Array, findings: Array
) -> None:
    """Fills `findings`, which starts as zeros. `tolerances` has one for each bin.

    It tests the share of missing values, the share of each level or below each edge, and the histogram as a whole.
    """
    for histogram in range(len(layout)):
        first, n_bins = layout[histogram, FIRST_BIN], layout[histogram, N_BINS]
        has_levels, found = layout[histogram, HAS_LEVELS], findings[histogram]
        effect, critical = criteria[histogram, DESIGN_EFFECT], criteria[histogram, CRITICAL_OF_A_SHARE]
        old, new = training[first : first + n_bins], counts[first : first + n_bins]
        n_old, n_new = old[1 + has_levels :].sum(), new[1:].sum()
        all_old, all_new = n_old + old[MISSING], n_new + new[MISSING]
        if all_old <= 0 or all_new <= 0:
            continue
        was, now = old[MISSING] / all_old, new[MISSING] / all_new
        worst, has_drifted = _compare_shares(was, now, all_old / effect, all_new / effect, tolerances[first], critical)
        found[MISSING_DISTANCE], found[DISTANCE], found[HAS_DRIFTED] = abs(now - was), worst, has_drifted
        if n_old <= 0 or n_new <= 0:
            continue
        expected_unseen = old[UNSEEN] / n_old if has_levels else 0.0
        was, now, distance, moved_in, moved_out = 0.0, 0.0, 0.0, 0.0, 0.0
        for index in range(1, n_bins):
            was = old[index] / n_old + (0.0 if has_levels else was)
            now = new[index] / n_new + (0.0 if has_levels else now)
            tolerance, n_independent = tolerances[first + index], n_old / effect
            if has_levels and index == UNSEEN:
                if now <= was:
                    continue
                n_independent /= _VARIANCE_OF_UNSEEN if expected_unseen else 1
            elif now < was:  # The rows that are expected to be unseen may all come out of this bin.
                tolerance += expected_unseen
            change, drifts = _compare_shares(was, now, n_independent, n_new / effect, tolerance, critical)
            if drifts > has_drifted or (drifts == has_drifted and change > worst):
                worst, has_drifted, found[WORST_BIN] = change, drifts, index
            distance = max(distance, abs(now - was))
            moved_in, moved_out = moved_in + max(now - was, 0.0), moved_out + max(was - now, 0.0)
        if has_levels:
            distance = min(moved_in, moved_out)
        beyond = distance - criteria[histogram, TOLERANCE] - expected_unseen
        is_testable = criteria[histogram, TOLERANCE] == 0 and expected_unseen < _FEW_UNSEEN
        if not has_drifted and beyond >= _LARGE_CHANGE and is_testable:
            if has_levels:
                z = _g_test_z(old, new, n_old, n_new, effect)
            else:
                z = _rank_sum_z(old, new, n_old, n_new) / np.sqrt(effect)
            has_drifted = z > criteria[histogram, CRITICAL_OF_THE_WHOLE]
        found[VALUE_DISTANCE], found[HAS_DRIFTED] = distance, has_drifted
        found[DISTANCE] = min(1.0, max(found[DISTANCE], worst, beyond))
