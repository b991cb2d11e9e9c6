"""The step that turns each group of rows into one row."""

from dataclasses import replace
from typing import Literal, Self

import polars as pl
from pydantic import Field, model_validator

from app.errors import InvalidInput, listed, shown
from app.messages import tr, trn
from app.schema import Input
from app.tables.steps.base import BaseStep, Context, Names, NewName, date_column, number_column, single_valued
from app.tables.table import Column, Table, check_items, check_size
from app.tables.values.convert import as_items
from app.tables.values.numbers import finite, magnitude
from app.tables.values.times_of_day import hours_of

_VALUE = pl.col("value")


class Aggregate(Input):
    """One figure for each group. Missing values are skipped."""

    as_: Literal["count", "distinct", "sum", "mean", "median", "min", "max", "first", "last", "items", "days_since"] = (
        Field(alias="as")
    )
    """`items` lists the distinct values. `days_since` counts whole days from the group's last date to the table's."""
    of: str | None = None
    """The column to summarise. Without it, `count` counts the rows."""

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if self.of is None and self.as_ != "count":
            raise ValueError(tr("{aggregate} needs a column in `of`", aggregate=self.as_))
        return self

    def column(self, name: str, table: Table, groups: pl.Series) -> Column:
        """Returns a value for each group. `groups` numbers each row's group, and is null for a row in none."""

        def aggregated(values: pl.Series, expression: pl.Expr) -> pl.Series:
            rows = pl.DataFrame({"group": groups, "value": values}).drop_nulls("group")
            return rows.group_by("group", maintain_order=True).agg(expression)["value"].alias("")

        if self.of is None:
            return Column(name, "number", aggregated(groups, _VALUE.len()).cast(pl.Int64))
        source = replace(table.described(self.of), is_key=False)
        values, known = source.values, _VALUE.drop_nulls()
        flat = (known.filter(known.list.len() > 0).explode()) if source.type == "items" else known
        match self.as_:
            case "count" | "distinct":
                counted = known.len() if self.as_ == "count" else flat.n_unique()
                return Column(name, "number", aggregated(values, counted).cast(pl.Int64))
            case "items":
                return Column(name, "items", as_items(aggregated(values, flat.unique(maintain_order=True))))
            case "sum" | "mean" | "median":
                numbers = _summable(
                    values.cast(pl.Int64) if source.type == "boolean" else number_column(table, self.of).values
                )
                return Column(name, "number", finite(aggregated(numbers, getattr(_VALUE, self.as_)())))
            case "days_since":
                dates = date_column(table, self.of).values
                ages = pl.select((pl.lit(dates).max() - dates).dt.total_days()).to_series()
                return Column(name, "number", aggregated(ages, _VALUE.min()))
            case "min" | "max" if source.type == "time":
                ranks = hours_of(values).rank("ordinal") - 1
                chosen = aggregated(ranks, getattr(_VALUE, self.as_)())
                return replace(source, name=name, values=values.gather(ranks.arg_sort(nulls_last=True)).gather(chosen))
            case "min" | "max":
                single_valued(table, self.of)
        return replace(source, name=name, values=aggregated(values, getattr(known, self.as_)()))


def _summable(values: pl.Series) -> pl.Series:
    """Returns the values as integers if their sum cannot overflow, or else as floats."""
    is_exact = not values.dtype.is_float() and magnitude(values) * len(values) < 2**63
    return values.cast(pl.Int64 if is_exact else pl.Float64)


class Group(BaseStep):
    """Makes one row of each group of rows, in the order of first appearance, as pandas' `groupby` does."""

    op: Literal["group"]
    by: str | Names
    """The column or columns whose values make a group."""
    columns: dict[NewName, Aggregate] = Field(default_factory=dict)
    """The new columns, which follow those of `by`."""
    keep_missing: bool = False
    """Whether a missing value in `by` makes a group too. Otherwise its row is left out, with a warning."""

    def run(self, table: Table, context: Context) -> Table:
        keys = [
            single_valued(table, name) for name in dict.fromkeys([self.by] if isinstance(self.by, str) else self.by)
        ]
        if taken := [key.name for key in keys if key.name in self.columns]:
            raise InvalidInput(tr("Two columns would be called {name}.", name=shown(taken[0])))
        groups = _first_rows(keys, self.keep_missing)
        if n_left_out := groups.null_count():
            detail = trn(
                "{n:,} row has no {names}, and is in no group. With keep_missing, it makes a group of its own.",
                "{n:,} rows have no {names}, and are in no group. With keep_missing, they make a group of their own.",
                n_left_out,
                names=listed([key.name for key in keys if key.values.has_nulls()]),
            )
            context.warn("rows_without_group", detail)
        first_rows = groups.drop_nulls().unique().sort()
        check_size(len(first_rows), len(keys) + len(self.columns), context.limits)
        columns, n_items = [replace(key, values=key.values.gather(first_rows), is_key=True) for key in keys], 0
        for name, aggregate in self.columns.items():
            columns.append(column := aggregate.column(name, table, groups))
            if column.type == "items":
                n_items += int(column.values.list.len().sum())
                check_items(n_items, context.limits)
        return Table.of(columns)


def _first_rows(keys: list[Column], keep_missing: bool) -> pl.Series:
    """Returns for each row the index of the first row with its keys, or null if a key is missing and not kept."""
    frame = pl.DataFrame({str(position): key.values for position, key in enumerate(keys)})
    first = pl.col("index").first().over(frame.columns)
    is_grouped = pl.all_horizontal(pl.col(frame.columns).is_not_null()) | keep_missing
    return frame.with_row_index().select(pl.when(is_grouped).then(first)).to_series()
