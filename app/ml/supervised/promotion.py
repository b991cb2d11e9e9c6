"""Decides whether a retrained model may take the name of the model that it repeats."""

import numpy as np

from app.errors import InvalidInput
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.features.rows import TableRows
from app.ml.model import PredictOptions
from app.ml.supervised.diagnosis import figure
from app.ml.supervised.fitting import Task
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.scored import Scored
from app.ml.supervised.skill import is_beyond_chance, ranking_gains, squared_errors
from app.ml.supervised.targets import Target, class_texts
from app.ml.supervised.training import Outcome
from app.ml.supervised.validation import Scheme
from app.tables.table import Table

# The held-out outputs come from fits on part of the rows, so an equally good model is a little behind.
_CLEARLY_MORE_ERROR = 1.1
_CLEARLY_LESS_AUC = 0.03
_ROUNDING = 1e-6
"""A squared error below this share of the target's variance counts as none."""


def reason_to_keep(old: SupervisedModel, table: Table, task: Task, scheme: Scheme, outcome: Outcome) -> Message | None:
    """Returns why the old model should keep serving, if the new one has no skill or is clearly worse."""
    if any(warning.code == "no_skill" for warning in outcome.warnings):
        return tr("The new model does not beat the baseline beyond chance.")
    target, rows = task.target, TableRows.of(table)
    try:
        new = _on_unseen_rows(np.flatnonzero(~old.seen.holds(rows)), task, scheme, outcome)
        if not len(new.rows):
            return None
        before = Scored(new.rows, _outputs(old, TableRows(table.frame[new.rows], were_typed=True), target))
    except InvalidInput:
        return None  # The old model cannot read these rows, so it is no alternative.

    old_gains, new_gains = ranking_gains(target, before), ranking_gains(target, new)
    if old_gains is not None and new_gains is not None:
        lead = old_gains - new_gains
        if lead.sum() > _CLEARLY_LESS_AUC and is_beyond_chance(lead, new.rows, scheme.splitter):
            return tr(
                "On {n_rows:,} rows new to the old model, its ROC AUC is {old:.2f} and the new one's {new:.2f}.",
                n_rows=len(new.rows),
                old=0.5 + old_gains.sum(),
                new=0.5 + new_gains.sum(),
            )
    old_errors, new_errors = squared_errors(target, before), squared_errors(target, new)
    tolerated = _CLEARLY_MORE_ERROR * old_errors.mean() + _ROUNDING * target.y[new.rows].var()
    if new_errors.mean() <= tolerated or not is_beyond_chance(new_errors - old_errors, new.rows, scheme.splitter):
        return None
    if target.classes:
        return tr(
            "On {n_rows:,} rows new to the old model, the squared error of its probabilities is {old} and "
            "the new one's {new}.",
            n_rows=len(new.rows),
            old=figure(old_errors.mean()),
            new=figure(new_errors.mean()),
        )
    return tr(
        "On {n_rows:,} rows new to the old model, its RMSE is {old} and the new one's {new}.",
        n_rows=len(new.rows),
        old=figure(old_errors.mean() ** 0.5),
        new=figure(new_errors.mean() ** 0.5),
    )


def _on_unseen_rows(unseen: Array, task: Task, scheme: Scheme, outcome: Outcome) -> Scored:
    """Returns the new model's held-out outputs for `unseen` rows. Without validation its training rows have to do."""
    scored, order = (outcome.test or outcome.train).among(unseen), scheme.splitter.order
    if order is None or not len(scored.rows):
        return scored
    parts = []
    for train, test in scheme.splits:
        part = scored.among(test)
        if len(part.rows) and len(since := test[order[test] < order[part.rows].min()]):
            # The old model knows the series up to these rows. A fit that stops earlier would lose for that alone.
            pipeline = task.fit(outcome.candidate, np.concatenate([train, since]), 1)
            part = Scored(part.rows, task.raw_scores(pipeline, part.rows))
        parts.append(part)
    return Scored.pooled(parts) if parts else scored


def _outputs(model: SupervisedModel, rows: TableRows, target: Target) -> Array:
    """Returns a model's outputs, in the columns of `target`. A class that it does not know has no probability."""
    reply = model.predict(rows, PredictOptions())
    if not target.classes:
        return np.asarray(reply["predictions"])[:, None]
    by_class = dict(zip(class_texts(reply["classes"]), reply["probabilities"].T, strict=True))
    return np.column_stack([by_class.get(text, np.zeros(len(rows))) for text in class_texts(target.classes)])
