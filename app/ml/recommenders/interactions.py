"""Reads a table as users' histories."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from app.errors import InvalidInput, listed, shown
from app.messages import Message, joined, tr, trn
from app.ml.arrays import Array
from app.ml.baskets.choice import choose_layout
from app.ml.baskets.layouts import Layout, LongLayout, RowLayout
from app.ml.description import Ignored
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.ids import as_given, numbered
from app.ml.recommenders.request import RecommenderRequest
from app.ml.stored import Stored
from app.schema import Notice
from app.tables.table import Column, Table
from app.tables.values.convert import converted

_FEWEST_FLAGS = 3
_LEFT_OUT = tr("Such rows are left out.")
_WHOLE_NUMBER = r"^(0|-?[1-9][0-9]{0,17})$"


class EventColumns(Stored):
    """What a long table says beyond who had what."""

    rating: str | None = None
    min_rating: float = 0
    time: str | None = None


@dataclass(frozen=True)
class Interactions:
    users: pl.Series | None
    """The id of each history, unless they are the table's rows."""
    items: pl.Series
    histories: Histories
    warnings: list[Notice]


class Columns(NamedTuple):
    layout: Layout
    details: EventColumns
    ignored: list[Ignored]


def choose_columns(request: RecommenderRequest, table: Table) -> Columns:
    """Checks the columns that a request names, or finds those that hold baskets."""
    if (layout := request.long_layout) is None:
        return _basket_columns(request, table)
    fields = ("user", "basket", "item", "rating", "time")
    named = {field: name for field in fields if (name := getattr(request, field)) is not None}
    kinds = {"rating": ("number", "boolean"), "time": ("number", "datetime")}
    for field, name in named.items():
        if not table.values(name, f"/{field}").count():
            raise InvalidInput(tr("Column {name} has no values.", name=shown(name)), pointer=f"/{field}")
        if name in (layout.columns if field in kinds else [layout.basket] if field == "item" else []):
            raise InvalidInput(tr("Column {name} is named twice.", name=shown(name)), pointer=f"/{field}")
        kind = table.types[name]
        if kind not in kinds.get(field, [kind]) or (kind == "items" and field != "item"):
            detail = tr(
                "Column {name} has the type {kind}, which `{field}` cannot take. `user` needs single values, `rating` "
                "numbers, and `time` dates or numbers.",
                name=shown(name),
                kind=kind,
                field=field,
            )
            raise InvalidInput(detail, pointer=f"/{field}")
    min_rating = request.min_rating
    if request.rating is not None:
        ratings = _ratings(table.described(request.rating)).drop_nulls().to_numpy()
        min_rating = _usual_min_rating(ratings) if min_rating is None else min_rating
        if min_rating > ratings.max():
            detail = tr("No rating reaches `min_rating`: the highest is {highest:g}.", highest=ratings.max())
            raise InvalidInput(detail, pointer="/min_rating")
    return Columns(layout, EventColumns(rating=request.rating, min_rating=min_rating or 0, time=request.time), [])


def _basket_columns(request: RecommenderRequest, table: Table) -> Columns:
    """Leaves categories out unless they are named, or a table of orders would pass for baskets of `customer=…`."""
    hint = tr("The table holds no baskets. For a table with a row per item, name `user` and `item`.")
    try:
        layout, ignored = choose_layout(request, table)
    except InvalidInput as error:
        if error.code != "no_features":
            raise
        raise InvalidInput(hint, code=error.code, pointer="/user") from None
    assert isinstance(layout, RowLayout)
    roles = {name: role for name, role in layout.roles.items() if role != "value" or request.features}
    if not request.features and len(roles) < _FEWEST_FLAGS and "items" not in roles.values():
        raise InvalidInput(hint, code="no_features", pointer="/user")
    reason = tr("categories are no items, unless the column is named in `features`")
    ignored += [Ignored(name=name, reason=reason) for name in layout.roles if name not in roles]
    return Columns(RowLayout(roles=roles), EventColumns(), ignored)


def _usual_min_rating(ratings: Array) -> float:
    """Returns 4 for most scales of five stars, 1 for 0 and 1, and about the median for counts such as plays."""
    low, high = ratings.min(), ratings.max()
    if low == high:
        return float(low)
    median = np.quantile(ratings, 0.5, method="higher")
    if median <= 0 < high:
        median = ratings[ratings > 0].min()
    return float(min(median, ratings[ratings > low / 2 + high / 2].min(initial=high)))


def read_interactions(table: Table, layout: Layout, details: EventColumns, seed: int = 0) -> Interactions:
    """Reads the histories. A row's items have no order, so those of a basket are shuffled with `seed`."""
    if isinstance(layout, LongLayout):
        return _read_long(table, layout, details, seed)
    baskets = layout.read(table)
    holds, items = baskets.holds.tocoo(), pl.Series(baskets.items, dtype=pl.String)
    order = np.random.default_rng(seed).permutation(holds.nnz)
    histories = Histories.of(holds.row[order], holds.col[order], np.ones(holds.nnz, bool), *holds.shape)
    is_one_list = list(layout.roles.values()) == ["items"]
    return Interactions(None, _as_listed(items, table, layout.columns[0]) if is_one_list else items, histories, [])


def _as_listed(items: pl.Series, table: Table, name: str) -> pl.Series:
    """A table keeps the items of a list as text. Returns them as numbers, if that is how they were given."""
    are_numbers = name not in table.quoted and items.str.contains(_WHOLE_NUMBER).all()
    return items.cast(pl.Int64) if are_numbers else items


def _read_long(table: Table, layout: LongLayout, details: EventColumns, seed: int) -> Interactions:
    owners, cells = as_given(table.described(layout.basket, "/user")), table.described(layout.item, "/item")
    warnings = _lacking(layout.basket, owners) + _lacking(layout.item, cells.values)
    if isinstance(cells.values.dtype, pl.List):
        listed_items = read_interactions(table, RowLayout(roles={layout.item: "items"}), details, seed)
        rows, items = listed_items.histories.owners, listed_items.items.gather(listed_items.histories.items)
    else:
        rows, items = np.arange(len(owners)), as_given(cells)
    events = np.flatnonzero(owners.is_not_null().to_numpy()[rows] & items.is_not_null().to_numpy())
    if details.time is not None and details.time in table.types:
        times = _times(table.described(details.time))
        warnings += _lacking(details.time, times, "rows_without_time", tr("Such rows count as the oldest."))
        events = events[np.argsort(times.fill_null(-np.inf).to_numpy()[rows[events]], kind="stable")]
    users, user_of_row = numbered(owners.drop_nulls())
    rows, items = rows[events], items.gather(events)
    user_of_event = user_of_row[(owners.is_not_null().to_numpy().cumsum() - 1)[rows]]
    # Sorted, so that an item's index, which breaks ties, tells nothing of the items that are held out.
    catalogue, item_of_event = items.unique().sort(), (items.rank("dense").to_numpy() - 1).astype(np.int32)
    liked = np.ones(len(rows), bool)
    if details.rating is not None and details.rating in table.types:
        ratings = _ratings(table.described(details.rating))
        outcome = tr("An item that a user never rated is not learned from, nor offered to them.")
        warnings += _lacking(details.rating, ratings, "rows_without_rating", outcome)
        # Buying an item again without rating it leaves its rating as it was.
        rated = pl.DataFrame({"user": user_of_event, "item": item_of_event, "rating": ratings.gather(rows)})
        latest = rated.select(pl.col("rating").forward_fill().over("user", "item")) if ratings.has_nulls() else rated
        liked = (latest["rating"] >= details.min_rating).fill_null(False).to_numpy()
    histories = Histories.of(user_of_event, item_of_event, liked, len(users), len(catalogue))
    return Interactions(users, catalogue, histories, warnings)


def _ratings(column: Column) -> pl.Series:
    is_text = column.values.dtype == pl.String  # As the cells of a file to recommend for are.
    return (converted(column.name, column.values, "number") if is_text else column).values.cast(pl.Float64)


def _times(column: Column) -> pl.Series:
    if column.values.dtype == pl.String:
        numbers = converted(column.name, column.values, "number", misfits_missing=True)
        column = numbers if numbers.values.count() else converted(column.name, column.values, "datetime")
    # Not the clock as written, which goes back in autumn.
    return column.values.to_physical().cast(pl.Float64)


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
