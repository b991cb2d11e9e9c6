"""How a model's training table was written, so that the rows it is asked about are read in the same way."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

import polars as pl

from app.ml.features.feature import as_floats
from app.ml.stored import Stored
from app.tables.table import Column, Table
from app.tables.values.convert import as_text
from app.tables.values.dates import last_day_of_short_years
from app.tables.values.missing_codes import code_numbers, without_codes
from app.tables.values.numbers import OTHER_MARK, read_numbers

_EPOCH = date(1970, 1, 1)
_CALENDAR_DAYS = (date.min - _EPOCH).days, (date.max - _EPOCH).days


class ColumnSpelling(Stored):
    decimal: Literal[".", ","] | None = None
    missing: list[str] = []  # noqa: RUF012
    """The codes that stood for a missing value."""
    span: tuple[float, float] | None = None
    """The least and greatest value of a number, or of a datetime in days since 1970."""

    @cached_property
    def coded_cells(self) -> frozenset[str | float]:
        """The JSON cells that stand for a missing value."""
        return frozenset([*self.missing, *code_numbers(self.missing)])

    def with_codes(self, codes: Sequence[str]) -> "ColumnSpelling":
        return ColumnSpelling(decimal=self.decimal, missing=list(codes), span=self.span)

    def decimal_for(self, cells: pl.Series) -> str | None:
        """Returns the training file's mark, unless the cells speak for the other one.

        They do if it reads more of them. Programs write a point whatever the locale, so a point also wins if it brings
        more of them near the training values.
        """
        if self.decimal is None or self.span is None:
            return self.decimal
        if not cells.str.contains("," if self.decimal == "." else "[.,]").any():
            return self.decimal
        low, high, texts = *self.span, as_text(cells)

        def fit(mark: str) -> tuple[int, int]:
            values = read_numbers(texts, mark).values.cast(pl.Float64)
            is_near = (values >= 2 * low - high) & (values <= 2 * high - low)
            return values.count(), int(is_near.sum()) if self.decimal == "," else 0

        return max((self.decimal, OTHER_MARK[self.decimal]), key=fit)

    def last_day(self, name: str) -> date | None:
        """Returns the last day that a two-digit year can stand for."""
        if self.span is None:
            return None
        first, last = (
            _EPOCH + timedelta(min(max(int(days), _CALENDAR_DAYS[0]), _CALENDAR_DAYS[1])) for days in self.span
        )
        return max(last, last_day_of_short_years(name, first))


def spellings_of(table: Table) -> dict[str, ColumnSpelling]:
    """Describes each column whose cells could be read in more than one way."""
    names = [name for name, kind in table.types.items() if name in table.spellings or kind == "datetime"]
    return {name: _spelling_of(table.described(name)) for name in names}


def _spelling_of(column: Column) -> ColumnSpelling:
    values, span = column.values, None
    if column.type in ("number", "datetime") and values.count():
        floats = as_floats(values)
        span = floats.min(), floats.max()
    # A merge or a fill step may have brought a code back as a value.
    codes = [code for code in column.spelling.missing if without_codes(values, [code]).count() == values.count()]
    return ColumnSpelling.model_validate({"decimal": column.spelling.decimal, "missing": codes, "span": span})
