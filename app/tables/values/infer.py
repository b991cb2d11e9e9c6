"""Infers a column's type from its values, and warns wherever that took a guess or lost a cell."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from app.errors import shown
from app.messages import Message, joined, tr
from app.schema import Notice
from app.tables.table import Column, ColumnType, Spelling
from app.tables.values.cells import (
    SPREADSHEET_ERRORS,
    are_clean,
    clean_cells,
    few_levels,
    is_missing_word,
    map_distinct,
    misfit_rows,
    null_where,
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
from app.tables.values.dates import is_date, parse_month, read_dates, with_likely_century
from app.tables.values.labels import read_labels, without_missing_words
from app.tables.values.missing_codes import with_codes, without_codes
from app.tables.values.numbers import (
    CODE,
    OTHER_MARK,
    YEAR_POINT_MONTH,
    DecimalMark,
    finite,
    is_number,
    magnitude,
    narrowed,
    parse_number,
    plain_numbers,
    read_numbers,
)
from app.tables.values.times_of_day import hours_of, looks_like_time
from app.tables.values.wording import at_row, at_rows, joined_with_and
from app.tables.values.zones import NAIVE

_PADDED_CODE = r"^0[0-9]+[.,][0-9]+$"
# PC 17599, C536379, 85123A, but not 12K or 5 kg.
_LETTERED_CODE = (
    r"^(?:[A-Z][A-Za-z]?[A-Z0-9./_-]*[A-Za-z./]* ?(?:[0-9.]+ )?[0-9][A-Z0-9.-]*|[a-z][0-9]+|[0-9]{4,}[A-Z]{1,2})$"
)
_DIGIT = re.compile(r"\d")
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_ADDRESS = re.compile(r"(?:(?:[01]?\d?\d|2[0-4]\d|25[0-5])\b\.?){4}")
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([^\W\d_]{1,8}(?:/\w{1,4})?[²³]?|°[CF]?|[℃㎡‰])")
_DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|day)(?:$|[\W_])|日期")
_CODE_NAME = re.compile(r"(?:(?i:(?:^|[\W_])(?:id|code)|[\W_]no)|[a-z](?:Id|ID|No|Code))\.?$|编号|编码|代码|单号")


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
        self.notices: list[Notice] = []
        self._missing, self._is_typed = missing, is_typed

    def declared(self, series: pl.Series, to: ColumnType, misfits_missing: bool = False) -> Column:
        return self._with_codes(self._declared(self._canonical(series), to, misfits_missing))

    def inferred(self, series: pl.Series) -> Column:
        return self._with_codes(self._inferred(self._canonical(series)))

    def of_plain(self, numbers: pl.Series) -> Column:
        """Makes the column of numbers that `plain_columns` parsed. Whole numbers tell nothing of the decimal mark."""
        mark = self.decimal.mark if self.decimal.settled or numbers.dtype.is_float() else None
        return self._with_codes(self._number_column(numbers, mark))

    @cached_property
    def _shown_name(self) -> str:
        return shown(self.name)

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

    def _number_column(self, values: pl.Series, mark: str | None) -> Column:
        if _DATE_NAME.search(self.name) and magnitude(values) < 60_000 and (values > 20_000).all():
            detail = tr(
                "Column {name} looks like a spreadsheet's day numbers. Format its cells as dates to get dates.",
                name=self._shown_name,
            )
            self._warn("serial_dates", detail)
        return Column(self.name, "number", values, spelling=Spelling(mark))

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
        if not _DIGIT.search("".join(counts)):
            return None
        if mostly(lambda text: parse_month(text) is not None) and _are_months(cells, list(counts)):
            values = map_distinct(cells, parse_month, pl.Date())
            return Column(self.name, "datetime", values) if self._accepts_misfits(cells, values, tr("dates")) else None
        if mostly(is_number) and not mostly(lambda text: bool(_ADDRESS.fullmatch(text))):
            return self._numbers(cells)
        if mostly(is_date):
            return self._dates(cells)
        if mostly(looks_like_time):
            return self._times_of_day(cells)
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
        codes = cells.str.contains(CODE)
        # Codes have no sign, but measurements that are padded to one width may.
        if not cells.str.contains(r"^[-+][0-9]").any():
            codes |= cells.str.contains(_PADDED_CODE)
        # One long whole number among fractions is a large amount.
        if codes.any() and (cells.filter(codes).str.contains("^[0０]").any() or not cells.str.contains("[.,]").any()):
            if cells.str.contains(r"^-?[0-9]+[.,][0-9]+$").any():
                detail = tr(
                    "Column {name} stays as written, to keep the digits of {examples}. "
                    "If these are amounts, declare it a number in types.",
                    name=self._shown_name,
                    examples=at_rows(cells, codes.arg_true()),
                )
                self._warn("mixed_values", detail)
            return None
        mark = self._mark_for(cells)
        values, units, accounting = read_numbers(cells, mark)
        if _has_lettered_codes(self.name, cells, values):
            return None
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
        return self._number_column(values, mark)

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
        dates = dates._replace(values=with_likely_century(self.name, cells, dates.values))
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

    def _times_of_day(self, cells: pl.Series) -> Column | None:
        hours = hours_of(cells)
        # 45:10 shows that the column holds durations or ratios.
        if any(map(looks_like_time, spread_sample(cells.gather(misfit_rows(cells, hours))))):
            return None
        fits = self._accepts_misfits(cells, hours, tr("times of day"))
        return Column(self.name, "time", null_where(cells, hours.is_null())) if fits else None

    def _accepts_misfits(self, cells: pl.Series, values: pl.Series, kind: Message) -> bool:
        """Whether so few cells failed to parse that they can be read as missing. Warns of them either way."""
        if values.count() == cells.count():
            return True
        rows = misfit_rows(cells, values)
        few = len(rows) <= max(values.count() / 50, min(2, values.count() / 4)) and cells.gather(rows).n_unique() <= 10
        if not few:
            detail = tr(
                "Column {name} is mostly {kind} but stays as written, because of {examples}. "
                'Correct those cells, or make them missing with a cast step and "misfits": "missing".',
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


def _are_months(cells: pl.Series, sample: list[str]) -> bool:
    """Whether cells that mostly parse as months are months, and not weeks, seasons or numbers."""
    if any("." in text and text[0].isdigit() for text in sample):
        texts = cells.drop_nulls().unique()
        texts = texts.gather(misfit_rows(texts, texts.clear(len(texts))))
        if not texts.str.contains(YEAR_POINT_MONTH).all():
            return False
        # Without a month of two digits, 2023.1 could be a quarter, or an October that has lost its zero.
        return bool(texts.str.ends_with(".10").any() or (len(texts) > 2 and (texts.str.len_bytes() == 7).all()))
    seasons = [match for text in sample if (match := _SEASON.fullmatch(text))]
    if seasons and all((int(match[1]) + 1) % 100 == int(match[2]) for match in seasons):
        return False
    return not cells.str.contains(r"^[0-9]{4}[-/](?:00|1[3-9]|[2-9][0-9])$").any()


def _has_lettered_codes(name: str, cells: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that are not numbers are codes with letters. Then the others are codes too."""
    if values.count() == cells.count():
        return False
    misfits = cells.gather(misfit_rows(cells, values)).unique()
    if _CODE_NAME.search(name) and misfits.str.contains("^[0-9]+[A-Za-z]+$|^[A-Za-z-]+[0-9]+$").any():
        return True
    codes = misfits.filter(misfits.str.contains(_LETTERED_CODE))
    if values.dtype.is_float():  # USD 12.50 is an amount.
        codes = codes.filter(~codes.str.contains(" ", literal=True))
    return len(codes) >= max(3, len(misfits) / 2)


def _shared_unit(sample: list[str]) -> str | None:
    """Returns the unit that follows most of the values, as in 12 kg."""
    units = Counter(match[1] for text in sample if (match := _WITH_UNIT.fullmatch(text)))
    shared = next((unit for unit, count in units.items() if 2 * count > len(sample)), None)
    return None if shared in ("st", "nd", "rd", "th") and units.keys() - {"st"} else shared
