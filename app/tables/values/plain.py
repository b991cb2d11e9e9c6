"""Parses the columns that hold nothing but plain numbers, as most of a large table does.

Short columns are parsed many at a time, since a call to Polars takes as long to start as a thousand cells do to parse.
"""

import re
from collections.abc import Mapping
from itertools import chain

import numpy as np
import polars as pl

from app.tables.table import each_column
from app.tables.values.cells import MISSING_SIGNS, MISSING_WORDS, SPREADSHEET_ERRORS, clean_text, few_levels
from app.tables.values.numbers import CODE, DIGITS_AROUND_E, YEAR_POINT_MONTH, DecimalMark, narrowed, plain_numbers

_BATCH_CELLS = 100_000
_HEAD_ROWS = 20
_DIGIT = re.compile("[0-9]")
MISSING_WITHOUT_WARNING = (MISSING_WORDS | MISSING_SIGNS | {""}) - SPREADSHEET_ERRORS


def plain_columns(series: Mapping[str, pl.Series], decimal: DecimalMark) -> dict[str, pl.Series]:
    """Returns the values of each column of text that is certainly numbers, and needs neither cleaning nor a warning."""
    if decimal.mark == "," and not decimal.settled:
        return {}
    # A column goes with others of its kind, since integers parse faster than floats and words need no parsing.
    groups: dict[bool, list[str]] = {True: [], False: []}
    for name, cells in series.items():
        if cells.dtype == pl.String and cells.count():
            head = "".join(filter(None, cells.head(_HEAD_ROWS).to_list()))
            if not head or _DIGIT.search(head):
                groups[decimal.mark not in head].append(name)
    if not any(groups.values()):
        return {}
    n_rows = len(next(iter(series.values())))
    size = 1 + _BATCH_CELLS // n_rows
    batches = [names[start : start + size] for names in groups.values() for start in range(0, len(names), size)]

    def parse(names: list[str]) -> list[pl.Series | None]:
        return _parse(decimal.mark, [series[name] for name in names])

    parsed = each_column(parse, batches, max(map(len, batches)) * n_rows)
    return {name: values for name, values in zip(chain(*batches), chain(*parsed), strict=True) if values is not None}


def _parse(mark: str, columns: list[pl.Series]) -> list[pl.Series | None]:
    cells, n_rows = pl.concat(columns), len(columns[0])
    head = cells.head(_HEAD_ROWS)
    if len(columns) == 1 and not plain_numbers(head, mark).count():
        return [None]
    values = head.cast(pl.Int64, strict=False)
    if values.count() == head.count():
        values = cells.cast(pl.Int64, strict=False)
    if values.count() < cells.count():
        values = plain_numbers(cells, mark)
    values = values.rechunk()
    grid = values.to_numpy().reshape(len(columns), n_rows)
    lows, highs = np.fmin.reduce(grid, axis=1).tolist(), np.fmax.reduce(grid, axis=1).tolist()
    has_fractions = (grid[:, :_HEAD_ROWS] % 1 > 0).any(axis=1).tolist()
    any_padded = _has_leading_zeros(cells)
    any_with_e = values.dtype.is_float() and not all(has_fractions) and cells.str.contains_any(["e", "E"]).any()
    parsed: list[pl.Series | None] = []
    for index, (texts, low, high) in enumerate(zip(columns, lows, highs, strict=True)):
        numbers = values.slice(index * n_rows, n_rows)
        if (
            not numbers.count()
            or (numbers.count() < texts.count() and not _are_missing(texts.filter(pl.Series(np.isnan(grid[index])))))
            or (any_padded and _has_leading_zeros(texts))
            or (high >= 1e9 and texts.str.contains(CODE).any())
            or (any_with_e and not has_fractions[index] and texts.str.contains(DIGITS_AROUND_E).any())
            or (low > 1600 and high < 2200 and texts.str.contains(YEAR_POINT_MONTH).any())
        ):
            parsed.append(None)
        else:
            parsed.append(numbers if has_fractions[index] else narrowed(numbers))
    return parsed


def _has_leading_zeros(cells: pl.Series) -> bool:
    """Whether a cell starts with a zero and a digit. The colon is the character after 9."""
    return (cells >= "00").sum() > (cells >= "0:").sum()


def _are_missing(cells: pl.Series) -> bool:
    levels = few_levels(cells)
    return levels is not None and MISSING_WITHOUT_WARNING.issuperset(map(clean_text, levels))
