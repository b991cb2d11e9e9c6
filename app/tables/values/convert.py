"""Turns a column of any dtype into a stated type, or says which value does not fit."""

import polars as pl

from app.errors import InvalidInput, shown
from app.tables.table import Column, ColumnType
from app.tables.values.cells import (
    LARGEST_EXACT,
    at_row,
    blanked,
    by_distinct,
    cell_text,
    clean_cells,
    clean_text,
    is_missing_word,
    misfit_rows,
)
from app.tables.values.dates import Dates, read_dates, within_calendar, without_idle_time
from app.tables.values.numbers import finite, narrowed, read_numbers

__all__ = ["clean_text", "convert", "is_missing_word"]

ITEM_SEPARATOR = "; "
_DUE = {"number": "a number", "boolean": "true or false", "datetime": "a date, such as 2024-01-31"}
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


def convert(series: pl.Series, to: ColumnType, *, decimal: str = ".", day_first: bool | None = None) -> pl.Series:
    """The series in the dtype of `to`, under its own name. Category and text are always String."""
    return converted(series.name, series, to, decimal=decimal, day_first=day_first).values.alias(series.name)


def converted(
    name: str,
    series: pl.Series,
    to: ColumnType,
    *,
    decimal: str = ".",
    day_first: bool | None = None,
    misfits_missing: bool = False,
) -> Column:
    values = canonical(name, series)
    if to == "items":
        return Column(name, to, as_items(values))
    if isinstance(values.dtype, pl.List) and values.count():
        row = values.is_not_null().arg_true()[0]
        raise InvalidInput(_misfit(name, row, values[row].to_list(), "a single value"), code="bad_value")
    if to == "number" and values.dtype.is_float() and not misfits_missing and values.is_infinite().any():
        row = values.is_infinite().arg_true()[0]
        raise InvalidInput(_misfit(name, row, values[row], "a finite number"), code="bad_value")
    if to == natural_type(values):
        return Column(name, to, narrowed(finite(values)) if values.dtype.is_float() else values)
    cells = as_text(values)
    if to in ("category", "text"):
        return Column(name, to, cells)
    column = _parsed(name, cells, to, decimal, day_first)
    if not misfits_missing and len(rows := misfit_rows(cells, column.values)):
        raise InvalidInput(_misfit(name, rows[0], cells[rows[0]], _DUE[to]), code="bad_value")
    return column


def _misfit(name: str, row: int, value: object, due: str) -> str:
    return f"Column {shown(name)} has {at_row(row, value)}, which is not {due}."


def _parsed(name: str, cells: pl.Series, to: ColumnType, decimal: str, day_first: bool | None) -> Column:
    if to == "number":
        return Column(name, to, read_numbers(cells, decimal).values)
    if to == "boolean":
        return Column(name, to, by_distinct(cells, lambda text: _TRUTH.get(text.lower()), pl.Boolean()))
    # 20240131 is a number unless a date is asked for.
    dates = read_dates(cells.str.replace(r"^([12][0-9]{3})([01][0-9])([0-3][0-9])$", "$1-$2-$3"), day_first)
    if trouble := date_order_trouble(name, cells, dates):
        raise InvalidInput(trouble, code="ambiguous_dates")
    return Column(name, to, dates.values, day_first=dates.day_first)


def date_order_trouble(name: str, cells: pl.Series, dates: Dates) -> str | None:
    if (row := dates.ambiguous_row) is not None:
        return (
            f"Column {shown(name)} has dates like {at_row(row, cells[row])}, where day and month cannot be told apart. "
            "Send the file with day_first=true or day_first=false, or write dates as 2024-01-31."
        )
    if (row := dates.contrary_row) is not None:
        return (
            f"Column {shown(name)} is read with the {'day' if dates.day_first else 'month'} first "
            f"(day_first={cell_text(dates.day_first)}), which {at_row(row, cells[row])} contradicts. "
            "Write all its dates in one order."
        )
    return None


def canonical(name: str, series: pl.Series) -> pl.Series:
    """The series without its name, in one of the few dtypes that a table holds. Text is not cleaned yet."""
    values, dtype = series.alias(""), series.dtype
    if dtype.is_integer():
        whole = values.cast(pl.Int64, strict=False)
        return whole if whole.count() == values.count() else values.cast(pl.String)
    if dtype.is_decimal():
        return values.cast(pl.String)
    if dtype.is_float():
        # By way of text, a 32-bit 0.1 stays 0.1.
        return (values if dtype == pl.Float64 else values.cast(pl.String).cast(pl.Float64)).fill_nan(None)
    if dtype.is_temporal():
        return _canonical_time(name, values)
    if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested():
        return values.cast(pl.List(dtype.inner))
    if dtype.is_nested() or dtype.is_object():
        raise InvalidInput(f"Column {shown(name)} holds nested values. Give each of their parts a column of its own.")
    try:
        return values if dtype == pl.Boolean else values.cast(pl.String)
    except pl.exceptions.PolarsError:
        raise InvalidInput(f"Column {shown(name)} holds {dtype} values that are not text. Leave it out.") from None


def _canonical_time(name: str, values: pl.Series) -> pl.Series:
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if isinstance(values.dtype, pl.Datetime):
        if values.dtype.time_zone:
            values = values.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        values = values.dt.cast_time_unit("us")
    if within_calendar(values).count() < values.count():
        raise InvalidInput(f"Column {shown(name)} has a date outside the years 1 to 9999.", code="bad_value")
    return without_idle_time(values)


def natural_type(values: pl.Series) -> ColumnType | None:
    """The type that a canonical dtype settles. Text can turn out to be anything."""
    if values.dtype == pl.String:
        return None
    if values.dtype.is_numeric():
        return "number"
    return "datetime" if values.dtype.is_temporal() else "boolean" if values.dtype == pl.Boolean else "items"


def as_text(values: pl.Series) -> pl.Series:
    """A canonical series as clean text, each value spelled as `cell_text` spells it."""
    if values.dtype.is_float():
        whole = blanked(values, (values % 1 != 0) | (values.abs() > LARGEST_EXACT)).cast(pl.Int64).cast(pl.String)
        return whole.fill_null(values.cast(pl.String))
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    if isinstance(values.dtype, pl.List):
        return values.cast(pl.List(pl.String)).list.join(ITEM_SEPARATOR)
    return clean_cells(values) if values.dtype == pl.String else values.cast(pl.String)


def as_items(values: pl.Series) -> pl.Series:
    """Lists of clean, distinct items. Text is split at semicolons or, where it has none, at commas."""
    if not isinstance(values.dtype, pl.List):
        cells = as_text(values)
        separators = "[;；|]" if cells.str.contains("[;；|]").any() else "[,，、]"
        values = cells.str.replace_all(separators, ";").str.split(";")
    lengths = values.list.len()
    items = as_text(canonical("items", values.filter(lengths > 0).explode()))
    return lists_of(items, lengths)


def lists_of(items: pl.Series, lengths: pl.Series) -> pl.Series:
    """Consecutive runs of `items`, less gaps and repeats. A null length gives null."""
    counts = lengths.fill_null(0)
    owners = pl.int_range(len(lengths), eager=True).repeat_by(counts).filter(counts > 0).explode()
    runs = (
        pl.DataFrame({"row": owners, "item": items})
        .drop_nulls()
        .unique(maintain_order=True)
        .group_by("row")
        .agg("item")
    )
    rows = pl.int_range(len(lengths), eager=True).to_frame("row")
    lists = rows.join(runs, on="row", how="left", maintain_order="left")["item"].alias("")
    return lists.fill_null([]).zip_with(lengths.is_not_null(), lists)
