"""Each estimator's quick way through steps agrees with predicting every state."""

import numpy as np
import pytest
from pytest import approx

from app.ml.features.rows import JsonRows
from app.ml.frozen.steps import Steps, narrowed
from tests.support.training import NO_VALIDATION, table_of, trained

KINDS = [
    ("classifier", "logistic", {}),
    ("classifier", "random_forest", {"n_estimators": 5}),
    ("classifier", "gradient_boosting", {"max_iter": 5, "min_samples_leaf": 2}),
    ("classifier", "naive_bayes", {}),
    ("classifier", "svm", {}),
    ("classifier", "mlp", {"max_iter": 3}),
    ("classifier", "knn", {"weights": "distance"}),
    ("regressor", "svm", {"kernel": "poly"}),
    ("regressor", "gradient_boosting", {"max_iter": 5, "loss": "poisson"}),
]


@pytest.mark.parametrize("n_words", [5, 2000], ids=["dense", "sparse"])
@pytest.mark.parametrize(("family", "algorithm", "params"), KINDS)
def test_steps_give_the_outputs_of_the_rows_that_they_stand_for(family, algorithm, params, n_words):
    random = np.random.default_rng(0)
    columns = {
        "a": random.normal(50, 5, 60),
        "kind": random.choice(list("pqr"), 60),
        "b": random.integers(0, 3, 60) * 1.5,
        "note": [" ".join(f"w{word}" for word in words) for words in random.integers(0, n_words, (60, 8))],
    }
    table = table_of(columns | {"y": random.integers(1, 4, 60)}, note="text")
    model = trained(family, table, algorithm, params, validation=NO_VALIDATION)
    encoder = model.encoder
    x = encoder.transform(model.reader.read(JsonRows(list(map(list, table.frame.drop("y").rows())), list(columns)))[0])
    kept, (start, end) = narrowed(encoder, x[:6], x[6:12])
    step_of = random.integers(0, 4, start.shape, np.int32)
    for is_cumulative in (True, False):
        outputs = model.form.predict_steps(Steps(encoder, kept, start, end, step_of, 4, is_cumulative))
        for state in range(5):
            rows = np.zeros((6, encoder.width))
            rows[:, kept] = np.where(step_of < state if is_cumulative else step_of == state - 1, end, start)
            assert outputs[:, state] == approx(
                model.form.predict(type(x)(rows) if encoder.is_sparse else rows), abs=1e-6
            )
