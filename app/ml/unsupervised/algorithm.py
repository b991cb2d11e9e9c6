"""The interface of an unsupervised algorithm: what it is fitted on, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.ml.arrays import Array, Matrix
from app.ml.features.encoder import Encoder
from app.ml.frozen.base import FrozenEstimator
from app.ml.geometry.distances import Space
from app.ml.geometry.pairs import count_distinct
from app.ml.training.algorithm import Algorithm, DistanceParams, Params
from app.schema import Input, Notice

Measuring = TypeVar("Measuring", bound=DistanceParams)

NOISE = -1
MOST_LISTED_NUMBERS = 250_000
"""In one table of a summary, which comes whole with every reply about its model."""

Contamination = Annotated[
    Annotated[float, Field(gt=0, le=0.5)] | Literal["auto"],
    Field(description='The share of training rows to call anomalies, or "auto" for a fixed threshold on the score.'),
]


@dataclass(frozen=True)
class Examples:
    x: Matrix
    encoder: Encoder
    seed: int
    limits: Limits
    threads: int = 1
    memo: dict[Any, Any] = field(default_factory=dict)
    """Work on these rows that the trials of a search can share."""
    without_position: Array = field(default_factory=lambda: np.zeros(0, np.intp))
    """Under `haversine`, the rows that lack a latitude or a longitude."""

    @property
    def n_rows(self) -> int:
        return int(self.x.shape[0])

    @property
    def is_only_text(self) -> bool:
        return all(feature.type in ("text", "items") for feature in self.encoder.features)

    def sample(self, most: int) -> Array:
        """Returns sorted row indices: all of them, or `most` at random."""
        if self.n_rows <= most:
            return np.arange(self.n_rows)
        return np.sort(np.random.default_rng(self.seed).choice(self.n_rows, most, replace=False))

    def take(self, rows: Array) -> Self:
        if len(rows) == self.n_rows:
            return self
        return replace(
            self, x=self.x[rows], memo={}, without_position=np.flatnonzero(np.isin(rows, self.without_position))
        )


@dataclass(frozen=True)
class Fitted:
    frozen: FrozenEstimator
    params: Input
    """The parameters as they were used, with whatever was left to be chosen."""
    values: Array
    """For each training row: its cluster, its coordinates or its score."""
    reference: Callable[[Matrix], Array]
    """The library's outputs for what `frozen.predict` takes. `frozen` must reproduce those that are not NaN."""
    summary: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    centres: Array | None = None
    """A clusterer's own centres, which are then not the means of its clusters."""
    merges: Array | None = None
    """A clusterer's tree, if it can be cut again."""
    cuts_any_rows: bool = False
    """Whether the clusterer gives compact clusters even where the rows have none."""


class Unsupervised(Algorithm[Params]):
    tried_on_rows: ClassVar[int | None] = None
    """A search may work on a sample of this size, if the parameters mean the same there."""
    logs_amounts: ClassVar[bool] = False
    """Whether the scale `auto` puts heavy-tailed amounts on a log scale, so that a few rows do not decide all."""

    @abstractmethod
    def fit(self, params: Params, data: Examples) -> Fitted: ...

    def check(self, params: Params, n_rows: int, limits: Limits) -> None:
        """Refuses what the number of rows rules out, before the training is queued."""

    def default_trials(self, params: Params, data: Examples) -> list[Params]:
        """Returns the parameters to search among, if `params` leaves one open."""
        return []

    def choice_warnings(self, chosen: Params, data: Examples) -> list[Notice]:
        """Returns the warnings about the best of the `default_trials`."""
        return []

    def points_needed(self, params: Params) -> int:
        """Returns how many distinct rows a sample must hold for a trial of `params`."""
        return 1


def space_of(params: Input) -> Space:
    return params.space if isinstance(params, DistanceParams) else Space()


def with_text_metric(params: Measuring, data: Examples) -> Measuring:
    """Makes cosine the default for text. By Euclidean distance, a text with no known term is nearest to all."""
    if data.is_only_text and not params.model_fields_set & {"metric", "p"}:
        return params.model_copy(update={"metric": "cosine"})
    return params


def require_spread(data: Examples) -> None:
    if count_distinct(data.x, 2) < 2:
        raise InvalidInput(
            tr("All rows are identical in their features, so there is nothing to map."), pointer="/features"
        )


def listed_rows(name: str, rows: Array, warnings: list[Notice]) -> list[Any]:
    """Converts an array for a summary, and cuts it short with a warning if it is too large for a reply."""
    most = max(1, MOST_LISTED_NUMBERS // max(1, rows[:1].size))
    if len(rows) > most:
        warnings.append(
            Notice(
                code="summary_cut",
                detail=tr("`{name}` lists the first {most:,} of {n_rows:,}.", name=name, most=most, n_rows=len(rows)),
            )
        )
    return list(rows[:most].tolist())


def anomaly_summary(scores: Array, contamination: float | str, auto_threshold: float) -> dict[str, Any]:
    """Returns the threshold and the number of anomalies, which are the rows that score strictly above it."""
    threshold = (
        auto_threshold if isinstance(contamination, str) else float(-np.percentile(-scores, 100 * contamination))
    )
    return {"threshold": threshold, "n_anomalies": int((scores > threshold).sum())}
