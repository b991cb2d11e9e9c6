"""A million interactions of 100,000 users and 50,000 items: the training, and the rate of one user's offers."""

import argparse
import time

import numpy as np
import polars as pl

from benchmarks.floor import print_rates
from benchmarks.harness import running_server
from benchmarks.processes import peaks_during
from benchmarks.wrk import Post

_N_ROWS, _N_USERS, _N_ITEMS, _N_TASTES = 1_000_000, 100_000, 50_000, 100
_CONNECTIONS = 16


def purchases() -> pl.DataFrame:
    """A few users and items have many rows. Half of a user's items are those of their taste, and half anyone's."""
    random = np.random.default_rng(0)

    def drawn(weights: np.ndarray, n_rows: int) -> np.ndarray:
        return random.choice(len(weights), n_rows, p=weights / weights.sum())

    users = np.r_[np.arange(_N_USERS), drawn(random.lognormal(0, 1, _N_USERS), _N_ROWS - _N_USERS)]
    items = drawn(1 / (np.arange(_N_ITEMS) + 10) ** 0.9, _N_ROWS)
    items = np.where(random.random(_N_ROWS) < 0.5, items - items % _N_TASTES + users % _N_TASTES, items)
    items[:_N_ITEMS] = np.arange(_N_ITEMS)
    return pl.DataFrame({"user": users, "item": items}).sample(fraction=1, shuffle=True, seed=0)


def size(options: argparse.Namespace) -> None:
    frame = purchases()
    with running_server() as server:
        server.post("/v1/datasets?name=purchases", content=frame.write_csv())
        request = {"name": "offers", "dataset": "purchases", "user": "user", "item": "item"}
        started = time.perf_counter()
        peaks = peaks_during(server.process.pid, lambda: server.post("/v1/recommenders", request))
        seconds, used = time.perf_counter() - started, peaks.worker_seconds
        model, exported = server.get("/v1/models/offers"), server.http.get("/v1/models/offers/export").content
        print(f"trained in {seconds:.0f} s, {used:.0f} s of processor time; the file has {len(exported) / 1e6:.0f} MB")
        print(f"at their peaks, the worker held {peaks.worker:,.0f} MB and the server {peaks.server:,.0f} MB")
        print(model["evaluation"]["advice"])
        counts = frame["user"].value_counts().sort("count", "user")
        url = f"{server.url}/v1/recommenders/offers/recommend"
        posts = {
            f"a user with {count} rows": Post.json(url, {"users": [user]})
            for user, count in (counts.row(_N_USERS // 2), counts.row(_N_USERS * 99 // 100))
        }
        print_rates(posts, server.process.pid, _CONNECTIONS, options.seconds)
