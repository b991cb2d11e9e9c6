"""Classifiers and regressors."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import Description, FeatureName, Progress
from app.ml.explain import permutation_importances
from app.ml.features.choice import choose_features
from app.ml.features.feature import Feature
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import TableRows
from app.ml.features.seen import SeenRows
from app.ml.model import raw_scores
from app.ml.supervised.algorithm import Shape, Supervised
from app.ml.supervised.diagnosis import target_leaks
from app.ml.supervised.fitting import Candidate, Task
from app.ml.supervised.models import Classifier, Regressor, SupervisedModel
from app.ml.supervised.request import (
    ClassifierRequest,
    ClassifierSearch,
    RegressorRequest,
    RegressorSearch,
    Search,
    SupervisedRequest,
)
from app.ml.supervised.search import Chooser, candidates_of
from app.ml.supervised.targets import UNLABELLED, Classes, Numbers, Target
from app.ml.supervised.training import Outcome, Scored, Threshold, Training
from app.ml.supervised.validation import choose_validation
from app.ml.training.family import Family, Trained, how_trained, require_agreement
from app.ml.training.pool import FitPool
from app.schema import Notice
from app.tables.table import Table

Request = TypeVar("Request", bound=SupervisedRequest)

_AUTO_CHOOSES_ON_ROWS = 10_000
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class _Plan:
    description: Description
    features: list[Feature]
    target: Target
    labelled: Array
    candidates: list[Candidate]


class _Supervised(Family[Request]):
    has_target = True
    allows_predict_key = True
    default_algorithm = "auto"
    model: ClassVar[type[SupervisedModel]]
    default_search: ClassVar[Search]

    @abstractmethod
    def _target(self, request: Request, table: Table, limits: Limits) -> Target: ...

    def _threshold(self, request: Request) -> Threshold:
        return None

    def plan(self, request: Request, table: Table, limits: Limits) -> Description:
        return self._plan(request, table, limits).description

    def train(self, request: Request, table: Table, limits: Limits, report: Callable[[Progress], None]) -> Trained:
        pool = FitPool(report, table.frame.height * table.frame.width, limits.max_training_bytes)
        pool.begin(tr("preparing"))
        plan = self._plan(request, table, limits)
        reader = FeatureReader(plan.features)
        task = Task(request, plan.features, reader.read(TableRows.of(table))[0], plan.target, limits.max_training_bytes)
        is_auto = plan.candidates[0].algorithm.name != request.algorithm
        search = request.search or (self.default_search if is_auto else None)
        used = [*reader.names, request.target]
        scheme = choose_validation(
            request.validation, table, used, plan.target, plan.labelled, request.seed, bool(search)
        )
        chooser = Chooser(
            task, plan.candidates, search, scheme.splitter, pool, _AUTO_CHOOSES_ON_ROWS if is_auto else None
        )
        outcome = Training(chooser, scheme, plan.labelled).run(self._threshold(request))

        pool.begin(tr("summarising"))
        leaks = target_leaks(plan.features, task.feature_values, plan.target, plan.labelled, request.seed)
        description = plan.description.model_copy(
            update={
                "algorithm": outcome.candidate.algorithm.name,
                "params": outcome.served.fitted.params.model_dump(),
                "preprocess": {"scale": outcome.served.scale},
                "progress": pool.finished(),
                "threshold": outcome.threshold,
                "evaluation": outcome.evaluation,
                "search": outcome.search,
                "warnings": [*plan.description.warnings, *scheme.warnings, *leaks, *outcome.warnings],
            }
        )
        seen = SeenRows.of(table, used, outcome.served_rows, scheme.has_copies)
        return self._frozen(task, outcome, description, table, seen)

    def _plan(self, request: Request, table: Table, limits: Limits) -> _Plan:
        is_labelled = table.values(request.target, "/target").is_not_null()
        if is_labelled.sum() < 2:
            detail = tr(
                "Training needs two or more rows with a {target}; there are {n_rows}.",
                target=shown(request.target),
                n_rows=is_labelled.sum(),
            )
            raise InvalidInput(detail, pointer="/target")
        if request.target in (request.features or ()):
            raise InvalidInput(
                tr("The target {target} cannot be a feature too.", target=shown(request.target)), pointer="/features"
            )
        target, labelled = self._target(request, table, limits), np.flatnonzero(is_labelled.to_numpy())
        algorithm = self.algorithms[request.algorithm]
        uses_unlabelled = isinstance(algorithm, Supervised) and algorithm.learns_from_unlabelled
        n_left_out = 0 if uses_unlabelled else table.frame.height - len(labelled)
        group_by = request.validation.group_by
        features, ignored = choose_features(
            replace(table, frame=table.frame.filter(is_labelled)) if n_left_out else table,
            request.features,
            [*request.exclude, request.target],
            {group_by: tr("it groups the rows for validation")} if group_by else {},
        )
        shape = Shape(len(labelled), features, len(target.classes))
        candidates = candidates_of(request, self.algorithms, shape, limits.max_search_trials)
        left_out = tr(
            "{n_left_out:,} rows have no {target}, and were left out.",
            n_left_out=n_left_out,
            target=shown(request.target),
        )
        description = Description(
            family=self.name,
            algorithm=request.algorithm,
            params=request.params.model_dump(),
            n_rows=table.frame.height - n_left_out,
            target=request.target,
            features=[FeatureName(name=feature.name, type=feature.type) for feature in features],
            ignored=ignored,
            preprocess=request.preprocess.model_dump(),
            seed=request.seed,
            classes=list(target.classes) or None,
            positive=None if target.positive is None else target.classes[target.positive],
            warnings=[Notice(code="rows_without_target", detail=left_out)] * bool(n_left_out)
            + target.warnings(request.target),
        )
        return _Plan(description, features, target, labelled, candidates)

    def _frozen(self, task: Task, outcome: Outcome, description: Description, table: Table, seen: SeenRows) -> Trained:
        encoder, fitted, seed = outcome.served.encoder, outcome.served.fitted, task.request.seed
        learned_from = (
            len(task.feature_values) if outcome.candidate.algorithm.learns_from_unlabelled else outcome.served_rows
        )
        sample = task.feature_values.take(np.random.default_rng(seed).permutation(learned_from)[:_SAMPLE_ROWS])
        summary = fitted.summary()
        if "importances" not in summary:
            summary["importances"] = permutation_importances(fitted.frozen, encoder, sample, seed)
        model = self.model(
            description=description,
            summary=summary,
            request=how_trained(task.request),
            encoder=encoder,
            form=fitted.frozen,
            source_columns=table.types,
            average=outcome.served.average,
            seen=seen,
            **_results(task, outcome),
            **({"present": outcome.served.present} if task.target.classes else {}),
        )

        def verify(loaded: SupervisedModel) -> None:
            spread = 1.0 if task.target.classes else float(np.nanstd(task.target.y)) or 1.0
            expected = fitted.reference(fitted.frozen.encode(encoder, sample))
            require_agreement(raw_scores(loaded.encoder, loaded.form, sample), expected, spread)

        return Trained(model, verify)


def _results(task: Task, outcome: Outcome) -> dict[str, Any]:
    """Returns the stored results. A row that was ever held out has its outputs from that time."""
    parts = [outcome.train] if outcome.test is None else [outcome.test, outcome.train]
    unlabelled = np.flatnonzero(task.target.y == UNLABELLED)
    if outcome.candidate.algorithm.learns_from_unlabelled and len(unlabelled):
        parts.append(Scored(unlabelled, task.raw_scores(outcome.served, unlabelled)))
    scored = Scored.pooled(parts)
    rows, first = np.unique(scored.rows, return_index=True)
    return {
        "result_rows": rows,
        "result_actual": task.target.y[rows],
        "result_outputs": scored.outputs[first],
        "result_is_test": first < (0 if outcome.test is None else len(outcome.test.rows)),
    }


class Classifiers(_Supervised[ClassifierRequest]):
    name = "classifier"
    purpose = tr("Predict a class")
    pictures = ("classification", "search")
    model = Classifier
    request = ClassifierRequest
    default_search = ClassifierSearch()

    def _target(self, request: ClassifierRequest, table: Table, limits: Limits) -> Target:
        target = Classes.of(table, request.target, request.positive, limits.max_classes)
        if request.threshold is not None and target.positive is None:
            detail = tr(
                "`threshold` needs two classes, and {target} has {n_classes}.",
                target=shown(request.target),
                n_classes=len(target.classes),
            )
            raise InvalidInput(detail, pointer="/threshold")
        return target

    def _threshold(self, request: ClassifierRequest) -> Threshold:
        return request.threshold


class Regressors(_Supervised[RegressorRequest]):
    name = "regressor"
    purpose = tr("Predict a number")
    pictures = ("regression", "search")
    model = Regressor
    request = RegressorRequest
    default_search = RegressorSearch()

    def _target(self, request: RegressorRequest, table: Table, limits: Limits) -> Target:
        return Numbers.of(table, request.target)
