"""Tables for download: predictions beside the rows that they belong to."""

from typing import NamedTuple

import polars as pl

from app.errors import InvalidInput
from app.messages import tr
from app.schema import Notice
from app.tables.table import unused_name


class Download(NamedTuple):
    frame: pl.DataFrame
    warnings: list[Notice]


def refuse_explanations_in_csv(explain: bool) -> None:
    if explain:
        raise InvalidInput(tr("Explanations do not fit in a CSV file. Ask for JSON."), pointer="/explain")


def beside(rows: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """Joins the two side by side. The answers keep their names, and a clashing column of the rows gets a number."""
    taken = {*rows.columns, *answers.columns}
    renamed = {name: unused_name(name, taken) for name in answers.columns if name in rows.columns}
    return pl.DataFrame([*(column.alias(renamed.get(column.name, column.name)) for column in rows), *answers])
