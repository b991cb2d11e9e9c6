"""Recommenders."""

from typing import Any

from pydantic import ConfigDict

from app.api.predicting.offers import RecommendForUsers
from app.api.routes.families import family_router
from app.api.routes.model_schemas import Answer
from app.ml.recommenders.ids import Id
from app.schema import Output


class Reason(Output):
    item: Id
    contribution: float
    """What having this item adds to the offer's score."""


class Offer(Output):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    item: Id
    score: float
    """Orders one user's offers; it is no probability. For a stranger, it is the share of users who like the item."""
    because: list[Reason] | None = None
    """With `explain`, up to five of the user's items that speak most for it. Empty if it is offered as popular."""


class Offers(Answer):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    recommendations: list[list[Offer]]
    """For each user or basket, by falling score."""
    kept: list[dict[str, Any]] | None = None
    """For a table with the column of users, the user of each list."""


_ORDERS = {
    "columns": ["customer", "product"],
    "rows": [["ann", "tea"], ["ann", "jam"], ["bo", "tea"], ["bo", "jam"], ["bo", "bread"], ["cy", "beer"]],
}

router = family_router(
    "recommender",
    examples=[
        {"name": "offers", "dataset": _ORDERS, "user": "customer", "item": "product"},
        {"dataset": {"baskets": [["beer", "nappies"], ["beer", "nappies", "crisps"], ["milk", "bread"]]}},
    ],
    reply=Offers,
    operation=RecommendForUsers(),
)
