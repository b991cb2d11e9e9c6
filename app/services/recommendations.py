"""A ruleset's recommendations for baskets, however they were sent."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.limits import Limits
from app.ml.arrays import Array
from app.ml.model import Reply
from app.ml.rules.baskets import Layout, LongLayout, RowLayout
from app.ml.rules.models import Offers, Ruleset
from app.schema import Notice
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.services.models import ModelEntry, ModelService
from app.services.predictions import File
from app.tables.output import to_records
from app.tables.reading.file import read_file
from app.tables.reading.inline import BASKET_COLUMN, InlineTable
from app.tables.table import Table
from app.tables.values.cells import cell_text

_QUICK_COST = 200_000
_PLAIN_BASKETS = RowLayout(roles={BASKET_COLUMN: "items"})


@dataclass(frozen=True)
class RecommendQuery:
    source: list[list[Any]] | str | InlineTable | File
    """JSON baskets, a dataset's id or name, an inline table, or a file."""
    limit: int
    explain: bool = False
    layout: LongLayout | None = None
    """Where the table is long and the training table was not, or had other names."""


@dataclass(frozen=True)
class _Answered:
    offers: Offers
    warnings: list[Notice]
    table: Table | None = None
    ids: pl.Series | None = None


class RecommendationService:
    """Its methods may take long, and belong in a thread unless `is_quick` says otherwise."""

    def __init__(self, models: ModelService, datasets: DatasetService, limits: Limits) -> None:
        self._models, self._datasets, self._limits = models, datasets, limits

    def is_quick(self, entry: ModelEntry, wish: RecommendQuery) -> bool:
        model, baskets = entry.loaded, wish.source
        if not isinstance(model, Ruleset) or not isinstance(baskets, list):
            return False
        return len(baskets) * (model.recommender.cost + 1_000 * wish.limit) <= _QUICK_COST

    def recommend(self, entry: ModelEntry, wish: RecommendQuery) -> Reply:
        model = self._ruleset(entry)
        answered = self._answer(model, wish, self._limits.max_json_recommendations)
        reply = {"model": entry.id, "recommendations": model.as_lists(answered.offers, wish.explain)}
        ids = {} if answered.ids is None else {"kept": to_records(answered.ids.to_frame())}
        return reply | ids | {"warnings": answered.warnings}

    def recommend_table(self, entry: ModelEntry, wish: RecommendQuery) -> tuple[pl.DataFrame, list[Notice]]:
        """A row per basket, with its recommendations beside it."""
        if wish.explain:
            raise InvalidInput("Explanations do not fit in a CSV file. Ask for JSON.", pointer="/explain")
        model = self._ruleset(entry)
        answered = self._answer(model, wish, None)
        if answered.table is not None:
            own = answered.table.frame if answered.ids is None else answered.ids.to_frame()
        else:
            assert isinstance(wish.source, list)
            texts = [[cell_text(item) for item in basket if item is not None] for basket in wish.source]
            own = pl.Series(BASKET_COLUMN, texts, pl.List(pl.String)).to_frame()
        return beside(own, model.as_columns(answered.offers)), answered.warnings

    def _ruleset(self, entry: ModelEntry) -> Ruleset:
        model = entry.loaded or self._models.registry.content(entry)
        assert isinstance(model, Ruleset)
        return model

    def _answer(self, model: Ruleset, wish: RecommendQuery, most: int | None) -> _Answered:
        if isinstance(wish.source, list):
            _check_size(len(wish.source), wish.limit, most)
            offers = model.recommend(*_coded(wish.source), wish.limit)
            return _Answered(offers, offers.warnings)
        table, warnings = self._table(model, wish.source, wish.layout)
        baskets = (wish.layout or _layout_for(table, model.layout)).read(table)
        _check_size(len(baskets), wish.limit, most)
        offers = model.recommend(baskets.items, baskets.holds.indptr, baskets.holds.indices, wish.limit)
        return _Answered(offers, warnings + baskets.warnings + offers.warnings, table, baskets.ids)

    def _table(
        self, model: Ruleset, source: str | InlineTable | File, layout: LongLayout | None
    ) -> tuple[Table, list[Notice]]:
        if not isinstance(source, File):
            return self._datasets.given(source)[1:]
        options, expected = source.options, model.source_columns
        if layout is not None:
            expected = dict.fromkeys(layout.columns, "category")
        elif model.layout == _PLAIN_BASKETS and len(expected) == 1 and "layout" not in options.model_fields_set:
            options = options.model_copy(update={"layout": "baskets"})
        reading = read_file(source.data, options, self._limits, expected)
        table, names = reading.table, list(model.source_columns)
        has_no_names = reading.read_as and reading.read_as.header is False and not options.columns
        if has_no_names and options.layout == "table" and layout is None and table.frame.width == len(names):
            table = Table.of([replace(column, name=name) for column, name in zip(table.columns(), names, strict=True)])
        return table, reading.warnings


def _check_size(n_baskets: int, limit: int, most: int | None) -> None:
    if most is not None and n_baskets * limit > most:
        raise OverLimit(
            f"{n_baskets:,} baskets times a `limit` of {limit:,} are over the limit max_json_recommendations "
            f"({most:,}). Ask for CSV with `Accept: text/csv`, or for fewer at a time."
        )


def _coded(baskets: list[list[Any]]) -> tuple[list[str], Array, Array]:
    """The names of the items, where each basket starts, and its places among the names."""
    names: dict[str, int] = {}
    places = [names.setdefault(cell_text(item), len(names)) for basket in baskets for item in basket]
    return list(names), np.cumsum([0, *map(len, baskets)]), np.array(places, np.intp)


def _layout_for(table: Table, trained: Layout) -> Layout:
    """That of the training table; or else plain baskets, which every ruleset takes."""
    missing = [name for name in trained.columns if name not in table.types]
    if not missing:
        return trained
    lists = [name for name, kind in table.types.items() if kind == "items"]
    if len(lists) == 1 and (len(table.types) == 1 or isinstance(trained, LongLayout) or len(trained.columns) == 1):
        return RowLayout(roles={lists[0]: "items"})
    raise InvalidInput(
        f"The table has no column {shown(missing[0])}. Send the columns {listed(trained.columns)}, or baskets "
        "(for a file, layout=baskets), or name `basket` and `item` of a long table.",
        code="missing_column",
    )
