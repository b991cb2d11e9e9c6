"""Classifiers and regressors."""

from abc import abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import ClassVar, TypeVar

import numpy as np

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import tr
from app.ml.description import Description, Progress
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import TableRows
from app.ml.features.seen import SeenRows
from app.ml.metrics import label_text
from app.ml.model import FrozenModel
from app.ml.supervised.auto import AutoChooser
from app.ml.supervised.fitting import Task
from app.ml.supervised.freezing import freeze
from app.ml.supervised.leaks import target_leaks
from app.ml.supervised.models import Classifier, Regressor, SupervisedModel
from app.ml.supervised.plan import Plan, check_target, make_plan, plan_validation
from app.ml.supervised.promotion import reason_to_keep
from app.ml.supervised.request import AutoParams, ClassifierRequest, RegressorRequest, Search, SupervisedRequest
from app.ml.supervised.search import Chooser
from app.ml.supervised.targets import Classes, Numbers, Target, class_texts
from app.ml.supervised.training import Threshold, Training
from app.ml.supervised.validation import Scheme
from app.ml.training.family import Family, Trained
from app.ml.training.pool import FitPool
from app.schema import Notice
from app.tables.table import Table

Request = TypeVar("Request", bound=SupervisedRequest)


class _Supervised(Family[Request]):
    has_target = True
    allows_predict_key = True
    default_algorithm = "auto"
    model: ClassVar[type[SupervisedModel]]
    auto_metric: ClassVar[str]
    grid_metric: ClassVar[str]
    """What `auto` and a named algorithm's search choose by, unless `search.metric` is given."""

    @abstractmethod
    def _target(self, request: Request, table: Table, limits: Limits) -> Target: ...

    def _threshold(self, request: Request, target: Target) -> Threshold:
        return None

    def plan(self, request: Request, table: Table, limits: Limits) -> Description:
        return self._plan(request, table, limits).description

    def train(self, request: Request, table: Table, limits: Limits, report: Callable[[Progress], None]) -> Trained:
        pool = FitPool(report, table.frame.height * table.frame.width, limits.max_training_bytes)
        pool.begin(tr("preparing"))
        plan = self._plan(request, table, limits)
        reader = FeatureReader(plan.features)
        is_auto = isinstance(request.params, AutoParams)
        scheme = plan_validation(plan, request, table, is_auto or bool(request.search))
        feature_values, used = reader.read(TableRows.of(table))[0], [*reader.names, request.target]
        # Every fit takes some of the rows, which is several times quicker where each row is in one piece.
        feature_values.values = np.ascontiguousarray(feature_values.values)
        task = Task(request, plan.features, feature_values, plan.target, limits.max_training_bytes, scheme.splitter)
        chooser = (
            AutoChooser(task, plan.candidates, request.search or Search(), self.auto_metric, pool)
            if is_auto
            else Chooser(task, plan.candidates, request.search, self.grid_metric, pool)
        )
        # The search for leaks needs no model, and so can use a core that the fits leave idle.
        with ThreadPoolExecutor(1) as beside:
            leaks = beside.submit(_leaks, plan, task, scheme, table)
            outcome = Training(chooser, scheme, plan.labelled).run(self._threshold(request, plan.target))
            pool.begin(tr("summarising"))
        description = plan.description.model_copy(
            update={
                "algorithm": outcome.candidate.algorithm.name,
                "params": outcome.served.fitted.params.model_dump(),
                "preprocess": {"scale": outcome.served.scale},
                "progress": pool.finished(),
                "threshold": outcome.threshold,
                "evaluation": outcome.evaluation,
                "search": outcome.search,
                "warnings": [*plan.description.warnings, *scheme.warnings, *leaks.result(), *outcome.warnings],
            }
        )
        seen = SeenRows.of(table, used, outcome.served_rows, scheme.has_copies)
        trained = freeze(self.model, task, outcome, description, table, seen, scheme, pool.cores)
        return replace(
            trained, reason_to_keep=partial(reason_to_keep, table=table, task=task, scheme=scheme, outcome=outcome)
        )

    def _plan(self, request: Request, table: Table, limits: Limits) -> Plan:
        check_target(request, table)
        return make_plan(self.name, self.algorithms, request, table, self._target(request, table, limits), limits)


def _leaks(plan: Plan, task: Task, scheme: Scheme, table: Table) -> list[Notice]:
    series = plan.structure.series
    order_by, keys = scheme.order_by or (series.column if series else None), series.keys if series else ()
    time = None if order_by is None else table.values(order_by).alias(order_by)
    return target_leaks(plan.features, task.feature_values, plan.target, plan.labelled, task.request.seed, time, keys)


class Classifiers(_Supervised[ClassifierRequest]):
    name = "classifier"
    purpose = tr("Predict a class")
    pictures = ("classification", "search")
    model = Classifier
    request = ClassifierRequest
    auto_metric, grid_metric = "log_loss", "accuracy"

    def repeating(self, request: ClassifierRequest, old: FrozenModel, table: Table) -> ClassifierRequest:
        """Keeps the old model's positive class, though the other may be the rarer by now."""
        labels, positive = table.values(request.target, "/target").drop_nulls().unique(), old.description.positive
        if len(labels) > 2:
            return request.model_copy(update={"positive": None})
        is_present = positive is not None and label_text(positive) in class_texts(labels.to_list())
        return request.model_copy(update={"positive": positive}) if is_present else request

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

    def _threshold(self, request: ClassifierRequest, target: Target) -> Threshold:
        is_left_to_auto = request.threshold is None and request.algorithm == "auto"
        return "best_f1" if is_left_to_auto and target.is_positive_rare else request.threshold


class Regressors(_Supervised[RegressorRequest]):
    name = "regressor"
    purpose = tr("Predict a number")
    pictures = ("regression", "search")
    model = Regressor
    request = RegressorRequest
    auto_metric = grid_metric = "mse"

    def _target(self, request: RegressorRequest, table: Table, limits: Limits) -> Target:
        return Numbers.of(table, request.target, leaves_out_wild=isinstance(request.params, AutoParams))
