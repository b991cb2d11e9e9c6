"""Turns the outcome of a supervised training into the model that is stored."""

from typing import Any

import numpy as np

from app.ml.arrays import Array, Matrix
from app.ml.background import Background, choose_background
from app.ml.description import Description
from app.ml.explain import needs_background
from app.ml.features.seen import SeenRows
from app.ml.features.spellings import spellings_of
from app.ml.frozen.explainer import ExplainContext
from app.ml.model import raw_scores
from app.ml.supervised.error_fitting import fit_error_model
from app.ml.supervised.fitting import Task
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.scored import Scored
from app.ml.supervised.targets import UNLABELLED
from app.ml.supervised.training import Outcome
from app.ml.supervised.validation import Scheme
from app.ml.training.family import Trained, how_trained, require_agreement
from app.tables.table import Table

_SAMPLE_ROWS = 500


def freeze(
    kind: type[SupervisedModel],
    task: Task,
    outcome: Outcome,
    description: Description,
    table: Table,
    seen: SeenRows,
    scheme: Scheme,
    threads: int,
) -> Trained:
    encoder, fitted, seed = outcome.served.encoder, outcome.served.fitted, task.request.seed
    learns_from_all = outcome.candidate.algorithm.learns_from_unlabelled
    learned_from = np.arange(len(task.feature_values)) if learns_from_all else outcome.served_rows
    sample = task.feature_values.take(np.random.default_rng(seed).permutation(learned_from)[:_SAMPLE_ROWS])
    model = kind(
        description=description,
        summary=fitted.summary() | outcome.importances.summary(encoder, threads),
        request=how_trained(task.request),
        encoder=encoder,
        form=fitted.frozen,
        source_columns=table.types,
        source_spellings=spellings_of(table),
        average=outcome.served.average,
        background=_background(task, outcome, learned_from, threads),
        seen=seen,
        **_results(task, outcome, threads),
        **(
            {"present": outcome.served.present}
            if task.target.classes
            else {"errors": fit_error_model(task, outcome, scheme)}
        ),
    )

    def verify(loaded: SupervisedModel) -> None:
        spread = 1.0 if task.target.classes else float(np.nanstd(task.target.y)) or 1.0
        expected = fitted.reference(fitted.frozen.encode(encoder, sample))
        require_agreement(raw_scores(loaded.encoder, loaded.form, sample), expected, spread)

    return Trained(model, verify)


def _background(task: Task, outcome: Outcome, rows: Array, threads: int) -> Background | None:
    """Chooses the training rows that explanations need, if they need any."""
    served, estimator = outcome.served, outcome.served.fitted.frozen
    if not needs_background(estimator, ExplainContext("target", served.encoder, served.average)):
        return None
    is_scored = np.array_equal(outcome.train.rows, rows)
    outputs = outcome.train.outputs if is_scored else task.raw_scores(served, rows, threads)
    outputs = outputs[:, served.present] if task.target.classes else outputs

    def encode(indices: Array) -> list[Matrix]:
        feature_values = task.feature_values.take(rows[indices])
        return [part.encoder.transform(feature_values) for part in estimator.parts(served.encoder)]

    return choose_background(encode, outputs, outputs.mean(axis=0), task.request.seed)


def _results(task: Task, outcome: Outcome, threads: int) -> dict[str, Any]:
    """Returns the stored results. A row that was ever held out has its outputs from that time."""
    parts = [outcome.train] if outcome.test is None else [outcome.test, outcome.train]
    unlabelled = np.flatnonzero(task.target.y == UNLABELLED)
    if outcome.candidate.algorithm.learns_from_unlabelled and len(unlabelled):
        parts.append(Scored(unlabelled, task.raw_scores(outcome.served, unlabelled, threads)))
    scored = Scored.pooled(parts)
    rows, first = np.unique(scored.rows, return_index=True)
    return {
        "result_rows": rows,
        "result_actual": task.target.y[rows],
        "result_outputs": scored.outputs[first],
        "result_is_test": first < (0 if outcome.test is None else len(outcome.test.rows)),
        **({} if outcome.row_thresholds is None else {"result_thresholds": outcome.row_thresholds[rows]}),
    }
