"""The base class of frozen models that recommend items for baskets."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from app.errors import listed
from app.messages import tr
from app.ml.arrays import Array
from app.ml.baskets.layouts import Layout
from app.ml.model import FrozenModel
from app.schema import Notice
from app.tables.table import ColumnType

_MOST_CHOICES = 1_000


class BasketModel(FrozenModel):
    layout: Layout
    source_columns: dict[str, ColumnType]

    @property
    @abstractmethod
    def hides_items(self) -> bool:
        """Whether the schema, warnings and errors must not tell which items are known."""

    def basket_schema(self, kind: str, items: Sequence[Any], example: Sequence[Any]) -> dict[str, Any]:
        """Returns the JSON Schema of a basket, whose items have the JSON type `kind`."""
        is_listed = not self.hides_items and 0 < len(items) <= _MOST_CHOICES
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "description": tr("One basket to recommend for."),
            "type": "array",
            "items": {"type": kind} | ({"enum": sorted(items)} if is_listed else {}),
            "examples": [[] if self.hides_items else list(example)],
        }

    def unknown_items(self, unknown: Sequence[Any]) -> list[Notice]:
        if not unknown or self.hides_items:
            return []
        detail = tr(
            "Items that were in no training basket played no part ({n_unknown:,}): {unknown}.",
            n_unknown=len(unknown),
            unknown=listed(unknown),
        )
        return [Notice(code="unknown_items", detail=detail)]


def lists_per_basket(flat: dict[str, Any], sizes: Array) -> pl.DataFrame:
    """Cuts columns into a list per basket, of the lengths in `sizes`. An empty one is null."""
    baskets = np.arange(len(sizes))
    lists = pl.DataFrame({"basket": np.repeat(baskets, sizes), **flat}).group_by("basket").agg(pl.all())
    return pl.DataFrame({"basket": baskets}).join(lists, "basket", "left", maintain_order="left").drop("basket")
