"""The last stage of every format: untyped columns become a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from app.errors import InvalidInput, listed, shown, suggestion
from app.schema import Notice
from app.tables.reading.options import ReadAs, Reading, ReadOptions, abridged
from app.tables.table import Column, ColumnType, Table, each_column
from app.tables.values.cells import at_row, clean_cells, clean_text, counted, spread_sample
from app.tables.values.convert import canonical, natural_type
from app.tables.values.infer import Typing
from app.tables.values.numbers import OTHER_MARK, DecimalMark, find_decimal_mark

Expected = Mapping[str, ColumnType] | None
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_TOTAL = re.compile(r"(?i)(?:(?:grand |sub)?totals?|sum|average|mean|[合总總小共] *[计計]|汇总|总和|平均值?)[:：]?")


@dataclass
class Source:
    """What a format's reader found. A blank name is a column without one."""

    names: Sequence[str]
    columns: Sequence[pl.Series]
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)
    decimal: DecimalMark | None = None
    """Set by a reader that has already settled it."""


def assemble(source: Source, options: ReadOptions, types: Mapping[str, ColumnType], expected: Expected) -> Reading:
    names = _named(source, options.column_names(), expected)
    series = dict(zip(names, (column.alias("") for column in source.columns), strict=True))
    decimal = source.decimal or _decimal_mark(series, source, options, expected)
    read_as = source.read_as.model_copy(update={"decimal": decimal.mark})
    if expected is not None:
        # Declaring a number is how a unit is dropped, here as in the upload that the model learned from.
        as_sent = [
            Typing(name, decimal, None).declared(cells, "number")
            if types.get(name) == "number"
            else _untyped(name, cells)
            for name, cells in series.items()
        ]
        return Reading(Table.of(as_sent), read_as, source.notices)
    if not series or not (n_rows := len(source.columns[0])):
        hint = " If its only row is data, send header=false." if read_as.header else ""
        raise InvalidInput(f"The table has no {'data rows' if series else 'cells'}.{hint}", code="empty_table")
    for name in types.keys() - series.keys():
        detail = f"types names {shown(name)}, which is not a column. {suggestion(name, series)}"
        raise InvalidInput(detail, code="unknown_column")

    def typed(name: str) -> tuple[Column, list[Notice]]:
        typing, values = Typing(name, decimal, options.day_first), series[name]
        column = typing.declared(values, types[name]) if name in types else typing.inferred(values)
        quoted = read_as.header is None and values.dtype == pl.String and column.type == "number" and name not in types
        return replace(column, quoted=quoted), typing.notices

    columns, notices = zip(*each_column(typed, names, n_rows), strict=True)
    warnings = [*source.notices, *_totals_row(source.columns, columns), *_rows_of_gaps(columns), *chain(*notices)]
    return Reading(Table.of(columns), read_as, abridged(warnings))


def _named(source: Source, stated: list[str] | None, expected: Expected) -> list[str]:
    if stated and len(stated) != len(source.names):
        raise InvalidInput(f"columns has {counted(len(stated), 'name')}, but the table has {len(source.names):,}.")
    found = set(source.names)
    as_expected = {clean_text(name): name for name in expected or () if name not in found}
    given = [as_expected.get(name, name) for name in stated or source.names]
    taken, copies, names, renamed = set(given), dict[str, int](), [], []
    for position, name in enumerate(given, 1):
        stem = name if name.strip() else f"c{position}"
        unique = stem
        if name in copies or stem != name:
            while unique in taken:
                copies[stem] = copies.get(stem, 1) + 1
                unique = f"{stem}_{copies[stem]}"
            renamed += [unique] * (stem == name)
        copies.setdefault(unique, 1)
        taken.add(unique)
        names.append(unique)
    if renamed:
        detail = f"Some column names occur twice. The later columns are called {listed(renamed)}."
        source.notices.append(Notice(code="duplicate_names", detail=detail))
    return names


def _decimal_mark(
    series: Mapping[str, pl.Series], source: Source, options: ReadOptions, expected: Expected
) -> DecimalMark:
    texts = [
        cells
        for name, cells in series.items()
        if cells.dtype == pl.String and (expected is None or expected.get(name) == "number")
    ][:200]
    samples = [spread_sample(cells, min(500, 4_000 // len(texts))) for cells in texts]
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    doubtful = [text for sample in samples for text in sample if _EITHER_WAY.fullmatch(text)]
    if source.read_as.delimiter != ";" or not doubtful:
        return find_decimal_mark(samples, options.decimal)
    decimal = find_decimal_mark(samples, options.decimal, "," if any("," in text for text in doubtful) else ".")
    if not decimal.settled and (decimal.mark == "." or expected is not None):
        detail = (
            f"In {shown(doubtful[0])}, {decimal.mark!r} was taken for the decimal mark. "
            f"If it separates thousands, send the file with decimal={OTHER_MARK[decimal.mark]}"
        )
        source.notices.append(Notice(code="ambiguous_numbers", detail=detail))
    return decimal


def _untyped(name: str, series: pl.Series) -> Column:
    if series.dtype == pl.String:
        return Column(name, "category", clean_cells(series))
    try:
        values = canonical(name, series)
    except InvalidInput:  # The model may have no use for this column. If it has, `convert` refuses it.
        return Column(name, "category", series)
    return Column(name, natural_type(values) or "category", values)


def _rows_of_gaps(columns: Sequence[Column]) -> list[Notice]:
    """What is left of a row of units or a ruled line."""
    if len(columns) < 2 or not all(column.values.has_nulls() for column in columns):
        return []
    rows = columns[0].values.is_null().arg_true()
    for column in columns[1:]:
        rows = rows.filter(column.values.gather(rows).is_null())
        if rows.is_empty():
            return []
    detail = f"Kept {counted(len(rows), 'row')} with nothing but gaps, first row {rows[0]} (counting from 0)."
    return [Notice(code="rows_of_gaps", detail=detail)]


def _totals_row(raw: Sequence[pl.Series], columns: Sequence[Column]) -> list[Notice]:
    row = len(raw[0]) - 1
    for cells in raw[:3]:
        label = cells[row]
        if row > 1 and isinstance(label, str) and _TOTAL.fullmatch(clean_text(label)) and (cells == label).sum() == 1:
            sign = f"it has {at_row(row, clean_text(label))}"
            break
    else:
        numbers = [column.values.cast(pl.Float64) for column in columns[:50] if column.type == "number"]
        sums = [values for values in numbers if values[row] and abs(values.sum() / values[row] - 2) < 1e-9]
        if row < 4 or 2 * len(sums) <= len(numbers) or all((values != 0).sum() < 4 for values in sums):
            return []
        sign = "its last row holds the sums of the rows above"
    detail = f"The table seems to end in a totals row: {sign}. It was kept as data; remove it before you train."
    return [Notice(code="totals_row", detail=detail)]
