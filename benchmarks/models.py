"""One row through a forest beside scikit-learn; and `auto` on the files given as PATH:TARGET beside fixed algorithms.

python -m benchmarks.models penguins.csv:species Telco-Customer-Churn.csv:Churn
"""

import sys
import time
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

from app.ml.features.rows import JsonRows
from app.ml.model import PredictOptions
from benchmarks.harness import median_seconds, running_server
from tests.support.server import Server
from tests.support.training import NO_VALIDATION, numbered, trained


def one_row_through_a_forest() -> None:
    x, y = load_breast_cancer(return_X_y=True)
    model = trained("classifier", numbered(x, y), "random_forest", validation=NO_VALIDATION)
    forest = RandomForestClassifier(random_state=0).fit(x, y)
    rows = JsonRows([dict(zip(model.reader.names, x[0].tolist(), strict=True))], model.reader.names)
    assert (model.predict(rows, PredictOptions())["probabilities"] == forest.predict_proba(x[:1])).all()
    ours, theirs = median_seconds(
        lambda: model.predict(rows, PredictOptions()), lambda: forest.predict_proba(x[:1]), calls=200
    )
    print(f"one row, 100 trees: learnd {ours * 1e6:.0f} µs, scikit-learn {theirs * 1e6:.0f} µs: 1/{theirs / ours:.0f}")


def auto_beside_fixed_algorithms(server: Server, path: Path, target: str) -> None:
    request = {"dataset": server.post("/v1/datasets", content=path.read_bytes())["id"], "target": target}
    server.post("/v1/classifiers", request | {"algorithm": "logistic"})
    for algorithm in ("auto", "logistic", "random_forest", "gradient_boosting"):
        started = time.perf_counter()
        model = server.post("/v1/classifiers", request | {"algorithm": algorithm})
        seconds, evaluation = time.perf_counter() - started, model["evaluation"]
        scored = f"{model['algorithm']}, {evaluation['method']} accuracy {evaluation['test']['accuracy']:.4f}"
        print(f"{path.name} {algorithm}: {seconds:.1f} s ({scored})")


if __name__ == "__main__":
    one_row_through_a_forest()
    with running_server() as running:
        for argument in sys.argv[1:]:
            file, _, column = argument.rpartition(":")
            auto_beside_fixed_algorithms(running, Path(file), column)
