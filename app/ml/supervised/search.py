"""Chooses among candidates, by cross-validation inside the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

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
from app.ml.supervised.splits import Split, Splitter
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
        metric = request.search.metric if request.search else None
        shape = replace(shape, by_log_loss=shape.n_classes > 0 and metric in (None, "log_loss"))
        offered = [each for each in algorithms.values() if isinstance(each, Supervised)]
        # The first best trial wins, so the simplest go first.
        offered.sort(key=lambda each: each.complexity)
        return [Candidate(each, each.params(**params)) for each in offered for params in each.auto_trials(shape)]
    if request.search and not grid:
        raise InvalidInput(tr('`search` needs a `grid`, like {{"max_depth": [2, 4, 8]}}.'), pointer="/search/grid")
    return [Candidate(algorithm, params) for params in combinations(request.params, grid, max_trials)]


@dataclass(frozen=True)
class Chosen:
    candidate: Candidate
    report: SearchReport | None = None
    out_of_fold: Scored | None = None
    """Its outputs in the search's folds, if a threshold is to be found on them and the search used all rows."""


@dataclass(frozen=True)
class Chooser:
    task: Task
    candidates: Sequence[Candidate]
    search: Search | None
    """None if there is nothing to choose."""
    default_metric: str
    splitter: Splitter
    pool: FitPool
    most_rows: int | None
    """If set, larger tables choose on a sample of this size."""

    @property
    def n_fits(self) -> int:
        return len(self.candidates) * self.search.folds if self.search else 0

    def samples(self, rows: Array) -> bool:
        return self.most_rows is not None and len(rows) > self.most_rows

    def choose(self, rows: Array, stage: Message, reported: bool = False) -> Chosen:
        if self.search is None or not (splits := self._splits(self.search, rows)):
            return Chosen(self.candidates[0])
        metric, target = self.search.metric or self.default_metric, self.task.target
        keeps_outputs = target.is_positive_rare and self.most_rows is not None and not self.samples(rows)

        def run(trial: tuple[Candidate, Split], threads: int) -> tuple[list[float | None], Scored | None]:
            candidate, (train, test) = trial
            pipeline = self.task.fit(candidate, train, threads)
            asked = [test, self._sample(train, _TRAIN_SCORE_ROWS)] if reported else [test]
            scored = [Scored(each, self.task.raw_scores(pipeline, each)) for each in asked]
            scores = [getattr(target.score(each.rows, each.outputs), metric) for each in scored]
            return scores, scored[0] if keeps_outputs else None

        results = self.pool.each(stage, run, list(product(self.candidates, splits)))
        found = np.array([scores for scores, _ in results], float).reshape(len(self.candidates), len(splits), -1)
        # A fold where the metric is undefined for all says nothing. A trial where it alone is undefined has failed.
        defined = ~np.isnan(found[:, :, 0]).all(axis=0)
        if not defined.any():
            detail = tr(
                "The metric {metric} is undefined in every fold: there are too few rows. Choose another.", metric=metric
            )
            raise InvalidInput(detail, pointer="/search/metric")
        means = np.nan_to_num(found[:, defined], nan=np.inf if metric in LOWER_IS_BETTER else 0).mean(axis=1)
        merits = means[:, 0] * (-1 if metric in LOWER_IS_BETTER else 1)
        best = int(np.isclose(merits, merits.max(), rtol=1e-12, atol=0).argmax())
        trials = [
            Trial(**_choice(each).model_dump(), score=scores[0], train_score=scores[-1])
            for each, scores in zip(self.candidates, means.tolist(), strict=True)
        ]
        report = SearchReport(metric=metric, folds=len(splits), best=_choice(self.candidates[best]), trials=trials)
        kept = [scored for _, scored in results[best * len(splits) :][: len(splits)] if scored]
        return Chosen(self.candidates[best], report if reported else None, Scored.pooled(kept) if kept else None)

    def _splits(self, search: Search, rows: Array) -> list[Split]:
        rows = self._sample(rows, self.most_rows or len(rows))
        most = self.splitter.most_folds(rows)
        if "folds" in search.model_fields_set and search.folds > most:
            detail = tr(
                "`search.folds` is {folds}, but the training rows allow {most} at most.", folds=search.folds, most=most
            )
            raise InvalidInput(detail, pointer="/search/folds")
        return self.splitter.folds(rows, min(search.folds, most)) if self.splitter.n_units(rows) > 1 else []

    def _sample(self, rows: Array, most: int) -> Array:
        random = np.random.default_rng(self.splitter.seed)
        return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))


def _choice(candidate: Candidate) -> Choice:
    return Choice(algorithm=candidate.algorithm.name, params=candidate.params.model_dump(exclude_unset=True))
