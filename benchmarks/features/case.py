"""A piece of work to time, and the data that the cases share."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_classification

from tests.support.server import Server


class Calls(NamedTuple):
    learnd: Callable[[], object]
    plain: Callable[[], object] | None = None
    """In process. None if no library does the same."""


class Case(NamedTuple):
    title: str
    size: int
    """The smaller of two. The other is ten times as large."""
    prepare: Callable[[Server, int], Calls]


@cache
def labelled(n_rows: int, n_columns: int = 20, share_labelled: float = 1) -> pd.DataFrame:
    """Numbers, and a class `y` of 0 or 1."""
    x, y = make_classification(n_rows, n_columns, n_informative=10, random_state=0)
    is_labelled = np.random.default_rng(0).random(n_rows) < share_labelled
    frame = pd.DataFrame(x.round(4), columns=[f"x{at}" for at in range(n_columns)])
    return frame.assign(y=pd.Series(y, dtype="Int64").where(is_labelled))


def purchases(n_baskets: int) -> pd.DataFrame:
    """A row for each basket, and a flag for each of 100 items."""
    is_held = np.random.default_rng(0).random((n_baskets, 100)) < 0.6 / np.arange(1, 101) ** 0.7
    return pd.DataFrame(is_held, columns=[f"item {at}" for at in range(100)])


def as_csv(frame: pd.DataFrame) -> bytes:
    return pl.DataFrame(frame.to_dict("list")).write_csv().encode()


def stored(server: Server, frame: pd.DataFrame) -> str:
    return str(server.post("/v1/datasets", content=as_csv(frame))["id"])


def sender(server: Server, path: str, **options: Any) -> Callable[[], object]:
    """Returns a call that posts a request and reads the reply, without encoding or parsing either."""
    request = server.http.build_request("POST", path, **options)
    return lambda: server.http.send(request).raise_for_status()
