"""Builds a typed table from untyped columns. This is the last stage of reading every format."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from app.errors import InvalidInput, listed, shown, suggestion
from app.messages import joined, tr, trn
from app.schema import Notice
from app.tables.reading.layout.totals import doubtful_total_warnings
from app.tables.reading.options import ReadAs, Reading, ReadOptions, abridged
from app.tables.table import Column, ColumnType, Table, each_column
from app.tables.values.cells import clean_cells, clean_text, spread_sample
from app.tables.values.convert import canonical, natural_type
from app.tables.values.infer import ColumnTyper
from app.tables.values.missing_codes import with_inferred_codes
from app.tables.values.number_columns import with_twins
from app.tables.values.numbers import OTHER_MARK, DecimalMark, find_decimal_mark
from app.tables.values.plain import plain_columns

Expected = Mapping[str, ColumnType] | None
_SHORT_DECIMAL = re.compile("[0-9]+,[0-9]{1,2}")
_AMBIGUOUS_NUMBER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Source:
    """The untyped columns that a format's reader found. A column without a name has a blank one."""

    names: Sequence[str]
    columns: Sequence[pl.Series]
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)
    decimal: DecimalMark | None = None
    """The decimal mark, if the reader has already determined it."""
    is_typed: bool = False
    """Whether the format has a null of its own, so that a label such as "NA" is no missing value."""
    has_parsed_numbers: bool = False
    """Whether a numeric column was parsed from plain text, with a point that is certainly the decimal mark."""


def assemble(source: Source, options: ReadOptions, types: Mapping[str, ColumnType], expected: Expected) -> Reading:
    """Names and types the columns. With `expected`, a model's columns, text is left untyped."""
    names = _unique_names(source, options.column_names(), expected)
    series = dict(zip(names, (column.alias("") for column in source.columns), strict=True))
    decimal = source.decimal or _decimal_mark(series, source, options, expected)
    read_as = source.read_as.model_copy(update={"decimal": decimal.mark})
    if expected is not None:
        # Declaring a number is how a unit is dropped, here as in the upload that the model learned from.
        as_sent = [
            ColumnTyper(name, decimal, None).declared(cells, "number")
            if types.get(name) == "number"
            else _untyped(name, cells)
            for name, cells in series.items()
        ]
        return Reading(Table.of(as_sent), read_as, source.notices, not (decimal.settled or decimal.fixed))
    if not series or not (n_rows := len(source.columns[0])):
        cause = tr("The table has no data rows.") if series else tr("The table has no cells.")
        hint = tr("If its only row is data, set header=false.") if read_as.header else None
        raise InvalidInput(joined([cause, hint]), code="empty_table")
    for name in types.keys() - series.keys():
        detail = tr(
            "types names {name}, which is not a column. {hint}", name=shown(name), hint=suggestion(name, series)
        )
        raise InvalidInput(detail, code="unknown_column")

    codes = options.missing_codes()
    plain = plain_columns({name: cells for name, cells in series.items() if name not in types}, decimal)
    if source.has_parsed_numbers:
        plain |= {name: values for name, values in series.items() if values.dtype.is_numeric()}

    def typed(name: str) -> tuple[Column, list[Notice]]:
        typer, values = ColumnTyper(name, decimal, options.day_first, codes or (), source.is_typed), series[name]
        if name in types:
            return with_twins(typer.declared(values, types[name]), values), typer.notices
        column = with_twins(typer.of_plain(plain[name], values) if name in plain else typer.inferred(values), values)
        quoted = read_as.header is None and values.dtype == pl.String and column.type == "number"
        return replace(column, quoted=True) if quoted else column, typer.notices

    columns, notices = zip(*each_column(typed, names, n_rows), strict=True)
    coded, of_codes = with_inferred_codes(columns) if codes is None else (columns, [])
    warnings = [
        *source.notices,
        *of_codes,
        *doubtful_total_warnings(source.columns, columns),
        *_empty_row_warnings(columns),
        *chain(*notices),
    ]
    return Reading(Table.of(coded), read_as, abridged(warnings))


def _unique_names(source: Source, stated: list[str] | None, expected: Expected) -> list[str]:
    if stated and len(stated) != len(source.names):
        raise InvalidInput(
            trn(
                "columns has {n:,} name, but the table has {columns:,}.",
                "columns has {n:,} names, but the table has {columns:,}.",
                len(stated),
                columns=len(source.names),
            )
        )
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
        detail = tr("Some column names occur twice. The later columns are called {names}.", names=listed(renamed))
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
    if source.has_parsed_numbers and any(cells.dtype.is_float() for cells in series.values()):
        samples.append(["0.5"])
    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    if source.read_as.delimiter == ";" and not find_decimal_mark(samples, options.decimal).settled:
        samples += [[text] for sample in samples for text in sample if _SHORT_DECIMAL.fullmatch(text)][:1]
    ambiguous = [text for sample in samples for text in sample if _AMBIGUOUS_NUMBER.fullmatch(text)]
    if source.read_as.delimiter != ";" or not ambiguous:
        return find_decimal_mark(samples, options.decimal)
    decimal = find_decimal_mark(samples, options.decimal, "," if any("," in text for text in ambiguous) else ".")
    if not decimal.settled and (decimal.mark == "." or expected is not None):
        detail = tr(
            "In {value}, {mark} was taken for the decimal mark. If it separates thousands, set decimal={other}",
            value=shown(ambiguous[0]),
            mark=shown(decimal.mark),
            other=OTHER_MARK[decimal.mark],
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


def _empty_row_warnings(columns: Sequence[Column]) -> list[Notice]:
    """Warns of rows with no value, as a ruled line leaves behind, and of those with only a label, as a heading has."""
    if len(columns) < 2 or not all(column.values.has_nulls() for column in columns[1:]):
        return []
    first, rows = columns[0], columns[1].values.is_null().arg_true()
    for column in columns[2:]:
        rows = rows.filter(column.values.gather(rows).is_null())
        if rows.is_empty():
            return []
    if len(empty := rows.filter(first.values.gather(rows).is_null())):
        detail = trn(
            "Kept {n:,} row with only missing values, first row {row} (counting from 0).",
            "Kept {n:,} rows with only missing values, first row {row} (counting from 0).",
            len(empty),
            row=empty[0],
        )
    elif len(columns) > 2 and len(rows) > 1 and rows[0] == 0 and first.type in ("category", "text"):
        detail = tr(
            "Kept {count:,} rows with nothing but a label, such as {label}. "
            "If they are headings of sections, remove them with a drop_missing step.",
            count=len(rows),
            label=shown(first.values[0]),
        )
    else:
        return []
    return [Notice(code="rows_of_gaps", detail=detail)]
