"""The operation on baskets: recommend."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from app.api.http.bodies import is_json, json_or_file, query_parameters, validated
from app.api.predicting.operation import Call, Operation, Rendered
from app.api.predicting.outline import outline
from app.api.predicting.parsing import check_source, file_options, json_body
from app.api.predicting.rendering import render_result
from app.errors import Forbidden
from app.messages import tr
from app.ml.baskets.request import LongColumns
from app.ml.model import Reply
from app.schema import Scalar
from app.services import recommendations
from app.services.baskets import check_size
from app.services.downloads import Download
from app.services.models import LoadedModel
from app.services.recommendations import RecommendQuery
from app.services.sources import File, Sources
from app.tables.reading.inline import InlineTable
from app.tables.reading.options import ReadOptions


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
            raise ValueError(tr("give one of `baskets`, `dataset` and `rows`"))
        if self.baskets is not None and self.long_layout:
            raise ValueError(tr("`basket` and `item` name the columns of a long table, which `baskets` is not"))
        return self


class RecommendFileQuery(_RecommendOptions, ReadOptions):
    """With a file as the body, the options go in the URL. It is read as the training table was."""

    model_config = ConfigDict(strict=False)


class RecommendForBaskets(Operation[RecommendQuery, Reply | Download]):
    description = "Recommends items for each basket. `Accept: text/csv` returns the baskets with the recommendations."
    openapi_extra = json_or_file(RecommendRequest) | query_parameters(RecommendFileQuery)

    def check_unparsed(self, body: bytes, call: Call) -> None:
        if is_json(body, call.media_type) and not call.wants_csv:
            given, n_baskets = outline(body)
            options = {"baskets": given} if isinstance(given, list) else given
            if isinstance(options, dict) and options.get("baskets") == []:
                limit = validated(RecommendRequest, options).limit
                check_size(n_baskets, limit, call.limits.max_json_recommendations)
        super().check_unparsed(body, call)

    def parse(self, body: bytes, call: Call, loaded: LoadedModel) -> RecommendQuery:
        query = self._parse(body, call)
        if query.explain and call.has_predict_key:
            raise Forbidden(tr("This key may not ask to `explain`: an explanation can list training rows."))
        return query

    def _parse(self, body: bytes, call: Call) -> RecommendQuery:
        if not is_json(body, call.media_type):
            options = file_options(call, RecommendFileQuery)
            return RecommendQuery(File(body, options), options.limit, options.explain, options.long_layout)
        given = json_body(body, call)
        request = validated(RecommendRequest, {"baskets": given} if isinstance(given, list) else given)
        check_source(request.dataset, call)
        table = InlineTable(rows=request.rows) if request.rows else request.dataset
        source = (request.baskets or []) if table is None else table
        return RecommendQuery(source, request.limit, request.explain, request.long_layout)

    def predict(self, query: RecommendQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply | Download:
        return (recommendations.recommend_table if call.wants_csv else recommendations.recommend)(
            loaded, query, sources
        )

    def render(self, result: Reply | Download, query: RecommendQuery, call: Call) -> Rendered:
        return render_result(result, query.source)

    def is_quick(self, query: RecommendQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return not call.wants_csv and recommendations.is_quick(loaded, query, n_bytes)

    def is_single(self, query: RecommendQuery) -> bool:
        return isinstance(query.source, list) and len(query.source) <= 1
