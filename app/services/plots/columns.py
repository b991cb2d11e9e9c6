"""The columns that a picture can show, from a dataset or from what a model keeps."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.errors import Conflict, InvalidInput, NotFound, shown, suggestion
from app.messages import tr
from app.ml.features.feature import LARGEST_NUMBER, as_floats
from app.ml.model import TableModel
from app.plots.figure import PALETTE, Array
from app.plots.variables import MILLISECONDS_A_DAY, Variable
from app.services.datasets import DatasetService
from app.tables.table import Table

MAX_POINTS = 5_000
DRAWABLE = ("number", "datetime", "time", "category", "boolean")


def sample(n_rows: int, most: int = MAX_POINTS) -> Array:
    """Returns up to `most` random row indices, the same ones every time."""
    return np.arange(n_rows) if n_rows <= most else np.sort(np.random.default_rng(0).choice(n_rows, most, False))


def sampling_note(n_shown: int, n_rows: int) -> str:
    note = tr("Showing a random {count:,} of {total:,} rows.", count=n_shown, total=n_rows)
    return note if n_shown < n_rows else ""


def variable_of(table: Table, name: str, rows: Array | None = None, as_colour: bool = False) -> Variable:
    """Converts a column to a `Variable`. As a colour, a column of a few distinct integers is categorical."""
    values, kind = table.values(name), table.types[name]
    if kind not in DRAWABLE:
        raise InvalidInput(
            tr(
                "Column {name} holds {type}. A picture takes numbers, dates and categories.",
                name=shown(name),
                type=kind,
            )
        )
    values = values if rows is None else values.gather(rows)
    if kind in ("category", "boolean") or (as_colour and _is_few_numbers(values)):
        codes = values.rank("dense").cast(pl.Float64).to_numpy() - 1
        return Variable(name, codes, values.drop_nulls().unique().sort().cast(pl.String).to_list())
    numbers = as_floats(values).to_numpy()
    if (abs(numbers) > LARGEST_NUMBER).any():
        raise InvalidInput(
            tr(
                "Column {name} holds numbers beyond ±{limit:g}, too large to draw.",
                name=shown(name),
                limit=LARGEST_NUMBER,
            )
        )
    is_date = kind == "datetime"
    return Variable(name, np.round(numbers * MILLISECONDS_A_DAY) if is_date else numbers, is_date=is_date)


def table_of(model: TableModel, datasets: DatasetService, n_rows: int) -> Table | None:
    """Returns the training table, if it still exists. An imported model may name any dataset, so it must match."""
    with suppress(NotFound):
        if model.description.dataset is not None:
            table = datasets.resolve(model.description.dataset)[1]
            if table.frame.height >= n_rows and table.types == model.source_columns:
                return table
    return None


@dataclass
class Columns:
    """Looks up columns for some of a model's training rows: in the table first, then among the model's own."""

    model: TableModel
    table: Table | None
    rows: Array
    own: dict[str, Variable] = field(default_factory=dict)

    def get(self, name: str, as_colour: bool = False) -> Variable:
        if self.table and name in self.table.types:
            return variable_of(self.table, name, self.rows, as_colour)
        if name in self.own:
            return self.own[name]
        if name in self.model.source_columns:
            detail = tr(
                "The model's dataset was deleted or never stored, and the model does not keep {name}. {hint}",
                name=shown(name),
                hint=suggestion(name, self.own),
            )
            raise Conflict(detail, code="dataset_gone")
        known = [*(self.table.types if self.table else ()), *self.own]
        detail = tr("There is no column {name}. {hint}", name=shown(name), hint=suggestion(name, known))
        raise InvalidInput(detail, code="unknown_column")

    def colour(self, name: str | None, default: Variable | None) -> Variable | None:
        return default if name is None else self.get(name, as_colour=True)


def _is_few_numbers(values: pl.Series) -> bool:
    return values.dtype.is_integer() and values.drop_nulls().n_unique() <= len(PALETTE)
