"""Steps that compute or replace a column's values."""

import operator
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.errors import InvalidInput, listed, shown
from app.messages import tr, trn
from app.schema import Scalar
from app.tables.profile import mean_and_std
from app.tables.reading.compression import check_unpacked
from app.tables.reading.inline import series_from_json
from app.tables.selection import comparable, in_common_dtype
from app.tables.steps.base import (
    BaseStep,
    Context,
    Names,
    NewName,
    number_column,
    single_valued,
    with_columns,
)
from app.tables.table import Column, ColumnType, Table, text_bytes
from app.tables.values.cells import cell_text, clean_text, null_where
from app.tables.values.convert import as_text, converted, natural_type, written_times
from app.tables.values.dates import as_date_if_midnight
from app.tables.values.infer import ColumnTyper
from app.tables.values.number_columns import with_twins
from app.tables.values.numbers import DecimalMark, finite, magnitude, narrowed
from app.tables.values.times_of_day import hours_of
from app.tables.values.wording import at_rows
from app.tables.values.zones import zone_of

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Recode(BaseStep):
    """Replaces values. The column takes the type of the values that it ends up with."""

    op: Literal["recode"]
    column: str
    values: dict[str, Scalar | None] = Field(min_length=1)
    """A map from old values to new values. The key `""` stands for a missing value."""
    default: Scalar | None = None
    """The replacement for every other value that is not missing. If it is left out, those values stay."""

    def run(self, table: Table, context: Context) -> Table:
        column = single_valued(table, self.column)
        new = {
            comparable(self.column, column.values, old, column.day_first): value for old, value in self.values.items()
        }
        for_missing = new.pop(None, None)
        values, old = in_common_dtype(column.values, list(new))
        unused = old.filter(~old.is_in(values.implode()))
        if absent := (as_text(unused) if column.type == "datetime" else unused).to_list():
            detail = tr("Column {name} has no {values} to recode.", name=shown(self.column), values=listed(absent))
            context.warn("unused_values", detail)
        # Each row gets an index into the replacements: those listed, the default, and the one for missing values.
        indices = pl.Series(np.full(len(values), len(new)))
        if new:
            indices = values.replace_strict(old, range(len(new)), default=len(new), return_dtype=pl.Int64)
        indices = indices.set(values.is_null(), len(new) + 1)
        replacements = series_from_json("", [*new.values(), self.default, for_missing])
        check_unpacked(text_bytes(replacements, indices), context.limits)
        recoded = replacements.gather(indices)
        stays = (indices == len(new)) & ("default" not in self.model_fields_set)
        return with_columns(
            table, _combined(column, recoded, null_where(column.values, ~stays) if stays.any() else None)
        )


def _combined(column: Column, new: pl.Series, kept: pl.Series | None) -> Column:
    if kept is None:
        kind = natural_type(new) or "category"
        return (
            converted(column.name, new, kind) if new.count() else replace(column, values=column.values.clear(len(new)))
        )
    if not new.count():
        return replace(column, values=narrowed(kept))
    if column.type == "datetime" and new.dtype == pl.String:
        times = written_times(new.alias(column.name), column.day_first)
        new = as_date_if_midnight(times.in_zone(zone_of(kept)))
    if natural_type(new) == natural_type(kept) is not None:
        values = pl.select(pl.coalesce(pl.lit(new), pl.lit(kept))).to_series().alias("")
        values = narrowed(values)
        return replace(column, type="number" if values.dtype.is_float() else column.type, values=values)
    texts = as_text(new).fill_null(as_text(kept))
    keeps_type = column.type == "text" or (column.type == "time" and hours_of(texts).count() == texts.count())
    return Column(column.name, column.type if keeps_type else "category", texts, spelling=column.spelling)


class Fill(BaseStep):
    """Replaces a column's missing values with a constant."""

    op: Literal["fill"]
    column: str
    value: Scalar

    def run(self, table: Table, context: Context) -> Table:
        column = single_valued(table, self.column)
        values = column.values
        if column.type == "category" and type(self.value) is not int:
            values = as_text(values)
        filler = comparable(self.column, values, self.value, column.day_first)
        if filler is None:
            detail = tr(
                "{value} is itself a missing value in {name}.", value=shown(self.value), name=shown(self.column)
            )
            raise InvalidInput(detail, code="bad_value")
        if column.type == "time":
            filler = converted(self.column, pl.Series([filler]), "time").values.item()
        values, fillers = in_common_dtype(values, [filler])
        check_unpacked(text_bytes(fillers) * values.null_count(), context.limits)
        values = values.fill_null(fillers)
        values = as_date_if_midnight(values) if column.type == "datetime" else narrowed(values)
        return with_columns(table, replace(column, values=values))


class Cast(BaseStep):
    """Converts a column to another type."""

    op: Literal["cast"]
    column: str
    type: ColumnType
    misfits: Literal["refuse", "missing"] = "refuse"
    """Whether a value that cannot be converted is refused or becomes a missing value."""
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None

    def run(self, table: Table, context: Context) -> Table:
        before = table.described(self.column)
        if before.spelling.twins and self.type in ("category", "text", "items"):
            first, second = map(shown, before.spelling.twins)
            detail = tr(
                "Column {name} had both {first} and {second}, which were read as one number. "
                "To keep them apart, send the file again and declare the column's type.",
                name=shown(self.column),
                first=first,
                second=second,
            )
            raise InvalidInput(detail, code="bad_value")
        decimal = DecimalMark(self.decimal) if self.decimal else DecimalMark(settled=False, fixed=False)
        typer = ColumnTyper(self.column, decimal, self.day_first)
        after = with_twins(typer.declared(before.values, self.type, self.misfits == "missing"), before.values)
        context.notices += typer.notices
        if len(lost := (after.values.is_null() & before.values.is_not_null()).arg_true()):
            examples = at_rows(before.values, lost)
            detail = tr("Column {name} had {examples}, now missing.", name=shown(self.column), examples=examples)
            context.warn("unreadable_values", detail)
        after = replace(after, spelling=after.spelling._replace(missing=before.spelling.missing))
        return table if before.type == self.type else with_columns(table, after)


class Compute(BaseStep):
    """Computes a column by arithmetic on two columns or numbers."""

    op: Literal["compute"]
    column: NewName
    """The name of the result column. A column of that name is replaced."""
    left: str | float
    operator: Literal["+", "-", "*", "/"]
    right: str | float

    def run(self, table: Table, context: Context) -> Table:
        left, right = (
            number_column(table, side).values
            if isinstance(side, str)
            else narrowed(pl.Series([float(side)])).new_from_index(0, table.frame.height)
            for side in (self.left, self.right)
        )
        calculate = _OPERATORS[self.operator]
        raw = calculate(left.cast(pl.Float64), right.cast(pl.Float64))
        values = finite(raw)
        if undefined := raw.count() - values.count():
            detail = trn(
                "{name} is missing in {n:,} row: a division by zero, or too large.",
                "{name} is missing in {n:,} rows: a division by zero, or too large.",
                undefined,
                name=shown(self.column),
            )
            context.warn("undefined_values", detail)
        # Whole numbers stay exact as far as 64 bits reach.
        if self.operator != "/" and left.dtype == right.dtype == pl.Int64 and magnitude(values) < 2**62:
            values = calculate(left, right)
        return with_columns(table, Column(self.column, "number", narrowed(values)))


class Bin(BaseStep):
    """Groups numbers into bins. Each bin includes its upper edge, and the first includes its lower edge too."""

    op: Literal["bin"]
    column: str
    edges: Annotated[list[float], Field(min_length=1, max_length=10_000)]
    """The bin edges, in ascending order. A value outside them becomes missing, unless the open ends have labels."""
    labels: list[Scalar] | None = None
    """The names of the bins: one fewer than the edges, or one more to cover the values below and above them."""

    def run(self, table: Table, context: Context) -> Table:
        values, edges = number_column(table, self.column).values, self.edges
        if any(low >= high for low, high in pairwise(edges)):
            raise InvalidInput(tr("edges must rise."))
        labels = self._labels()
        numbers = values.cast(pl.Float64).to_numpy()
        indices = np.searchsorted(edges, numbers)
        indices[numbers == edges[0]] = 0 if labels[0] is not None else 1
        binned = null_where(pl.Series(labels, dtype=pl.String).gather(indices), values.is_null())
        if len(outside := (binned.is_null() & values.is_not_null()).arg_true()):
            detail = tr(
                "Column {name} had {examples} outside the edges, now missing.",
                name=shown(self.column),
                examples=at_rows(values, outside),
            )
            context.warn("outside_edges", detail)
        return with_columns(table, Column(self.column, "category", binned))

    def _labels(self) -> list[Any]:
        """Returns a label for each bin, including the two open ends."""
        edges = [cell_text(float(edge)) for edge in self.edges]
        if self.labels is None:
            ranges = [f"{'(' if index else '['}{low}, {high}]" for index, (low, high) in enumerate(pairwise(edges))]
            return [None, *ranges, None] if ranges else [f"<= {edges[0]}", f"> {edges[0]}"]
        labels = [clean_text(cell_text(label)) for label in self.labels]
        if not all(labels) or not labels or abs(len(labels) - len(edges)) != 1:
            raise InvalidInput(
                tr(
                    "labels needs {inner} names for the ranges between the edges, or {all} to cover the open ends too.",
                    inner=len(edges) - 1,
                    all=len(edges) + 1,
                )
            )
        return [None, *labels, None] if len(labels) < len(edges) else labels


class Standardize(BaseStep):
    """Scales to mean 0 and standard deviation 1, as scikit-learn's StandardScaler does."""

    op: Literal["standardize"]
    columns: Names | None = None
    """The columns to scale. By default every number column but the label of a built-in or generated table."""

    def run(self, table: Table, context: Context) -> Table:
        numbers = [name for name, kind in table.types.items() if kind == "number" and name != table.label]
        scaled = []
        for name in dict.fromkeys(self.columns or numbers):
            values = number_column(table, name).values.cast(pl.Float64)
            stats = mean_and_std(values, ddof=0)
            constant = values.min() == values.max()
            values = values * 0 if constant else (values - stats["mean"]) / (stats["std"] or 1)
            scaled.append(Column(name, "number", narrowed(finite(values))))
        return with_columns(table, *scaled)
