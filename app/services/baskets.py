"""Reads the baskets that a model is asked about, however they were sent."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import Message, joined, tr
from app.ml.arrays import Array
from app.ml.baskets.layouts import Layout, LongLayout, RowLayout
from app.ml.baskets.model import BasketModel
from app.services.sources import File, Sources
from app.tables.reading.inline import BASKET_COLUMN, InlineTable, read_inline
from app.tables.reading.options import Reading
from app.tables.table import Table
from app.tables.values.cells import cell_text

_PLAIN_BASKETS = RowLayout(roles={BASKET_COLUMN: "items"})


def read_table(
    model: BasketModel, source: str | InlineTable | File, layout: LongLayout | None, sources: Sources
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


def coded(baskets: list[list[Any]]) -> tuple[list[str], Array, Array]:
    """Returns the item names, the offset at which each basket starts, and each item's index in the names."""
    names: dict[str, int] = {}
    indices = [names.setdefault(cell_text(item), len(names)) for basket in baskets for item in basket]
    return list(names), np.cumsum([0, *map(len, baskets)]), np.array(indices, np.intp)


def layout_for(table: Table, model: BasketModel, hint: Message | None = None) -> Layout:
    """Returns the training table's layout, or that of plain baskets, which every model takes. `hint` ends a refusal."""
    trained = model.layout
    missing = [name for name in trained.columns if name not in table.types]
    if not missing:
        return trained
    lists = [name for name, kind in table.types.items() if kind == "items"]
    if len(lists) == 1 and (len(table.types) == 1 or isinstance(trained, LongLayout) or len(trained.columns) == 1):
        return RowLayout(roles={lists[0]: "items"})
    if model.hides_items and isinstance(trained, RowLayout) and "flag" in trained.roles.values():
        # The names of such columns are the items.
        detail = tr("The table lacks a column of the training table. Send baskets (for a file, layout=baskets).")
    else:
        detail = tr(
            "The table has no column {missing}. Send the columns {columns}, or baskets (for a file, layout=baskets).",
            missing=shown(missing[0]),
            columns=listed(trained.columns),
        )
    raise InvalidInput(joined([detail, hint]), code="missing_column")


def as_frame(baskets: list[list[Any]]) -> pl.DataFrame:
    texts = [[cell_text(item) for item in basket if item is not None] for basket in baskets]
    return pl.Series(BASKET_COLUMN, texts, pl.List(pl.String)).to_frame()
