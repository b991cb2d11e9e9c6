"""A recommender's offers for users or baskets, however they were sent."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from app.budget import reserve
from app.limits import BYTES_PER_JSON_VALUE
from app.ml.baskets.layouts import LongLayout
from app.ml.model import Reply
from app.ml.recommenders.histories import MOST_RECENT
from app.ml.recommenders.ids import Id, as_given
from app.ml.recommenders.interactions import read_interactions
from app.ml.recommenders.models import Audience, Recommender
from app.services.baskets import as_frame, check_size, coded, layout_for, read_table
from app.services.downloads import Download, beside, refuse_explanations_in_csv
from app.services.models import LoadedModel
from app.services.sources import File, Sources
from app.tables.output import to_records
from app.tables.reading.inline import InlineTable
from app.tables.table import check_items
from app.tables.values.cells import cell_text

_QUICK_COST = 300_000
"""In weights to add up: about a third of a millisecond."""
_COST_OF_AN_OFFER = 500
_MOST_QUICK_BYTES = 2**12
_VALUES_PER_OFFER, _VALUES_PER_EXPLAINED_OFFER = 3, 20


class OfferQuery(NamedTuple):
    source: list[Any] | str | InlineTable | File
    """Users' ids, JSON baskets, a dataset's id or name, an inline table, or a file."""
    is_of_users: bool
    limit: int
    exclude: Sequence[Id] = ()
    explain: bool = False


def is_quick(loaded: LoadedModel, query: OfferQuery, n_bytes: int) -> bool:
    """Whether `recommend` may run on the event loop. Everything else here belongs in a thread or a worker."""
    if not isinstance(query.source, list) or query.explain or n_bytes > _MOST_QUICK_BYTES:
        return False
    n_items = len(query.source) * MOST_RECENT if query.is_of_users else sum(map(len, query.source))
    listing = len(query.source) * query.limit * _COST_OF_AN_OFFER
    # One user's longest history with the most weights, and a short list, is just within the bound.
    return n_items * _recommender(loaded).scorer.most_targets // 2 + listing <= _QUICK_COST


def recommend(loaded: LoadedModel, query: OfferQuery, sources: Sources) -> Reply:
    model = _recommender(loaded)
    audience, own = _audience(model, query, sources)
    if (n_offers := len(audience.rows) * query.limit) > _QUICK_COST // _COST_OF_AN_OFFER:
        check_size(len(audience.rows), min(query.limit, len(model.items)), sources.limits.max_json_recommendations)
        n_offers = min(n_offers, len(audience.rows) * len(model.items))
        n_values = _VALUES_PER_EXPLAINED_OFFER if query.explain else _VALUES_PER_OFFER
        reserve("work", n_offers * n_values * BYTES_PER_JSON_VALUE)
    offers = model.recommend(audience, query.limit, query.exclude)
    reply = {"model": loaded.id, "recommendations": model.as_lists(offers, query.explain), "warnings": offers.warnings}
    if own is not None and isinstance(model.layout, LongLayout) and model.layout.basket in own.columns:
        reply["kept"] = to_records(own.select(own[model.layout.basket]))
    return reply


def recommend_table(loaded: LoadedModel, query: OfferQuery, sources: Sources) -> Download:
    """Returns a row per user or basket, with its offers beside it."""
    refuse_explanations_in_csv(query.explain)
    model = _recommender(loaded)
    audience, own = _audience(model, query, sources)
    check_items(2 * len(audience.rows) * min(query.limit, len(model.items)), sources.limits)
    offers = model.recommend(audience, query.limit, query.exclude)
    if own is None:
        assert isinstance(query.source, list)
        users = query.source if query.is_of_users else []
        ids = pl.Series(model.layout.columns[0], [cell_text(user) or None for user in users], pl.String)
        own = ids.to_frame() if query.is_of_users else as_frame(query.source)
    return Download(beside(own, model.as_columns(offers)), offers.warnings)


def _recommender(loaded: LoadedModel) -> Recommender:
    assert isinstance(loaded.model, Recommender)
    return loaded.model


def _audience(model: Recommender, query: OfferQuery, sources: Sources) -> tuple[Audience, pl.DataFrame | None]:
    """Returns those who are to get offers and, if they came in a table, a row of it for each."""
    if not isinstance(query.source, list):
        return _from_table(model, query.source, sources)
    if query.is_of_users:
        return model.for_users(query.source), None
    return model.for_lists(*coded(query.source)), None


def _from_table(
    model: Recommender, source: str | InlineTable | File, sources: Sources
) -> tuple[Audience, pl.DataFrame]:
    reading = read_table(model, source, None, sources)
    table, trained = reading.table, model.layout
    if (
        model.users
        and isinstance(trained, LongLayout)
        and trained.basket in table.types
        and trained.item not in table.types
    ):
        audience = model.for_users(as_given(table.described(trained.basket)).to_list())
        return audience._replace(warnings=reading.warnings + audience.warnings), table.frame
    layout = layout_for(table, model)
    found = read_interactions(table, layout, model.details)
    ids = None if found.users is None else found.users.to_list()
    audience = model.for_histories(found.items.to_list(), found.histories, ids)
    own = table.frame if found.users is None else found.users.alias(layout.columns[0]).to_frame()
    return audience._replace(warnings=reading.warnings + found.warnings + audience.warnings), own
