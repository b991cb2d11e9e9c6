"""Infers a column's type from its values, and warns wherever that took a guess or lost a cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from app.errors import InvalidInput, shown
from app.messages import tr
from app.tables.table import Column, ColumnType, Spelling
from app.tables.values.cells import (
    are_clean,
    clean_cells,
    few_levels,
    is_missing_word,
    map_distinct,
    misfit_rows,
    spread_sample,
)
from app.tables.values.convert import (
    BOOLEAN_WORDS,
    as_items,
    canonical,
    converted,
    lost_zones_warnings,
    natural_type,
)
from app.tables.values.date_columns import are_periods, as_dates, as_periods, as_times_of_day
from app.tables.values.dates import is_date, read_dates
from app.tables.values.labels import read_labels, without_missing_words
from app.tables.values.missing_codes import with_codes, without_codes
from app.tables.values.number_columns import as_numbers, mark_for, names_a_code, number_column, shared_unit
from app.tables.values.numbers import (
    DecimalMark,
    finite,
    is_number,
    magnitude,
    narrowed,
    plain_numbers,
)
from app.tables.values.numbers_as_dates import with_numbers_as_dates
from app.tables.values.periods import PERIOD_PARSERS
from app.tables.values.report import Report
from app.tables.values.times_of_day import looks_like_time
from app.tables.values.unix_times import may_be_hours
from app.tables.values.wording import at_rows
from app.tables.values.zones import NAIVE

_DIGIT = re.compile(r"\d")
_ADDRESS = re.compile(r"(?:(?:[01]?\d?\d|2[0-4]\d|25[0-5])\b\.?){4}")


class ColumnTyper:
    """Gives one column its declared or inferred type. `notices` collects the warnings."""

    def __init__(
        self,
        name: str,
        decimal: DecimalMark,
        day_first: bool | None,
        missing: Sequence[str] = (),
        is_typed: bool = False,
    ) -> None:
        """`missing` has the codes that the user named. In a file that `is_typed`, a label such as NA is a value."""
        self.name, self.decimal, self.day_first = name, decimal, day_first
        self._report = Report(name)
        self.notices = self._report.notices
        self._missing, self._is_typed = missing, is_typed

    def declared(self, series: pl.Series, to: ColumnType, misfits_missing: bool = False) -> Column:
        return self._with_codes(self._declared(self._canonical(series), to, misfits_missing))

    def inferred(self, series: pl.Series) -> Column:
        cells = self._canonical(series)
        return with_numbers_as_dates(self._with_codes(self._inferred(cells)), cells, self._report)

    def of_plain(self, numbers: pl.Series, cells: pl.Series) -> Column:
        """Makes the column of plain numbers that are already parsed. Whole numbers tell nothing of the decimal mark."""
        mark = self.decimal.mark if self.decimal.settled or numbers.dtype.is_float() else None
        return with_numbers_as_dates(self._with_codes(number_column(numbers, mark, self._report)), cells, self._report)

    def _canonical(self, series: pl.Series) -> pl.Series:
        return without_codes(canonical(self.name, series), self._missing)

    def _with_codes(self, column: Column) -> Column:
        """Applies the codes again, now that numbers are parsed: -1,0 is the code -1 too."""
        return with_codes(column, self._missing) if self._missing else column

    def _declared(self, values: pl.Series, to: ColumnType, misfits_missing: bool) -> Column:
        if to == "category" and values.dtype.is_numeric():
            numbers = converted(self.name, values, "number", misfits_missing=True).values
            if numbers.dtype == pl.Int64:
                return Column(self.name, to, numbers)
        if to == "datetime" and values.dtype in (pl.String, pl.Int64) and may_be_hours(values):
            detail = tr(
                "Column {name} could hold Unix times, or dates with an hour. Write its dates as 2024-01-31 08:00.",
                name=self._report.shown_name,
            )
            raise InvalidInput(detail, code="ambiguous_dates")
        mark = self.decimal.mark
        if to == "number" and values.dtype == pl.String:
            values = clean_cells(values)
            # In a column that also has 800, the k of 1.2k is a multiplier and not a unit.
            if (unit := shared_unit(spread_sample(values))) and not magnitude(plain_numbers(values, mark)):
                values = clean_cells(values.str.strip_suffix(unit))
            mark = mark_for(values, self.decimal, self._report)
        column = converted(
            self.name, values, to, decimal=mark, day_first=self.day_first, misfits_missing=misfits_missing
        )
        if values.dtype == pl.String and column.values.dtype == NAIVE:
            times = read_dates(clean_cells(values), self.day_first).times
            self.notices += lost_zones_warnings(self.name, times, column.values)
        if to == "number" and values.dtype == pl.String:
            return replace(column, spelling=Spelling(mark))
        if to in ("category", "text") and not self._is_typed:
            return replace(column, values=without_missing_words(column.values, column.values.drop_nulls().unique()))
        return column

    def _inferred(self, values: pl.Series) -> Column:
        if kind := natural_type(values):
            return Column(self.name, kind, self._tidied(values))
        levels = few_levels(values)
        cells = values if are_clean(levels) else clean_cells(values)
        sample = spread_sample(cells)
        missing = set(filter(is_missing_word, set(sample)))
        present = [text for text in sample if text not in missing]
        if sample and not present:
            present = spread_sample(cells.gather(misfit_rows(cells, cells.clear(len(cells)))))
        if column := self._parsed(cells, present):
            return column
        column, notices = read_labels(
            self.name, cells, levels if cells is values else few_levels(cells), sample, self._is_typed
        )
        self.notices += notices
        return column

    def _tidied(self, values: pl.Series) -> pl.Series:
        if not values.dtype.is_float():
            return as_items(values) if isinstance(values.dtype, pl.List) else values
        numbers = finite(values)
        if numbers.count() < values.count():
            examples = at_rows(values, values.is_infinite().arg_true())
            detail = tr(
                "Column {name} has {examples}, read as missing.", name=self._report.shown_name, examples=examples
            )
            self._report.warn("unreadable_values", detail)
        return narrowed(numbers)

    def _parsed(self, cells: pl.Series, sample: list[str]) -> Column | None:
        """Parses the column as numbers, dates or booleans, if most of it is written so."""
        counts = Counter(sample)

        def mostly(fits: Callable[[str], object]) -> bool:
            fitting = [count for text, count in counts.items() if fits(text)]
            # Many different numbers beside one common word, such as "not measured", are still numbers.
            return 2 * sum(fitting) >= max(len(sample), 1) or len(fitting) >= max(5, 0.8 * len(counts))

        if mostly(lambda text: text.lower() in BOOLEAN_WORDS):
            values = map_distinct(cells, lambda text: BOOLEAN_WORDS.get(text.lower()), pl.Boolean())
            fits = self._report.accepts_misfits(cells, values, tr("true or false"))
            return Column(self.name, "boolean", values) if fits else None
        if not _DIGIT.search("".join(counts)):
            return None
        if (parse := next(filter(mostly, PERIOD_PARSERS), None)) and are_periods(self.name, cells, list(counts), parse):
            return as_periods(cells, parse, self._report)
        if mostly(is_number) and not mostly(lambda text: bool(_ADDRESS.fullmatch(text))):
            return as_numbers(cells, self.decimal, self._report)
        # Under the name of an id, 20240305 000001 is a day and a serial number.
        if mostly(is_date) and not (names_a_code(self.name) and sample[0][:8].isdigit()):
            return as_dates(cells, self.day_first, self._report)
        if mostly(looks_like_time):
            return as_times_of_day(cells, self._report)
        if unit := shared_unit(sample):
            detail = tr(
                "Column {name} has numbers with a unit, like {value}, and stays as written. "
                "Declare it a number in `types` to read it without {unit}.",
                name=self._report.shown_name,
                value=shown(sample[0]),
                unit=shown(unit),
            )
            self._report.warn("numbers_with_units", detail)
        return None
