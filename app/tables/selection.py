"""Filters and sorts rows, for the parameters `where` and `sort` and for the steps `filter` and `sort`."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, timezone
from functools import reduce
from operator import or_
from typing import Any

import polars as pl

from app.errors import InvalidInput, shown, suggestion
from app.messages import tr
from app.tables.values.cells import LARGEST_EXACT, cell_text, clean_text, is_missing_word
from app.tables.values.convert import as_text, converted, natural_type, written_times
from app.tables.values.dates import parse_moment
from app.tables.values.numbers import parse_number
from app.tables.values.times_of_day import hours_of, looks_like_time
from app.tables.values.zones import NAIVE, zone_of


def select_rows(frame: pl.DataFrame, sort: str | None, where: Sequence[str]) -> pl.DataFrame:
    """Filters by `where`, whose `field:value` conditions must all hold, and sorts by `field` or `-field`."""
    for condition in dict.fromkeys(where):
        name, value = _split_condition(condition, frame.columns)
        wanted = [value, None] if value == "null" else [value]  # In a column of text it may be either.
        frame = frame.filter(matching(name, frame.get_column(name).alias(""), wanted))
    return frame if sort is None else frame[sorted_rows(frame, [sort])]


def containing(frame: pl.DataFrame, names: Sequence[str], text: str) -> pl.DataFrame:
    """Keeps the rows that hold `text`, in any case, in one of these columns. A number must be all of it."""
    if not text:
        return frame

    def holds(values: pl.Series) -> pl.Series:
        if values.dtype.is_numeric():
            return values == pl.Series([text]).cast(values.dtype, strict=False)
        return as_text(values).str.to_lowercase().str.contains(text.lower(), literal=True)

    return frame.filter(reduce(or_, (holds(frame.get_column(name)) for name in names)))


def numbered(frame: pl.DataFrame, name: str | None) -> pl.DataFrame:
    """Puts the rows' positions first, in a column called `name`, if one is given."""
    if name is None:
        return frame
    if name in frame.columns:
        raise InvalidInput(tr("Two columns would be called {name}.", name=shown(name)))
    return pl.DataFrame([pl.int_range(frame.height, eager=True).alias(name), *frame.get_columns()])


def _split_condition(condition: str, fields: list[str]) -> tuple[str, str]:
    if fitting := [field for field in fields if condition.startswith(f"{field}:")]:
        field = max(fitting, key=len)
        return field, condition[len(field) + 1 :]
    if ":" not in condition:
        raise InvalidInput(tr("where is {condition}. Write it as field:value.", condition=shown(condition)))
    raise _unknown_field(condition.partition(":")[0], fields)


def _unknown_field(name: str, fields: list[str]) -> InvalidInput:
    detail = tr("There is no field {name}. {hint}", name=shown(name), hint=suggestion(name, fields))
    return InvalidInput(detail, code="unknown_column")


def sorted_rows(frame: pl.DataFrame, by: Sequence[str]) -> pl.Series:
    """Returns the row indices in sorted order. Ties keep their order, and missing values always come last."""
    keys, descending, fields = {}, [], frame.columns
    for position, key in enumerate(dict.fromkeys(by)):
        name = key if key in fields else key.removeprefix("-")
        if name not in fields:
            raise _unknown_field(name, fields)
        keys[str(position)] = _sort_key(frame.get_column(name).alias(""))
        descending.append(name != key)
    ordered = (
        pl.DataFrame(keys)
        .with_row_index()
        .sort(list(keys), descending=descending, nulls_last=True, maintain_order=True)
    )
    return ordered["index"]


def _sort_key(values: pl.Series) -> pl.Series:
    """Returns what a column sorts by. Times of day are held as text, but 9:00 comes before 10:00."""
    if values.dtype == pl.String and values.count() and looks_like_time(values.drop_nulls()[0]):
        hours = hours_of(values)
        return hours if hours.count() == values.count() else values
    return values.fill_nan(None) if values.dtype.is_float() else values


def comparable(name: str, values: pl.Series, given: object, day_first: bool | None = None) -> Any:
    """Converts a user's value to the column's type, or a date to ISO text. Returns None for a missing value."""
    text, kind = clean_text(cell_text(given)), natural_type(values)
    if kind is None or values.dtype in (pl.Categorical, pl.Enum, pl.Null):
        return text or None
    if is_missing_word(text):
        return None
    # A list of values may be long, and Polars takes up to milliseconds for each.
    if kind == "number" and (number := parse_number(text, ".")) and abs(number.value) < LARGEST_EXACT:
        return int(number.value) if number.value.is_integer() else number.value
    if kind == "datetime" and (moment := parse_moment(text, day_first)):
        return _iso_text(*moment)
    try:
        value = converted(name, pl.Series([text]), kind, day_first=day_first).values
        return (as_text(value) if kind == "datetime" else value).item()
    except InvalidInput:
        examples = {"datetime": tr("dates, written like 2024-01-31"), "boolean": tr("true or false")}
        detail = tr(
            "{value} does not fit {name}, which holds {kind}.",
            value=shown(given),
            name=shown(name),
            kind=examples.get(kind, tr("numbers")),
        )
        raise InvalidInput(detail, code="bad_value") from None


def _iso_text(day: date, microseconds: int, offset: int | None) -> str:
    zone = None if offset is None else timezone(timedelta(minutes=offset))
    return cell_text(datetime.combine(day, time(), zone) + timedelta(microseconds=microseconds))


def in_common_dtype(values: pl.Series, given: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    """Casts a column and values from `comparable` to one dtype that holds both without loss."""
    if values.dtype.is_temporal():
        moments = written_times(pl.Series(given, dtype=pl.String)).in_zone(zone_of(values))
        return values.cast(NAIVE) if values.dtype == pl.Date else values, moments
    if values.dtype.is_integer():
        values = values.cast(pl.Float64 if any(isinstance(value, float) for value in given) else pl.Int64)
    elif not values.dtype.is_float() and values.dtype != pl.Boolean:
        values = values.cast(pl.String)
    return values, pl.Series(given, dtype=values.dtype, strict=False)


def matching(name: str, values: pl.Series, wanted: Sequence[object], day_first: bool | None = None) -> pl.Series:
    """Returns a mask of the rows that have one of the wanted values. A list matches if it holds one."""
    if isinstance(values.dtype, pl.List):
        lengths = values.list.len().fill_null(0)
        hits = matching(name, values.filter(lengths > 0).explode(), wanted).cast(pl.Int64)
        running = pl.concat([pl.Series([0]), hits.cum_sum()])
        ends = lengths.cum_sum()
        return running.gather(ends) > running.gather(ends - lengths)
    given = [comparable(name, values, value, day_first) for value in wanted]
    values, options = in_common_dtype(values, [value for value in given if value is not None])
    return values.is_in(options.implode()).fill_null(None in given)
