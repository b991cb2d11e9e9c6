"""Answers beside the rows that they belong to."""

import polars as pl

from app.tables.table import unused_name


def beside(rows: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The answers keep their names, which programs rely on. A column of the rows that has one of them gets a number."""
    taken = {*rows.columns, *answers.columns}
    renamed = {name: unused_name(name, taken) for name in answers.columns if name in rows.columns}
    return pl.DataFrame([*(column.alias(renamed.get(column.name, column.name)) for column in rows), *answers])
