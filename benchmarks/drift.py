"""How often drift reports are wrong, and what counting costs. It trains and predicts in this process.

    python -m benchmarks.drift [alarms] [misses] [evidently] [cost]

The tables are made up, with columns of many shapes, so that it is known whether anything has changed.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import psutil

from app.limits import Limits
from app.ml import stored
from app.ml.drift.report import Comparison, DriftReport
from app.ml.drift.sketch import answers_of
from app.ml.families import load_model
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import JsonRows, TableRows
from app.ml.job import Job, train
from app.ml.model import PredictOptions, TableModel
from app.services.tallies import Tallies
from app.tables.table import ColumnType, Table
from benchmarks.harness import running_server
from benchmarks.report import print_machine, print_table, progress
from benchmarks.serving.environments import Environments, versions
from benchmarks.wrk import Post
from tests.support.server import Server

Random = np.random.Generator

_TIMED_CALLS = 1_000
_ENGLISH = "the a it was is and not very too good bad late order parcel price service quality arrived broken".split()  # noqa: SIM905
_WORDS = [*_ENGLISH, *(f"word{number}" for number in range(2_000))]
_CHINESE = list("这个东西很好不太快慢送货价格服务质量坏了到的是")


def _zipf(random: Random, n_levels: int, n_rows: int) -> np.ndarray:
    weights = 1 / np.arange(1, n_levels + 1)
    return random.choice(n_levels, n_rows, p=weights / weights.sum())


_SHAPES: dict[str, Callable[[Random, int], Any]] = {
    "normal": lambda random, n: random.normal(50, 10, n),
    "skewed": lambda random, n: random.lognormal(3, 1, n),
    "uniform": lambda random, n: random.uniform(0, 72, n),
    "count": lambda random, n: random.poisson(2, n).astype(float),
    "mostly_zero": lambda random, n: random.exponential(100, n) * (random.random(n) < 0.2),
    "gappy": lambda random, n: np.where(random.random(n) < 0.2, np.nan, random.normal(size=n)),
    "rating": lambda random, n: random.integers(1, 6, n).astype(float),
    "few_levels": lambda random, n: _zipf(random, 4, n),
    "some_levels": lambda random, n: _zipf(random, 25, n),
    "many_levels": lambda random, n: _zipf(random, 300, n),
}
_NUMBERS, _CATEGORIES = list(_SHAPES)[:7], list(_SHAPES)[7:]


def made_up(random: Random, n_rows: int, n_features: int, with_text: bool = False) -> pl.DataFrame:
    columns = {
        f"{shape}_{at}": draw(random, n_rows) for at in range(n_features // 10) for shape, draw in _SHAPES.items()
    }
    frame = pl.DataFrame(columns).fill_nan(None).with_columns(pl.col(pl.Int64).cast(pl.String).name.keep())
    if with_text:
        words = np.array(_WORDS)[_zipf(random, len(_WORDS), 12 * n_rows)].reshape(n_rows, 12)
        frame = frame.with_columns(text=pl.Series([" ".join(row[: random.integers(4, 13)]) for row in words]))
    return frame.with_columns(y=pl.col("normal_0") + pl.col("uniform_0") / 2 + random.normal(0, 10, n_rows))


def _types(frame: pl.DataFrame) -> dict[str, ColumnType]:
    return {
        name: "text" if name == "text" else "category" if kind == pl.String else "number"
        for name, kind in frame.schema.items()
    }


def trained(frame: pl.DataFrame) -> TableModel:
    options = {"target": "y", "algorithm": "ridge", "validation": {"method": "holdout"}}
    options["features"] = frame.columns[:-1]
    model = load_model(
        train(Job("regressor", options, Table(frame, _types(frame)), None, [], Limits()), lambda _: None)
    )
    assert isinstance(model, TableModel)
    return model


def read(model: TableModel, frame: pl.DataFrame) -> FeatureValues:
    return model.reader.read(TableRows(frame))[0]


def report(model: TableModel, rows: FeatureValues) -> DriftReport:
    """Counts every row, as separate small predictions would."""
    assert model.sketch is not None
    counts = np.zeros(len(model.sketch.training))
    for start in range(0, len(rows), 10_000):
        part = rows.take(slice(start, start + 10_000))
        counts += model.sketch.count(part, answers_of(model.predict_values(part, PredictOptions())))
    return Comparison(model.sketch, model.encoder.features, counts).report()


def with_column(model: TableModel, rows: FeatureValues, column: pl.Series) -> FeatureValues:
    """Replaces one feature, which is quicker than reading all of them again."""
    at = model.reader.names.index(column.name)
    new = FeatureReader([model.encoder.features[at]]).read(TableRows(column.to_frame()))[0]
    values = rows.values.copy()
    values[:, at] = new.values[:, 0]
    return FeatureValues(values, rows.bags | ({at: new.bags[0]} if new.bags else {}))


def _in_some_rows(random: Random, column: pl.Series, share: float, others: Any) -> pl.Series:
    rows = np.flatnonzero(random.random(len(column)) < share)
    return column.clone().scatter(rows, others)


def _in_chinese(random: Random, column: pl.Series) -> pl.Series:
    return pl.Series(column.name, ["".join(random.choice(_CHINESE, 5)) for _ in column])


_CHANGES: dict[str, tuple[list[str], Callable[[Random, pl.Series], pl.Series]]] = {
    "another unit (÷ 12)": (_NUMBERS, lambda _, column: column / 12),
    "a shift of half a standard deviation": (_NUMBERS, lambda _, column: column + np.nanstd(column.to_numpy()) / 2),
    "30% more nulls": ([*_SHAPES], lambda random, column: _in_some_rows(random, column, 0.3, None)),
    "a new level in 30% of rows": (_CATEGORIES, lambda random, column: _in_some_rows(random, column, 0.3, "new")),
    "text in another language": (["text"], _in_chinese),
}


def _changed(random: Random, frame: pl.DataFrame, change: str, trial: int) -> tuple[str, pl.DataFrame]:
    shapes, apply = _CHANGES[change]
    name = "text" if shapes == ["text"] else f"{shapes[trial % len(shapes)]}_0"
    return name, frame.with_columns(apply(random, frame[name]))


def _share(outcomes: list[bool]) -> str:
    return f"{np.mean(outcomes):.1%} of {len(outcomes)}"


def alarms(options: argparse.Namespace) -> None:
    """Reports on unchanged rows that say `drifted`."""
    random, rows = np.random.default_rng(0), []
    reports_per_model = {50: 20, 300: 20, 5_000: 2, 100_000: 1}
    for n_features in (10, 200):
        pool = made_up(random, 100_000, n_features)
        for n_training in (50, 300, 3_000):
            progress(f"{n_features} features, {n_training} training rows")
            found: dict[int, list[bool]] = {n_rows: [] for n_rows in reports_per_model}
            for _ in range(options.models * (1 if n_features == 200 else 10)):
                model = trained(made_up(random, n_training, n_features))
                new = read(model, pool)
                for n_rows, n_reports in reports_per_model.items():
                    starts = random.integers(0, pool.height - n_rows + 1, n_reports)
                    found[n_rows] += [report(model, new.take(slice(start, start + n_rows))).drifted for start in starts]
            rows.append([str(n_features), f"{n_training:,}", *map(_share, found.values())])
    print_table(["features", "training rows", *(f"{n_rows:,} rows" for n_rows in reports_per_model)], rows)


def misses(options: argparse.Namespace) -> None:
    """Reports on 300 rows, with one column changed, that do not name it."""
    random, rows = np.random.default_rng(1), []
    for n_features in (10, 200):
        pool = made_up(random, 10_000, n_features, with_text=True)
        for n_training in (100, 300, 3_000):
            progress(f"{n_features} features, {n_training} training rows")
            missed: dict[str, list[bool]] = {change: [] for change in _CHANGES}
            for index in range(options.models):
                model = trained(made_up(random, n_training, n_features, with_text=True))
                unchanged = read(model, pool)
                for change, trial in ((change, 7 * index + trial) for change in _CHANGES for trial in range(7)):
                    start = random.integers(pool.height - 300)
                    name, frame = _changed(random, pool.slice(start, 300), change, trial)
                    new = with_column(model, unchanged.take(slice(start, start + 300)), frame[name])
                    missed[change].append(not any(f.drifted for f in report(model, new).features if f.name == name))
            rows.append([f"{n_features} and a text", f"{n_training:,}", *map(_share, missed.values())])
    print_table(["features", "training rows", *_CHANGES], rows)


def evidently(options: argparse.Namespace) -> None:
    """The same rows through learnd and through Evidently's DataDriftPreset, which is told the columns' types."""
    random = np.random.default_rng(2)
    plan = [(f"none, {n_rows:,} rows", n_rows) for n_rows in (50, 300, 5_000)] + [(each, 300) for each in _CHANGES]
    cases, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        for n_training, trial in ((size, trial) for size in (500, 3_000) for trial in range(len(_NUMBERS))):
            old = made_up(random, n_training, 10, with_text=True)
            model = trained(old)
            for change, n_rows in plan:
                # Evidently takes seconds to compare a text, so it only gets the first, and only if it has changed.
                if trial and change == "text in another language":
                    continue
                name, new = None, made_up(random, n_rows, 10, with_text=True)
                if change in _CHANGES:
                    name, new = _changed(random, new, change, trial)
                found = report(model, read(model, new))
                ours.append({"drifted": found.drifted, "columns": [f.name for f in found.features if f.drifted]})
                paths = [f"{folder}/old-{n_training}-{trial}.parquet", f"{folder}/new-{len(cases)}.parquet"]
                left_out = ["y"] if name == "text" else ["y", "text"]
                old.write_parquet(paths[0])
                new.drop(left_out).write_parquet(paths[1])
                cases.append({"change": change, "column": name, "paths": paths, "types": _types(new.drop(left_out))})
        python = Environments(options.environments).programs("evidently") / "python"
        command = [python, "-P", Path(__file__).with_name("drift_evidently.py")]
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        theirs = json.loads(subprocess.check_output(command, input=json.dumps(cases).encode(), env=environment))
    rows = []
    for change, _ in plan:
        wrong: list[list[bool]] = [[], [], []]
        for case, our, their in zip(cases, ours, theirs, strict=True):
            if case["change"] == change and (name := case["column"]):
                outcomes = name not in our["columns"], name not in their["columns"], not their["drifted"]
            elif case["change"] == change:
                outcomes = our["drifted"], bool(their["columns"]), their["drifted"]
            else:
                continue
            for each, outcome in zip(wrong, outcomes, strict=True):
                each.append(outcome)
        rows.append([change, "misses" if change in _CHANGES else "false alarms", *map(_share, wrong)])
    print(versions("evidently") + "\n")
    print_table(["change", "", "learnd", "Evidently, by column", "Evidently, whole table"], rows)


def _seconds_in_process(model: TableModel, row: dict[str, Any], counts: bool) -> float:
    observe, start = partial(Tallies().observe, "model") if counts else None, time.process_time()
    for _ in range(_TIMED_CALLS):
        model.predict(JsonRows([row], model.reader.names), PredictOptions(), observe)
    return (time.process_time() - start) / _TIMED_CALLS


def _seconds_of_a_request(server: Server, model: TableModel, row: dict[str, Any], seconds: int) -> float:
    model_id = server.post("/v1/models/import", content=stored.save(model))["id"]
    post, process = (
        Post.json(f"{server.url}/v1/regressors/{model_id}/predict", [row]),
        psutil.Process(server.process.pid),
    )
    post.send()
    start = sum(process.cpu_times()[:2])
    n_requests = post.faultless_load(16, seconds).requests
    return float(sum(process.cpu_times()[:2]) - start) / n_requests


def cost(options: argparse.Namespace) -> None:
    """What counting adds to a one-row prediction, against the server's processor time for the request. Needs wrk."""
    random, rows = np.random.default_rng(3), []
    with running_server() as server:
        for n_features, with_text in ((10, False), (50, False), (10, True)):
            frame = made_up(random, 1_000, n_features, with_text)
            model, row = trained(frame), frame.drop("y").row(0, named=True)
            rounds = [[_seconds_in_process(model, row, counts) for counts in (False, True)] for _ in range(9)]
            added = float(np.diff(np.min(rounds, axis=0))[0])
            request = _seconds_of_a_request(server, model, row, options.seconds)
            features = f"{n_features} and a text" if with_text else str(n_features)
            rows.append([features, f"{1e6 * request:,.0f} µs", f"{1e6 * added:,.1f} µs", f"{added / request:.1%}"])
    print_table(["features", "the request", "counting", "its share"], rows)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (alarms, misses, evidently, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=", ".join(jobs))
    parser.add_argument("--models", type=int, default=4, help="training sets for each figure")
    parser.add_argument("--seconds", type=int, default=10, help="of requests, for each cost")
    parser.add_argument("--environments", type=Path, default=Path(".peers"), help="where peers are installed")
    arguments = parser.parse_args()
    print_machine()
    for job_name in arguments.jobs or jobs:
        print(jobs[job_name].__doc__, end="\n\n")
        jobs[job_name](arguments)
