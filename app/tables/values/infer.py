"""Infers a column's type from its values, and warns wherever that took a guess or lost a cell."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from app.errors import shown
from app.messages import Message, joined, tr
from app.schema import Notice
from app.tables.table import Column, ColumnType
from app.tables.values.cells import (
    MISSING_SIGNS,
    MISSING_WORDS,
    SHORT_COLUMN,
    SPREADSHEET_ERRORS,
    clean_cells,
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
    date_order_problem,
    lost_zones_warnings,
    natural_type,
)
from app.tables.values.dates import is_date, read_dates
from app.tables.values.labels import read_labels, without_missing_words
from app.tables.values.numbers import (
    OTHER_MARK,
    DecimalMark,
    finite,
    is_number,
    magnitude,
    narrowed,
    parse_number,
    plain_numbers,
    read_numbers,
)
from app.tables.values.wording import at_row, at_rows, joined_with_and
from app.tables.values.zones import NAIVE

# 007, an account number too long for a float, a telephone number.
_CODE = r"^(?:[0０][0-9０-９]+|[0-9]{16,}|\+[0-9]{10,})$"
_ADDRESS = re.compile(r"(?:(?:[01]?\d?\d|2[0-4]\d|25[0-5])\b\.?){4}")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([^\W\d_]{1,8}(?:/\w{1,4})?[²³]?|°[CF]?|[℃㎡‰])")
_DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|day)(?:$|[\W_])|日期")
_MISSING_WITHOUT_WARNING = list((MISSING_WORDS | MISSING_SIGNS) - SPREADSHEET_ERRORS)


class ColumnTyper:
    """Gives one column its declared or inferred type. `notices` collects the warnings."""

    def __init__(self, name: str, decimal: DecimalMark, day_first: bool | None) -> None:
        self.name, self.decimal, self.day_first = name, decimal, day_first
        self.notices: list[Notice] = []
        self._shown_name = shown(name)

    def declared(self, series: pl.Series, to: ColumnType, misfits_missing: bool = False) -> Column:
        values = canonical(self.name, series)
        if to == "category" and values.dtype.is_numeric():
            numbers = converted(self.name, values, "number", misfits_missing=True).values
            if numbers.dtype == pl.Int64:
                return Column(self.name, to, numbers)
        mark = self.decimal.mark
        if to == "number" and values.dtype == pl.String:
            values = clean_cells(values)
            # In a column that also has 800, the k of 1.2k is a multiplier and not a unit.
            if (unit := _shared_unit(spread_sample(values))) and not magnitude(plain_numbers(values, mark)):
                values = clean_cells(values.str.strip_suffix(unit))
            mark = self._mark_for(values)
        column = converted(
            self.name, values, to, decimal=mark, day_first=self.day_first, misfits_missing=misfits_missing
        )
        if values.dtype == pl.String and column.values.dtype == NAIVE:
            times = read_dates(clean_cells(values), self.day_first).times
            self.notices += lost_zones_warnings(self.name, times, column.values)
        if to in ("category", "text"):
            return replace(column, values=without_missing_words(column.values, column.values.drop_nulls().unique()))
        return column

    def inferred(self, series: pl.Series) -> Column:
        values = canonical(self.name, series)
        if kind := natural_type(values):
            return Column(self.name, kind, self._tidied(values))
        if column := self._plain_numbers(values):
            return column
        cells = clean_cells(values)
        sample = spread_sample(cells)
        present = [text for text in sample if not is_missing_word(text)]
        if sample and not present:
            present = spread_sample(cells.gather(misfit_rows(cells, cells.clear(len(cells)))))
        if column := self._parsed(cells, present):
            return column
        column, notices = read_labels(self.name, cells, sample)
        self.notices += notices
        return column

    def _warn(self, code: str, detail: Message) -> None:
        self.notices.append(Notice(code=code, detail=detail))

    def _tidied(self, values: pl.Series) -> pl.Series:
        if not values.dtype.is_float():
            return as_items(values) if isinstance(values.dtype, pl.List) else values
        numbers = finite(values)
        if numbers.count() < values.count():
            examples = at_rows(values, values.is_infinite().arg_true())
            detail = tr("Column {name} has {examples}, read as missing.", name=self._shown_name, examples=examples)
            self._warn("unreadable_values", detail)
        return narrowed(numbers)

    def _plain_numbers(self, cells: pl.Series) -> Column | None:
        """Parses a column of numbers that need no cleaning, which is fast. Returns None for any other column."""
        mark = self.decimal.mark
        if (mark == "," and not self.decimal.settled) or not plain_numbers(cells.head(20), mark).count():
            return None
        values = plain_numbers(cells, mark)
        if values.count() < cells.count():
            unread = clean_cells(cells.filter(values.is_null() & cells.is_not_null()).unique())
            if not unread.is_in(_MISSING_WITHOUT_WARNING).all():
                return None
        suspects = cells
        if len(cells) > SHORT_COLUMN and magnitude(values) < 1e9:
            suspects = cells.filter(cells.str.starts_with("0") & ~cells.str.starts_with(f"0{mark}"))
        if suspects.str.contains(_CODE).any():
            return None
        return self._number_column(narrowed(values))

    def _number_column(self, values: pl.Series) -> Column:
        if _DATE_NAME.search(self.name) and magnitude(values) < 60_000 and (values > 20_000).all():
            detail = tr(
                "Column {name} looks like a spreadsheet's day numbers. Format its cells as dates to get dates.",
                name=self._shown_name,
            )
            self._warn("serial_dates", detail)
        return Column(self.name, "number", values)

    def _parsed(self, cells: pl.Series, sample: list[str]) -> Column | None:
        """Parses the column as numbers, dates or booleans, if most of it is written so."""
        counts = Counter(sample)

        def mostly(fits: Callable[[str], bool]) -> bool:
            fitting = [count for text, count in counts.items() if fits(text)]
            # Many different numbers beside one common word, such as "not measured", are still numbers.
            return 2 * sum(fitting) >= max(len(sample), 1) or len(fitting) >= max(5, 0.8 * len(counts))

        if mostly(lambda text: text.lower() in BOOLEAN_WORDS):
            values = map_distinct(cells, lambda text: BOOLEAN_WORDS.get(text.lower()), pl.Boolean())
            fits = self._accepts_misfits(cells, values, tr("true or false"))
            return Column(self.name, "boolean", values) if fits else None
        if mostly(is_number) and not mostly(lambda text: bool(_ADDRESS.fullmatch(text))):
            return self._numbers(cells)
        if mostly(is_date):
            return self._dates(cells)
        if unit := _shared_unit(sample):
            detail = tr(
                "Column {name} has numbers with a unit, like {value}, and stays as written. "
                "Declare it a number in types to read it without {unit}.",
                name=self._shown_name,
                value=shown(sample[0]),
                unit=shown(unit),
            )
            self._warn("numbers_with_units", detail)
        return None

    def _numbers(self, cells: pl.Series) -> Column | None:
        codes = cells.str.contains(_CODE)
        # One long whole number among fractions is a large amount.
        if codes.any() and (cells.filter(codes).str.contains("^[0０]").any() or not cells.str.contains("[.,]").any()):
            if cells.str.contains(r"^-?[0-9]+[.,][0-9]+$").any():
                detail = tr(
                    "Column {name} stays as written, to keep the digits of {examples}.",
                    name=self._shown_name,
                    examples=at_rows(cells, codes.arg_true()),
                )
                self._warn("mixed_values", detail)
            return None
        values, units, accounting = read_numbers(cells, self._mark_for(cells))
        if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
            signs = [shown(unit) if unit else tr("no sign") for unit in sorted(units)]
            detail = tr(
                "Column {name} has numbers with {signs}, and stays as written. Write them in one unit.",
                name=self._shown_name,
                signs=joined_with_and(signs),
            )
            self._warn("mixed_values", detail)
            return None
        if not self._accepts_misfits(cells, values, tr("numbers")):
            return None
        if (unit := max(units)) == "%":
            detail = tr("Column {name} was read as numbers, as fractions: 12% is 0.12.", name=self._shown_name)
            self._warn("numbers_with_units", detail)
        elif unit:
            detail = tr("Column {name} was read as numbers, without {unit}.", name=self._shown_name, unit=shown(unit))
            self._warn("numbers_with_units", detail)
        if accounting:
            detail = tr(
                "Column {name} has numbers like (12) or 12-, which were read as negative.", name=self._shown_name
            )
            self._warn("accounting_negatives", detail)
        return self._number_column(values)

    def _mark_for(self, cells: pl.Series) -> str:
        """Returns the file's decimal mark, unless only the other one fits this column."""
        mark, other = self.decimal.mark, OTHER_MARK[self.decimal.mark]
        if self.decimal.fixed and self.decimal.settled:
            return mark
        marked = cells.filter(
            cells.str.contains("[,，]" if mark == "." else "[.,]" if not self.decimal.settled else "[.]")
        )
        if marked.is_empty():
            return mark
        fitting = {each: read_numbers(cells, each).values.count() for each in OTHER_MARK}
        if fitting[other] > fitting[mark] and self.decimal.fixed:
            detail = tr(
                "Column {name} has numbers written with '{mark}'. To read them, send decimal={mark}",
                name=self._shown_name,
                mark=other,
            )
            self._warn("decimal_mark", detail)
        elif fitting[other] > fitting[mark]:
            if self.decimal.settled:
                detail = tr(
                    "Column {name} was read with '{mark}' as its decimal mark, unlike the other columns.",
                    name=self._shown_name,
                    mark=other,
                )
                self._warn("decimal_mark", detail)
            return other
        number = parse_number(marked[0], mark)
        if number and fitting[other] == fitting[mark] and not (self.decimal.settled and mark == ","):
            detail = tr(
                "Column {name} has {example}, which was read as {number:.15g}. "
                "If the decimal mark is '{mark}', send the file with decimal={mark}",
                name=self._shown_name,
                example=at_row((cells == marked[0]).arg_true()[0], marked[0]),
                number=number.value,
                mark=other,
            )
            self._warn("ambiguous_numbers", detail)
        return mark

    def _dates(self, cells: pl.Series) -> Column | None:
        dates = read_dates(cells, self.day_first)
        if problem := date_order_problem(self.name, cells, dates):
            self._warn("ambiguous_dates", joined([problem, tr("The column stays as written.")]))
            return None
        if not self._accepts_misfits(cells, dates.values, tr("dates")):
            return None
        if (row := dates.short_year_row) is not None:
            detail = tr(
                "Column {name} has {example}, which was read as {date}. "
                "If the year comes first, write it with four digits; day_first confirms this reading.",
                name=self._shown_name,
                example=at_row(row, cells[row]),
                date=str(dates.values[row]),
            )
            self._warn("two_digit_years", detail)
        values = dates.times.zoned()
        self.notices += lost_zones_warnings(self.name, dates.times, values)
        return Column(self.name, "datetime", values, day_first=dates.day_first)

    def _accepts_misfits(self, cells: pl.Series, values: pl.Series, kind: Message) -> bool:
        """Whether so few cells failed to parse that they can be read as missing. Warns of them either way."""
        if values.count() == cells.count():
            return True
        rows = misfit_rows(cells, values)
        few = len(rows) <= max(values.count() / 50, min(2, values.count() / 4)) and cells.gather(rows).n_unique() <= 10
        if not few:
            detail = tr(
                "Column {name} is mostly {kind} but stays as written, because of {examples}. "
                'Correct those cells, or make them gaps with a cast step and "misfits": "missing".',
                name=self._shown_name,
                kind=kind,
                examples=at_rows(cells, rows),
            )
            self._warn("mixed_values", detail)
            return False
        if len(rows):
            detail = tr(
                "Column {name} holds {kind}, except for {examples}, read as missing. "
                "To keep every cell as written, declare it a category in types.",
                name=self._shown_name,
                kind=kind,
                examples=at_rows(cells, rows),
            )
            self._warn("unreadable_values", detail)
        if len(errors := cells.is_in(list(SPREADSHEET_ERRORS)).arg_true()):
            detail = tr(
                "Column {name} has the spreadsheet error {examples}, read as missing.",
                name=self._shown_name,
                examples=at_rows(cells, errors),
            )
            self._warn("unreadable_values", detail)
        return True


def _shared_unit(sample: list[str]) -> str | None:
    """Returns the unit that follows most of the values, as in 12 kg."""
    units = Counter(match[1] for text in sample if (match := _WITH_UNIT.fullmatch(text)))
    return next((unit for unit, count in units.items() if 2 * count > len(sample)), None)
