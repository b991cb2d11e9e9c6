"""Steps that filter, sample or sort rows."""

import operator
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.errors import InvalidInput, shown
from app.libraries import Deferred
from app.messages import tr
from app.schema import Scalar, Seed
from app.tables.selection import comparable, in_common_dtype, matching, sorted_rows
from app.tables.steps.base import BaseStep, Context, Names
from app.tables.table import Table
from app.tables.values.convert import converted
from app.tables.values.times_of_day import hours_of

model_selection = Deferred("sklearn.model_selection")

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _by_position(table: Table, names: list[str] | None) -> pl.DataFrame:
    distinct = dict.fromkeys(names or table.types)
    return pl.DataFrame({str(position): table.values(name) for position, name in enumerate(distinct)})


class Filter(BaseStep):
    """Keeps the rows that meet a condition. A missing value equals only null, and fails `<`, `<=`, `>` and `>=`."""

    op: Literal["filter"]
    column: str
    is_: Literal["=", "!=", "<", "<=", ">", ">=", "in"] = Field("=", alias="is")
    value: Scalar | list[Scalar | None] | None
    """The value to compare with, or a list of values for `in`."""

    def run(self, table: Table, context: Context) -> Table:
        if isinstance(self.value, list) != (self.is_ == "in"):
            raise InvalidInput(tr('value must be a list for "in", and a single value otherwise.'))
        column = table.described(self.column)
        if self.is_ not in _ORDERS:
            wanted = self.value if isinstance(self.value, list) else [self.value]
            hits = matching(self.column, column.values, wanted, column.day_first)
            return table.take((~hits if self.is_ == "!=" else hits).arg_true())
        if column.type not in ("number", "datetime", "time"):
            raise InvalidInput(
                tr(
                    "{operator} needs numbers, dates or times, and {name} is of type {type}.",
                    operator=self.is_,
                    name=shown(self.column),
                    type=column.type,
                )
            )
        bound = comparable(self.column, column.values, self.value, column.day_first)
        if bound is None:
            raise InvalidInput(
                tr("{operator} needs a value to compare with, not {value}.", operator=self.is_, value=shown(self.value))
            )
        if column.type == "time":
            sides = hours_of(column.values), hours_of(converted(self.column, pl.Series([bound]), "time").values)
        else:
            sides = in_common_dtype(column.values, [bound])
        return table.take(_ORDERS[self.is_](*sides).arg_true())


class DropRows(BaseStep):
    """Drops rows by their positions."""

    op: Literal["drop_rows"]
    rows: list[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    """Counted from 0, as in messages."""

    def run(self, table: Table, context: Context) -> Table:
        n_rows = table.frame.height
        if (last := max(self.rows)) >= n_rows:
            raise InvalidInput(tr("There is no row {row}. The rows are 0 to {last}.", row=last, last=n_rows - 1))
        return table.take(pl.Series(np.delete(np.arange(n_rows), self.rows)))


class DropMissing(BaseStep):
    """Drops the rows that have a missing value."""

    op: Literal["drop_missing"]
    columns: Names | None = None
    """The columns to check. All columns by default."""

    def run(self, table: Table, context: Context) -> Table:
        complete = _by_position(table, self.columns).select(pl.all_horizontal(pl.all().is_not_null()))
        return table.take(complete.to_series().arg_true())


class DropDuplicates(BaseStep):
    """Drops duplicate rows, keeping the first of each."""

    op: Literal["drop_duplicates"]
    columns: Names | None = None
    """The columns to compare. All columns by default."""

    def run(self, table: Table, context: Context) -> Table:
        keys = _by_position(table, self.columns).with_columns(pl.selectors.list().list.sort())
        return table.take(keys.with_row_index().unique(keys.columns, keep="first", maintain_order=True)["index"])


class Sample(BaseStep):
    """Draws a random sample of rows, without replacement."""

    op: Literal["sample"]
    n_rows: int = Field(ge=1)
    seed: Seed = 0

    def run(self, table: Table, context: Context) -> Table:
        if self.n_rows > table.frame.height:
            raise InvalidInput(
                tr(
                    "n_rows is {wanted:,}, but there are only {count:,} rows.",
                    wanted=self.n_rows,
                    count=table.frame.height,
                )
            )
        return table.take(pl.Series(np.random.RandomState(self.seed).permutation(table.frame.height)[: self.n_rows]))


class Sort(BaseStep):
    """Sorts the rows. Ties keep their order, and missing values come last."""

    op: Literal["sort"]
    by: str | Names
    """The column or columns to sort by. A leading minus, as in `-price`, sorts in descending order."""

    def run(self, table: Table, context: Context) -> Table:
        return table.take(sorted_rows(table.frame, [self.by] if isinstance(self.by, str) else self.by))


class Split(BaseStep):
    """Keeps one part of scikit-learn's `train_test_split`. The same `test_size` and `seed` give the other part."""

    op: Literal["split"]
    part: Literal["train", "test"]
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.25
    seed: Seed = 0

    def run(self, table: Table, context: Context) -> Table:
        n_rows = table.frame.height
        if np.ceil(self.test_size * n_rows) >= n_rows:
            raise InvalidInput(
                tr("test_size {size} of {count:,} rows leaves none to train on.", size=self.test_size, count=n_rows)
            )
        train, test = model_selection.train_test_split(
            np.arange(n_rows), test_size=self.test_size, random_state=self.seed
        )
        return table.take(pl.Series(train if self.part == "train" else test))
