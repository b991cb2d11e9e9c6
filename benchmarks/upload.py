"""Long and wide CSV files of 100 MB, uploaded and stored, against pandas.read_csv."""

import statistics
import threading
import time
from io import BytesIO

import httpx
import pandas as pd
import polars as pl

from benchmarks.harness import median_seconds, running_server
from benchmarks.tables import measurements, orders

_ROWS_IN_100_MB = 1_370_000
_WIDE_ROWS_IN_100_MB = 6_800


def messy(frame: pl.DataFrame) -> pl.DataFrame:
    """With Chinese, quoted cells and missing values."""
    return frame.with_columns(
        pl.col("region").replace({"north": "华北", "south": "华南, 沿海"}),
        pl.when(pl.col("id") % 50 > 0).then(pl.col("x0").cast(pl.String)).otherwise(pl.lit("NA")).alias("x0"),
        pl.when(pl.col("id") % 70 > 0).then(pl.col("shop")),
    )


def mixed(frame: pl.DataFrame) -> pl.DataFrame:
    """With a third of the columns as whole numbers, and a third as categories."""
    whole, labelled = pl.col(frame.columns[1::3]), frame.columns[2::3]
    labels = (pl.when(pl.col(name) > 0).then(pl.lit("high")).otherwise(pl.lit("low")).alias(name) for name in labelled)
    return frame.with_columns((whole * 20).abs().cast(pl.Int64), *labels)


def measure(title: str, data: bytes) -> None:
    with running_server() as server:
        waits: list[float] = []
        uploading, done = threading.Event(), threading.Event()

        def watch_health() -> None:
            with httpx.Client(base_url=server.url, trust_env=False) as client:
                while not done.wait(0.05):
                    if uploading.is_set():
                        started = time.perf_counter()
                        client.get("/health").raise_for_status()
                        waits.append(time.perf_counter() - started)

        def upload() -> None:
            uploading.set()
            server.post("/v1/datasets", files={"file": ("orders.csv", BytesIO(data))})
            uploading.clear()

        watcher = threading.Thread(target=watch_health)
        watcher.start()
        try:
            ours, theirs = median_seconds(upload, lambda: pd.read_csv(BytesIO(data)))
        finally:
            done.set()
            watcher.join()
    print(f"{title}, {len(data) / 1e6:.0f} MB: learnd {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.2f}")
    print(f"  /health meanwhile: median {statistics.median(waits) * 1e3:.0f} ms, longest {max(waits) * 1e3:.0f} ms")


if __name__ == "__main__":
    measure("plain", orders(_ROWS_IN_100_MB).write_csv().encode())
    measure("Chinese, quotes and missing values", messy(orders(_ROWS_IN_100_MB)).write_csv().encode())
    measure("2,000 columns", measurements(_WIDE_ROWS_IN_100_MB, 2_000).write_csv().encode())
    measure("2,000 mixed columns", mixed(measurements(_WIDE_ROWS_IN_100_MB, 2_000)).write_csv().encode())
    measure("2,000 columns of 1,000 rows", measurements(1_000, 2_000).write_csv().encode())
