"""The warnings about values that are missing, or unknown, in the rows to predict."""

import numpy as np
import polars as pl
import pytest

from app.limits import Limits
from app.ml.families import load_model
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import ArrayRows, JsonRows, TableRows
from app.ml.job import Job, train
from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

COLUMNS = {
    "age": [20 + row for row in range(30)],
    "income": [None, *(1.5 * row for row in range(29))],
    "plan": ["basic", "plus", "pro"] * 10,
    "note": ["very good service", "very slow delivery"] * 15,
}
ROW = {"age": 30, "income": 3.0, "plan": "pro", "note": "good service"}


@pytest.fixture(scope="module", params=["classifier", "regressor", "clusterer", "reducer", "detector"])
def model(request):
    if request.param in ("classifier", "regressor"):
        table = table_of(COLUMNS | {"y": [0, 1] * 15}, note="text")
        return trained(request.param, table, "decision_tree", validation=NO_VALIDATION)
    algorithm = {"clusterer": "kmeans", "reducer": "pca", "detector": "isolation_forest"}[request.param]
    job = Job(request.param, {"algorithm": algorithm}, table_of(COLUMNS, note="text"), None, [], Limits())
    return load_model(train(job, lambda progress: None))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"income": None}, []),
        ({"age": None}, ["unexpected_gaps"]),
        ({"plan": None}, ["unexpected_gaps"]),
        ({"plan": "N/A"}, ["unexpected_gaps"]),
        ({"note": None}, ["unexpected_gaps"]),
        ({"plan": "gold"}, ["unseen_category"]),
        ({"age": None, "income": None, "plan": None}, ["unexpected_gaps"] * 2),
        (dict.fromkeys(ROW), ["nothing_known", *["unexpected_gaps"] * 3]),
        (
            {"age": None, "income": None, "plan": "gold", "note": "très bien"},
            ["nothing_known", "unexpected_gaps", "unseen_category"],
        ),
    ],
)
def test_a_row_is_warned_of_alone_and_among_others(model, change, expected):
    for rows in ([ROW | change], [ROW, ROW | change]):
        warnings = ask(model, rows)["warnings"]
        assert sorted(codes(warnings)) == expected
        assert all(f"ow {len(rows) - 1}" in each.detail for each in warnings if each.code != "unseen_category")
        assert sorted(codes(model.reader.read(TableRows(pl.DataFrame(rows)))[1])) == expected


def test_a_tensor_is_checked_too():
    model = trained("regressor", table_of({"a": [1.5, 2, 3], "b": [4, 6, 5], "y": [1, 2, 3]}), "ridge")
    (warning,) = model.reader.read(ArrayRows(np.array([[1, 5], [np.nan, 5], [np.nan, 4]]), ["a", "b"]))[1]
    assert "'a' is missing in 2 rows, the first being row 1" in warning.detail


def test_blanks_in_columns_of_ticks_are_values():
    table = table_of({"a": [1, None] * 10, "b": [None, None, 1, 1] * 5, "y": list(range(20))})
    assert not ask(trained("regressor", table, "ridge"), [[None, None]])["warnings"]


def test_a_model_of_format_1_stays_silent(model):
    features = [type(each)(**each.model_dump(exclude={"has_missing"})) for each in model.encoder.features]
    assert not FeatureReader(features).read(JsonRows([dict.fromkeys(ROW)], list(ROW)))[1]
