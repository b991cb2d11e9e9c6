"""A supervised training from start to end: validate, choose, fit, score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any, Literal

import numpy as np

from app.errors import InvalidInput
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import ModelEvaluation, SearchReport
from app.ml.metrics import Metrics
from app.ml.supervised.diagnosis import Performance, better_last_values, diagnose, has_skill
from app.ml.supervised.fitting import Candidate, Pipeline
from app.ml.supervised.importances import ImportanceMeter
from app.ml.supervised.request import MinPrecision, MinRecall
from app.ml.supervised.scored import Scored
from app.ml.supervised.search import Chooser, Chosen
from app.ml.supervised.splits import Split
from app.ml.supervised.targets import decide
from app.ml.supervised.thresholds import (
    best_f1_threshold,
    missed_warnings,
    threshold_meeting,
    threshold_warnings,
    trade_offs,
)
from app.ml.supervised.uncertainty import held_out_intervals
from app.ml.supervised.validation import Scheme
from app.schema import Notice

Threshold = float | MinRecall | MinPrecision | Literal["best_f1"] | None

_THRESHOLD_FOLDS = 5


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    served: Pipeline
    served_rows: Array
    search: SearchReport | None
    threshold: float | None
    row_thresholds: Array | None
    """For every row of the table, the threshold that it was scored at, if the folds found their own."""
    evaluation: ModelEvaluation
    train: Scored
    test: Scored | None
    out_of_fold: Scored | None
    """The outputs of the chosen candidate in the search's folds, if it kept them."""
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
        has_goal = isinstance(wanted, MinRecall | MinPrecision)
        needs_folds = has_goal and not outer and not self._chooser.keeps_outputs
        self._pool.expect(
            (len(outer) + 1) * (self._chooser.n_steps(train_rows) + 1) + refits + _THRESHOLD_FOLDS * needs_folds
        )

        # Each outer fold chooses for itself, so that its test rows have no influence.
        fold_choices = [self._chooser.choose(train, tr("validating the choice")) for train, _ in outer]
        chosen = self._chooser.choose(train_rows, tr("choosing"), reported=True)
        candidate, row_thresholds = chosen.candidate, None
        fitted_on = [train_rows, self._rows] if refits else [train_rows]
        folds = [partial(self._fold, each.candidate, split) for each, split in zip(fold_choices, outer, strict=True)]
        fits = [partial(self._task.fit, candidate, rows) for rows in fitted_on]
        # In one batch, so that no core waits for the last fold.
        steps: list[Callable[[int], Any]] = [*folds, *fits]
        done = self._pool.each(tr("validating") if outer else tr("fitting"), call, steps)
        held_out = Scored.pooled(done[: len(folds)]) if folds else None
        pipelines: list[Pipeline] = done[len(folds) :]
        if isinstance(wanted, MinRecall | MinPrecision):
            found_on = held_out or chosen.out_of_fold or self._out_of_fold(candidate, train_rows)
            threshold: float | None = self._threshold(wanted, found_on)
        elif wanted == "best_f1":
            threshold = self._best_f1(chosen)
            row_thresholds = self._fold_thresholds(threshold, fold_choices, outer)
        else:
            threshold = wanted

        self._pool.begin(tr("scoring"))
        cores = self._pool.cores
        if not outer:
            self._importances.measure(pipelines[0], self._importances.splits[0], cores)
        train = self._scored(pipelines[0], train_rows, cores)
        test = self._scored(pipelines[0], splits[0][1], cores) if method == "holdout" else held_out
        if wanted == "best_f1" and threshold and (self._positives(test or train)[1] >= threshold).all():
            threshold = row_thresholds = None  # The probabilities hardly differ, and nobody asked to flag every row.
        is_skilled = test is not None and has_skill(self._task.target, self._scheme, test, self._baseline(splits))
        evaluation, warnings = self._evaluation(train, test, is_skilled, threshold, row_thresholds)
        warnings += self._threshold_warnings(threshold, test or train) + pipelines[-1].fitted.warnings
        return Outcome(
            candidate=candidate,
            served=pipelines[-1],
            served_rows=fitted_on[-1],
            search=chosen.report,
            threshold=threshold,
            row_thresholds=row_thresholds,
            evaluation=evaluation,
            train=train,
            test=test,
            out_of_fold=chosen.out_of_fold,
            importances=self._importances,
            warnings=warnings,
        )

    def _scored(self, pipeline: Pipeline, rows: Array, threads: int) -> Scored:
        return Scored(rows, self._task.raw_scores(pipeline, rows, threads))

    def _fold(self, candidate: Candidate, split: Split, threads: int, measures_importances: bool = True) -> Scored:
        pipeline = self._task.fit(candidate, split[0], threads)
        if measures_importances:
            self._importances.measure(pipeline, split, threads)
        return self._scored(pipeline, split[1], threads)

    def _out_of_fold(self, candidate: Candidate, rows: Array) -> Scored | None:
        splitter = self._scheme.splitter
        n_folds = min(_THRESHOLD_FOLDS, splitter.most_folds(rows))
        splits = splitter.folds(rows, n_folds) if splitter.n_units(rows) > 1 else []
        fold = partial(self._fold, candidate, measures_importances=False)
        return Scored.pooled(self._pool.each(tr("finding the threshold"), fold, splits)) if splits else None

    def _threshold(self, goal: MinRecall | MinPrecision, held_out: Scored | None) -> float:
        if held_out is None:
            raise InvalidInput(tr("There are too few rows to find a `threshold` on."), pointer="/threshold")
        return threshold_meeting(goal, *self._positives(held_out))

    def _best_f1(self, chosen: Chosen) -> float | None:
        return best_f1_threshold(*self._positives(chosen.out_of_fold)) if chosen.out_of_fold else None

    def _fold_thresholds(self, threshold: float | None, choices: list[Chosen], folds: list[Split]) -> Array | None:
        """Finds each fold's threshold on its training rows. The best one for its test rows would flatter their F1."""
        if threshold is None or not folds:
            return None
        thresholds = np.full(len(self._task.target.y), threshold)
        for chosen, (_, test) in zip(choices, folds, strict=True):
            thresholds[test] = self._best_f1(chosen) or 0.5
        return thresholds

    def _threshold_warnings(self, threshold: float | None, scored: Scored) -> list[Notice]:
        target = self._task.target
        if threshold is not None:
            return threshold_warnings(threshold, self._positives(scored)[1])
        if target.positive is None or not target.is_positive_rare:
            return []
        is_positive, probabilities = self._positives(scored)
        n_found = int((decide(scored.outputs, target.positive, None)[is_positive] == target.positive).sum())
        return missed_warnings(target.classes[target.positive], is_positive, probabilities, n_found)

    def _positives(self, scored: Scored) -> tuple[Array, Array]:
        target = self._task.target
        return target.y[scored.rows] == target.positive, scored.outputs[:, target.positive]

    def _baseline(self, splits: list[Split]) -> Scored:
        constant = self._task.target.baseline
        return Scored.pooled([Scored(new, np.tile(constant(old), (len(new), 1))) for old, new in splits])

    def _evaluation(
        self,
        train: Scored,
        test: Scored | None,
        is_skilled: bool,
        threshold: float | None,
        row_thresholds: Array | None,
    ) -> tuple[ModelEvaluation, list[Notice]]:
        target, scheme = self._task.target, self._scheme
        splits = scheme.splits or [(self._rows, self._rows)]
        baseline = self._baseline(splits)
        of_baseline = _of_a_constant(target.score(baseline.rows, baseline.outputs))

        def performance(scored: Scored, constant: Scored, cut: float | Array | None) -> Performance:
            return Performance.of(target, target.score(scored.rows, scored.outputs, cut), scored, constant)

        on_train, on_test = performance(train, self._baseline([(train.rows, train.rows)]), threshold), None
        uncertainty = None
        if test:
            cut = threshold if row_thresholds is None else row_thresholds[test.rows]
            on_test = performance(test, baseline, cut)
            uncertainty = held_out_intervals(target, scheme.splitter, test, on_test.metrics, cut)
        rmse_of_last = better_last_values(target, scheme, test) if test else None
        is_auto = self._task.request.algorithm == "auto"
        verdict = diagnose(on_train, on_test, of_baseline, is_skilled, rmse_of_last, is_auto, uncertainty or {})
        evaluation = ModelEvaluation(
            method=scheme.method,
            folds=len(splits) if scheme.method == "cv" else None,
            test_size=self._task.request.validation.test_size if scheme.method == "holdout" else None,
            refit=self._task.request.validation.refit if scheme.method == "holdout" else None,
            group_by=scheme.group_by,
            order_by=scheme.order_by,
            train=on_train.metrics,
            test=on_test.metrics if on_test else None,
            uncertainty=uncertainty,
            baseline=of_baseline,
            diagnosis=verdict.diagnosis,
            advice=verdict.advice,
            thresholds=trade_offs(*self._positives(test), threshold) if test and target.positive is not None else None,
        )
        return evaluation, verdict.warnings


def _of_a_constant(metrics: Metrics) -> Metrics:
    """Sets a baseline's ROC AUC to 0.5. Pooled, the folds' slightly different constants would seem to rank rows."""
    return metrics if getattr(metrics, "roc_auc", None) is None else metrics.model_copy(update={"roc_auc": 0.5})
