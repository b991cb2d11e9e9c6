"""Finds the numbers that a file writes in place of a missing value, such as -9999, and makes them null."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from app.errors import listed
from app.messages import trn
from app.schema import Notice
from app.tables.table import Column
from app.tables.values.cells import cell_text, clean_cells, null_where
from app.tables.values.numbers import magnitude, narrowed

_NINES = re.compile(r"-9+(?:\.9+)?")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_HIGHEST_CODE = -9
_MAX_CODES_IN_A_COLUMN = 3
_SAMPLE_ROWS = 10_000


def code_numbers(codes: Sequence[str]) -> list[float]:
    """Returns the values of those codes that are numbers."""
    return [float(code) for code in codes if _PLAIN_NUMBER.fullmatch(code) and math.isfinite(float(code))]


def without_codes(values: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Replaces the codes with null. Numbers are matched by value, and anything else by its text."""
    if not codes or values.dtype.is_nested() or values.dtype == pl.Binary:
        return values
    if values.dtype.is_numeric():
        is_code = np.isin(values.cast(pl.Float64).to_numpy(), code_numbers(codes))
        return narrowed(null_where(values, pl.Series(is_code)))
    return null_where(values, clean_cells(values.cast(pl.String)).is_in(list(codes)))


def with_codes(column: Column, codes: Sequence[str]) -> Column:
    """Returns the column with these codes as null, and remembers them."""
    spelling = column.spelling._replace(missing=(*column.spelling.missing, *codes))
    return replace(column, values=without_codes(column.values, codes), spelling=spelling)


def with_inferred_codes(columns: Sequence[Column]) -> tuple[list[Column], list[Notice]]:
    """Finds the table's codes, and applies each to every number column in which it cannot be a measurement."""
    columns, notices = list(columns), []
    positions = [position for position, column in enumerate(columns) if column.type == "number"]
    for _ in range(_MAX_CODES_IN_A_COLUMN):
        if not (codes := _find_codes([columns[position].values for position in positions])):
            break
        for code in codes:
            counts = {}
            for position in positions:
                before = columns[position]
                if _is_out_of_range(code, before.values):
                    columns[position] = with_codes(before, [cell_text(code)])
                    counts[before.name] = before.values.count() - columns[position].values.count()
            detail = trn(
                "Read {code} as a missing value in {n:,} cell of {names}. If it is a real value, set missing=none.",
                "Read {code} as a missing value in {n:,} cells of {names}. If it is a real value, set missing=none.",
                sum(counts.values()),
                code=cell_text(code),
                names=listed([name for name, count in counts.items() if count], 5),
            )
            notices.append(Notice(code="missing_code", detail=detail))
    return columns, notices


def _find_codes(columns: list[pl.Series]) -> list[float]:
    """Returns each minimum that repeats far below the rest of its column, and is all nines or does so in several."""
    by_minimum: dict[float, list[pl.Series]] = {}
    for values in columns:
        if isinstance(low := values.min(), int | float) and low <= _HIGHEST_CODE:
            by_minimum.setdefault(float(low), []).append(values)
    codes = []
    for low, holders in sorted(by_minimum.items()):
        is_nines = bool(_NINES.fullmatch(cell_text(low)))
        if is_nines or (low.is_integer() and len(holders) > 1):
            far = [values for values in holders if (values == low).sum() > 1 and _is_far_below(low, values, is_nines)]
            if far and (is_nines or any(_differ(far[0], values, low) for values in far[1:])):
                codes.append(low)
    return codes[:_MAX_CODES_IN_A_COLUMN]


def _differ(first: pl.Series, second: pl.Series, code: float) -> bool:
    """Whether two columns are more than copies of each other, as an amount and its net amount may be."""
    same = (first == second).filter(first != code)
    return bool(2 * same.sum() < len(same))


def _is_far_below(code: float, values: pl.Series, is_nines: bool = False) -> bool:
    rest = values.filter(values != code)
    if rest.is_empty() or magnitude(rest) > 1e100:
        return False
    lowest, sample = float(rest.to_numpy().min()), rest.gather_every(1 + len(rest) // _SAMPLE_ROWS).to_numpy()
    if lowest < 0:
        first_quartile, third_quartile = np.percentile(sample, [25, 75])
        return bool(code <= lowest * (2 if code <= -99 else 3) and lowest - code > third_quartile - first_quartile)
    # The sign alone sets the code apart here, unless the other values are as far from each other.
    steps = np.diff(np.unique(sample))
    return (is_nines and code <= -99) or bool(len(steps) and lowest - code > 3 * np.median(steps))


def _is_out_of_range(code: float, values: pl.Series) -> bool:
    return not ((values < 0) & (values != code)).any() or _is_far_below(code, values)
