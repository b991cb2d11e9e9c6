"""Rulesets."""

from typing import Any

from pydantic import ConfigDict

from app.api.predicting.baskets import RecommendForBaskets
from app.api.routes.families import family_router
from app.api.routes.model_schemas import Answer
from app.schema import Output


class Recommendation(Output):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    item: str
    confidence: float
    lift: float
    antecedent: list[str] | None = None
    """With `explain`, the items of the basket that lead to it."""


class Recommendations(Answer):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    recommendations: list[list[Recommendation]]
    """Per basket, by falling confidence: items that it lacks, from rules with a lift above 1."""
    kept: list[dict[str, Any]] | None = None
    """For a long table, each basket's value in the basket column."""


_BASKETS = {"baskets": [["beer", "nappies"], ["beer", "nappies", "crisps"], ["milk", "bread"], ["milk"]]}
_LINES = {"columns": ["order", "product"], "rows": [[1, "beer"], [1, "nappies"], [2, "milk"]]}

router = family_router(
    "ruleset",
    examples=[
        {"name": "shop", "dataset": _BASKETS, "params": {"min_support": 0.25, "min_confidence": 0.6}},
        {"dataset": _LINES, "basket": "order", "item": "product", "params": {"prune_redundant": True}},
    ],
    reply=Recommendations,
    operation=RecommendForBaskets(),
)
