"""Trains without a target in this process, and gives the model saved and loaded again."""

import numpy as np

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job
from app.ml.job import train as run_job
from app.tables.table import Table
from tests.support.training import table_of

RAW = {"scale": "none"}


def train(family, data, algorithm=None, params=None, limits=None, **fields):
    """`data` is a table, columns by name, or a matrix."""
    if isinstance(data, np.ndarray):
        data = {f"x{at}": column for at, column in enumerate(data.T)}
    options = fields | {"params": params or {}} | ({"algorithm": algorithm} if algorithm else {})
    table = data if isinstance(data, Table) else table_of(data)
    job = Job(family, options, table, None, [], Limits(**(limits or {})))
    return load_model(run_job(job, lambda progress: None))


def groups(labels):
    """A clustering, whatever its clusters' numbers."""
    labels = np.asarray(labels)
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}
