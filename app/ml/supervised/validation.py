"""Chooses how a training is validated: as requested, or as suits the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.features.feature import as_floats
from app.ml.features.rows import TableRows
from app.ml.features.seen import hash_column
from app.ml.supervised.copies import find_copies
from app.ml.supervised.request import Validation
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.targets import Target
from app.schema import Notice
from app.tables.table import Table

_CV_UP_TO_ROWS = 5_000
_NESTED_CV_UP_TO_ROWS = 500


@dataclass(frozen=True)
class Scheme:
    method: Literal["holdout", "cv", "none"]
    splitter: Splitter
    splits: list[Split]
    has_copies: bool
    warnings: list[Notice]
    group_by: str | None = None
    order_by: str | None = None


def choose_validation(
    validation: Validation, table: Table, used: list[str], target: Target, rows: Array, seed: int, searches: bool
) -> Scheme:
    """Chooses the method and the splits. `used` names the features and the target; `rows` have a label."""
    groups, order = _groups(table, validation.group_by), _order(table, validation.order_by, rows)
    warnings = []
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
    splitter = Splitter(seed, target.y if target.classes else None, groups, order)
    is_small = len(rows) <= (_NESTED_CV_UP_TO_ROWS if searches else _CV_UP_TO_ROWS)
    method = validation.requested_method or ("cv" if is_small else "holdout")
    if validation.requested_method is None and len(rows) == len(target.classes):
        detail = tr(
            "Each class has one labelled row, which cannot be used both to train and to test. Label more rows "
            "to get a score."
        )
        method, warnings = "none", [*warnings, Notice(code="not_validated", detail=detail)]
    if method == "none":
        return Scheme(method, splitter, [], bool(copies), warnings)
    if splitter.n_units(rows) < 2:
        detail = tr(
            "The rows cannot be divided: they are all one row, group or moment. Use the validation method 'none'."
        )
        raise InvalidInput(detail, pointer="/validation")
    if method == "holdout":
        return Scheme(method, splitter, [splitter.holdout(rows, validation.test_size)], bool(copies), warnings)
    most = splitter.most_folds(rows)
    if "folds" in validation.model_fields_set and validation.folds > most:
        raise InvalidInput(
            tr("`folds` is {folds}, but these rows allow {most} at most.", folds=validation.folds, most=most),
            pointer="/validation/folds",
        )
    return Scheme(method, splitter, splitter.folds(rows, min(validation.folds, most)), bool(copies), warnings)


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
