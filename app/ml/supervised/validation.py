"""Chooses how a training is validated: as requested, or as suits the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.features.dates import seasons_known_from
from app.ml.features.feature import as_floats, describe_feature
from app.ml.features.rows import TableRows
from app.ml.features.seen import hash_column
from app.ml.supervised.calendar_columns import moments_along
from app.ml.supervised.copies import find_copies
from app.ml.supervised.request import Validation
from app.ml.supervised.series import series_of_rows
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.structure import Structure
from app.ml.supervised.targets import Target
from app.schema import Notice
from app.tables.table import Table

_CV_UP_TO_ROWS = 5_000
_NESTED_CV_UP_TO_ROWS = 500
_FEW_POSITIVES, _CV_OF_FEW_POSITIVES_UP_TO_ROWS = 100, 20_000
"""A holdout would test a quarter of them, too few to tell a good model from chance."""
_SHORT_SERIES_MOMENTS, _SHORT_SERIES_ROWS, _SHORT_SERIES_FOLDS = 2_000, 20_000, 2
"""A holdout would choose without a series' latest rows, and so perhaps before its season has come round again."""


@dataclass(frozen=True)
class Scheme:
    method: Literal["holdout", "cv", "none"]
    splitter: Splitter
    splits: list[Split]
    has_copies: bool
    warnings: list[Notice]
    group_by: str | None = None
    order_by: str | None = None
    series: Array | None = None
    """For every row of the table, a number for the series that it belongs to, if there are several."""


def choose_validation(
    validation: Validation,
    structure: Structure,
    table: Table,
    used: list[str],
    target: Target,
    rows: Array,
    seed: int,
    searches: bool,
) -> Scheme:
    """Chooses the method and the splits. `used` names the features and the target; `rows` have a label."""
    group_by, order_by = validation.group_by, validation.order_by
    order, tests_from, warnings = _order(table, order_by, rows), None, []
    if group_by is None and order_by is None:
        if validation.requested_method in ("cv", "holdout"):
            warnings += _ignored_structure_warnings(structure)
        elif structure.series:
            order_by = structure.series.column
            moments = moments_along(table, order_by, structure.series.finer).to_numpy()
            # A row with no date is learned from, and never tested.
            order = np.nan_to_num(moments, nan=np.nanmin(moments[rows]))
            tests_from = seasons_known_from(describe_feature(table, order_by))
        else:
            group_by = structure.entity
    groups = _groups(table, group_by)
    copies = find_copies(table, used, rows, seed)
    if copies and groups is None and order is None:
        found = tr("{share:.0%} of the rows repeat another row exactly.", share=copies.share)
        if validation.requested_method is None:
            groups = copies.groups
            detail = tr(
                "{found} Validation keeps copies on one side, so that they do not inflate the scores.", found=found
            )
            warnings.append(Notice(code="duplicate_rows", detail=detail))
        elif validation.requested_method != "none" or searches:
            detail = tr(
                "{found} Copies on both sides inflate the scores: leave out `validation` to keep them together.",
                found=found,
            )
            warnings.append(Notice(code="duplicate_rows", detail=detail))
    splitter = Splitter(seed, target.y if target.classes else None, groups, order, tests_from)
    is_small = len(rows) <= (_NESTED_CV_UP_TO_ROWS if searches else _CV_UP_TO_ROWS)
    if target.positive is not None and np.count_nonzero(target.y[rows] == target.positive) < _FEW_POSITIVES:
        is_small = len(rows) <= _CV_OF_FEW_POSITIVES_UP_TO_ROWS
    n_folds = validation.folds
    if tests_from is not None:
        n_moments = splitter.n_units(rows)
        if searches and not is_small and n_moments <= _SHORT_SERIES_MOMENTS and len(rows) <= _SHORT_SERIES_ROWS:
            is_small, n_folds = True, _SHORT_SERIES_FOLDS
        n_folds = min(n_folds, max(2, n_moments // 2))
    method = validation.requested_method or ("cv" if is_small else "holdout")
    if validation.requested_method is None and len(rows) == len(target.classes):
        detail = tr(
            "Each class has one labelled row, which cannot be used both to train and to test. Label more rows "
            "to get a score."
        )
        method, warnings = "none", [*warnings, Notice(code="not_validated", detail=detail)]
    splits = [] if method == "none" else _splits(validation, method == "holdout", n_folds, splitter, rows)
    series = series_of_rows(table, structure.series.keys) if structure.series and order_by is not None else None
    return Scheme(method, splitter, splits, bool(copies), warnings, group_by, order_by, series)


def _splits(validation: Validation, is_holdout: bool, n_folds: int, splitter: Splitter, rows: Array) -> list[Split]:
    if splitter.n_units(rows) < 2:
        detail = tr(
            "The rows cannot be divided: they are all one row, group or moment. Use the validation method 'none'."
        )
        raise InvalidInput(detail, pointer="/validation")
    if is_holdout:
        return [splitter.holdout(rows, validation.test_size)]
    most = splitter.most_folds(rows)
    if "folds" in validation.model_fields_set and validation.folds > most:
        raise InvalidInput(
            tr("`folds` is {folds}, but these rows allow {most} at most.", folds=validation.folds, most=most),
            pointer="/validation/folds",
        )
    return splitter.folds(rows, min(n_folds, most))


def _ignored_structure_warnings(structure: Structure) -> list[Notice]:
    if structure.series:
        detail = tr(
            "The rows are a series along {name}, and shuffled splits score better than the future will. "
            "Leave out `validation`, or give it `order_by`.",
            name=shown(structure.series.column),
        )
        return [Notice(code="shuffled_series", detail=detail)]
    if structure.entity is not None:
        detail = tr(
            "Rows with the same {name} are on both sides of the splits, which inflates the scores. "
            "Leave out `validation`, or give it `group_by`.",
            name=shown(structure.entity),
        )
        return [Notice(code="split_entities", detail=detail)]
    return []


def _groups(table: Table, name: str | None) -> Array | None:
    if name is None:
        return None
    column = table.values(name, "/validation/group_by")
    groups = hash_column(TableRows.of(table), name, table.types[name], None)
    # A row with no group belongs with no other.
    return np.where(column.is_null().to_numpy(), np.arange(len(column), dtype=np.uint64), groups)


def _order(table: Table, name: str | None, rows: Array) -> Array | None:
    if name is None:
        return None
    column = table.values(name, "/validation/order_by")
    if table.types[name] not in ("number", "datetime"):
        detail = tr(
            "`order_by` needs numbers or dates, and {name} is of type {type}.", name=shown(name), type=table.types[name]
        )
        raise InvalidInput(detail, pointer="/validation/order_by")
    order = as_floats(column).to_numpy()
    if len(missing := rows[np.isnan(order[rows])]):
        row = missing[0]
        detail = tr(
            "Column {name} has no value in row {row}, so `order_by` cannot place that row.", name=shown(name), row=row
        )
        raise InvalidInput(detail, pointer="/validation/order_by")
    return order
