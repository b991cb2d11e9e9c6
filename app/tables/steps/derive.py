"""Derives a new table by applying a list of steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import polars as pl
from pydantic import Field

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import Reading, abridged
from app.tables.steps.base import Context, Score
from app.tables.steps.columns import Apply, Drop, Rename, Select
from app.tables.steps.functions import DatePart, Log
from app.tables.steps.group import Group
from app.tables.steps.rows import DropDuplicates, DropMissing, DropRows, Filter, Sample, Sort, Split
from app.tables.steps.values import Bin, Cast, Compute, Fill, Recode, Standardize
from app.tables.table import Table, check_size, text_bytes
from app.tables.values.numbers import narrowed

__all__ = ["Score", "Step", "derive"]

Step = Annotated[
    Select | Drop | Rename | Apply
    | Filter | DropRows | DropMissing | DropDuplicates | Sample | Sort | Split | Group
    | Recode | Fill | Cast | Compute | Bin | Standardize | Log | DatePart,
    Field(discriminator="op"),
]  # fmt: skip


def derive(table: Table, steps: Sequence[Step], limits: Limits, score: Score) -> Reading:
    context = Context(score, limits)
    for index, step in enumerate(steps):
        try:
            table = step.run(table, context)
            check_size(*table.frame.shape, limits)
            check_unpacked(_text_bytes(table), limits)
            if not table.frame.height:
                raise InvalidInput(tr("No row would be left."), code="empty_table")
        except InvalidInput as error:
            detail = tr("Step {number} ({op}): {cause}", number=index + 1, op=step.op, cause=error.detail)
            raise type(error)(detail, code=error.code, pointer=f"/steps/{index}") from None
    # The rows that are left may hold only integers.
    columns = [replace(column, values=narrowed(column.values)) for column in table.columns()]
    return Reading(Table.of(columns, table.label), None, abridged(context.notices))


def _text_bytes(table: Table) -> int:
    """Polars knows the size of its strings, but not that of lists which share their items."""
    lists = (table.values(name) for name, kind in table.types.items() if kind == "items")
    return int(table.by_position().select(pl.selectors.string()).estimated_size()) + sum(map(text_bytes, lists))
