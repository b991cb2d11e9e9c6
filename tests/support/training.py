"""Trains in this process, through the code that a worker runs, and loads the result as the server does."""

import numpy as np
import polars as pl

from app.limits import Limits
from app.ml.families import load_model
from app.ml.features.rows import JsonRows
from app.ml.job import Job, train
from app.ml.model import PredictOptions
from app.tables.reading.inline import InlineTable, read_inline

NO_VALIDATION = {"method": "none"}


def table_of(columns, **types):
    """`columns` maps names to values. NaN is a gap."""
    cells = [pl.Series(values).to_list() for values in columns.values()]
    rows = [[None if cell != cell else cell for cell in row] for row in zip(*cells, strict=True)]
    return read_inline(InlineTable(columns=list(columns), rows=rows, types=types), Limits()).table


def numbered(x, y):
    return table_of({f"x{at}": column for at, column in enumerate(np.asarray(x).T)} | {"y": y})


def saved(family, table, algorithm=None, params=None, limits=None, **fields):
    options = {"target": "y", **fields} | {"algorithm": algorithm or "auto", "params": params or {}}
    return train(Job(family, options, table, None, [], limits or Limits()), lambda progress: None)


def trained(*arguments, **fields):
    return load_model(saved(*arguments, **fields))


def ask(model, rows, **asked):
    rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
    return model.predict(JsonRows(rows, model.reader.names), PredictOptions(**asked))


def codes(warnings):
    return [warning.code for warning in warnings]
