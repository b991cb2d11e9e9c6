"""The training request of recommenders."""

from typing import Self

from pydantic import Field, model_validator

from app.messages import tr
from app.ml.baskets.layouts import LongLayout
from app.ml.baskets.request import BasketRequest
from app.schema import FieldError


class RecommenderRequest(BasketRequest):
    user: str | None = None
    """The column that says who had the `item`. Left out for a table of baskets."""
    rating: str | None = None
    """A column of numbers. An item that is rated below `min_rating` is not learned from, nor offered to that user."""
    min_rating: float | None = None
    """If left out: the lowest rating in the top third of their range, or the median if that is lower."""
    time: str | None = None
    """Dates or numbers that order each user's items. If left out, the table's own, or else the rows."""
    features: list[str] | None = Field(None, min_length=1)
    """For a table of baskets, the columns that give items. If left out: lists of items, true/false and quantities."""

    @property
    def long_layout(self) -> LongLayout | None:
        owner = self.basket if self.user is None else self.user
        return None if owner is None or self.item is None else LongLayout(basket=owner, item=self.item)

    @model_validator(mode="after")
    def _go_together(self) -> Self:
        if self.user is not None and self.basket is not None:
            raise FieldError(tr("give `user` or `basket`, not both"), "basket")
        if self.long_layout is None:
            for name in ("user", "basket", "item", "rating", "time"):
                if getattr(self, name) is not None:
                    raise FieldError(tr("a table with a row per item needs both `user` and `item`"), name)
        if self.min_rating is not None and self.rating is None:
            raise FieldError(tr("`min_rating` needs `rating`, the column that it applies to"), "min_rating")
        return self
