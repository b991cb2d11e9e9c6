"""Compiles the loops that reading a file and training need, by training every algorithm on a small table."""

import numpy as np

from app.limits import Limits
from app.ml.families import FAMILIES, load_model
from app.ml.job import Job, train
from app.tables.reading.file import read_file
from app.tables.reading.json_text import checked_json
from app.tables.reading.options import ReadOptions

_N_ROWS = 60


def warm_up() -> None:
    limits = Limits()
    checked_json(b"{}", limits)
    table = read_file(_small_file(), ReadOptions(), limits).table
    for family in FAMILIES.values():
        options = {"target": "y", "validation": {"method": "holdout"}} if family.has_target else {}
        # `auto` only combines the others, and would take as long as all of them.
        for algorithm in sorted(family.algorithms.keys() - {"auto"}):
            job = Job(family.name, options | {"algorithm": algorithm}, table, None, [], limits)
            load_model(train(job, lambda progress: None)).self_check()


def _small_file() -> bytes:
    noise = np.random.default_rng(0).normal(size=(_N_ROWS, 2))
    rows = [
        f'{size + 10 * (n % 3):.2f},{age:.2f},"city {n % 3}",{n % 3 == 0},{n % 6 < 2},{n % 3}'
        for n, (size, age) in enumerate(noise)
    ]
    return "\n".join(["size,age,city,sold,seen,y", *rows]).encode()
