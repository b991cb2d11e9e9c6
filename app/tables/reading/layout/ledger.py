"""Finds the rows with which a ledger closes a period or a page: its total, and the running total so far."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.tables.values.cells import clean_cells

# Both Python and Polars read these patterns.
_PERIOD = r"(?:day|week|month|quarter|year|period|page)"
_PERIOD_TOTAL = (
    r"[本当當]\s*[日周週旬月季年期页頁]度?(?:发生额)?\s*[合总總小]\s*[计計]|[日月]\s*[计計]"
    rf"|(?:{_PERIOD}|daily|(?:week|month|quarter|year)ly) (?:sub)?totals?|totals? (?:for|this) (?:the )?{_PERIOD}"
)
_RUNNING_TOTAL = (
    r"[本当當全日周週月季年期度页頁0-9一二三四五六七八九十至~\s-]{0,12}累\s*[计計](?:发生额|金[额額]|[数數])?"
    r"|[过過转轉][次下][页頁]|承[前上][页頁]"
    rf"|(?:total )?(?:{_PERIOD}[ -]to[ -]date|[mqy]td)(?: totals?)?|running totals?|cumulative(?: totals?)?"
)
_LABEL = rf"(?i)^\s*(?:{_PERIOD_TOTAL}|{_RUNNING_TOTAL})\s*[:：]?\s*$"
# A ledger's year, month, day and voucher come before its description.
_LABEL_COLUMNS = 8
_END_ROWS = 10_000


def rows_matching(cells: pl.Series, pattern: str) -> pl.Series:
    """Returns the indices of the cells that match, provided that one near an end of the column does."""
    # A table that has totals has some near an end. Searching a long column is slow.
    if cells.dtype != pl.String or not (
        pl.concat([cells.head(_END_ROWS), cells.tail(_END_ROWS)]).str.contains(pattern).any()
    ):
        return pl.Series(dtype=pl.UInt32)
    return cells.str.contains(pattern).arg_true()


def closing_labels(columns: Sequence[pl.Series]) -> Iterator[tuple[pl.Series, dict[str, list[int]]]]:
    """Yields each column that has labels such as 本月合计 and `Year to date`, with the rows of each label."""
    for cells in columns[:_LABEL_COLUMNS]:
        if not len(rows := rows_matching(cells, _LABEL)):
            continue
        texts = clean_cells(cells.gather(rows))
        # A long table that has 累计 as a category is not worth adding up.
        is_category = not (texts.is_unique().any() or texts.unique().str.contains(f"(?i){_PERIOD_TOTAL}").any())
        if not is_category or any(other.gather(rows).has_nulls() for other in columns if other.has_nulls()):
            labels: dict[str, list[int]] = {}
            for row, text in zip(rows, texts, strict=True):
                labels.setdefault(text, []).append(row)
            yield cells, labels


@np.errstate(all="ignore")
def closing_rows(
    labels: dict[str, list[int]],
    is_total: NDArray[np.bool_],
    numbers: NDArray[np.float64],
    blanks: NDArray[np.bool_],
    strict: bool,
) -> dict[int, str]:
    """Returns the rows of those `labels` that the table shows to be totals. A label's rows go or stay together.

    `is_total` marks the rows with any other label of a total. `numbers` and `blanks` have a row for each of the
    table's. With `strict`, a running total counts only below another total.
    """
    is_entry, is_closing = ~is_total, np.zeros_like(is_total)
    for rows in labels.values():
        is_entry[rows] = False
    if not is_entry.any():
        return {}
    numbers = np.nan_to_num(numbers)
    sums, counts = np.cumsum(numbers * is_entry[:, None], axis=0), np.cumsum(is_entry)
    lacks_key = np.asarray(blanks[:, blanks[is_entry].mean(axis=0) < 0.25].any(axis=1))
    closing: dict[int, str] = {}
    for label, rows in labels.items():
        is_running = bool(re.match(f"(?i){_RUNNING_TOTAL}", label))
        shares = _shares_adding_up(numbers[rows], sums[rows], is_running)
        is_apart = lacks_key[rows].mean() > 0.5
        # A copy of the one row above it is no proof of a sum.
        n_entries = np.diff(counts[rows], prepend=0)
        can_prove = is_apart or (n_entries > 1).sum() > (n_entries == 1).sum()
        above = [row - 1 for row in rows if row]
        if is_running:
            # Below a list of years, YTD is data. So is 累计 where it recurs in full rows, as a category.
            may_close = can_prove and not strict and (is_apart or counts[rows[-1]] == counts[-1])
            adds_up = may_close and 2 * (shares >= 0.5).sum() >= max(len(shares), 1)
            is_proved = (is_apart or len(rows) == 1) and (adds_up or 2 * is_total[above].sum() > len(rows))
        else:
            is_proved = can_prove and (shares >= 0.5).any()
        # The year so far may include months that the file lacks, so its place has to tell.
        if is_proved or 2 * is_closing[above].sum() > len(rows):
            is_closing[rows] = True
            closing |= dict.fromkeys(rows, label)
    return closing


@np.errstate(all="ignore")
def _shares_adding_up(stated: NDArray[np.float64], sums: NDArray[np.float64], is_running: bool) -> NDArray[np.float64]:
    """Returns for each column in which a label states amounts the share of them that are right.

    `sums` are those of all entries above each of the label's rows.
    """
    since_last = np.diff(sums, axis=0, prepend=0)
    matches = np.isclose(stated, since_last, rtol=1e-6, atol=0)
    if is_running:
        matches |= np.isclose(np.diff(stated, axis=0, prepend=0), since_last, rtol=1e-6, atol=0) & (since_last != 0)
    n_stated = (stated != 0).sum(axis=0)
    return np.asarray((matches & (stated != 0)).sum(axis=0)[n_stated > 0] / n_stated[n_stated > 0])
