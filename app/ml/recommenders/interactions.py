"""Reads a table as users' histories."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from app.errors import listed, shown
from app.messages import Message, joined, tr, trn
from app.ml.arrays import Array
from app.ml.baskets.layouts import Layout, LongLayout, RowLayout
from app.ml.recommenders.columns import EventColumns
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.ids import as_given, numbered
from app.schema import Notice
from app.tables.table import Column, Table
from app.tables.values.convert import converted

Order = Literal["time", "rows", "random"]

_LEFT_OUT = tr("Such rows are left out.")
_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,17})$"
_FEWEST_STEPS, _SORTED_SHARE = 100, 0.98
"""Rows count as sorted by item if this share of the steps from a user's item to their next go one way."""


@dataclass(frozen=True)
class Interactions:
    users: pl.Series | None
    """The id of each history, unless they are the table's rows."""
    items: pl.Series
    histories: Histories
    order: Order = "random"
    """What put each history's items in order."""
    warnings: list[Notice] = field(default_factory=list)


def read_interactions(table: Table, layout: Layout, details: EventColumns, seed: int = 0) -> Interactions:
    """Reads the histories. Items that have no order, such as those of a basket, are shuffled with `seed`."""
    return (
        _read_long(table, layout, details, seed)
        if isinstance(layout, LongLayout)
        else _read_baskets(table, layout, seed)
    )


def _read_baskets(table: Table, layout: RowLayout, seed: int) -> Interactions:
    baskets = layout.read(table)
    holds, items = baskets.holds.tocoo(), pl.Series(baskets.items, dtype=pl.String)
    order = np.random.default_rng(seed).permutation(holds.nnz)
    histories = Histories.of(holds.row[order], holds.col[order], np.ones(holds.nnz, bool), *holds.shape)
    # A table keeps the items of a list as text, even those that were given as numbers.
    is_one_list = list(layout.roles.values()) == ["items"] and layout.columns[0] not in table.quoted
    are_numbers = is_one_list and items.str.contains(_WHOLE_NUMBER).all()
    return Interactions(None, items.cast(pl.Int64) if are_numbers else items, histories)


def _read_long(table: Table, layout: LongLayout, details: EventColumns, seed: int) -> Interactions:
    owners, cells = as_given(table.described(layout.basket, "/user")), table.described(layout.item, "/item")
    warnings = _lacking(layout.basket, owners) + _lacking(layout.item, cells.values)
    if has_lists := isinstance(cells.values.dtype, pl.List):
        lists = _read_baskets(table, RowLayout(roles={layout.item: "items"}), seed)
        rows, items = lists.histories.owners, lists.items.gather(lists.histories.items)
    else:
        rows, items = np.arange(len(owners)), as_given(cells)
    has_owner = owners.is_not_null().to_numpy()
    is_event = has_owner[rows] & items.is_not_null().to_numpy()
    rows, items = rows[is_event], items.filter(is_event)
    users, user_of_row = numbered(owners.drop_nulls())
    # Sorted, so that an item's index, which breaks ties, tells nothing of the items that are held out.
    catalogue, item_of_event = items.unique().sort(), (items.rank("dense").to_numpy() - 1).astype(np.int32)
    events = pl.DataFrame({"row": rows, "user": user_of_row[has_owner.cumsum()[rows] - 1], "item": item_of_event})

    if is_sorted := not has_lists and _is_sorted_by_item(events):
        pairs = events.select(pl.struct("user", "item").rank("dense")).to_series().to_numpy() - 1
        events = events[np.argsort(np.random.default_rng(seed).permutation(len(events))[pairs], kind="stable")]
    order: Order = "random" if is_sorted else "rows"
    if details.time is not None and details.time in table.types:
        order, times = "time", _times(table.described(details.time))
        warnings += _lacking(details.time, times, "rows_without_time", tr("Such rows count as the oldest."))
        events = events.with_columns(time=times.gather(events["row"])).sort("time", maintain_order=True)
    liked = np.ones(len(events), bool)
    if details.rating is not None and details.rating in table.types:
        ratings = _ratings(table.described(details.rating))
        outcome = tr("An item that a user never rated is not learned from, nor offered to them.")
        warnings += _lacking(details.rating, ratings, "rows_without_rating", outcome)
        liked = _liked(events.with_columns(rating=ratings.gather(events["row"])), details.min_rating)
    histories = Histories.of(events["user"].to_numpy(), events["item"].to_numpy(), liked, len(users), len(catalogue))
    return Interactions(users, catalogue, histories, order, warnings)


def _is_sorted_by_item(events: pl.DataFrame) -> bool:
    """Whether each user's rows are in the order of the items' ids. Taken for time, that would mislead every choice."""
    users, items = events["user"].to_numpy(), events["item"].to_numpy()
    by_user = np.argsort(users, kind="stable")
    steps = np.diff(items[by_user])[np.diff(users[by_user]) == 0]
    up, down = int((steps > 0).sum()), int((steps < 0).sum())
    return up + down >= _FEWEST_STEPS and max(up, down) >= _SORTED_SHARE * (up + down)


def _liked(events: pl.DataFrame, min_rating: float) -> Array:
    if events["rating"].has_nulls():  # Buying an item again without rating it leaves its rating as it was.
        events = events.select(pl.col("rating").forward_fill().over("user", "item"))
    return (events["rating"] >= min_rating).fill_null(False).to_numpy()


def _ratings(column: Column) -> pl.Series:
    is_text = column.values.dtype == pl.String  # As the cells of a file to recommend for are.
    return (converted(column.name, column.values, "number") if is_text else column).values.cast(pl.Float64)


def _times(column: Column) -> pl.Series:
    if column.values.dtype == pl.String:
        numbers = converted(column.name, column.values, "number", misfits_missing=True)
        column = numbers if numbers.values.count() else converted(column.name, column.values, "datetime")
    # Not the clock as written, which goes back in autumn.
    return column.values.to_physical()


def _lacking(name: str, values: pl.Series, code: str = "rows_without_id", outcome: Message = _LEFT_OUT) -> list[Notice]:
    if not values.has_nulls():
        return []
    detail = trn(
        "Column {name} has no value in row {rows} (counting from 0).",
        "Column {name} has no value in {n:,} rows: {rows} (counting from 0).",
        values.null_count(),
        name=shown(name),
        rows=listed(values.is_null().arg_true(), 5),
    )
    return [Notice(code=code, detail=joined([detail, outcome]))]
