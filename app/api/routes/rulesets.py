"""Rulesets."""

from typing import Annotated, Any, Self

from fastapi import Request, Response
from pydantic import ConfigDict, Field, model_validator

from app.api.http.bodies import is_json, json_or_file, query_parameters, sent_bytes, validated
from app.api.http.replies import CSV_REPLY, Json, wants_csv
from app.api.predicting.dispatch import Dispatcher
from app.api.predicting.fast_path import add_direct_route
from app.api.predicting.parsing import check_may_name, csv_with_warnings, file_options, json_body
from app.api.routes.families import family_router
from app.api.routes.model_schemas import Answer
from app.ml.rules.request import LongColumns
from app.schema import Output, Scalar
from app.services import Services
from app.services.predictions import File
from app.services.recommendations import RecommendQuery
from app.tables.reading.inline import InlineTable
from app.tables.reading.options import ReadOptions

_SMALL_BODY_BYTES = 16_384


class _RecommendOptions(LongColumns):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 5
    """Recommendations per basket, at most."""
    explain: bool = False
    """Adds the `antecedent` of the rule behind each recommendation."""


class RecommendRequest(_RecommendOptions):
    """One of `baskets`, `dataset` and `rows`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"baskets": [["nappies"], ["milk", "bread"]], "limit": 5}]}
    )

    baskets: list[list[Scalar | None]] | None = None
    dataset: str | InlineTable | None = None
    """Baskets, or a table laid out as the training table was."""
    rows: list[dict[str, Any]] | None = None
    """Objects with the columns of the training table."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.baskets, self.dataset, self.rows].count(None) != 2:
            raise ValueError("give one of `baskets`, `dataset` and `rows`")
        if self.baskets is not None and self.long_layout:
            raise ValueError("`basket` and `item` name the columns of a long table, which `baskets` is not")
        return self


class RecommendFileQuery(_RecommendOptions, ReadOptions):
    """With a file as the body, the options go in the URL. It is read as the training table was."""

    model_config = ConfigDict(strict=False)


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
)


async def recommend_ruleset(model: str, request: Request) -> Response:
    """What else each basket is likely to hold. `Accept: text/csv` puts the answers beside the baskets."""
    services: Services = request.state.services
    data = await sent_bytes(request)
    entry = await services.models.serving(model, "ruleset")

    def respond(wish: RecommendQuery) -> Response:
        if wants_csv(request):
            return csv_with_warnings(*services.recommendations.recommend_table(entry, wish))
        return Json(services.recommendations.recommend(entry, wish))

    answering: Dispatcher = request.state.answering
    in_thread = answering.in_thread
    wish = _wish(request, data) if len(data) <= _SMALL_BODY_BYTES else await in_thread(lambda: _wish(request, data))
    is_quick = services.recommendations.is_quick(entry, wish)
    return respond(wish) if is_quick else await in_thread(lambda: respond(wish))


def _wish(request: Request, data: bytes) -> RecommendQuery:
    if not is_json(request, data):
        query = file_options(request, RecommendFileQuery)
        return RecommendQuery(File(data, query), query.limit, query.explain, query.long_layout)
    given = json_body(request, data)
    body = validated(RecommendRequest, {"baskets": given} if isinstance(given, list) else given)
    check_may_name(request, body.dataset)
    source = InlineTable(rows=body.rows) if body.rows else body.dataset
    return RecommendQuery(
        (body.baskets or []) if source is None else source, body.limit, body.explain, body.long_layout
    )


add_direct_route(
    router,
    "/{model}/recommend",
    recommend_ruleset,
    response_model=Recommendations,
    responses=CSV_REPLY,
    openapi_extra=json_or_file(RecommendRequest) | query_parameters(RecommendFileQuery),
)
