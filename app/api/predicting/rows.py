"""The operations on rows of a table: predict (or transform) and evaluate."""

from typing import Any, Self

from pydantic import ConfigDict, model_validator

from app.api.http.bodies import is_json, json_or_file, query_parameters, validated
from app.api.predicting.operation import SMALL_BODY_BYTES, Call, Operation, Rendered
from app.api.predicting.parsing import check_source, file_options, json_body
from app.api.predicting.rendering import render_result
from app.errors import Forbidden
from app.messages import tr
from app.ml.model import PredictOptions, Reply
from app.ml.training.request import Probability
from app.schema import Input, Level
from app.services import predictions
from app.services.downloads import Download
from app.services.models import LoadedModel
from app.services.predictions import PredictionQuery
from app.services.sources import File, Sources
from app.tables.reading.inline import InlineTable
from app.tables.reading.options import ReadOptions

_SMALL_BODY_OF_NUMBERS = 4 * SMALL_BODY_BYTES
"""Read into an array, these take no more time or memory than a small body does as Python objects."""


class RowsRequest(Input):
    """Either `rows` or `dataset`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"rows": [{"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}]},
                {"rows": [[5.1, 3.5, 1.4, 0.2]]},
                {"dataset": "iris"},
            ]
        }
    )

    rows: list[Any] | None = None
    """Objects, or arrays in the order of the model's `features` (to evaluate, with the target last)."""
    dataset: str | InlineTable | None = None
    keep: list[str] | None = None
    """Columns to return beside the answers, such as an id."""
    explain: bool = False
    threshold: Probability | None = None
    """Overrides a two-class model's own."""
    interval: Level | None = None
    """For a regressor, the share of new rows that its `intervals` should hold, like 0.9."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise ValueError(tr("give either `rows` or `dataset`"))
        return self


class FileQuery(ReadOptions):
    """With a file as the body, the options go in the URL."""

    keep: str | None = None
    """Columns to return beside the answers, separated by commas."""
    explain: bool = False
    threshold: Probability | None = None
    interval: Level | None = None


class PredictRows(Operation[PredictionQuery, Reply | Download]):
    description = (
        "Predicts for JSON rows, a dataset or a file. `Accept: text/csv` returns the rows with the predictions."
    )
    openapi_extra = json_or_file(RowsRequest) | query_parameters(FileQuery)

    def parse(self, body: bytes, call: Call, loaded: LoadedModel) -> PredictionQuery:
        if not is_json(body, call.media_type):
            query = _parse_file(body, call)
        elif numbers := self._parse_numbers(body, call, loaded):
            return numbers
        else:
            query = _parse_json(body, call)
        check_source(query.source, call)
        if query.options.explain and call.has_predict_key:
            raise Forbidden(tr("This key may not ask to `explain`: an explanation can list training rows."))
        return query

    def parse_if_quick(self, body: bytes, call: Call, loaded: LoadedModel) -> PredictionQuery | None:
        if len(body) <= SMALL_BODY_BYTES:
            return self.parse(body, call, loaded)
        may_be_numbers = len(body) <= _SMALL_BODY_OF_NUMBERS and is_json(body, call.media_type)
        return self._parse_numbers(body, call, loaded) if may_be_numbers else None

    def predict(self, query: PredictionQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply | Download:
        return (predictions.predict_table if call.wants_csv else predictions.predict)(loaded, query, sources)

    def render(self, result: Reply | Download, query: PredictionQuery, call: Call) -> Rendered:
        return render_result(result, query.source)

    def is_quick(self, query: PredictionQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return not call.wants_csv and predictions.is_quick(loaded, query, n_bytes)

    def is_single(self, query: PredictionQuery) -> bool:
        return predictions.is_single(query)

    def _parse_numbers(self, body: bytes, call: Call, loaded: LoadedModel) -> PredictionQuery | None:
        # CSV repeats the cells as they were sent, and an array would make 1.0 of 1.
        rows = None if call.query_string or call.wants_csv else predictions.number_rows(loaded, body, call.limits)
        return None if rows is None else PredictionQuery(rows)


class EvaluateRows(PredictRows):
    description = "Scores the model on rows that have the target column."

    def predict(self, query: PredictionQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply:
        return predictions.evaluate(loaded, query, sources)

    def is_quick(self, query: PredictionQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return False

    def _parse_numbers(self, body: bytes, call: Call, loaded: LoadedModel) -> None:
        """These rows also hold the target, whose classes must stay as they were written."""


def _parse_json(body: bytes, call: Call) -> PredictionQuery:
    given = json_body(body, call)
    rows = given.get("rows") if isinstance(given, dict) and len(given) == 1 else given
    if isinstance(rows, list):  # There is no option to check, and the model checks the rows.
        return PredictionQuery(rows)
    request = validated(RowsRequest, given)
    source = (request.rows or []) if request.dataset is None else request.dataset
    return PredictionQuery(source, PredictOptions(request.explain, request.threshold, request.interval), request.keep)


def _parse_file(body: bytes, call: Call) -> PredictionQuery:
    options = file_options(call, FileQuery)
    keep = options.keep.split(",") if options.keep else None
    return PredictionQuery(
        File(body, options), PredictOptions(options.explain, options.threshold, options.interval), keep
    )
