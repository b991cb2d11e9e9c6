"""Decides whether a retrained model may take the name of the model that it repeats."""

from dataclasses import replace

import numpy as np

from app.errors import InvalidInput
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.features.rows import TableRows
from app.ml.model import PredictOptions
from app.ml.supervised.diagnosis import NO_SKILL, figure
from app.ml.supervised.fitting import Task
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.scored import Scored
from app.ml.supervised.skill import is_beyond_chance, ranking_gains, squared_errors
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.targets import Target, class_texts
from app.ml.supervised.training import Outcome
from app.ml.supervised.validation import Scheme
from app.tables.table import Table

_CLEARLY_MORE_ERROR = 1.2
_CLEARLY_LESS_AUC = 0.03
_ROUNDING = 1e-6
"""A squared error below this share of the target's variance counts as none."""
_SECOND_FOLDS = {"cv": 10, "holdout": 3}


def reason_to_keep(old: SupervisedModel, table: Table, task: Task, scheme: Scheme, outcome: Outcome) -> Message | None:
    """Returns why the old model should keep serving, if the new one has no skill or is clearly worse."""
    if no_skill := next((warning for warning in outcome.warnings if warning.code == NO_SKILL), None):
        return no_skill.detail
    try:
        # Without validation, the training rows have to do.
        new = (outcome.test or outcome.train).among(np.flatnonzero(~old.seen.holds(old.spelled(TableRows.of(table)))))
        if not len(new.rows):
            return None
        before = _outputs(old, table, new.rows, task.target)
        reason = _why_worse(task.target, new, before, scheme.splitter)
        if reason is None or outcome.test is None:
            return reason
        # The old model learned from all its rows, and each held-out output comes from a fit on part of the new ones.
        splits = _generous_splits(scheme, new.rows)
        new = Scored.pooled(
            [Scored(test, task.raw_scores(task.fit(outcome.candidate, train, 1), test)) for train, test in splits]
        )
        return _why_worse(task.target, new, _outputs(old, table, new.rows, task.target), scheme.splitter)
    except InvalidInput:
        return None  # The old model cannot read these rows, so it is no alternative.


def _why_worse(target: Target, new: Scored, before: Scored, splitter: Splitter) -> Message | None:
    old_gains, new_gains = ranking_gains(target, before), ranking_gains(target, new)
    if old_gains is not None and new_gains is not None:
        lead = old_gains - new_gains
        if lead.sum() > _CLEARLY_LESS_AUC and is_beyond_chance(lead, new.rows, splitter):
            return tr(
                "On {n_rows:,} rows new to the old model, its ROC AUC is {old:.2f} and the new one's {new:.2f}.",
                n_rows=len(new.rows),
                old=0.5 + old_gains.sum(),
                new=0.5 + new_gains.sum(),
            )
    old_errors, new_errors = squared_errors(target, before), squared_errors(target, new)
    tolerated = _CLEARLY_MORE_ERROR * old_errors.mean() + _ROUNDING * target.y[new.rows].var()
    if new_errors.mean() <= tolerated or not is_beyond_chance(new_errors - old_errors, new.rows, splitter):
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


def _generous_splits(scheme: Scheme, compared: Array) -> list[Split]:
    """Tests the `compared` rows again, with as much to learn from as the old model may have had."""
    splitter, labelled = scheme.splitter, np.unique(np.concatenate(scheme.splits[-1]))
    if (order := splitter.order) is not None:
        tests = [own for _, test in scheme.splits if len(own := np.intersect1d(test, compared))]
        return [(labelled[order[labelled] < order[test].min()], test) for test in tests]
    if scheme.group_by is not None:
        # The old model may know these same groups from other rows.
        splitter = replace(splitter, groups=None)
    n_folds = min(_SECOND_FOLDS[scheme.method], splitter.most_folds(compared))
    tests = [test for _, test in splitter.folds(compared, n_folds)] if n_folds > 1 else [compared]
    return [(np.setdiff1d(labelled, test), test) for test in tests]


def _outputs(model: SupervisedModel, table: Table, rows: Array, target: Target) -> Scored:
    """Returns a model's outputs, in the columns of `target`. A class that it does not know has no probability."""
    reply = model.predict(model.spelled(TableRows.of(replace(table, frame=table.frame[rows]))), PredictOptions())
    if not target.classes:
        return Scored(rows, np.asarray(reply["predictions"])[:, None])
    by_class = dict(zip(class_texts(reply["classes"]), reply["probabilities"].T, strict=True))
    columns = [by_class.get(text, np.zeros(len(rows))) for text in class_texts(target.classes)]
    return Scored(rows, np.column_stack(columns))
