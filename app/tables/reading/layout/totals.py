"""Finds the rows of a table that total other rows. A label alone is not enough: Total is also a company."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from app.messages import tr
from app.schema import Notice
from app.tables.reading.layout.block import kind_of
from app.tables.reading.layout.ledger import closing_labels, closing_rows, rows_matching
from app.tables.table import Column
from app.tables.values.cells import clean_cells, clean_text, spread_sample
from app.tables.values.numbers import find_decimal_mark, read_numbers
from app.tables.values.wording import at_row

_SUBTOTAL = r"sub[ -]?totals?|小\s*[计計]"
_CERTAIN = rf"{_SUBTOTAL}|grand totals?|[合总總共]\s*[计計](?:金[额額])?"
_BARE = rf"{_CERTAIN}|totals?|totale|totaal|summe|(?:ins)?gesamt|итого|всего|[汇匯][总總]|[总總]和"
_SCOPE = r"(?:[全本]?(?:班级?|年级|校)|各科|总|(?:class|overall|group) )?"
_MEAN = rf"{_SCOPE}(?:average|mean|avg|[日月年]?平均(?:[值数分]|成绩)?|均[值分])(?: (?:score|mark))?"
_EXTREME = rf"{_SCOPE}(?:最[高低大小][值分]|(?:high|low)est (?:score|mark))"
_TALLY = r"(?:不?[及合]格|优[秀良]|良好|达标|[低高满得]分|[参实应缺]考)(?:率|人数)|(?:pass|fail) rate"
_COUNT = r"count|(?:row|record) count|[人件笔筆条][数數]|计数"
_ALSO_A_NAME = r"min|max|sd|std"
_SPREAD = r"standard deviation|st(?:d\.? ?)?dev|标准差|方差|极差"
_STATISTIC = rf"{_MEAN}|{_COUNT}|{_ALSO_A_NAME}|{_EXTREME}|{_TALLY}|{_SPREAD}|median|minimum|maximum|中位数|众数"
# Both Python and Polars read these patterns.
_TOTAL = rf"(?:{_BARE})(?:[ (（:：].{{0,30}})?|.{{1,30}}(?: (?:sub)?totals?|[合总總小][计計]|汇总)"
_LABEL = rf"(?i)^\s*(?:{_TOTAL}|{_STATISTIC}|sum|all|overall|全[国國省市部])\s*[:：]?\s*$"
_LABEL_COLUMNS, _NUMBER_COLUMNS = 3, 50


def is_total_label(text: str) -> bool:
    return _is(_BARE, text)


def _is(pattern: str, label: str) -> bool:
    return bool(re.fullmatch(rf"(?i)(?:{pattern})\s*[:：]?", label))


def find_totals(columns: Sequence[pl.Series], decimal: str | None, strict: bool) -> dict[int, str]:
    """Returns the label of each row that is evidently a total, by its index.

    With `strict`, for rows that each need an answer, only a word for `total` counts, and never by itself.
    """
    closing: dict[int, str] = {}
    for cells, labels in closing_labels(columns):
        is_total = cells.str.contains(rf"(?i)^\s*(?:{_TOTAL})\s*[:：]?\s*$").fill_null(False).to_numpy()
        numbers = np.array(_numbers(columns, decimal)[1]).reshape(-1, len(cells)).T
        blanks = np.column_stack([each.is_null().to_numpy() for each in columns[:_NUMBER_COLUMNS]])
        closing |= closing_rows(labels, is_total, numbers, blanks, strict)
    if not closing:
        return _labelled_totals(columns, decimal, strict)
    rest = np.delete(np.arange(len(columns[0])), list(closing))
    others = _labelled_totals([cells.gather(rest) for cells in columns[:_NUMBER_COLUMNS]], decimal, strict)
    return dict(sorted((closing | {int(rest[row]): label for row, label in others.items()}).items()))


def _numbers(columns: Sequence[pl.Series], decimal: str | None) -> tuple[list[bool], list[NDArray[np.float64]]]:
    """Returns whether each column is mostly values, and the numbers of those that are."""
    columns = [cells.cast(pl.String) for cells in columns[:_NUMBER_COLUMNS]]
    kinds = [_is_mostly_values(cells) for cells in columns]
    values = [clean_cells(cells) for cells, is_values in zip(columns, kinds, strict=True) if is_values]
    mark = find_decimal_mark(map(spread_sample, values), decimal).mark
    return kinds, [read_numbers(cells, mark).values.cast(pl.Float64).to_numpy() for cells in values]


def _labelled_totals(columns: Sequence[pl.Series], decimal: str | None, strict: bool) -> dict[int, str]:
    """Finds the totals and statistics of a table that has no closing rows of a ledger."""
    n_rows, labels = len(columns[0]), _labelled_rows(columns)
    if not strict and n_rows > 4 and _is_unusual_blank(columns[0], n_rows - 1):
        labels.setdefault(n_rows - 1, (0, ""))
    # Tallies such as 及格人数 may be all that a table lists above its total.
    if not labels or n_rows < 3 or sum(not _is(_TALLY, label) for _, label in labels.values()) > 0.6 * n_rows:
        return {}
    columns = [cells.cast(pl.String) for cells in columns[:_NUMBER_COLUMNS]]
    rows, (kinds, numbers) = sorted(labels), _numbers(columns, decimal)
    foot = _foot(columns[0], rows)
    n_others = np.median([int(np.count_nonzero(np.nan_to_num(each))) for each in numbers] or [0]) - len(rows)
    as_sum, as_mean = _share_matching(np.array(numbers).reshape(len(numbers), n_rows).T, rows)
    totals = {}
    for position, row in enumerate(rows):
        at, label = labels[row]
        is_last = n_rows - row == len(rows) - position
        leads = not any(clean_text(cells[row] or "") for cells in columns[:at])
        is_sparse = any(_is_unusual_blank(cells, row, len(rows)) for cells in columns[:_NUMBER_COLUMNS])
        if _is(_TOTAL, label):
            is_certain = _is(_CERTAIN, label)
            is_odd = is_sparse and _is(_BARE, label) and (is_certain or not _is_within_range(numbers, row))
            # Colgate Total may equal the rows above it by chance. A group's total is not the only one.
            adds_up = as_sum[position] >= 1 / 3 and (len(rows) > 1 or is_last or row == 0 or _is(_BARE, label))
            is_total = adds_up or (leads and (kinds[at] or is_odd or (is_last and is_certain and not strict)))
        elif strict or not leads:
            is_total = False
        elif _is(_STATISTIC, label):
            is_mean = as_mean[position] > 0.5 and _is(_MEAN, label)
            is_count = _is(_COUNT, label) and n_rows - len(rows) in {values[row] for values in numbers}
            is_keyless = at > 0 and not _is(_ALSO_A_NAME, label)
            is_right = is_mean or (is_last and _is(_EXTREME, label) and _is_extreme(numbers, row, rows))
            is_computed = is_count or (is_sparse and (is_keyless or is_right)) or (is_right and n_others > 7)
            # Below the last row with a key, a row of an unknown kind does not hide the statistics above it.
            is_total = (is_keyless and row in foot) or (is_last and (kinds[at] or is_computed or row - 1 in totals))
        else:
            is_total = (is_last or row == 0) and as_sum[position] > 0.5 and n_others > 3
        if is_total:
            totals[row] = label
    return totals


def _labelled_rows(columns: Sequence[pl.Series]) -> dict[int, tuple[int, str]]:
    """Returns the column and the text of each label that may mark a total, by row."""
    labels: dict[int, tuple[int, str]] = {}
    for at, cells in reversed(list(enumerate(columns[:_LABEL_COLUMNS]))):
        if not len(rows := rows_matching(cells, _LABEL)):
            continue
        texts = clean_cells(cells.gather(rows))
        # A label that recurs in full rows is a category, as Total is beside Male and Female.
        counts = texts.is_unique() | texts.str.contains(f"(?i){_SUBTOTAL}")
        for other in columns[:_NUMBER_COLUMNS]:
            if other.null_count() <= len(rows):
                counts |= other.gather(rows).is_null() & texts.str.contains(f"(?i){_BARE}")
        labels |= {row: (at, text) for row, text in zip(rows.filter(counts), texts.filter(counts), strict=True)}
    return labels


def _foot(keys: pl.Series, labelled: list[int]) -> range:
    """Returns the last rows, if they alone have no key and at least half of them have a label."""
    foot = range(keys.count(), len(keys))
    is_foot = not keys.head(foot.start).has_nulls() and 2 * sum(row in foot for row in labelled) >= len(foot)
    return foot if is_foot else range(0)


def _is_unusual_blank(cells: pl.Series, row: int, most: int = 1) -> bool:
    return cells[row] is None and cells.null_count() <= most


def _is_within_range(numbers: list[NDArray[np.float64]], row: int) -> bool:
    """Whether the row has numbers, and each is no larger than some other of its column."""
    sizes = [np.abs(values) for values in numbers if not np.isnan(values[row])]
    return bool(sizes) and all(np.count_nonzero(values >= values[row]) > 1 for values in sizes)


def _is_extreme(numbers: list[NDArray[np.float64]], row: int, labelled: list[int]) -> bool:
    """Whether most of the row's numbers are the largest or the smallest of the rows without a label."""
    pairs = [(values[row], np.delete(values, labelled)) for values in numbers if not np.isnan(values[row])]
    ends = [value in (np.fmin.reduce(rest), np.fmax.reduce(rest)) for value, rest in pairs if len(rest)]
    return 2 * sum(ends) > len(ends)


def _is_mostly_values(cells: pl.Series) -> bool:
    kinds = [kind for kind in map(kind_of, spread_sample(cells, 50)) if kind != "missing"]
    return 3 * (kinds.count("number") + kinds.count("date")) >= 2 * len(kinds) > 0


@np.errstate(all="ignore")
def _share_matching(numbers: NDArray[np.float64], rows: list[int]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Returns for each of `rows` the share of its numbers that are sums, and the share that are means.

    A sum is of all other rows, or of those up to the nearest of `rows` above or below.
    """
    stated = np.nan_to_num(numbers[rows])
    numbers[rows] = np.nan
    sums = np.vstack([np.zeros(numbers.shape[1]), np.nancumsum(numbers, axis=0)])
    bounds = np.array([-1, *rows, len(numbers)])
    parts = sums[bounds[1:]] - sums[bounds[:-1] + 1]
    parts[np.diff(bounds) < 2] = np.nan

    def share(values: NDArray[np.float64], tolerance: float) -> NDArray[np.float64]:
        matches = np.isclose(stated, values, rtol=tolerance, atol=0) & (stated != 0)
        return np.asarray(matches.sum(axis=1) / np.maximum((stated != 0).sum(axis=1), 1))

    # Published figures are rounded, each by itself.
    as_sum = np.max([share(values, 1e-3) for values in (sums[-1], parts[:-1], parts[1:])], axis=0)
    return as_sum, share(sums[-1] / np.isfinite(numbers).sum(axis=0), 5e-3)


def doubtful_total_warnings(raw: Sequence[pl.Series], columns: Sequence[Column]) -> list[Notice]:
    """Warns of a last row that was kept, but has the label or the numbers of a total."""
    row = len(raw[0]) - 1
    for cells in raw[:_LABEL_COLUMNS]:
        label = cells[row]
        is_label = isinstance(label, str) and _is(f"{_BARE}|{_STATISTIC}|sum", clean_text(label))
        if row > 1 and is_label and (cells == label).sum() == 1:
            evidence = tr("it has {example}", example=at_row(row, clean_text(label)))
            break
    else:
        numbers = [column.values.cast(pl.Float64) for column in columns[:_NUMBER_COLUMNS] if column.type == "number"]
        sums = [values for values in numbers if values[row] and abs(values.sum() / values[row] - 2) < 1e-9]
        if row < 4 or 2 * len(sums) <= len(numbers) or all((values != 0).sum() < 4 for values in sums):
            return []
        evidence = tr("its last row holds the sums of the rows above")
    detail = tr(
        "The table may end in a totals row: {evidence}. It was kept. If it is not data, remove it before you train.",
        evidence=evidence,
    )
    return [Notice(code="totals_row", detail=detail)]
