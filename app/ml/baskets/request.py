"""The fields of a request that say how a table holds baskets."""

from typing import Self

from pydantic import Field, model_validator

from app.messages import tr
from app.ml.baskets.layouts import LongLayout
from app.ml.training.request import TrainingRequest
from app.schema import Input


class LongColumns(Input):
    basket: str | None = None
    """In a long table, which has a row per item bought, the column that tells the baskets apart."""
    item: str | None = None
    """In a long table, the column that names the item."""

    @property
    def long_layout(self) -> LongLayout | None:
        return None if self.basket is None or self.item is None else LongLayout(basket=self.basket, item=self.item)

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if (self.basket is None) != (self.item is None):
            raise ValueError(tr("a long table needs both `basket` and `item`"))
        return self


class BasketRequest(LongColumns, TrainingRequest):
    features: list[str] | None = Field(None, min_length=1)
    """The columns that give items. If left out: lists of items, categories, true/false, 0/1 and quantities."""
    exclude: list[str] = Field(default_factory=list)

    @model_validator(mode="after")
    def _has_one_layout(self) -> Self:
        if self.long_layout and (self.features or self.exclude):
            raise ValueError(
                tr("a long table is read by `basket` and `item` alone: leave out `features` and `exclude`")
            )
        return self
