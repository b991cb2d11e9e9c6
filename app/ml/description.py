"""The description of a model: everything that it reports apart from its summary."""

from typing import Any, Literal

from pydantic import Field

from app.messages import Message, tr
from app.ml.metrics import Metrics
from app.schema import Notice, Output, Scalar
from app.tables.table import ColumnType

Status = Literal["queued", "training", "ready", "failed"]
Diagnosis = Literal["good_fit", "overfitting", "underfitting"]


class Progress(Output):
    done: int = 0
    total: int = 1
    stage: Message = tr("waiting for a worker")


class Failure(Output):
    code: str
    detail: Message
    pointer: str | None = None


class FeatureName(Output):
    name: str
    type: ColumnType


class Ignored(Output):
    name: str
    reason: Message


class Choice(Output):
    algorithm: str
    params: dict[str, Any]


class Trial(Choice):
    score: float | None
    """The mean over the folds, or a clustering's silhouette."""
    train_score: float | None = None
    inertia: float | None = Field(None, exclude_if=lambda inertia: inertia is None)
    """For a clustering, the sum of squared distances to the clusters' centres, for an elbow plot."""


class SearchReport(Output):
    metric: str
    folds: int | None = None
    best: Choice
    trials: list[Trial]


class TradeOff(Output):
    threshold: float
    selected: float
    """The share of rows that are predicted positive."""
    precision: float | None
    recall: float | None
    f1: float | None
    accuracy: float


class ModelEvaluation(Output):
    method: Literal["holdout", "cv", "none"]
    folds: int | None = None
    test_size: float | None = None
    refit: bool | None = None
    """After a holdout, whether the served model was fitted again on all rows. If not, it is the tested one."""
    group_by: str | None = None
    """The column whose rows were kept on one side of each split."""
    order_by: str | None = None
    """The column by which only later rows were tested."""
    train: Metrics
    """The scores on the training rows."""
    test: Metrics | None
    """The scores on rows that had no part in the fit or in the choice of parameters."""
    uncertainty: dict[str, tuple[float, float]] | None = None
    """A 95% interval for each single figure of `test`."""
    baseline: Metrics
    """The scores of always predicting the commonest class, or the mean."""
    diagnosis: Diagnosis | None
    advice: Message
    """How it does against the baseline, and the diagnosis, in plain words."""
    thresholds: list[TradeOff] | None = None
    """With two classes, the scores at each threshold on held-out rows."""


class RankingMetrics(Output):
    n_users: int
    hit_rate: float
    """The share of users with a held-out item among their first 10 offers."""
    ndcg: float
    """The normalised discounted cumulative gain at 10: 1 if each user's held-out items lead their offers."""
    coverage: float
    """The share of all items that are among anyone's first 10 offers."""


class RankingEvaluation(Output):
    method: Literal["last_items"] = "last_items"
    test_size: float
    """The share of each tested user's liked items that was held out."""
    order_by: str | None = None
    """The column that says which items are the last."""
    test: RankingMetrics
    """The scores on items that had no part in the fit or in the choice of parameters."""
    baseline: RankingMetrics
    """The scores of offering the most popular items that each user lacks."""
    advice: Message


class Description(Output):
    family: str
    algorithm: str
    params: dict[str, Any]
    status: Status = "queued"
    progress: Progress = Field(default_factory=Progress)
    error: Failure | None = None
    dataset: str | None = None
    """The training dataset's id. Null for an inline table, which is not kept."""
    n_rows: int
    target: str | None = None
    features: list[FeatureName] = Field(default_factory=list)
    ignored: list[Ignored] = Field(default_factory=list)
    preprocess: dict[str, str | list[str]] = Field(default_factory=dict)
    seed: int
    classes: list[Scalar] | None = None
    positive: Scalar | None = None
    threshold: float | None = None
    """If set, `positive` is predicted at or above this probability."""
    evaluation: ModelEvaluation | RankingEvaluation | None = None
    search: SearchReport | None = None
    warnings: list[Notice] = Field(default_factory=list)

    @property
    def row_evaluation(self) -> ModelEvaluation | None:
        """The evaluation, if it is that of a model with a target."""
        return self.evaluation if isinstance(self.evaluation, ModelEvaluation) else None
