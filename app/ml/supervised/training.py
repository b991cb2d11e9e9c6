"""A supervised training from start to end: validate, choose, fit, score."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInput
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.description import ModelEvaluation, SearchReport
from app.ml.metrics import Metrics
from app.ml.supervised.diagnosis import diagnose
from app.ml.supervised.fitting import Candidate, Pipeline
from app.ml.supervised.importances import ImportanceMeter
from app.ml.supervised.request import MinPrecision, MinRecall
from app.ml.supervised.search import Chooser
from app.ml.supervised.splits import Split
from app.ml.supervised.thresholds import threshold_meeting, threshold_warnings, trade_offs
from app.ml.supervised.validation import Scheme
from app.schema import Notice

Threshold = float | MinRecall | MinPrecision | None

_THRESHOLD_FOLDS = 5


@dataclass(frozen=True)
class Scored:
    rows: Array
    outputs: Array

    @classmethod
    def pooled(cls, parts: list["Scored"]) -> "Scored":
        return cls(np.concatenate([part.rows for part in parts]), np.concatenate([part.outputs for part in parts]))


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    served: Pipeline
    served_rows: Array
    search: SearchReport | None
    threshold: float | None
    evaluation: ModelEvaluation
    train: Scored
    test: Scored | None
    importances: ImportanceMeter
    warnings: list[Notice]


class Training:
    def __init__(self, chooser: Chooser, scheme: Scheme, rows: Array) -> None:
        self._chooser, self._scheme, self._rows = chooser, scheme, rows
        self._task, self._pool = chooser.task, chooser.pool
        self._importances = ImportanceMeter(self._task, scheme, rows)

    def run(self, wanted: Threshold) -> Outcome:
        method, splits = self._scheme.method, self._scheme.splits
        train_rows = splits[0][0] if method == "holdout" else self._rows
        refits = method == "holdout" and self._task.request.validation.refit
        outer = splits if method == "cv" else []
        finds_threshold = isinstance(wanted, MinRecall | MinPrecision)
        threshold_fits = _THRESHOLD_FOLDS * (finds_threshold and not outer)
        self._pool.expect((len(outer) + 1) * (self._chooser.n_fits + 1) + refits + threshold_fits)

        # Each outer fold chooses for itself, so that its test rows have no influence.
        fold_choices = [self._chooser.choose(train, tr("validating the choice"))[0] for train, _ in outer]
        held_out = self._held_out(tr("validating"), fold_choices, outer)
        candidate, search = self._chooser.choose(train_rows, tr("choosing"), reported=True)
        if isinstance(wanted, MinRecall | MinPrecision):
            wanted = self._threshold(wanted, held_out or self._out_of_fold(candidate, train_rows))
        fitted_on = [train_rows, self._rows] if refits else [train_rows]
        pipelines = self._pool.each(
            tr("fitting"), lambda rows, threads: self._task.fit(candidate, rows, threads), fitted_on
        )

        self._pool.begin(tr("scoring"))
        if not outer:
            self._importances.measure(pipelines[0], self._importances.splits[0])
        train = self._scored(pipelines[0], train_rows)
        test = self._scored(pipelines[0], splits[0][1]) if method == "holdout" else held_out
        evaluation = self._evaluation(train, test, wanted)
        warnings = [] if wanted is None else threshold_warnings(wanted, self._positives(test or train)[1])
        warnings += pipelines[-1].fitted.warnings
        return Outcome(
            candidate,
            pipelines[-1],
            fitted_on[-1],
            search,
            wanted,
            evaluation,
            train,
            test,
            self._importances,
            warnings,
        )

    def _scored(self, pipeline: Pipeline, rows: Array) -> Scored:
        return Scored(rows, self._task.raw_scores(pipeline, rows))

    def _held_out(self, stage: Message, candidates: list[Candidate], splits: list[Split]) -> Scored | None:
        def run(fold: tuple[Candidate, Split], threads: int) -> Scored:
            candidate, split = fold
            pipeline = self._task.fit(candidate, split[0], threads)
            if splits is self._scheme.splits:
                self._importances.measure(pipeline, split)
            return self._scored(pipeline, split[1])

        return (
            Scored.pooled(self._pool.each(stage, run, list(zip(candidates, splits, strict=True)))) if splits else None
        )

    def _out_of_fold(self, candidate: Candidate, rows: Array) -> Scored | None:
        splitter = self._scheme.splitter
        n_folds = min(_THRESHOLD_FOLDS, splitter.most_folds(rows))
        splits = splitter.folds(rows, n_folds) if splitter.n_units(rows) > 1 else []
        return self._held_out(tr("finding the threshold"), [candidate] * len(splits), splits)

    def _threshold(self, goal: MinRecall | MinPrecision, held_out: Scored | None) -> float:
        if held_out is None:
            raise InvalidInput(tr("There are too few rows to find a `threshold` on."), pointer="/threshold")
        return threshold_meeting(goal, *self._positives(held_out))

    def _positives(self, scored: Scored) -> tuple[Array, Array]:
        target = self._task.target
        return target.y[scored.rows] == target.positive, scored.outputs[:, target.positive]

    def _evaluation(self, train: Scored, test: Scored | None, threshold: float | None) -> ModelEvaluation:
        target, scheme = self._task.target, self._scheme
        splits = scheme.splits or [(self._rows, self._rows)]
        baseline = Scored.pooled([Scored(new, np.tile(target.baseline(old), (len(new), 1))) for old, new in splits])

        def scores(cut: float | None) -> tuple[Metrics, Metrics | None]:
            on_test = target.score(test.rows, test.outputs, cut) if test else None
            return target.score(train.rows, train.outputs, cut), on_test

        on_train, on_test = scores(threshold)
        # A threshold trades one kind of error for the other, and says nothing about the fit.
        diagnosis, advice = diagnose(on_train, on_test) if threshold is None else diagnose(*scores(None))
        return ModelEvaluation(
            method=scheme.method,
            folds=len(splits) if scheme.method == "cv" else None,
            test_size=self._task.request.validation.test_size if scheme.method == "holdout" else None,
            group_by=scheme.group_by,
            order_by=scheme.order_by,
            train=on_train,
            test=on_test,
            baseline=_of_a_constant(target.score(baseline.rows, baseline.outputs)),
            diagnosis=diagnosis,
            advice=advice,
            thresholds=trade_offs(*self._positives(test), threshold) if test and target.positive is not None else None,
        )


def _of_a_constant(metrics: Metrics) -> Metrics:
    """Sets a baseline's ROC AUC to 0.5. Pooled, the folds' slightly different constants would seem to rank rows."""
    return metrics if getattr(metrics, "roc_auc", None) is None else metrics.model_copy(update={"roc_auc": 0.5})
