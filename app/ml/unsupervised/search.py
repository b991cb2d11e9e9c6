"""Choosing among clusterings by their silhouettes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from app.messages import tr
from app.ml.arrays import Array, Matrix
from app.ml.description import Choice, SearchReport, Trial
from app.ml.geometry.distances import squared_norms
from app.ml.geometry.pairs import count_distinct, distinct_rows
from app.ml.training.pool import FitPool
from app.ml.unsupervised.algorithm import NOISE, Examples, Unsupervised, space_of
from app.ml.unsupervised.silhouette import silhouettes
from app.ml.unsupervised.units import cluster_means
from app.schema import Input

_SCORED_TOGETHER = 12


@dataclass(frozen=True)
class _Tried:
    params: Input
    labels: Array
    inertia: float


def choose(
    algorithm: Unsupervised[Any], candidates: Sequence[Input], data: Examples, pool: FitPool
) -> tuple[Input, SearchReport]:
    """Returns the first candidate with the best silhouette, in which a noise row counts as 0."""
    sample = _sample_for(algorithm, candidates, data)

    def attempt(params: Input, threads: int) -> _Tried:
        fitted = algorithm.fit(params, replace(sample, threads=threads))
        inertia = fitted.summary.get("inertia") or _inertia(sample.x, fitted.values)
        return _Tried(fitted.params, fitted.values, inertia * data.n_rows / sample.n_rows)

    pool.expect(len(candidates))
    trials = []
    for start in range(0, len(candidates), _SCORED_TOGETHER):
        batch = candidates[start : start + _SCORED_TOGETHER]
        # Fits that need much memory take turns. Those on a sample can run side by side.
        groups = [batch] if algorithm.tried_on_rows else [[each] for each in batch]
        tried = [each for group in groups for each in pool.each(tr("comparing clusterings"), attempt, group)]
        scores = silhouettes(sample, space_of(tried[0].params), [each.labels for each in tried])
        for each, silhouette in zip(tried, scores, strict=True):
            score = None if silhouette is None else silhouette * float((each.labels != NOISE).mean())
            params = each.params.model_dump()
            trials.append(Trial(algorithm=algorithm.name, params=params, score=score, inertia=each.inertia))
    best = int(np.argmax([-np.inf if trial.score is None else trial.score for trial in trials]))
    chosen = Choice(algorithm=algorithm.name, params=trials[best].params)
    return candidates[best], SearchReport(metric="silhouette", best=chosen, trials=trials)


def _sample_for(algorithm: Unsupervised[Any], candidates: Sequence[Input], data: Examples) -> Examples:
    """Samples the rows for the trials, adding distinct points if a random sample holds too few."""
    rows, needed = data.sample(algorithm.tried_on_rows or data.n_rows), max(map(algorithm.points_needed, candidates))
    if len(rows) < data.n_rows and count_distinct(data.x[rows], needed) < needed:
        rows = np.union1d(rows, distinct_rows(data.x, needed))
    return data.take(rows)


def _inertia(x: Matrix, labels: Array) -> float:
    """The sum of squared distances from each row to the mean of its cluster."""
    x = x if sparse.issparse(x) else x - x.mean(axis=0)
    sizes = np.bincount(labels[labels != NOISE])
    between = sizes @ squared_norms(cluster_means(x, labels, len(sizes)))
    return max(float(squared_norms(x)[labels != NOISE].sum() - between), 0.0)
