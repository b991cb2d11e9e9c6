"""A ruleset's recommendations for baskets, however they were sent."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.model import Reply
from app.ml.rules.baskets import Layout, LongLayout, RowLayout
from app.ml.rules.models import Offers, Ruleset
from app.schema import Notice
from app.services.downloads import Download, beside, refuse_explanations_in_csv
from app.services.models import LoadedModel
from app.services.sources import File, Sources
from app.tables.output import to_records
from app.tables.reading.inline import BASKET_COLUMN, InlineTable, read_inline
from app.tables.reading.options import Reading
from app.tables.table import Table
from app.tables.values.cells import cell_text

_QUICK_COST = 200_000
_MOST_QUICK_BYTES = 2**14
_PLAIN_BASKETS = RowLayout(roles={BASKET_COLUMN: "items"})


@dataclass(frozen=True)
class RecommendQuery:
    source: list[list[Any]] | str | InlineTable | File
    """JSON baskets, a dataset's id or name, an inline table, or a file."""
    limit: int
    explain: bool = False
    layout: LongLayout | None = None
    """Given if the table is long and the training table was not, or had other names."""


@dataclass(frozen=True)
class _Recommended:
    offers: Offers
    warnings: list[Notice]
    table: Table | None = None
    ids: pl.Series | None = None


def is_quick(loaded: LoadedModel, query: RecommendQuery, n_bytes: int) -> bool:
    """Whether `recommend` may run on the event loop. Everything else here belongs in a thread or a worker."""
    if not isinstance(query.source, list) or n_bytes > _MOST_QUICK_BYTES:
        return False
    return len(query.source) * (_ruleset(loaded).recommender.cost + 1_000 * query.limit) <= _QUICK_COST


def recommend(loaded: LoadedModel, query: RecommendQuery, sources: Sources) -> Reply:
    model = _ruleset(loaded)
    found = _recommend(model, query, sources, sources.limits.max_json_recommendations)
    reply = {"model": loaded.id, "recommendations": model.as_lists(found.offers, query.explain)}
    ids = {} if found.ids is None else {"kept": to_records(found.ids.to_frame())}
    return reply | ids | {"warnings": found.warnings}


def recommend_table(loaded: LoadedModel, query: RecommendQuery, sources: Sources) -> Download:
    """Returns a row per basket, with its recommendations beside it."""
    refuse_explanations_in_csv(query.explain)
    model = _ruleset(loaded)
    found = _recommend(model, query, sources, None)
    if found.table is not None:
        own = found.table.frame if found.ids is None else found.ids.to_frame()
    else:
        assert isinstance(query.source, list)
        texts = [[cell_text(item) for item in basket if item is not None] for basket in query.source]
        own = pl.Series(BASKET_COLUMN, texts, pl.List(pl.String)).to_frame()
    return Download(beside(own, model.as_columns(found.offers)), found.warnings)


def _ruleset(loaded: LoadedModel) -> Ruleset:
    assert isinstance(loaded.model, Ruleset)
    return loaded.model


def _recommend(model: Ruleset, query: RecommendQuery, sources: Sources, most: int | None) -> _Recommended:
    if isinstance(query.source, list):
        check_size(len(query.source), query.limit, most)
        offers = model.recommend(*_coded(query.source), query.limit)
        return _Recommended(offers, offers.warnings)
    reading = _read_table(model, query.source, query.layout, sources)
    baskets = (query.layout or _layout_for(reading.table, model)).read(reading.table)
    check_size(len(baskets), query.limit, most)
    offers = model.recommend(baskets.items, baskets.holds.indptr, baskets.holds.indices, query.limit)
    return _Recommended(offers, reading.warnings + baskets.warnings + offers.warnings, reading.table, baskets.ids)


def _read_table(
    model: Ruleset, source: str | InlineTable | File, layout: LongLayout | None, sources: Sources
) -> Reading:
    if isinstance(source, str):
        return Reading(sources.dataset(source))
    if isinstance(source, InlineTable):
        return read_inline(source, sources.limits)
    options, expected = source.options, model.source_columns
    if layout is not None:
        expected = dict.fromkeys(layout.columns, "category")
    elif model.layout == _PLAIN_BASKETS and len(expected) == 1 and "layout" not in options.model_fields_set:
        options = options.model_copy(update={"layout": "baskets"})
    reading = sources.read(File(source.data, options), expected)
    table, names = reading.table, list(model.source_columns)
    has_no_names = reading.read_as and reading.read_as.header is False and not options.columns
    if has_no_names and options.layout == "table" and layout is None and table.frame.width == len(names):
        table = Table.of([replace(column, name=name) for column, name in zip(table.columns(), names, strict=True)])
    return replace(reading, table=table)


def check_size(n_baskets: int, limit: int, most: int | None) -> None:
    if most is not None and n_baskets * limit > most:
        raise OverLimit(
            tr(
                "{n_baskets:,} baskets times a `limit` of {limit:,} are over the limit max_json_recommendations "
                "({most:,}). Ask for CSV with `Accept: text/csv`, or for fewer at a time.",
                n_baskets=n_baskets,
                limit=limit,
                most=most,
            )
        )


def _coded(baskets: list[list[Any]]) -> tuple[list[str], Array, Array]:
    """Returns the item names, the offset at which each basket starts, and each item's index in the names."""
    names: dict[str, int] = {}
    indices = [names.setdefault(cell_text(item), len(names)) for basket in baskets for item in basket]
    return list(names), np.cumsum([0, *map(len, baskets)]), np.array(indices, np.intp)


def _layout_for(table: Table, model: Ruleset) -> Layout:
    """Returns the layout of the training table, or else that of plain baskets, which every ruleset takes."""
    trained = model.layout
    missing = [name for name in trained.columns if name not in table.types]
    if not missing:
        return trained
    lists = [name for name, kind in table.types.items() if kind == "items"]
    if len(lists) == 1 and (len(table.types) == 1 or isinstance(trained, LongLayout) or len(trained.columns) == 1):
        return RowLayout(roles={lists[0]: "items"})
    if model.hides_items and isinstance(trained, RowLayout) and "flag" in trained.roles.values():
        # The names of such columns are the items.
        detail = tr(
            "The table lacks a column of the training table. Send baskets (for a file, layout=baskets), or name "
            "`basket` and `item` of a long table."
        )
        raise InvalidInput(detail, code="missing_column")
    raise InvalidInput(
        tr(
            "The table has no column {missing}. Send the columns {columns}, or baskets (for a file, "
            "layout=baskets), or name `basket` and `item` of a long table.",
            missing=shown(missing[0]),
            columns=listed(trained.columns),
        ),
        code="missing_column",
    )
