"""Decides what a supervised training uses: its rows, features, candidates and validation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import Description, FeatureName
from app.ml.features.choice import check_columns, choose_features
from app.ml.features.feature import Feature, describe_feature
from app.ml.features.ids import ENTITY_WORDS, in_words
from app.ml.supervised.algorithm import Shape, Supervised
from app.ml.supervised.calendar_columns import recurring
from app.ml.supervised.fitting import Candidate
from app.ml.supervised.request import AutoParams, SupervisedRequest
from app.ml.supervised.search import candidates_of
from app.ml.supervised.structure import Structure, find_structure
from app.ml.supervised.targets import Target
from app.ml.supervised.validation import Scheme, choose_validation
from app.ml.training.algorithm import Algorithm
from app.schema import Notice
from app.tables.table import Table

_SEASON_NAMES = {"month", "quarter", "week", "月", "月份", "季度"}
_SKEWED_FROM = 0.75


@dataclass(frozen=True)
class Plan:
    description: Description
    features: list[Feature]
    target: Target
    labelled: Array
    candidates: list[Candidate]
    structure: Structure


def check_target(request: SupervisedRequest, table: Table) -> None:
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


def make_plan(
    family: str,
    algorithms: Mapping[str, Algorithm[Any]],
    request: SupervisedRequest,
    table: Table,
    target: Target,
    limits: Limits,
) -> Plan:
    check_columns(table, request.features, request.exclude)  # Before the search for structure reads every column.
    is_labelled = target.is_labelled
    labelled = np.flatnonzero(is_labelled)
    algorithm = algorithms[request.algorithm]
    uses_unlabelled = isinstance(algorithm, Supervised) and algorithm.learns_from_unlabelled
    n_left_out = 0 if uses_unlabelled else table.values(request.target).null_count()
    with_label = replace(table, frame=table.frame.filter(is_labelled)) if len(labelled) < len(is_labelled) else table
    learned_from = table if uses_unlabelled else with_label
    structure = find_structure(with_label, request.target, target.y[labelled], bool(target.classes))
    series, group_by = structure.series, request.validation.group_by
    order_by = request.validation.order_by or (series.column if series and group_by is None else None)
    features, ignored = choose_features(
        learned_from,
        request.features,
        [*request.exclude, request.target],
        {group_by: tr("it groups the rows for validation")} if group_by else {},
        keeps_entities=order_by is not None,
    )
    if series and not isinstance(algorithm, Supervised):
        labels = series.keys + recurring(with_label, series.column, series.finer)
        features = [_as_key(learned_from, each) if each.name in labels else each for each in features]
    time = next((each for each in features if each.name == order_by and each.span), None)
    effort = request.params.effort if isinstance(request.params, AutoParams) else "standard"
    shape = Shape(len(labelled), features, len(target.classes), effort, time)
    if not target.classes and (y := target.y[labelled]).min() >= 0:
        shape = replace(shape, is_non_negative=True, is_positive=bool(y.min() > 0), is_skewed=_is_skewed(y))
    candidates = candidates_of(request, algorithms, shape, limits.max_search_trials)
    left_out = tr(
        "{n_left_out:,} rows have no {target}, and were left out.",
        n_left_out=n_left_out,
        target=shown(request.target),
    )
    description = Description(
        family=family,
        algorithm=request.algorithm,
        params=request.params.model_dump(),
        n_rows=learned_from.frame.height,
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
    return Plan(description, features, target, labelled, candidates, structure)


def _is_skewed(y: Array) -> bool:
    centred = (y - y.mean()) / (y.max() or 1)
    return bool((centred**3).mean() > _SKEWED_FROM * centred.std() ** 3)


def _as_key(table: Table, feature: Feature) -> Feature:
    """Makes a category of a number like `store` or `month` that tells series apart. Only `auto` takes this liberty."""
    is_label = in_words(feature.name) in ENTITY_WORDS | _SEASON_NAMES
    return describe_feature(table, feature.name, as_category=True) if is_label else feature


def plan_validation(plan: Plan, request: SupervisedRequest, table: Table, searches: bool) -> Scheme:
    used = [*(feature.name for feature in plan.features), request.target]
    return choose_validation(
        request.validation, plan.structure, table, used, plan.target, plan.labelled, request.seed, searches
    )
