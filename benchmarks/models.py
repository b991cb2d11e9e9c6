"""One row through a forest, in process, beside scikit-learn: `python -m benchmarks.models`."""

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

from app.ml.features.rows import JsonRows
from app.ml.model import PredictOptions
from benchmarks.harness import median_seconds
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


if __name__ == "__main__":
    one_row_through_a_forest()
