"""Types a column that is mostly numbers, unless they are codes, and chooses its decimal mark."""

import re
from collections import Counter
from dataclasses import replace

import polars as pl

from app.errors import shown
from app.messages import tr
from app.tables.table import Column, Spelling
from app.tables.values.cells import SHORT_COLUMN, clean_cells, misfit_rows
from app.tables.values.numbers import (
    CODE,
    DIGITS_AROUND_E,
    OTHER_MARK,
    DecimalMark,
    are_choices,
    magnitude,
    parse_number,
    read_numbers,
)
from app.tables.values.report import Report
from app.tables.values.wording import at_row, at_rows, joined_with_and

_PADDED_CODE = r"^0[0-9]+[.,][0-9]+$"
# PC 17599, C536379, 85123A, but not 12K or 5 kg.
_LETTERED_CODE = (
    r"^(?:[A-Z][A-Za-z]?[A-Z0-9./_-]*[A-Za-z./]* ?(?:[0-9.]+ )?[0-9][A-Z0-9.-]*|[a-z][0-9]+|[0-9]{4,}[A-Z]{1,2})$"
)
# 24E101, 12E3, 1E05, 5E101, but not 1E5, 25e3 or 1e300.
_CODE_WITH_E = r"^(?:[0-9]{2,}(?:E[0-9]|e[0-9]{2})|[0-9]E(?:0[0-9]|[0-9]{3}))[0-9]*$"
_WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d ?([^\W\d_]{1,8}(?:/\w{1,4})?[²³]?|°[CF]?|[℃㎡‰])")
_SPELLINGS = {mark: Spelling(mark) for mark in (None, *OTHER_MARK)}
_DATE_NAME = re.compile(r"(?i)(?:^|[\W_])(?:date|day)(?:$|[\W_])|日期")
_CODE_NAME = re.compile(
    r"(?:(?i:(?:^|[\W_])(?:id|code)|[\W_]no)|[a-z](?:Id|ID|No|Code))\.?$|[号號]$|编号|编码|代码|单号"
)


def as_numbers(cells: pl.Series, decimal: DecimalMark, report: Report) -> Column | None:
    """Parses the cells as numbers, or returns None if they must stay as written."""
    codes = cells.str.contains(CODE)
    # Codes have no sign, but measurements that are padded to one width may.
    if not cells.str.contains(r"^[-+][0-9]").any():
        codes |= cells.str.contains(_PADDED_CODE)
    # One long whole number among fractions is a large amount.
    if codes.any() and (cells.filter(codes).str.contains("^[0０]").any() or not cells.str.contains("[.,]").any()):
        if cells.str.contains(r"^-?[0-9]+[.,][0-9]+$").any():
            _warn_of_kept_digits(cells, codes, report)
        return None
    if _has_codes_with_e(cells, report):
        return None
    if not (decimal.settled and decimal.mark == ",") and _holds_choices(cells):
        _warn_of_kept_digits(cells, cells.str.contains("[,，]"), report)
        return None
    mark = mark_for(cells, decimal, report)
    values, units, accounting = read_numbers(cells, mark)
    if _has_lettered_codes(report.name, cells, values):
        return None
    if len(units - {""}) > 1 or ("%" in units and len(units) > 1):
        signs = [shown(unit) if unit else tr("no sign") for unit in sorted(units)]
        detail = tr(
            "Column {name} has numbers with {signs}, and stays as written. Write them in one unit.",
            name=report.shown_name,
            signs=joined_with_and(signs),
        )
        report.warn("mixed_values", detail)
        return None
    if not report.accepts_misfits(cells, values, tr("numbers")):
        return None
    if (unit := max(units)) == "%":
        detail = tr("Column {name} was read as numbers, as fractions: 12% is 0.12.", name=report.shown_name)
        report.warn("numbers_with_units", detail)
    elif unit:
        detail = tr("Column {name} was read as numbers, without {unit}.", name=report.shown_name, unit=shown(unit))
        report.warn("numbers_with_units", detail)
    if accounting:
        detail = tr("Column {name} has numbers like (12) or 12-, which were read as negative.", name=report.shown_name)
        report.warn("accounting_negatives", detail)
    return number_column(values, mark, report)


def _warn_of_kept_digits(cells: pl.Series, doubtful: pl.Series, report: Report) -> None:
    detail = tr(
        "Column {name} stays as written, to keep the digits of {examples}. "
        "If these are amounts, declare it a number in `types`.",
        name=report.shown_name,
        examples=at_rows(cells, doubtful.arg_true()),
    )
    report.warn("mixed_values", detail)


def _has_codes_with_e(cells: pl.Series, report: Report) -> bool:
    """Whether cells such as 24E101 are codes. Warns of them, unless the column's name says so too."""
    if not cells.str.contains(DIGITS_AROUND_E).any() or cells.str.contains("[0-9](?:[.,]|[eE][-+])[0-9]").any():
        return False
    if names_a_code(report.name):
        return True
    if (codes := cells.str.contains(_CODE_WITH_E)).any():
        _warn_of_kept_digits(cells, codes, report)
    return codes.any()


def _holds_choices(cells: pl.Series) -> bool:
    # The first rows rule out most columns of numbers, and spare a pass over the rest.
    if cells.head(100).str.contains(r"^[^\p{L}]*(?:[0-9]{3}|[0-9]\.[0-9])[^\p{L}]*$").any():
        return False
    return cells.str.contains("[,，]").any() and are_choices(cells.drop_nulls().unique().to_list())


def number_column(values: pl.Series, mark: str | None, report: Report) -> Column:
    if _DATE_NAME.search(report.name) and magnitude(values) < 60_000 and (values > 20_000).all():
        detail = tr(
            "Column {name} looks like a spreadsheet's day numbers. Format its cells as dates to get dates.",
            name=report.shown_name,
        )
        report.warn("serial_dates", detail)
    return Column(report.name, "number", values, spelling=_SPELLINGS[mark])


def with_twins(column: Column, cells: pl.Series) -> Column:
    """Notes two of the `cells` that have become one number in the column, if any have."""
    values = column.values
    if not values.dtype.is_float() or _all_differ(values) or cells.dtype != pl.String:
        return column
    if values.has_nulls():
        known = values.is_not_null()
        cells, values = cells.filter(known), values.filter(known)
    if cells.n_unique() == values.n_unique():
        return column
    first_rows = cells.arg_unique()
    pairs = pl.DataFrame({"cell": clean_cells(cells.gather(first_rows)), "value": values.gather(first_rows)})
    twins = pairs.unique(maintain_order=True).filter(pl.col("value").is_duplicated()).sort("value", "cell")
    return replace(column, spelling=column.spelling._replace(twins=tuple(twins["cell"].head(2))))


def _all_differ(values: pl.Series) -> bool:
    """Whether a short column has no value twice. In a table of thousands of columns, Python tells that sooner."""
    return len(values) <= SHORT_COLUMN and len(set(values.to_list())) == len(values)


def mark_for(cells: pl.Series, decimal: DecimalMark, report: Report) -> str:
    """Returns the file's decimal mark, unless only the other one fits this column."""
    mark, other = decimal.mark, OTHER_MARK[decimal.mark]
    if decimal.fixed and decimal.settled:
        return mark
    marked = cells.filter(cells.str.contains("[,，]" if mark == "." else "[.,]" if not decimal.settled else "[.]"))
    if marked.is_empty():
        return mark
    fitting = {each: read_numbers(cells, each).values.count() for each in OTHER_MARK}
    # Cells that look like choices have proved no mark. They come here only when they are declared numbers.
    if fitting[other] > fitting[mark] and decimal.fixed and not _holds_choices(cells):
        detail = tr(
            "Column {name} has numbers written with '{mark}'. To read them, set decimal={mark}",
            name=report.shown_name,
            mark=other,
        )
        report.warn("decimal_mark", detail)
    elif fitting[other] > fitting[mark]:
        if decimal.settled or decimal.mixed:
            detail = tr(
                "Column {name} was read with '{mark}' as its decimal mark, unlike the other columns.",
                name=report.shown_name,
                mark=other,
            )
            report.warn("decimal_mark", detail)
        return other
    number = parse_number(marked[0], mark)
    if number and fitting[other] == fitting[mark] and not (decimal.settled and mark == ","):
        detail = tr(
            "Column {name} has {example}, which was read as {number:.15g}. "
            "If the decimal mark is '{mark}', set decimal={mark}",
            name=report.shown_name,
            example=at_row((cells == marked[0]).arg_true()[0], marked[0]),
            number=number.value,
            mark=other,
        )
        report.warn("ambiguous_numbers", detail)
    return mark


def names_a_code(name: str) -> bool:
    return _CODE_NAME.search(name) is not None


def _has_lettered_codes(name: str, cells: pl.Series, values: pl.Series) -> bool:
    """Whether the cells that are not numbers are codes with letters. Then the others are codes too."""
    if values.count() == cells.count():
        return False
    misfits = cells.gather(misfit_rows(cells, values)).unique()
    if names_a_code(name) and misfits.str.contains("^[0-9]+[A-Za-z]+$|^[A-Za-z-]+[0-9]+$").any():
        return True
    codes = misfits.filter(misfits.str.contains(_LETTERED_CODE))
    if values.dtype.is_float():  # USD 12.50 is an amount.
        codes = codes.filter(~codes.str.contains(" ", literal=True))
    return len(codes) >= max(3, len(misfits) / 2)


def shared_unit(sample: list[str]) -> str | None:
    """Returns the unit that follows most of the values, as in 12 kg."""
    units = Counter(match[1] for text in sample if (match := _WITH_UNIT.fullmatch(text)))
    shared = next((unit for unit, count in units.items() if 2 * count > len(sample)), None)
    return None if shared in ("st", "nd", "rd", "th") and units.keys() - {"st"} else shared
