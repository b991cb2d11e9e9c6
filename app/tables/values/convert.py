"""Turns a column of any dtype into a stated type, or says which value does not fit."""

from datetime import date

import polars as pl

from app.errors import InvalidInput, shown
from app.messages import Message, tr
from app.schema import Notice
from app.tables.table import Column, ColumnType
from app.tables.values.cells import (
    LARGEST_EXACT,
    cell_text,
    clean_cells,
    clean_text,
    is_missing_word,
    map_distinct,
    misfit_rows,
    null_where,
)
from app.tables.values.dates import (
    Dates,
    as_date_if_midnight,
    read_dates,
    with_likely_century,
    with_short_years_until,
    within_calendar,
)
from app.tables.values.numbers import finite, narrowed, read_numbers
from app.tables.values.periods import with_periods
from app.tables.values.times_of_day import hours_of
from app.tables.values.unix_times import read_unix_times
from app.tables.values.wording import at_row
from app.tables.values.zones import AS_WRITTEN, NAIVE, Times, iso_text, zone_of

__all__ = ["clean_text", "convert", "is_missing_word"]

ITEM_SEPARATOR = "; "
# The surest first, since an item may hold any of the later ones. Wenjuanxing joins a survey's answers with ┋.
_SEPARATORS = ("┋", "[;；|｜]", "[,，、]")
_EXPECTED = {
    "number": tr("a number"),
    "boolean": tr("true or false"),
    "datetime": tr("a date, such as 2024-01-31"),
    "time": tr("a time of day, such as 08:15:00"),
}
BOOLEAN_WORDS = {"true": True, "false": False}
_TRUTH = BOOLEAN_WORDS | {"1": True, "0": False}


def convert(series: pl.Series, to: ColumnType, *, decimal: str = ".", day_first: bool | None = None) -> pl.Series:
    """Converts the series to the dtype of `to`, keeping its name. Category and text are always String."""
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
    """Converts the series to a `Column` of type `to`. A value that does not fit is refused, or else made null."""
    values = canonical(name, series)
    if to == "items":
        return Column(name, to, as_items(values))
    if isinstance(values.dtype, pl.List) and values.count():
        row = values.is_not_null().arg_true()[0]
        raise _bad_value(name, row, values[row].to_list(), tr("a single value"))
    if to == "number" and values.dtype.is_float() and not misfits_missing and values.is_infinite().any():
        row = values.is_infinite().arg_true()[0]
        raise _bad_value(name, row, values[row], tr("a finite number"))
    if to == natural_type(values):
        return Column(name, to, narrowed(finite(values)) if values.dtype.is_float() else values)
    cells = as_text(values)
    if to in ("category", "text"):
        return Column(name, to, cells)
    if to == "datetime" and values.dtype.is_float() and (unclear := cells.str.contains(r"^\d{4}\.1$")).any():
        if not misfits_missing:
            row = unclear.arg_true()[0]
            detail = tr(
                "Column {name} has the number {example}, which could be January or October, "
                "since .1 and .10 are the same number. Write months as text, such as 2024-01.",
                name=shown(name),
                example=at_row(row, values[row]),
            )
            raise InvalidInput(detail, code="bad_value")
        cells = null_where(cells, unclear)
    column = _parsed(name, cells, to, decimal, day_first)
    if not misfits_missing and len(rows := misfit_rows(cells, column.values)):
        raise _bad_value(name, rows[0], cells[rows[0]], _EXPECTED[to])
    return column


def _bad_value(name: str, row: int, value: object, expected: Message) -> InvalidInput:
    detail = tr(
        "Column {name} has {example}, which is not {expected}.",
        name=shown(name),
        example=at_row(row, value),
        expected=expected,
    )
    return InvalidInput(detail, code="bad_value")


def _parsed(name: str, cells: pl.Series, to: ColumnType, decimal: str, day_first: bool | None) -> Column:
    if to == "number":
        return Column(name, to, read_numbers(cells, decimal).values)
    if to == "boolean":
        return Column(name, to, map_distinct(cells, lambda text: _TRUTH.get(text.lower()), pl.Boolean()))
    if to == "time":
        return Column(name, to, null_where(cells, hours_of(cells).is_null()))
    dates = _parsed_dates(name, cells, day_first)
    dates = dates._replace(values=with_likely_century(name, cells, dates.values))
    return Column(name, to, dates.times.zoned(), day_first=dates.day_first)


def written_times(series: pl.Series, day_first: bool | None = None, last_day: date | None = None) -> Times:
    """Converts the series to dates or times, each with its own offset. A value that does not fit is refused.

    A date with a two-digit year is not after `last_day`.
    """
    if series.dtype != pl.String:
        return Times.of(converted(series.name, series, "datetime", day_first=day_first).values)
    cells = as_text(series.alias(""))
    dates = _parsed_dates(series.name, cells, day_first)
    if len(rows := misfit_rows(cells, dates.values)):
        raise _bad_value(series.name, rows[0], cells[rows[0]], _EXPECTED["datetime"])
    if last_day:
        dates = dates._replace(values=with_short_years_until(last_day, cells, dates.values))
    return dates.times


def _parsed_dates(name: str, cells: pl.Series, day_first: bool | None) -> Dates:
    if cells.str.ends_with(".0").any():  # pandas writes 20240305 so in a column that has a gap.
        cells = cells.str.replace(r"^([0-9]{6,})\.0$", "$1")
    in_utc = read_unix_times(cells)
    dates = read_dates(null_where(cells, in_utc.is_not_null()) if in_utc.count() else cells, day_first)
    if problem := date_order_problem(name, cells, dates):
        raise InvalidInput(problem, code="ambiguous_dates")
    if in_utc.count():
        zeros = in_utc.to_physical() * 0
        offsets = zeros if dates.offsets is None else zeros.fill_null(dates.offsets)
        dates = dates._replace(values=in_utc.fill_null(dates.values.cast(NAIVE)), offsets=offsets)
    return dates._replace(values=with_periods(cells, dates.values))


def date_order_problem(name: str, cells: pl.Series, dates: Dates) -> Message | None:
    """Explains why the order of day and month is ambiguous or inconsistent, if it is."""
    if (row := dates.ambiguous_row) is not None:
        return tr(
            "Column {name} has dates like {example}, where day and month cannot be told apart. "
            "Set day_first=true or day_first=false, or write dates as 2024-01-31.",
            name=shown(name),
            example=at_row(row, cells[row]),
        )
    if (row := dates.contrary_row) is not None:
        return tr(
            "Column {name} is read with {order} (day_first={day_first}), which {example} contradicts. "
            "Write all its dates in one order.",
            name=shown(name),
            order=tr("the day first") if dates.day_first else tr("the month first"),
            day_first=cell_text(dates.day_first),
            example=at_row(row, cells[row]),
        )
    return None


def lost_zones_warnings(name: str, times: Times, values: pl.Series) -> list[Notice]:
    """Warns if `values`, which were made from `times`, could not keep their offsets."""
    if times.offsets is None or not times.offsets.count() or zone_of(values) != AS_WRITTEN:
        return []
    detail = tr(
        "Column {name} has times in several zones. Each keeps its clock as written, and loses its offset. "
        "To compare them as instants, write them all in UTC.",
        name=shown(name),
    )
    return [Notice(code="mixed_zones", detail=detail)]


def canonical(name: str, series: pl.Series) -> pl.Series:
    """Casts the series to one of the few dtypes that a table holds, and drops its name. Text is not cleaned yet."""
    values, dtype = series.alias(""), series.dtype
    if dtype in (pl.String, pl.Int64):
        return values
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
        raise InvalidInput(
            tr("Column {name} holds nested values. Give each of their parts a column of its own.", name=shown(name))
        )
    try:
        return values if dtype == pl.Boolean else values.cast(pl.String)
    except pl.exceptions.PolarsError:
        detail = tr(
            "Column {name} holds {dtype} values that are not text. Leave it out.", name=shown(name), dtype=str(dtype)
        )
        raise InvalidInput(detail) from None


def _canonical_time(name: str, values: pl.Series) -> pl.Series:
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if isinstance(values.dtype, pl.Datetime):
        values = values.dt.cast_time_unit("us")
    if within_calendar(values).count() < values.count():
        detail = tr("Column {name} has a date outside the years 1 to 9999.", name=shown(name))
        raise InvalidInput(detail, code="bad_value")
    return as_date_if_midnight(values)


def natural_type(values: pl.Series) -> ColumnType | None:
    """Returns the column type that a canonical dtype implies, or None for strings, which may hold any type."""
    if values.dtype == pl.String:
        return None
    if values.dtype.is_numeric():
        return "number"
    return "datetime" if values.dtype.is_temporal() else "boolean" if values.dtype == pl.Boolean else "items"


def as_text(values: pl.Series) -> pl.Series:
    """Converts a canonical series to clean text, each value spelled as `cell_text` spells it."""
    if values.dtype.is_float():
        whole = null_where(values, (values % 1 != 0) | (values.abs() > LARGEST_EXACT)).cast(pl.Int64).cast(pl.String)
        return whole.fill_null(values.cast(pl.String))
    if isinstance(values.dtype, pl.Datetime):
        return iso_text(values).str.strip_suffix("T00:00:00")
    if isinstance(values.dtype, pl.List):
        return values.cast(pl.List(pl.String)).list.join(ITEM_SEPARATOR)
    return clean_cells(values) if values.dtype == pl.String else values.cast(pl.String)


def as_items(values: pl.Series) -> pl.Series:
    """Converts a series to lists of clean, distinct items. Text is split at ┋, or else semicolons, or else commas."""
    if not isinstance(values.dtype, pl.List):
        cells = as_text(values)
        separators = next((each for each in _SEPARATORS[:-1] if cells.str.contains(each).any()), _SEPARATORS[-1])
        values = cells.str.replace_all(separators, "┋").str.split("┋")
    lengths = values.list.len()
    items = as_text(canonical("items", values.filter(lengths > 0).explode()))
    return lists_of(items, lengths)


def lists_of(items: pl.Series, lengths: pl.Series) -> pl.Series:
    """Groups consecutive `items` into lists of these lengths, without nulls or repeats. A null length gives null."""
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
