"""Steps that pick or order rows."""

import operator
from typing import Annotated, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.errors import InvalidInput, shown
from app.libraries import Deferred
from app.schema import Scalar, Seed
from app.tables.selection import comparable, compared, matching, sorted_rows
from app.tables.steps.base import BaseStep, Context, Names
from app.tables.table import Table

model_selection = Deferred("sklearn.model_selection")

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def _by_position(table: Table, names: list[str] | None) -> pl.DataFrame:
    distinct = dict.fromkeys(names or table.types)
    return pl.DataFrame({str(position): table.values(name) for position, name in enumerate(distinct)})


class Filter(BaseStep):
    """Keeps the rows that meet a condition. A gap equals only null, and is neither less nor more than anything."""

    op: Literal["filter"]
    column: str
    is_: Literal["=", "!=", "<", "<=", ">", ">=", "in"] = Field("=", alias="is")
    value: Scalar | list[Scalar | None] | None
    """A list for `in`."""

    def run(self, table: Table, context: Context) -> Table:
        if isinstance(self.value, list) != (self.is_ == "in"):
            raise InvalidInput('value must be a list for "in", and a single value otherwise.')
        column = table.described(self.column)
        if self.is_ not in _ORDERS:
            wanted = self.value if isinstance(self.value, list) else [self.value]
            hits = matching(self.column, column.values, wanted, column.day_first)
            return table.take((~hits if self.is_ == "!=" else hits).arg_true())
        if column.type not in ("number", "datetime"):
            raise InvalidInput(f"{self.is_} needs numbers or dates, and {shown(self.column)} is of type {column.type}.")
        bound = comparable(self.column, column.values, self.value, column.day_first)
        if bound is None:
            raise InvalidInput(f"{self.is_} needs a value to compare with, not {shown(self.value)}.")
        return table.take(_ORDERS[self.is_](*compared(column.values, [bound])).arg_true())


class DropMissing(BaseStep):
    """Drops the rows that have a gap."""

    op: Literal["drop_missing"]
    columns: Names | None = None
    """Where to look. All columns by default."""

    def run(self, table: Table, context: Context) -> Table:
        complete = _by_position(table, self.columns).select(pl.all_horizontal(pl.all().is_not_null()))
        return table.take(complete.to_series().arg_true())


class DropDuplicates(BaseStep):
    """Keeps the first of equal rows."""

    op: Literal["drop_duplicates"]
    columns: Names | None = None
    """What to compare. All columns by default."""

    def run(self, table: Table, context: Context) -> Table:
        keys = _by_position(table, self.columns).with_columns(pl.selectors.list().list.sort())
        return table.take(keys.with_row_index().unique(keys.columns, keep="first", maintain_order=True)["index"])


class Sample(BaseStep):
    """Draws rows at random, each at most once."""

    op: Literal["sample"]
    n_rows: int = Field(ge=1)
    seed: Seed = 0

    def run(self, table: Table, context: Context) -> Table:
        if self.n_rows > table.frame.height:
            raise InvalidInput(f"n_rows is {self.n_rows:,}, but there are only {table.frame.height:,} rows.")
        return table.take(pl.Series(np.random.RandomState(self.seed).permutation(table.frame.height)[: self.n_rows]))


class Sort(BaseStep):
    """Orders the rows. Ties keep their order, and gaps come last."""

    op: Literal["sort"]
    by: str | Names
    """A column or several; `-price` falls."""

    def run(self, table: Table, context: Context) -> Table:
        return table.take(sorted_rows(table.frame, [self.by] if isinstance(self.by, str) else self.by))


class Split(BaseStep):
    """One part of scikit-learn's `train_test_split`. The same `test_size` and `seed` give the other part."""

    op: Literal["split"]
    part: Literal["train", "test"]
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.25
    seed: Seed = 0

    def run(self, table: Table, context: Context) -> Table:
        n_rows = table.frame.height
        if np.ceil(self.test_size * n_rows) >= n_rows:
            raise InvalidInput(f"test_size {self.test_size} of {n_rows:,} rows leaves none to train on.")
        train, test = model_selection.train_test_split(
            np.arange(n_rows), test_size=self.test_size, random_state=self.seed
        )
        return table.take(pl.Series(train if self.part == "train" else test))
