"""Settles how a training is validated: what was asked for, or what suits the table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.errors import InvalidInput, shown
from app.ml.features import as_floats
from app.ml.requests import Validation
from app.ml.rows import TableRows
from app.ml.seen import hash_rows
from app.ml.stored import Array
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.targets import Target
from app.schema import Notice
from app.tables.table import Table

_CV_UP_TO_ROWS = 5_000
_NESTED_CV_UP_TO_ROWS = 500
_MANY_COPIES = 0.05


@dataclass(frozen=True)
class Scheme:
    method: Literal["holdout", "cv", "none"]
    splitter: Splitter
    splits: list[Split]
    warnings: list[Notice]


def settle_validation(
    asked: Validation, table: Table, used: list[str], target: Target, rows: Array, seed: int, searches: bool
) -> Scheme:
    """`used` names the features and the target; `rows` are those with a label."""
    groups, order = _groups(table, asked.group_by), _order(table, asked.order_by, rows)
    warnings = []
    if groups is None and order is None and (copies := _copies(table, used, rows, seed)):
        hashes, share = copies
        found = f"{share:.0%} of the rows repeat another row exactly."
        if asked.asked_method is None:
            groups = hashes
            detail = f"{found} Validation keeps copies on one side, so that they do not pass for skill."
            warnings.append(Notice(code="duplicate_rows", detail=detail))
        elif asked.asked_method != "none":
            detail = f"{found} Copies on both sides flatter `test`: leave out `validation` to keep them together."
            warnings.append(Notice(code="duplicate_rows", detail=detail))
    splitter = Splitter(seed, target.y if target.classes else None, groups, order)
    is_small = len(rows) <= (_NESTED_CV_UP_TO_ROWS if searches else _CV_UP_TO_ROWS)
    method = asked.asked_method or ("cv" if is_small else "holdout")
    if asked.asked_method is None and len(rows) == len(target.classes):
        detail = "Each class has one labelled row, which cannot both teach and test. Label more rows to get a score."
        method, warnings = "none", [*warnings, Notice(code="not_validated", detail=detail)]
    if method == "none":
        return Scheme(method, splitter, [], warnings)
    if splitter.n_units(rows) < 2:
        detail = "The rows cannot be divided: they are all one row, group or moment. Use the validation method 'none'."
        raise InvalidInput(detail, pointer="/validation")
    if method == "holdout":
        return Scheme(method, splitter, [splitter.holdout(rows, asked.test_size)], warnings)
    most = splitter.most_folds(rows)
    if "folds" in asked.model_fields_set and asked.folds > most:
        raise InvalidInput(
            f"`folds` is {asked.folds}, but these rows allow {most} at most.", pointer="/validation/folds"
        )
    return Scheme(method, splitter, splitter.folds(rows, min(asked.folds, most)), warnings)


def _groups(table: Table, name: str | None) -> Array | None:
    if name is None:
        return None
    column = table.values(name, "/validation/group_by")
    groups = hash_rows(TableRows(table.frame), {name: (table.types[name], None)})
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
    if len(gaps := rows[np.isnan(order[rows])]):
        detail = f"Column {shown(name)} has no value in row {gaps[0]}, so `order_by` cannot place that row."
        raise InvalidInput(detail, pointer="/validation/order_by")
    return order


def _copies(table: Table, used: list[str], rows: Array, seed: int) -> tuple[Array, float] | None:
    """Each row's hash and the share of repeats, if there are many more of them than few values would explain."""
    source, random = TableRows(table.frame), np.random.default_rng(seed)
    hashes = hash_rows(source, {name: (table.types[name], None) for name in used})
    share = 1 - len(np.unique(hashes[rows])) / len(rows)
    if share <= _MANY_COPIES:
        return None
    # With each feature shuffled on its own, whatever still repeats does so by chance. The target is left
    # out, as it follows the features in any table worth learning from.
    shuffled = np.zeros(len(rows), np.uint64)
    for name in used[:-1]:
        shuffled = shuffled * np.uint64(31) + random.permutation(
            hash_rows(source, {name: (table.types[name], None)})[rows]
        )
    by_chance = 1 - len(np.unique(shuffled)) / len(rows)
    return (hashes, share) if by_chance < share / 2 else None
