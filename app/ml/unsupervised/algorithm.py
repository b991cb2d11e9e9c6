"""What an algorithm that needs no target is given, and what it gives back."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.limits import Limits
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
        """Rows in their order: all of them, or `most` at random."""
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
    """As they were used, with whatever was left to be chosen."""
    values: Array
    """For each training row: its cluster, its coordinates or its score."""
    reference: Callable[[Matrix], Array]
    """The library's own answers, which the form must reproduce. NaN where the two may differ."""
    summary: dict[str, Any] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    centres: Array | None = None
    """Of a clusterer that has its own, which are then not the means of its clusters."""
    merges: Array | None = None
    """Of a clusterer whose tree can be cut again."""


class Unsupervised(Algorithm[Params]):
    tried_on_rows: ClassVar[int | None] = None
    """A search may work on a sample of this size, if the parameters mean the same there."""

    @abstractmethod
    def fit(self, params: Params, data: Examples) -> Fitted: ...

    def check(self, params: Params, n_rows: int, limits: Limits) -> None:
        """Refuses what the number of rows rules out, before the training is queued."""

    def default_trials(self, params: Params, data: Examples) -> list[Params]:
        """What to choose among, if `params` leaves something open."""
        return []

    def points_needed(self, params: Params) -> int:
        """How many different rows a sample must hold for a trial of `params`."""
        return 1


def space_of(params: Input) -> Space:
    return params.space if isinstance(params, DistanceParams) else Space()


def with_text_metric(params: Measuring, data: Examples) -> Measuring:
    """Texts are alike by the terms they share. By Euclid, one with no known term would be the nearest to all."""
    if data.is_only_text and not params.model_fields_set & {"metric", "p"}:
        return params.model_copy(update={"metric": "cosine"})
    return params


def require_spread(data: Examples) -> None:
    if count_distinct(data.x, 2) < 2:
        raise InvalidInput("All rows are identical in their features, so there is nothing to map.", pointer="/features")


def listed_rows(name: str, rows: Array, warnings: list[Notice]) -> list[Any]:
    """A table for a summary, cut short with a warning if it would swamp the reply."""
    most = max(1, MOST_LISTED_NUMBERS // max(1, rows[:1].size))
    if len(rows) > most:
        warnings.append(Notice(code="summary_cut", detail=f"`{name}` lists the first {most:,} of {len(rows):,}."))
    return list(rows[:most].tolist())


def anomaly_summary(scores: Array, contamination: float | str, auto_threshold: float) -> dict[str, Any]:
    """A score above the threshold is an anomaly, so rows that tie with it are not."""
    threshold = (
        auto_threshold if isinstance(contamination, str) else float(-np.percentile(-scores, 100 * contamination))
    )
    return {"threshold": threshold, "n_anomalies": int((scores > threshold).sum())}
