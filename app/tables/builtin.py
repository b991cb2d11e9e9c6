"""The built-in example datasets, loaded from scikit-learn."""

import polars as pl

from app.libraries import Deferred
from app.tables.table import Column, Table
from app.tables.values.numbers import narrowed

datasets = Deferred("sklearn.datasets")

BUILTIN_NAMES = ("iris", "wine", "breast_cancer", "digits", "diabetes")
_IRIS_FEATURES = ("sepal_length", "sepal_width", "petal_length", "petal_width")


def builtin_tables() -> dict[str, Table]:
    return {name: builtin_table(name) for name in BUILTIN_NAMES}


def builtin_table(name: str) -> Table:
    bunch = getattr(datasets, f"load_{name}")()
    if name == "iris":
        features, label = _IRIS_FEATURES, Column("species", "category", pl.Series(bunch.target_names[bunch.target]))
    else:
        features, label = bunch.feature_names, Column("target", "number", narrowed(pl.Series(bunch.target)))
    columns = [
        Column(str(feature), "number", narrowed(pl.Series(values)))
        for feature, values in zip(features, bunch.data.T, strict=True)
    ]
    return Table.of([*columns, label], label.name)
