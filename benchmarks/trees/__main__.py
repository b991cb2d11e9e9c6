"""10,000 rows through trees and an ensemble, in process on one thread, beside ONNX Runtime. Needs uv."""

import argparse
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import orjson
from sklearn.datasets import make_classification

from app.ml.features.rows import TableRows
from app.ml.model import PredictOptions
from app.ml.threads import native_threads
from benchmarks.report import print_machine, print_table
from benchmarks.serving.environments import Environments, versions
from tests.support.server import ROOT
from tests.support.training import NO_VALIDATION, numbered, trained

_TRAINING_ROWS, _NEW_ROWS = 5_000, 10_000


def _cells(algorithm: str, file: Path, programs: Path) -> list[str]:
    rows = np.load(file)
    model = trained("classifier", numbered(rows["x"], rows["y"]), algorithm, validation=NO_VALIDATION)
    values = model.reader.read(TableRows.of(numbered(rows["new"], np.zeros(_NEW_ROWS))))[0]
    predict = partial(model.predict_values, values, PredictOptions())
    with native_threads().limit(limits=1):
        seconds = min(timeit.repeat(predict, number=1, repeat=9))
    members = [
        {"weight": weight, "x": encoder.transform(values), "form": form}
        for weight, encoder, form in (model.form.parts(model.encoder) if algorithm == "auto" else [])
    ]
    given = orjson.dumps(members, default=lambda each: each.tolist() if isinstance(each, np.ndarray) else dict(each))
    command = [programs / "python", "-m", "benchmarks.trees.in_onnx", file, algorithm]
    peer = orjson.loads(subprocess.check_output(command, input=given, cwd=ROOT))
    gap = abs(predict()["probabilities"] - peer["probabilities"]).max()
    times = [f"{each * 1000:.0f} ms" for each in (seconds, peer["seconds"])]
    return [algorithm, *times, f"{seconds / peer['seconds']:.2f}", f"{gap:.1g}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.trees", description=__doc__)
    parser.add_argument("--environments", type=Path, default=ROOT / ".peers", metavar="DIR", help="keeps the peer")
    programs = Environments(parser.parse_args().environments).programs("onnx")
    print_machine()
    print(f"Peer: {versions('onnx')}.\n")
    x, y = make_classification(_TRAINING_ROWS + _NEW_ROWS, 20, n_informative=10, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rows.npz"
        np.savez(file, x=x[:_TRAINING_ROWS], y=y[:_TRAINING_ROWS], new=x[_TRAINING_ROWS:])
        rows = [_cells(algorithm, file, programs) for algorithm in ("random_forest", "gradient_boosting", "auto")]
    print_table(["", "learnd", "ONNX Runtime", "ratio", "largest gap in a probability"], rows)


if __name__ == "__main__":
    main()
