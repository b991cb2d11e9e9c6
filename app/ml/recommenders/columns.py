"""Checks the columns that a recommender's request names, and chooses those that it leaves out."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.baskets.choice import choose_layout, misread_baskets
from app.ml.baskets.layouts import Layout, LongLayout, RowLayout
from app.ml.description import Ignored
from app.ml.recommenders.request import RecommenderRequest
from app.ml.stored import Stored
from app.schema import Notice
from app.tables.table import Table

_FEWEST_FLAGS = 3
_FILLED_SHARE = 0.9
_TIMESTAMP = re.compile("time_?stamp|时间戳", re.IGNORECASE)


class EventColumns(Stored):
    """What a long table says beyond who had what."""

    rating: str | None = None
    min_rating: float = 0
    time: str | None = None


class Columns(NamedTuple):
    layout: Layout
    details: EventColumns
    ignored: list[Ignored]
    warnings: list[Notice]


def choose_columns(request: RecommenderRequest, table: Table) -> Columns:
    """Checks the columns that a request names, or finds those that hold baskets."""
    if (layout := request.long_layout) is None:
        return _basket_columns(request, table)
    _check_named(request, layout, table)
    time = request.time or _likely_time(layout, request.rating, table)
    details = EventColumns(rating=request.rating, min_rating=_min_rating(request, table), time=time)
    return Columns(layout, details, [], _respelled_ids(layout, table))


def _check_named(request: RecommenderRequest, layout: LongLayout, table: Table) -> None:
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


def _likely_time(layout: LongLayout, rating: str | None, table: Table) -> str | None:
    """Returns the first well-filled column of dates or timestamps that is no attribute of the user or of the item."""
    for name, kind in table.types.items():
        is_time = kind == "datetime" or (kind == "number" and _TIMESTAMP.search(name))
        if is_time and name not in (*layout.columns, rating):
            times = table.values(name)
            is_filled = times.count() >= _FILLED_SHARE * len(times)
            if is_filled and all(_varies_within(times, table.values(ids)) for ids in layout.columns):
                return name
    return None


def _varies_within(times: pl.Series, ids: pl.Series) -> bool:
    pairs = pl.DataFrame({"id": ids, "time": times}).drop_nulls()
    return pairs.n_unique() > pairs["id"].n_unique()


def _min_rating(request: RecommenderRequest, table: Table) -> float:
    if request.rating is None:
        return 0
    ratings = table.values(request.rating).drop_nulls().cast(pl.Float64).to_numpy()
    if request.min_rating is None:
        return _usual_min_rating(ratings)
    if request.min_rating > ratings.max():
        detail = tr("No rating reaches `min_rating`: the highest is {highest:g}.", highest=ratings.max())
        raise InvalidInput(detail, pointer="/min_rating")
    return request.min_rating


def _usual_min_rating(ratings: Array) -> float:
    """Returns the lowest rating in the top third of the scale, or the median if that is lower, as it is for counts."""
    low, high = ratings.min(), ratings.max()
    if low == high:
        return float(low)
    median = np.quantile(ratings, 0.5, method="higher")
    if median <= 0 < high:
        median = ratings[ratings > 0].min()
    return float(min(median, ratings[ratings > high - (high / 3 - low / 3)].min(initial=high)))


def _respelled_ids(layout: LongLayout, table: Table) -> list[Notice]:
    """Warns of ids whose spelling was lost when the table was read."""
    names = [name for name in layout.columns if table.types[name] == "datetime" or table.values(name).dtype.is_float()]
    details = [
        tr(
            "Column {name} was read as decimals or dates, so its ids may be spelled differently, and 1.10 is 1.1. To "
            "keep them as written, upload it with the type category.",
            name=shown(name),
        )
        for name in names
    ]
    return [Notice(code="respelled_ids", detail=detail) for detail in details]


def _basket_columns(request: RecommenderRequest, table: Table) -> Columns:
    """Leaves categories out unless they are named, or a table of orders would pass for baskets of `customer=…`."""
    hint = tr("The table holds no baskets. For a table with a row per item, name `user` and `item`.")
    try:
        found, ignored = choose_layout(request, table)
    except InvalidInput as error:
        if error.code != "no_features":
            raise
        raise InvalidInput(hint, code=error.code, pointer="/user") from None
    assert isinstance(found, RowLayout)
    roles = {name: role for name, role in found.roles.items() if role != "value" or request.features}
    if not request.features and len(roles) < _FEWEST_FLAGS and "items" not in roles.values():
        raise InvalidInput(hint, code="no_features", pointer="/user")
    reason = tr("categories are no items, unless the column is named in `features`")
    ignored += [Ignored(name=name, reason=reason) for name in found.roles if name not in roles]
    layout = RowLayout(roles=roles)
    return Columns(layout, EventColumns(), ignored, misread_baskets(layout, table))
