"""Works out a column's type from its values, and says wherever that took a guess or lost a cell."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from app.errors import shown
from app.schema import Notice
from app.tables.table import Column, ColumnType
from app.tables.values.cells import (
    GAP_SIGNS,
    GAP_WORDS,
    SHORT,
    SPREADSHEET_ERRORS,
    at_row,
    at_rows,
    by_distinct,
    clean_cells,
    is_missing_word,
    misfit_rows,
    spread_sample,
)
from app.tables.values.convert import as_items, canonical, converted, date_order_trouble, natural_type
from app.tables.values.dates import is_date, read_dates
from app.tables.values.labels import read_labels, without_gap_words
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

# 007, an account number too long for a float, a telephone number.
_CODE = r"^(?:[0０][0-9０-９]+|[0-9]{16,}|\+[0-9]{10,})$"
_ADDRESS = re.compile(r"(?:(?:[01]?\d?\d|2[0-4]\d|25[0-5])\b\.?){4}")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([^\W\d_]{1,8}(?:/\w{1,4})?[²³]?|°[CF]?|[℃㎡‰])")
_DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|day)(?:$|[\W_])|日期")
_QUIET_GAPS = list((GAP_WORDS | GAP_SIGNS) - SPREADSHEET_ERRORS)
_BOOLEANS = {"true": True, "false": False}


class Typing:
    """The typing of one column. `notices` collects what its sender should know."""

    def __init__(self, name: str, decimal: DecimalMark, day_first: bool | None) -> None:
        self.name, self.decimal, self.day_first = name, decimal, day_first
        self.notices: list[Notice] = []

    def declared(self, series: pl.Series, to: ColumnType, misfits_missing: bool = False) -> Column:
        values = canonical(self.name, series)
        if to == "category" and values.dtype.is_numeric():
            numbers = converted(self.name, values, "number", misfits_missing=True).values
            if numbers.dtype == pl.Int64:
                return Column(self.name, to, numbers)
        mark = self.decimal.mark
        if to == "number" and values.dtype == pl.String:
            values = clean_cells(values)
            # Beside 800, the k of 1.2k is no mere unit.
            if (unit := _shared_unit(spread_sample(values))) and not magnitude(plain_numbers(values, mark)):
                values = clean_cells(values.str.strip_suffix(unit))
            mark = self._mark_for(values)
        column = converted(
            self.name, values, to, decimal=mark, day_first=self.day_first, misfits_missing=misfits_missing
        )
        if to in ("category", "text"):
            return replace(column, values=without_gap_words(column.values, column.values.drop_nulls().unique()))
        return column

    def inferred(self, series: pl.Series) -> Column:
        values = canonical(self.name, series)
        if kind := natural_type(values):
            return Column(self.name, kind, self._tidied(values))
        if column := self._plain_numbers(values):
            return column
        cells = clean_cells(values)
        sample = spread_sample(cells)
        telling = [text for text in sample if not is_missing_word(text)]
        if sample and not telling:
            telling = spread_sample(cells.gather(misfit_rows(cells, cells.clear(len(cells)))))
        if column := self._values(cells, telling):
            return column
        column, notices = read_labels(self.name, cells, sample)
        self.notices += notices
        return column

    def _note(self, code: str, detail: str) -> None:
        self.notices.append(Notice(code=code, detail=f"Column {shown(self.name)} {detail}"))

    def _tidied(self, values: pl.Series) -> pl.Series:
        if not values.dtype.is_float():
            return as_items(values) if isinstance(values.dtype, pl.List) else values
        numbers = finite(values)
        if numbers.count() < values.count():
            self._note("unreadable_values", f"has {at_rows(values, values.is_infinite().arg_true())}, read as missing.")
        return narrowed(numbers)

    def _plain_numbers(self, cells: pl.Series) -> Column | None:
        """The quick way for most columns, which need no cleaning."""
        mark = self.decimal.mark
        if (mark == "," and not self.decimal.settled) or not plain_numbers(cells.head(20), mark).count():
            return None
        values = plain_numbers(cells, mark)
        if values.count() < cells.count():
            unread = clean_cells(cells.filter(values.is_null() & cells.is_not_null()).unique())
            if not unread.is_in(_QUIET_GAPS).all():
                return None
        suspects = cells
        if len(cells) > SHORT and magnitude(values) < 1e9:
            suspects = cells.filter(cells.str.starts_with("0") & ~cells.str.starts_with(f"0{mark}"))
        if suspects.str.contains(_CODE).any():
            return None
        return self._number_column(narrowed(values))

    def _number_column(self, values: pl.Series) -> Column:
        if _DATE_NAME.search(self.name) and magnitude(values) < 60_000 and (values > 20_000).all():
            self._note(
                "serial_dates", "looks like a spreadsheet's day numbers. Format its cells as dates to get dates."
            )
        return Column(self.name, "number", values)

    def _values(self, cells: pl.Series, sample: list[str]) -> Column | None:
        """The column as numbers, dates or booleans, if most of it is written so."""
        counts = Counter(sample)

        def mostly(fits: Callable[[str], bool]) -> bool:
            fitting = [count for text, count in counts.items() if fits(text)]
            # Many different numbers beside one common word, such as "not measured", are still numbers.
            return 2 * sum(fitting) >= max(len(sample), 1) or len(fitting) >= max(5, 0.8 * len(counts))

        if mostly(lambda text: text.lower() in _BOOLEANS):
            values = by_distinct(cells, lambda text: _BOOLEANS.get(text.lower()), pl.Boolean())
            fits = self._strays_are_few(cells, values, "true or false")
            return Column(self.name, "boolean", values) if fits else None
        if mostly(is_number) and not mostly(lambda text: bool(_ADDRESS.fullmatch(text))):
            return self._numbers(cells)
        if mostly(is_date):
            return self._dates(cells)
        if unit := _shared_unit(sample):
            self._note(
                "numbers_with_units",
                f"has numbers with a unit, like {shown(sample[0])}, and stays as written. "
                f"Declare it a number in types to read it without {shown(unit)}.",
            )
        return None

    def _numbers(self, cells: pl.Series) -> Column | None:
        codes = cells.str.contains(_CODE)
        # One long whole number among fractions is a large amount.
        if codes.any() and (cells.filter(codes).str.contains("^[0０]").any() or not cells.str.contains("[.,]").any()):
            if cells.str.contains(r"^-?[0-9]+[.,][0-9]+$").any():
                self._note(
                    "mixed_values", f"stays as written, to keep the digits of {at_rows(cells, codes.arg_true())}."
                )
            return None
        values, units, accounting = read_numbers(cells, self._mark_for(cells))
        if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
            signs = " and ".join(shown(unit) if unit else "no sign" for unit in sorted(units))
            self._note("mixed_values", f"has numbers with {signs}, and stays as written. Write them in one unit.")
            return None
        if not self._strays_are_few(cells, values, "numbers"):
            return None
        if unit := max(units):
            reading = "as fractions: 12% is 0.12" if unit == "%" else f"without {shown(unit)}"
            self._note("numbers_with_units", f"was read as numbers, {reading}.")
        if accounting:
            self._note("accounting_negatives", "has numbers like (12) or 12-, which were read as negative.")
        return self._number_column(values)

    def _mark_for(self, cells: pl.Series) -> str:
        """The file's decimal mark, unless only the other one fits this column."""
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
            self._note("decimal_mark", f"has numbers written with {other!r}. To read them, send decimal={other}")
        elif fitting[other] > fitting[mark]:
            if self.decimal.settled:
                self._note("decimal_mark", f"was read with {other!r} as its decimal mark, unlike the other columns.")
            return other
        number = parse_number(marked[0], mark)
        if number and fitting[other] == fitting[mark] and not (self.decimal.settled and mark == ","):
            self._note(
                "ambiguous_numbers",
                f"has {at_row((cells == marked[0]).arg_true()[0], marked[0])}, which was read as {number.value:.15g}. "
                f"If the decimal mark is {other!r}, send the file with decimal={other}",
            )
        return mark

    def _dates(self, cells: pl.Series) -> Column | None:
        dates = read_dates(cells, self.day_first)
        if trouble := date_order_trouble(self.name, cells, dates):
            self.notices.append(Notice(code="ambiguous_dates", detail=f"{trouble} The column stays as written."))
            return None
        if not self._strays_are_few(cells, dates.values, "dates"):
            return None
        if (row := dates.short_year_row) is not None:
            self._note(
                "two_digit_years",
                f"has {at_row(row, cells[row])}, which was read as {dates.values[row]}. "
                "If the year comes first, write it with four digits; day_first confirms this reading.",
            )
        return Column(self.name, "datetime", dates.values, day_first=dates.day_first)

    def _strays_are_few(self, cells: pl.Series, values: pl.Series, kind: str) -> bool:
        """A few cells that do not fit become gaps. More of them mean that the column is something else."""
        if values.count() == cells.count():
            return True
        rows = misfit_rows(cells, values)
        few = len(rows) <= max(values.count() / 50, min(2, values.count() / 4)) and cells.gather(rows).n_unique() <= 10
        if not few:
            self._note(
                "mixed_values",
                f"is mostly {kind} but stays as written, because of {at_rows(cells, rows)}. "
                'Correct those cells, or make them gaps with a cast step and "misfits": "missing".',
            )
            return False
        if len(rows):
            self._note(
                "unreadable_values",
                f"holds {kind}, except for {at_rows(cells, rows)}, read as missing. "
                "To keep every cell as written, declare it a category in types.",
            )
        if len(errors := cells.is_in(list(SPREADSHEET_ERRORS)).arg_true()):
            self._note("unreadable_values", f"has the spreadsheet error {at_rows(cells, errors)}, read as missing.")
        return True


def _shared_unit(sample: list[str]) -> str | None:
    """The unit behind most of the values, as in 12 kg."""
    units = Counter(match[1] for text in sample if (match := _WITH_UNIT.fullmatch(text)))
    return next((unit for unit, count in units.items() if 2 * count > len(sample)), None)
