"""Merges tables by appending their rows or by joining them on key columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import polars as pl

from app.errors import InvalidInput, listed, shown
from app.limits import Limits
from app.messages import tr, trn
from app.schema import Notice
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import Reading, abridged
from app.tables.table import Column, Spelling, Table, check_size, text_bytes, unused_name
from app.tables.values.cells import spread_sample
from app.tables.values.convert import as_text, converted, lost_zones_warnings
from app.tables.values.labels import are_region_codes
from app.tables.values.numbers import narrowed
from app.tables.values.periods import parse_short_month
from app.tables.values.unix_times import may_be_hours
from app.tables.values.wording import joined_with_and
from app.tables.values.zones import AS_WRITTEN, Times, zone_of

How = Literal["append", "inner", "left"]


def merge(tables: Sequence[Table], how: How, on: Sequence[str] | None, limits: Limits) -> Reading:
    notices: list[Notice] = []
    if how == "append":
        if on:
            raise InvalidInput(tr('on is for joins: set how to "inner" or "left", or leave on out.'), pointer="/on")
        return Reading(_append(tables, limits, notices), None, abridged(notices))
    if not on:
        shared = [name for name in tables[0].types if all(name in table.types for table in tables)]
        detail = tr("A join needs on, its key columns. Shared: {names}.", names=listed(shared) or tr("none"))
        raise InvalidInput(detail, pointer="/on")
    table = tables[0]
    for right in tables[1:]:
        table = _join(table, right, how, list(dict.fromkeys(on)), limits, notices)
    return Reading(table, None, abridged(notices))


def _shared_day_first(parts: Sequence[Column]) -> bool | None:
    orders = {part.day_first for part in parts} - {None}
    return orders.pop() if len(orders) == 1 else None


def _with_dates_throughout(parts: Sequence[Column]) -> Sequence[Column]:
    """Reads the other parts as dates if one is dates. A short file, or a placeholder, may have hidden that."""
    if not (dated := [part for part in parts if part.type == "datetime" and part.values.count()]):
        return parts
    day_first = _shared_day_first(dated)
    are_months = all((part.values.dt.day() == 1).all() for part in dated)

    def as_dates(part: Column) -> Column:
        if part.type not in ("number", "category") or may_be_hours(part.values):
            return part
        cells = as_text(part.values)
        if not are_months and any(map(parse_short_month, spread_sample(cells))):  # Among days, Mar-05 is a day.
            return part
        try:
            dates = converted(part.name, part.values, "datetime", day_first=day_first, misfits_missing=True)
        except InvalidInput:
            return part
        if dates.values.count() == cells.count():
            return replace(dates, spelling=part.spelling)
        return Column(part.name, "category", as_text(dates.values).fill_null(cells)) if dates.values.count() else part

    return list(map(as_dates, parts))


def _stacked(parts: Sequence[Column], notices: list[Notice]) -> Column:
    """Concatenates the parts of a column, in a type that holds them all. All-missing parts do not affect the type."""
    parts = _with_dates_throughout(parts)
    non_empty = [part for part in parts if part.values.count()] or parts[:1]
    first, types, dtypes = non_empty[0], {part.type for part in non_empty}, {part.values.dtype for part in non_empty}
    kind, dtype = first.type, first.values.dtype
    if len(types) > 1 and "items" in types:
        raise InvalidInput(tr("Column {name} holds items in only some of the datasets.", name=shown(first.name)))
    if len(types) > 1:
        kind, dtype = "text" if "text" in types else "category", pl.String()
        if types != {"text", "category"}:
            detail = tr(
                "Column {name} is {types} in the datasets, so its values were taken as {type}. "
                "A cast step changes a column's type.",
                name=shown(first.name),
                types=joined_with_and(sorted(types)),
                type=kind,
            )
            notices.append(Notice(code="mixed_types", detail=detail))
    elif len(dtypes) > 1:
        dtype = {"number": pl.Float64(), "datetime": pl.Datetime("us")}.get(kind, pl.String())

    def fitted(values: pl.Series) -> pl.Series:
        if not values.count():
            return pl.Series(dtype=dtype).clear(len(values))
        return as_text(values) if dtype == pl.String != values.dtype else values.cast(dtype)

    quoted = kind == "number" and all(part.quoted for part in non_empty)
    if kind == "datetime" and len(dtypes) > 1:
        times = Times.concat([Times.of(part.values if part.values.count() else fitted(part.values)) for part in parts])
        zones = {zone_of(part.values) for part in non_empty} - {AS_WRITTEN}
        values = times.in_zone(zones.pop()) if len(zones) == 1 else times.zoned()
        notices += lost_zones_warnings(first.name, times, values)
    else:
        values = narrowed(pl.concat([fitted(part.values) for part in parts]))
    day_first = _shared_day_first(non_empty) if kind == "datetime" else None
    marks = {part.spelling.decimal for part in non_empty} - {None}
    codes = tuple(dict.fromkeys(code for part in parts for code in part.spelling.missing))
    twins = max(part.spelling.twins for part in parts)
    spelling = Spelling(marks.pop() if len(marks) == 1 else None, codes, twins)
    return Column(first.name, kind, values, quoted, day_first, spelling)


def _append(tables: Sequence[Table], limits: Limits, notices: list[Notice]) -> Table:
    names = list(dict.fromkeys(name for table in tables for name in table.types))
    check_size(sum(table.frame.height for table in tables), len(names), limits)
    check_unpacked(sum(text_bytes(values) for table in tables for values in table.frame), limits)
    if partial := [name for name in names if any(name not in table.types for table in tables)]:
        detail = tr("Not every dataset has {names}. Their rows are missing there.", names=listed(partial))
        notices.append(Notice(code="unmatched_columns", detail=detail))

    def part(table: Table, name: str) -> Column:
        if name in table.types:
            return table.described(name)
        return Column(name, "category", pl.Series(dtype=pl.String).clear(table.frame.height))

    columns = [_stacked([part(table, name) for table in tables], notices) for name in names]
    notices += [notice for column in columns for notice in _lost_region_warnings(column, tables)]
    return Table.of(columns, tables[0].label)


def _lost_region_warnings(column: Column, tables: Sequence[Table]) -> list[Notice]:
    """Warns if a column of region codes is all missing in one table, where NA may have been a region."""
    name = column.name
    blank = [number for number, table in enumerate(tables, 1) if name in table.types and not table.values(name).count()]
    if not blank or column.values.dtype != pl.String:
        return []
    if not are_region_codes(column.values.drop_nulls().unique().head(1_000).to_list()):
        return []
    detail = tr(
        "Column {name} holds region codes, but only missing values in dataset {numbers} of the merge. "
        "If those cells said NA for North America or Namibia, restore them with a fill step first.",
        name=shown(name),
        numbers=listed(blank),
    )
    return [Notice(code="lone_gap_word", detail=detail)]


def _keys(left: Table, right: Table, on: Sequence[str], notices: list[Notice]) -> tuple[pl.DataFrame, pl.DataFrame]:
    keys = {}
    for position, name in enumerate(on):
        sides = [table.described(name, "/on") for table in (left, right)]
        if all(zone_of(side.values) != AS_WRITTEN for side in sides):  # The same instant matches in any zone.
            sides = [replace(side, values=side.values.dt.convert_time_zone("UTC")) for side in sides]
        column = _stacked(sides, notices)
        if column.type == "items":
            detail = tr("Column {name} holds items, which cannot be a key.", name=shown(name))
            raise InvalidInput(detail, pointer="/on")
        keys[str(position)] = column.values
    both = pl.DataFrame(keys)
    return both.head(left.frame.height), both.slice(left.frame.height)


def _join(
    left: Table, right: Table, how: Literal["inner", "left"], on: Sequence[str], limits: Limits, notices: list[Notice]
) -> Table:
    """Joins two tables, keeping the left table's row order. A missing key matches nothing."""
    left_keys, right_keys = _keys(left, right, on, notices)
    keys = left_keys.columns
    matches = left_keys.join(right_keys.group_by(keys).len(), on=keys, how="left")["len"].cast(pl.Int64)
    unmatched, n_rows = matches.null_count(), int(matches.fill_null(int(how == "left")).sum())
    check_size(n_rows, len(left.types) + len(right.types) - len(on), limits)
    if not n_rows:
        raise InvalidInput(tr("No rows match on {keys}.", keys=listed(on)), code="empty_table", pointer="/on")
    if unmatched:
        detail = trn(
            "No match on {keys} for {n:,} row of the left dataset: {outcome}.",
            "No match on {keys} for {n:,} rows of the left dataset: {outcome}.",
            unmatched,
            keys=listed(on),
            outcome=tr("left out") if how == "inner" else tr("kept, with missing values"),
        )
        notices.append(Notice(code="unmatched_rows", detail=detail))
    if repeated := int((matches > 1).sum()):
        detail = trn(
            "Several matches on {keys} for {n:,} row of the left dataset: one row for each.",
            "Several matches on {keys} for {n:,} rows of the left dataset: one row for each.",
            repeated,
            keys=listed(on),
        )
        notices.append(Notice(code="repeated_keys", detail=detail))
    pairs = left_keys.with_row_index("left").join(right_keys.with_row_index("right"), on=keys, how=how)
    pairs = pairs.sort("left", "right")
    sides = ((left, pairs["left"]), (right, pairs["right"]))
    check_unpacked(sum(text_bytes(values, rows) for table, rows in sides for values in table.frame), limits)
    added = [column for column in right.take(pairs["right"]).columns() if column.name not in on]
    return append_columns(left.take(pairs["left"]), added, notices)


def append_columns(table: Table, added: Sequence[Column], notices: list[Notice]) -> Table:
    """Returns the table with columns appended. One whose name is taken gets a numeric suffix."""
    columns, taken = table.columns(), set(table.types) | {column.name for column in added}
    for column in added:
        if column.name in table.types:
            name = unused_name(column.name, taken)
            detail = tr(
                "There is already a column {name}, so the new one is {new_name}.",
                name=shown(column.name),
                new_name=shown(name),
            )
            notices.append(Notice(code="duplicate_names", detail=detail))
            column = replace(column, name=name)
            taken.add(name)
        columns.append(column)
    return Table.of([replace(column, values=narrowed(column.values)) for column in columns], table.label)
