"""Chooses the columns that a model learns from."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from app.errors import InvalidInput, shown
from app.messages import Message, joined, tr
from app.ml.description import Ignored
from app.ml.features.feature import Feature, describe_feature, is_ticked
from app.ml.features.ids import NEARLY_EVERY_ROW, holds_entities, holds_ids, is_id_name, names_people
from app.tables.table import Table

_UNNAMED = re.compile(r"c\d+|Unnamed: \d+|#")
_ID_WORDS = {"id", "ids", "uid", "uuid", "no", "nr", "rowid", "rownames"}
_NUMBERING_WORDS = {"number", "key", "index", "idx", "row"}
"""These also end the names of measurements, such as a price index."""
_TINY_TABLE = 10


def choose_features(
    table: Table,
    named: Sequence[str] | None,
    exclude: Sequence[str],
    reserved: Mapping[str, Message],
    keeps_entities: bool = False,
) -> tuple[list[Feature], list[Ignored]]:
    """Returns the features and the ignored columns. A `reserved` column is ignored, for its reason, unless named."""
    check_columns(table, named, exclude)
    if named is not None:
        return [describe_feature(table, name) for name in named], []
    excluded = set(exclude)
    offered = [name for name in table.types if name not in excluded]
    reasons = {name: reserved.get(name) or _constant(table, name) for name in offered}
    identifiers = {name: why for name in offered if not reasons[name] and (why := identifier_reason(table, name))}
    # In a handful of rows any column may differ in every one.
    if table.frame.height >= _TINY_TABLE or not all((reasons | identifiers).values()):
        reasons |= identifiers
    entities = [name for name in offered if not keeps_entities and not reasons[name] and holds_entities(table, name)]
    if len(entities) < sum(not reason for reason in reasons.values()):
        reasons |= dict.fromkeys(entities, tr("identifier: many ids that each repeat"))
    ignored = [Ignored(name=name, reason=reason) for name, reason in reasons.items() if reason]
    if len(ignored) == len(offered):
        left_out = why_left_out(ignored[:5])
        detail = joined(
            [tr("No column is left to learn from."), left_out, tr("A column named in `features` is always used.")]
        )
        raise InvalidInput(detail, code="no_features", pointer="/features")
    return [describe_feature(table, name) for name in offered if not reasons[name]], ignored


def why_left_out(ignored: Sequence[Ignored]) -> Message:
    return joined(tr("{name} is left out ({reason}).", name=shown(each.name), reason=each.reason) for each in ignored)


def why_useless(table: Table, name: str) -> Message | None:
    return _constant(table, name) or identifier_reason(table, name)


def check_columns(table: Table, named: Sequence[str] | None, exclude: Sequence[str]) -> None:
    for field, names in (("features", named or ()), ("exclude", exclude)):
        for position, name in enumerate(names):
            table.column(name, f"/{field}/{position}")
    seen = set(exclude)
    for position, name in enumerate(named or ()):
        if name in seen:
            detail = (
                tr("Column {name} is in both `features` and `exclude`.", name=shown(name))
                if name in exclude
                else tr("Column {name} is in `features` twice.", name=shown(name))
            )
            raise InvalidInput(detail, pointer=f"/features/{position}")
        seen.add(name)


def _constant(table: Table, name: str) -> Message | None:
    column = table.values(name)
    if column.null_count() == len(column):
        return tr("constant: it has no values")
    # A mark in some rows and none in the others is information, but missing numbers are filled with that number.
    if table.types[name] in ("number", "datetime"):
        is_constant = (numbers := table.present(name).to_numpy()).min() == numbers.max()
    else:
        is_constant = column.head(50).n_unique() == 1 and column.n_unique() == 1
    if not is_constant or (column.dtype == pl.Int64 and is_ticked(column.cast(pl.Float64).to_numpy())):
        return None
    return (
        tr("constant: it has one value apart from its gaps") if column.has_nulls() else tr("constant: it has one value")
    )


def identifier_reason(table: Table, name: str) -> Message | None:
    values = table.present(name)
    is_whole = table.types[name] == "number" and values.dtype == pl.Int64
    if is_whole and _may_number_rows(name, values) and values.n_unique() == len(values):
        return tr("identifier: whole numbers that never repeat, under a name like an id's")
    if table.types[name] == "category" or holds_ids(table, name):
        differs = len(values) > 1 and values.n_unique() > NEARLY_EVERY_ROW * len(values)
        return tr("identifier: it differs in nearly every row") if differs else None
    counts_rows = is_whole and _UNNAMED.fullmatch(name) and _counts_rows(table, name, values)
    return tr("identifier: a row counter") if counts_rows else None


def _may_number_rows(name: str, values: pl.Series) -> bool:
    """Returns whether the name suits a row's number. Values that never repeat need less proof than `is_id_name`."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    last = words[-1].lower() if words else ""
    if last in _NUMBERING_WORDS:
        return len(words) == 1 or bool(np.ptp(values.to_numpy()) <= 2 * len(values))
    return last in _ID_WORDS or names_people(name) or is_id_name(name)


def _counts_rows(table: Table, name: str, values: pl.Series) -> bool:
    numbers = values.to_numpy()
    if numbers[0] in (0, 1) and (np.diff(numbers) == 1).all():
        return True
    # After a filter, a sample or a split, a counter has holes and has lost its order.
    first, *others = table.types
    if name != first or numbers.min() < 0 or values.n_unique() < len(values):
        return False
    return not any(map(_UNNAMED.fullmatch, others)) or bool(len(numbers) >= 20 and numbers.max() <= 5 * len(numbers))
