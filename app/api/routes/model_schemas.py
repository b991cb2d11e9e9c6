"""Requests and replies that all families of models share."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from app.api.http.paging import ListQuery, RowQuery
from app.messages import Message
from app.ml.description import Description, ModelEvaluation, RankingEvaluation, Status
from app.ml.metrics import ClassificationScores, Metrics, RegressionMetrics
from app.ml.supervised.comparison import Standing
from app.ml.supervised.uncertainty import Interval
from app.schema import Input, Notice, Output
from app.tables.reading.inline import InlineTable


class ModelBrief(Description):
    id: str
    name: str | None
    pending_name: str | None
    """The name that it will take once it is ready."""
    created_at: str


class ListedEvaluation(ModelEvaluation):
    """Without the tables by class, which can be large."""

    train: ClassificationScores | RegressionMetrics  # type: ignore[assignment]
    test: ClassificationScores | RegressionMetrics | None  # type: ignore[assignment]
    baseline: ClassificationScores | RegressionMetrics  # type: ignore[assignment]


class ListedModel(ModelBrief):
    evaluation: ListedEvaluation | RankingEvaluation | None = None


class Model(ModelBrief):
    summary: dict[str, Any] | None
    """What was learned; its fields depend on the algorithm. Null until the model is ready."""


class ModelQuery(ListQuery):
    family: str | None = None
    status: Status | None = None

    def searched_in(self, item: Mapping[str, Any]) -> str:
        """A model without a name is also known by its algorithm and target."""
        return item["name"] or " ".join(filter(None, map(item.get, ("id", "pending_name", "algorithm", "target"))))


class ResultsQuery(RowQuery):
    of: str | None = None
    """The kind of results, where a family has several, such as a ruleset's `itemsets`. A refusal lists them."""
    wide: bool = False
    """Gives JSON the columns of a CSV download: one for each figure, and the rows' own while their dataset exists."""
    search: str = ""
    """Keeps the results that hold this text, in any case, in one of their shown fields."""


class Answer(Output):
    model: str
    """The id of the model that answered."""
    warnings: list[Notice]


class RowsAnswer(Answer):
    kept: list[dict[str, Any]] | None = None
    """With `keep`, an object per row."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class ExplainedAnswer(RowsAnswer):
    explanations: list[dict[str, Any]] | None = None
    """With `explain`, per row: a tree's `path`, the `neighbors`, or `contributions` that add up from `base`, with
    `terms` for text and items. A classifier's also names the `class` that it explains."""


class Scores(Answer):
    n_seen: int
    """How many of the rows the model was trained on."""
    uncertainty: dict[str, Interval]
    """A 95% interval for each single figure."""


class RetrainRequest(Input):
    dataset: str | InlineTable
    promote: bool = False
    """Move the model's name to the new one, once that is ready, unless it has no skill or is clearly worse."""


class CompareRequest(Input):
    models: Annotated[list[str], Field(min_length=1, max_length=100)]
    dataset: str | InlineTable


class Comparison(Answer):
    name: str | None
    metrics: Metrics
    uncertainty: dict[str, Interval]
    """A 95% interval for each single figure of `metrics`."""
    standing: Standing | None
    """Null if there is no other model, or only one row."""
    n_rows: int
    """Rows that none of the models was trained on. All are scored on these."""
    n_seen: int
    """Rows that were left out, since one of the models was trained on them."""


class FamilyInfo(Output):
    name: str
    purpose: Message
    verb: str
    """The last part of the route that uses one of its models."""
    has_target: bool
    """Whether it learns to predict a column, and so has `evaluate`."""
    options: list[str]
    """The fields of its training request."""


class AlgorithmInfo(Output):
    family: str
    algorithm: str
    description: str
    params: dict[str, Any]
    """The JSON Schema of its parameters."""
