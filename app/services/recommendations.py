"""A ruleset's recommendations for baskets, however they were sent."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from app.messages import tr
from app.ml.baskets.layouts import LongLayout
from app.ml.model import Reply
from app.ml.rules.models import Offers, Ruleset
from app.schema import Notice
from app.services.baskets import as_frame, check_size, coded, layout_for, read_table
from app.services.downloads import Download, beside, refuse_explanations_in_csv
from app.services.models import LoadedModel
from app.services.sources import File, Sources
from app.tables.output import to_records
from app.tables.reading.inline import InlineTable
from app.tables.table import Table

_QUICK_COST = 200_000
_MOST_QUICK_BYTES = 2**14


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
    return len(query.source) * (_ruleset(loaded).matcher.cost + 1_000 * query.limit) <= _QUICK_COST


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
        own = as_frame(query.source)
    return Download(beside(own, model.as_columns(found.offers)), found.warnings)


def _ruleset(loaded: LoadedModel) -> Ruleset:
    assert isinstance(loaded.model, Ruleset)
    return loaded.model


def _recommend(model: Ruleset, query: RecommendQuery, sources: Sources, most: int | None) -> _Recommended:
    if isinstance(query.source, list):
        check_size(len(query.source), query.limit, most)
        offers = model.recommend(*coded(query.source), query.limit)
        return _Recommended(offers, offers.warnings)
    reading = read_table(model, query.source, query.layout, sources)
    hint = tr("For a long table, name `basket` and `item`.")
    baskets = (query.layout or layout_for(reading.table, model, hint)).read(reading.table)
    check_size(len(baskets), query.limit, most)
    offers = model.recommend(baskets.items, baskets.holds.indptr, baskets.holds.indices, query.limit)
    return _Recommended(offers, reading.warnings + baskets.warnings + offers.warnings, reading.table, baskets.ids)
