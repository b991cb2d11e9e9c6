"""The columns that a picture can show, from a dataset or from what a model keeps."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from app.errors import Conflict, InvalidInput, NotFound, shown, suggestion
from app.ml.features.feature import LARGEST_NUMBER, as_floats
from app.ml.model import TableModel
from app.plots.figure import PALETTE, Array
from app.plots.variables import Variable
from app.services.datasets import DatasetService
from app.tables.table import Table

MOST_POINTS = 5_000
MILLISECONDS_A_DAY = 86_400_000
DRAWABLE = ("number", "datetime", "category", "boolean")
ROWS_ARE_GONE = "The model's dataset was deleted or never stored"


def sample(n_rows: int, most: int = MOST_POINTS) -> Array:
    """The same rows every time."""
    return np.arange(n_rows) if n_rows <= most else np.sort(np.random.default_rng(0).choice(n_rows, most, False))


def sampling_note(n_shown: int, n_rows: int) -> str:
    return f"Showing a random {n_shown:,} of {n_rows:,} rows." if n_shown < n_rows else ""


def variable_of(table: Table, name: str, rows: Array | None = None, as_colour: bool = False) -> Variable:
    """As a colour, a few whole numbers count as categories."""
    values, kind = table.values(name), table.types[name]
    if kind not in DRAWABLE:
        raise InvalidInput(f"Column {shown(name)} holds {kind}. A picture takes numbers, dates and categories.")
    values = values if rows is None else values.gather(rows)
    if kind in ("category", "boolean") or (as_colour and _is_few_numbers(values)):
        codes = values.rank("dense").cast(pl.Float64).to_numpy() - 1
        return Variable(name, codes, values.drop_nulls().unique().sort().cast(pl.String).to_list())
    numbers = as_floats(values).to_numpy()
    if (abs(numbers) > LARGEST_NUMBER).any():
        raise InvalidInput(f"Column {shown(name)} holds numbers beyond ±{LARGEST_NUMBER:g}, too large to draw.")
    is_date = kind == "datetime"
    return Variable(name, np.round(numbers * MILLISECONDS_A_DAY) if is_date else numbers, is_date=is_date)


def table_of(model: TableModel, datasets: DatasetService, n_rows: int) -> Table | None:
    """The training table, while it exists. An imported model may name any dataset, so it must fit."""
    with suppress(NotFound):
        if model.description.dataset is not None:
            table = datasets.resolve(model.description.dataset)[1]
            if table.frame.height >= n_rows and table.types == model.source_columns:
                return table
    return None


@dataclass
class Columns:
    """Of some of a model's training rows. The table's columns come before the model's own of the same name."""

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
            detail = f"{ROWS_ARE_GONE}, and the model does not keep {shown(name)}. {suggestion(name, self.own)}"
            raise Conflict(detail, code="dataset_gone")
        known = [*(self.table.types if self.table else ()), *self.own]
        raise InvalidInput(f"There is no column {shown(name)}. {suggestion(name, known)}", code="unknown_column")

    def colour(self, name: str | None, default: Variable | None) -> Variable | None:
        return default if name is None else self.get(name, as_colour=True)


def _is_few_numbers(values: pl.Series) -> bool:
    return values.dtype.is_integer() and values.drop_nulls().n_unique() <= len(PALETTE)
