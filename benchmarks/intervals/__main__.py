"""90% intervals beside MAPIE's split conformal around the same model, on ten public tables. Needs uv.

    python -m benchmarks.intervals [--algorithm random_forest]

learnd trains on 60% of a table, and both are scored on the rest. MAPIE calibrates on half of the rest at a time, which
are rows that learnd does not get. The last column first cuts MAPIE's intervals at 0 for a target that is never
negative, as learnd does.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.harness import running_server
from benchmarks.quality.contenders import Peers
from benchmarks.quality.tables import SETS, Table
from benchmarks.report import print_machine, print_table, progress
from benchmarks.serving.environments import Environments, versions
from tests.support.server import ROOT, Server

_LEVEL = 0.9
_SERIES = "ggplot2/txhousing"
"""A random split would not test it on later rows."""
_TABLES = [each for tables in SETS.values() for each in tables if each.family == "regressor" and each.name != _SERIES]


def _figures(actual: np.ndarray, predictions: list[float], intervals: np.ndarray) -> tuple[float, float, float]:
    """Returns the coverage, that of the worst fifth by prediction, and the interval score (lower is better)."""
    low, high = intervals.T
    missed_by = np.maximum(low - actual, 0) + np.maximum(actual - high, 0)
    fifths = np.array_split(missed_by[np.argsort(predictions)] == 0, 5)
    return np.mean(missed_by == 0), min(map(np.mean, fifths)), np.mean(high - low + 2 / (1 - _LEVEL) * missed_by)


def _measure(server: Server, programs: Path, table: Table, algorithm: str) -> tuple[list[str], list[float]]:
    """Returns the table's row of the report, and its ratios of interval scores."""
    progress(table.name)
    folder = Peers(programs.parent).split(table)
    dataset = server.post("/v1/datasets", content=(folder / "train.csv").read_bytes())["id"]
    model = server.post("/v1/regressors", {"dataset": dataset, "target": table.target, "algorithm": algorithm})["id"]
    reply = server.post(f"/v1/regressors/{model}/predict?interval={_LEVEL}", content=(folder / "test.csv").read_bytes())
    known, actual = (pd.read_csv(folder / name)[table.target].to_numpy() for name in ("train.csv", "test.csv"))
    given = json.dumps({"predictions": reply["predictions"], "actual": actual.tolist(), "level": _LEVEL})
    script = Path(__file__).with_name("in_mapie.py")
    of_peer = np.array(json.loads(subprocess.check_output([programs / "python", "-P", script], input=given.encode())))
    ours = _figures(actual, reply["predictions"], np.array(reply["intervals"]))
    theirs = _figures(actual, reply["predictions"], of_peer)
    cut = _figures(actual, reply["predictions"], of_peer.clip(0 if known.min() >= 0 else -np.inf))
    shares, ratios = [f"{share:.1%}" for share in (*ours[:2], *theirs[:2])], [ours[2] / theirs[2], ours[2] / cut[2]]
    return [table.name, f"{len(actual):,}", *shares, *(f"{ratio:.2f}" for ratio in ratios)], ratios


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.intervals", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--algorithm", default="auto", help="of the model (auto)")
    parser.add_argument(
        "--environments", type=Path, default=ROOT / ".peers", metavar="DIR", help="keeps MAPIE (.peers)"
    )
    options = parser.parse_args()
    programs = Environments(options.environments).programs("mapie")
    print_machine()
    print(f"Peer: {versions('mapie')}.\n")
    with running_server() as server:
        rows, ratios = zip(*(_measure(server, programs, table, options.algorithm) for table in _TABLES), strict=True)
    header = [
        "table",
        "new rows",
        "coverage",
        "worst fifth",
        "MAPIE's coverage",
        "its worst fifth",
        "interval score over MAPIE's",
        "cut at 0",
    ]
    means = [f"{geometric_mean(column):.3f}" for column in zip(*ratios, strict=True)]
    print_table(header, [*rows, ["geometric mean", *[""] * 5, *means]])


if __name__ == "__main__":
    main()
