"""Settles how a training is validated: what was asked for, or what suits the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput, shown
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


def choose_validation(
    validation: Validation, table: Table, used: list[str], target: Target, rows: Array, seed: int, searches: bool
) -> Scheme:
    """`used` names the features and the target; `rows` are those with a label."""
    groups, order = _groups(table, validation.group_by), _order(table, validation.order_by, rows)
    warnings = []
    copies = find_copies(table, used, rows, seed)
    if copies and groups is None and order is None:
        found = f"{copies.share:.0%} of the rows repeat another row exactly."
        if validation.requested_method is None:
            groups = copies.groups
            detail = f"{found} Validation keeps copies on one side, so that they do not pass for skill."
            warnings.append(Notice(code="duplicate_rows", detail=detail))
        elif validation.requested_method != "none" or searches:
            detail = f"{found} Copies on both sides flatter the scores: leave out `validation` to keep them together."
            warnings.append(Notice(code="duplicate_rows", detail=detail))
    splitter = Splitter(seed, target.y if target.classes else None, groups, order)
    is_small = len(rows) <= (_NESTED_CV_UP_TO_ROWS if searches else _CV_UP_TO_ROWS)
    method = validation.requested_method or ("cv" if is_small else "holdout")
    if validation.requested_method is None and len(rows) == len(target.classes):
        detail = "Each class has one labelled row, which cannot both teach and test. Label more rows to get a score."
        method, warnings = "none", [*warnings, Notice(code="not_validated", detail=detail)]
    if method == "none":
        return Scheme(method, splitter, [], bool(copies), warnings)
    if splitter.n_units(rows) < 2:
        detail = "The rows cannot be divided: they are all one row, group or moment. Use the validation method 'none'."
        raise InvalidInput(detail, pointer="/validation")
    if method == "holdout":
        return Scheme(method, splitter, [splitter.holdout(rows, validation.test_size)], bool(copies), warnings)
    most = splitter.most_folds(rows)
    if "folds" in validation.model_fields_set and validation.folds > most:
        raise InvalidInput(
            f"`folds` is {validation.folds}, but these rows allow {most} at most.", pointer="/validation/folds"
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
        detail = f"`order_by` needs numbers or dates, and {shown(name)} is of type {table.types[name]}."
        raise InvalidInput(detail, pointer="/validation/order_by")
    order = as_floats(column).to_numpy()
    if len(missing := rows[np.isnan(order[rows])]):
        detail = f"Column {shown(name)} has no value in row {missing[0]}, so `order_by` cannot place that row."
        raise InvalidInput(detail, pointer="/validation/order_by")
    return order
