"""Time and peak memory of uploading, training and scoring, at two sizes of a table.

    python -m benchmarks.scaling
    python -m benchmarks.scaling --rows 20000 200000 --jobs upload logistic

Each job has a fresh server, so that memory which an earlier job left behind does not hide its own. It runs first on
1,000 rows. That takes what any run takes, such as the libraries, and memory's growth is reckoned above it.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import polars as pl

from benchmarks.harness import running_server
from benchmarks.processes import Peaks, peaks_during
from benchmarks.report import print_machine, print_table, progress
from benchmarks.tables import labelled_orders
from benchmarks.wrk import Post
from tests.support.server import Server

_FEW_ROWS = 1_000
_PREDICT = "/v1/classifiers/model/predict"

Job = Callable[[Server, int], Callable[[], object]]
"""Prepares for a number of rows, and gives the work that is measured."""


@cache
def csv_file(n_rows: int) -> bytes:
    return labelled_orders(n_rows).write_csv().encode()


def upload(server: Server, n_rows: int) -> Callable[[], object]:
    return partial(server.post, "/v1/datasets", content=csv_file(n_rows))


def training(family: str, request: dict[str, Any], server: Server, n_rows: int) -> Callable[[], object]:
    def train() -> None:
        body = request | {"dataset": f"orders{n_rows}"}
        model = server.post(f"/v1/{family}", body, headers={"prefer": "wait=3600"}, timeout=None)
        if model["status"] != "ready":
            raise SystemExit(f"{request}: the model is still {model['status']}.")

    return train


def classifier(algorithm: str, **params: Any) -> Job:
    return partial(training, "classifiers", {"target": "returned", "algorithm": algorithm, "params": params})


def scoring_json(server: Server, n_rows: int) -> Callable[[], object]:
    rows = labelled_orders(n_rows).with_columns(pl.col("day").cast(pl.String)).write_json().encode()
    return Post(server.url + _PREDICT, b'{"rows":' + rows + b"}", {"Content-Type": "application/json"}).send


def scoring_csv(server: Server, n_rows: int) -> Callable[[], object]:
    return Post(server.url + _PREDICT, csv_file(n_rows), {"Content-Type": "text/csv", "Accept": "text/csv"}).send


def scoring_stored(server: Server, n_rows: int) -> Callable[[], object]:
    return Post.json(server.url + _PREDICT, {"dataset": f"orders{n_rows}"}).send


JOBS: dict[str, tuple[str, Job]] = {
    "upload": ("upload a CSV file", upload),
    "auto": ("train `auto`", classifier("auto")),
    "logistic": ("train `logistic`", classifier("logistic")),
    "boosting": (
        "train `gradient_boosting`, 50 rounds",
        classifier("gradient_boosting", max_iter=50, early_stopping=False),
    ),
    "forest": (
        "train `random_forest`, 10 trees of depth 10",
        classifier("random_forest", n_estimators=10, max_depth=10),
    ),
    "kmeans": (
        "train `kmeans`, 8 clusters",
        partial(training, "clusterers", {"features": ["x0", "x1", "x2"], "params": {"n_clusters": 8, "n_init": 1}}),
    ),
    "json": ("score JSON rows", scoring_json),
    "csv": ("score a CSV file, to CSV", scoring_csv),
    "stored": ("score a stored dataset, to JSON", scoring_stored),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    peaks: Peaks

    @property
    def megabytes(self) -> float:
        return self.peaks.server + self.peaks.worker

    def __str__(self) -> str:
        memory = f"{self.peaks.server:,.0f} + {self.peaks.worker:,.0f} MB"
        return f"{self.seconds:.2f} s ({self.peaks.cpu_seconds:.1f} s of CPU), {memory}"


def cost(server: Server, work: Callable[[], object]) -> Cost:
    started = time.perf_counter()
    peaks = peaks_during(server.process.pid, work)
    return Cost(time.perf_counter() - started, peaks)


def measure(server: Server, title: str, job: Job, sizes: list[int]) -> list[str]:
    progress(title)
    server.restart()
    # Workers start in the background, and would take time from the job.
    classifier("logistic")(server, _FEW_ROWS)()
    base, small, large = [cost(server, job(server, n_rows)) for n_rows in (_FEW_ROWS, *sizes)]
    added = small.megabytes - base.megabytes
    memory = f"{(large.megabytes - base.megabytes) / added:.1f}" if added >= 5 else "too little to tell"
    return [title, f"{base.megabytes:,.0f} MB", str(small), str(large), f"{large.seconds / small.seconds:.1f}", memory]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", nargs=2, type=int, default=[100_000, 1_000_000], metavar=("FEW", "MANY"))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    options = parser.parse_args()
    few, many = sizes = sorted(options.rows)
    print_machine()
    with running_server() as server:
        for n_rows in (_FEW_ROWS, *sizes):
            server.post(f"/v1/datasets?name=orders{n_rows}", content=csv_file(n_rows))
        model = {"name": "model", "dataset": f"orders{few}", "target": "returned", "algorithm": "gradient_boosting"}
        server.post("/v1/classifiers", model | {"validation": {"method": "none"}})
        rows = [measure(server, *JOBS[name], sizes) for name in options.jobs]
    print(f"The rows grow {many / few:.3g} times, to {len(csv_file(many)) / 1e6:,.0f} MB of CSV.", end=" ")
    print("Memory is the resident peak of the server + that of its largest worker.")
    print("Trainings include their default validation, and `gradient_boosting` does the scoring.\n")
    print_table(["job", *(f"{n_rows:,} rows" for n_rows in (_FEW_ROWS, *sizes)), "time grows", "memory grows"], rows)


if __name__ == "__main__":
    main()
