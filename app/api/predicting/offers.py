"""A recommender's operation: recommend for users or baskets."""

from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, model_validator

from app.api.http.bodies import is_json, json_or_file, query_parameters, validated
from app.api.predicting.operation import Call, Operation, Rendered
from app.api.predicting.parsing import check_source, file_options, json_body
from app.api.predicting.rendering import render_result
from app.errors import Forbidden
from app.messages import tr
from app.ml.model import Reply
from app.ml.recommenders.ids import Id
from app.schema import Input
from app.services import offers
from app.services.downloads import Download
from app.services.models import LoadedModel
from app.services.offers import OfferQuery
from app.services.sources import File, Sources
from app.tables.reading.inline import InlineTable
from app.tables.reading.options import ReadOptions

_MOST_UNSLICED = 1_000


class _OfferOptions(Input):
    limit: Annotated[int, Field(ge=1, le=10_000)] = 10
    """Offers for each user or basket. There are fewer only if the catalogue has no more."""
    explain: bool = False
    """Adds `because` to each offer: the user's items that led to it."""


class OffersRequest(_OfferOptions):
    """One of `users`, `baskets` and `dataset`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"users": ["ann"], "limit": 3}, {"baskets": [["tea"]], "exclude": ["jam"]}]}
    )

    users: list[Id | None] | None = None
    """Ids as in the training table. A stranger, or null, gets the popular items."""
    baskets: list[list[Id | None]] | None = None
    """Lists of items, oldest first."""
    dataset: str | InlineTable | None = None
    """A table with the column of users, or baskets, or one laid out as the training table was."""
    exclude: list[Id] | None = None
    """Items to offer to nobody."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.users is None) + (self.baskets is None) + (self.dataset is None) != 2:
            raise ValueError(tr("give one of `users`, `baskets` and `dataset`"))
        return self


class OffersFileQuery(_OfferOptions, ReadOptions):
    """With a file as the body, the options go in the URL. It is read as `dataset` is."""

    model_config = ConfigDict(strict=False)


class RecommendForUsers(Operation[OfferQuery, Reply | Download]):
    description = "Offers each user or basket the items that it lacks, best first. `Accept: text/csv` returns a table."
    openapi_extra = json_or_file(OffersRequest) | query_parameters(OffersFileQuery)

    def parse(self, body: bytes, call: Call, loaded: LoadedModel) -> OfferQuery:
        if is_json(body, call.media_type):
            request = validated(OffersRequest, json_body(body, call))
            check_source(request.dataset, call)
            listed: list[Any] = request.users or request.baskets or []
            source = listed if request.dataset is None else request.dataset
            query = OfferQuery(source, request.users is not None, request.limit, request.exclude or (), request.explain)
        else:
            options = file_options(call, OffersFileQuery)
            query = OfferQuery(File(body, options), False, options.limit, (), options.explain)
        if query.explain and call.has_predict_key:
            raise Forbidden(tr("This key may not ask to `explain`: an explanation shows a user's history."))
        return query

    def predict(self, query: OfferQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply | Download:
        return (offers.recommend_table if call.wants_csv else offers.recommend)(loaded, query, sources)

    def render(self, result: Reply | Download, query: OfferQuery, call: Call) -> Rendered:
        # A short list of users can ask for a long reply, which is then rendered in slices.
        is_short = isinstance(query.source, list) and len(query.source) <= _MOST_UNSLICED
        return render_result(result, query.source if is_short else None)

    def is_quick(self, query: OfferQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return not call.wants_csv and offers.is_quick(loaded, query, n_bytes)

    def is_single(self, query: OfferQuery) -> bool:
        return isinstance(query.source, list) and len(query.source) <= 1
