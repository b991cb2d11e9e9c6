"""The compiled loops that count rows into bins, and test the counts against those of training.

All histograms of a sketch lie end to end in one array. A row of `layout` tells where one is.
"""

import numpy as np

from app.compiled import compiled, compiled_for, compiled_inline
from app.ml.arrays import Array, search_sorted
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN

COLUMN, HAS_LEVELS, FIRST_BIN, N_BINS, FIRST_ENTRY, N_ENTRIES = range(6)
"""The columns of `layout`. The entries of a histogram are its edges, or the bins of its levels."""
TOLERANCE, CRITICAL_OF_A_SHARE, CRITICAL_OF_THE_WHOLE, DESIGN_EFFECT = range(4)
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


@compiled_inline
def _count_numbers(values: Array, edges: Array, counts: Array, found: Array) -> None:
    found[:] = 0
    search_sorted(edges, values, found)
    for row in range(len(values)):
        # A value below the first edge finds that edge too.
        index = 1 + np.int64(found[row]) + (edges[0] <= values[row])
        found[row] = MISSING if np.isnan(values[row]) else index
    for index in found:
        counts[index] += 1


@compiled_inline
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
            own = values[start : start + n_rows, layout[histogram, COLUMN]]
            for row in range(n_rows):
                column[row] = own[row]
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


@compiled_inline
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
def _g_test_z(old: Array, new: Array, n_old: float, n_new: float) -> float:
    """Returns the G-test of the known levels as a z-score, by Wilson and Hilferty's approximation."""
    share = n_old / (n_old + n_new - new[UNSEEN])
    statistic, freedom = 0.0, max(1, len(old) - FIRST_LEVEL - 1)
    for index in range(FIRST_LEVEL, len(old)):
        statistic += _deviance(old[index], new[index], share)
    variance = 2 / (9 * freedom)
    return float(((max(statistic, 0.0) / freedom) ** (1 / 3) - 1 + variance) / np.sqrt(variance))


@compiled_inline
def _note(found: Array, bin_index: int, change: float, drifts: bool) -> None:
    """Makes a bin the worst one, if it is: one that has drifted comes before any that has not."""
    if drifts > found[HAS_DRIFTED] or (drifts == found[HAS_DRIFTED] and change > found[DISTANCE]):
        found[WORST_BIN], found[DISTANCE], found[HAS_DRIFTED] = bin_index, change, drifts


@compiled
def _compare_numbers(old: Array, new: Array, tolerances: Array, critical: float, found: Array) -> None:
    """Tests the share below each edge. The distance is Kolmogorov and Smirnov's."""
    n_old, n_new, was, now = old[1:].sum(), new[1:].sum(), 0.0, 0.0
    for index in range(1, len(old)):
        was, now = was + old[index] / n_old, now + new[index] / n_new
        change, drifts = _compare_shares(was, now, n_old, n_new, tolerances[index], critical)
        _note(found, index, change, drifts)
        found[VALUE_DISTANCE] = max(found[VALUE_DISTANCE], abs(now - was))


@compiled
def _compare_levels(old: Array, new: Array, tolerances: Array, critical: float, found: Array) -> None:
    """Tests the share of each level, and that of unseen ones if it has risen. The distance is the total variation."""
    n_old, n_new, moved_in, moved_out = old[FIRST_LEVEL:].sum(), new[1:].sum(), 0.0, 0.0
    for index in range(UNSEEN, len(old)):
        was, now, tolerance, n_independent = old[index] / n_old, new[index] / n_new, tolerances[index], n_old
        if index == UNSEEN:
            if now <= was:
                continue
            n_independent /= _VARIANCE_OF_UNSEEN if was else 1
        elif now < was:  # The rows that are expected to be unseen may all come out of this bin.
            tolerance += old[UNSEEN] / n_old
        change, drifts = _compare_shares(was, now, n_independent, n_new, tolerance, critical)
        _note(found, index, change, drifts)
        moved_in, moved_out = moved_in + max(now - was, 0.0), moved_out + max(was - now, 0.0)
    found[VALUE_DISTANCE] = min(moved_in, moved_out)


@compiled
def _compare_histogram(
    old: Array, new: Array, has_levels: bool, tolerances: Array, criteria: Array, found: Array
) -> None:
    """Tests the share of missing values, then each bin, and then the whole. The counts are of independent rows."""
    # In training, the bin of unseen levels holds an estimate, and no rows.
    n_old, n_new, critical = old[1 + has_levels :].sum(), new[1:].sum(), criteria[CRITICAL_OF_A_SHARE]
    all_old, all_new = n_old + old[MISSING], n_new + new[MISSING]
    if all_old <= 0 or all_new <= 0:
        return
    was, now = old[MISSING] / all_old, new[MISSING] / all_new
    of_missing, drifts = _compare_shares(was, now, all_old, all_new, tolerances[MISSING], critical)
    found[MISSING_DISTANCE] = abs(now - was)
    _note(found, MISSING, of_missing, drifts)
    if n_old <= 0 or n_new <= 0:
        return
    if has_levels:
        _compare_levels(old, new, tolerances, critical, found)
    else:
        _compare_numbers(old, new, tolerances, critical, found)
    expected_unseen = old[UNSEEN] / n_old if has_levels else 0.0
    of_values = found[VALUE_DISTANCE] - criteria[TOLERANCE] - expected_unseen
    is_testable = criteria[TOLERANCE] == 0 and expected_unseen < _FEW_UNSEEN
    if not found[HAS_DRIFTED] and of_values >= _LARGE_CHANGE and is_testable:
        z = _g_test_z(old, new, n_old, n_new) if has_levels else _rank_sum_z(old, new, n_old, n_new)
        found[HAS_DRIFTED] = z > criteria[CRITICAL_OF_THE_WHOLE]
    found[DISTANCE] = min(1.0, max(found[DISTANCE], of_missing, of_values))


@compiled_for(
    "void(float64[::1], float64[::1], float64, int64[:, ::1], float64[::1], float64[:, ::1], float64[:, ::1])"
)
def compare_counts(
    training: Array, counts: Array, repeats: float, layout: Array, tolerances: Array, criteria: Array, findings: Array
) -> None:
    """Fills `findings`, which starts as zeros. `tolerances` has one for each bin."""
    for at in range(len(layout)):
        bins = slice(layout[at, FIRST_BIN], layout[at, FIRST_BIN] + layout[at, N_BINS])
        effect = criteria[at, DESIGN_EFFECT]
        old, new = training[bins] / effect, counts[bins] / min(effect, repeats)
        has_levels = layout[at, HAS_LEVELS] > 0
        _compare_histogram(old, new, has_levels, tolerances[bins], criteria[at], findings[at])
