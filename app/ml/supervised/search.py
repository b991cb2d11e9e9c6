"""Chooses among candidates, by cross-validation inside the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, ClassVar

import numpy as np

from app.errors import InvalidInput
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.description import Choice, SearchReport, Trial
from app.ml.metrics import LOWER_IS_BETTER
from app.ml.supervised.algorithm import Shape, Supervised
from app.ml.supervised.fitting import Candidate, Task
from app.ml.supervised.request import Search, SupervisedRequest
from app.ml.supervised.scored import Scored
from app.ml.supervised.splits import Split
from app.ml.training.algorithm import Algorithm
from app.ml.training.grid import combinations
from app.ml.training.pool import FitPool

_TRAIN_SCORE_ROWS = 10_000


def candidates_of(
    request: SupervisedRequest, algorithms: Mapping[str, Algorithm[Any]], shape: Shape, max_trials: int
) -> list[Candidate]:
    algorithm, grid = algorithms[request.algorithm], request.search.grid if request.search else {}
    if not isinstance(algorithm, Supervised):
        if grid:
            raise InvalidInput(
                tr("A grid holds one algorithm's parameters: name the `algorithm`."), pointer="/search/grid"
            )
        offered = [each for each in algorithms.values() if isinstance(each, Supervised)]
        has_date = any(feature.type == "datetime" for feature in shape.features)
        if has_date and shape.time is None and not shape.suits_words_as_columns:
            # New rows have later dates, where a straight line would carry a chance slope on for ever, untested.
            offered = [each for each in offered if each.is_compact]
        # The first best trial wins, so the plain linear models go first.
        offered.sort(key=lambda each: each.is_compact)
        return [Candidate(each, each.params(**params)) for each in offered for params in each.auto_trials(shape)]
    if request.search and not grid:
        raise InvalidInput(tr('`search` needs a `grid`, like {{"max_depth": [2, 4, 8]}}.'), pointer="/search/grid")
    return [Candidate(algorithm, params) for params in combinations(request.params, grid, max_trials)]


@dataclass(frozen=True)
class Chosen:
    candidate: Candidate
    report: SearchReport | None = None
    out_of_fold: Scored | None = None
    """Its outputs in the search's folds, if it keeps them."""


@dataclass(frozen=True)
class Chooser:
    task: Task
    candidates: Sequence[Candidate]
    search: Search | None
    """None if there is nothing to choose."""
    default_metric: str
    pool: FitPool

    keeps_outputs: ClassVar[bool] = False

    @property
    def metric(self) -> str:
        return (self.search.metric if self.search else None) or self.default_metric

    def n_steps(self, rows: Array) -> int:
        """Counts the steps of a choice, for the progress."""
        return len(self.candidates) * self.search.folds if self.search else 0

    def choose(self, rows: Array, stage: Message, reported: bool = False) -> Chosen:
        if not (splits := self._splits(rows)):
            return Chosen(self.candidates[0])

        def run(trial: tuple[Candidate, Split], threads: int) -> list[float | None]:
            candidate, (train, test) = trial
            pipeline = self.task.fit(candidate, train, threads)
            asked = [test, self._sample(train, _TRAIN_SCORE_ROWS)] if reported else [test]
            return [self._score(each, self.task.raw_scores(pipeline, each)) for each in asked]

        scores = self.pool.each(stage, run, list(product(self.candidates, splits)))
        means = self._means(np.array(scores, float).reshape(len(self.candidates), len(splits), -1))
        best = self._best(means)
        return Chosen(
            self.candidates[best], self._report(self.candidates, means, best, len(splits)) if reported else None
        )

    def _score(self, rows: Array, outputs: Array) -> float | None:
        score: float | None = getattr(self.task.target.score(rows, outputs), self.metric)
        return score

    def _means(self, scores: Array) -> Array:
        """Averages over the folds. `scores` is by candidate, by fold, and for held-out and perhaps training rows."""
        # A fold where the metric is undefined for all says nothing. A trial where it alone is undefined has failed.
        defined = ~np.isnan(scores[:, :, 0]).all(axis=0)
        if not defined.any():
            detail = tr(
                "The metric {metric} is undefined in every fold: there are too few rows. Choose another.",
                metric=self.metric,
            )
            raise InvalidInput(detail, pointer="/search/metric")
        return np.asarray(
            np.nan_to_num(scores[:, defined], nan=np.inf if self.metric in LOWER_IS_BETTER else 0).mean(axis=1)
        )

    def _best(self, means: Array) -> int:
        merits = means[:, 0] * (-1 if self.metric in LOWER_IS_BETTER else 1)
        return int(np.isclose(merits, merits.max(), rtol=1e-12, atol=0).argmax())

    def _report(self, candidates: Sequence[Candidate], means: Array, best: int, n_folds: int) -> SearchReport:
        trials = [
            Trial(**_choice(each).model_dump(), score=scores[0], train_score=scores[-1])
            for each, scores in zip(candidates, means.tolist(), strict=True)
        ]
        return SearchReport(metric=self.metric, folds=n_folds, best=_choice(candidates[best]), trials=trials)

    def _splits(self, rows: Array, n_folds: int | None = None) -> list[Split]:
        search, splitter = self.search, self.task.splitter
        if search is None:
            return []
        most = splitter.most_folds(rows)
        if "folds" in search.model_fields_set and search.folds > most:
            detail = tr(
                "`search.folds` is {folds}, but the training rows allow {most} at most.", folds=search.folds, most=most
            )
            raise InvalidInput(detail, pointer="/search/folds")
        return splitter.folds(rows, min(n_folds or search.folds, most)) if splitter.n_units(rows) > 1 else []

    def _sample(self, rows: Array, most: int) -> Array:
        random = np.random.default_rng(self.task.request.seed)
        return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _choice(candidate: Candidate) -> Choice:
    return Choice(algorithm=candidate.algorithm.name, params=candidate.params.model_dump(exclude_unset=True))
