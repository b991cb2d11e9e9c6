"""The default limits admit what users bring. With FULL_SIZE=1 it is really sent, which takes minutes."""

import os

import numpy as np
import polars as pl
import pytest

from app.limits import Limits

FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
RANDOM = np.random.default_rng(0)


def test_the_promised_sizes():
    limits = Limits()
    assert min(limits.max_body_bytes, limits.max_unpacked_bytes, limits.max_reading_bytes) > 256 * 2**20
    assert min(limits.max_rows, limits.max_cells / 10, limits.max_json_values / 10) >= 5_000_000
    assert limits.max_columns >= 10_000
    assert min(limits.max_json_predictions, limits.max_reply_cells / 100) >= 100_000


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_asked", "least_bytes"),
    [(5_000_000, 8, 100_000, 256 * 2**20), (2_000, 10_000, 100, 0)]
    if FULL_SIZE
    else [(40, 10_000, 5, 0), (100_000, 3, 100_000, 0)],
)
def test_a_large_table_is_uploaded_listed_learned_and_answered(api, n_rows, n_columns, n_asked, least_bytes):
    x = RANDOM.normal(size=(n_rows, n_columns - 1)).round(5)
    x[:, :100] += np.where(is_high := np.arange(n_rows) % 2 == 0, 10, -10)[:, None]
    file = pl.DataFrame(x).with_columns(y=is_high).write_csv().encode()
    assert len(file) > least_bytes
    dataset = api.post("/v1/datasets", files={"file": file})
    assert (dataset["n_rows"], len(dataset["columns"])) == (n_rows, n_columns)
    (last,) = api.get(f"/v1/datasets/{dataset['id']}/rows", offset=n_rows - 1)["items"]
    assert list(last.values()) == [*x[-1], False]
    request = {"dataset": dataset["id"], "target": "y", "algorithm": "logistic", "validation": {"method": "holdout"}}
    model = api.post("/v1/classifiers", request)
    reply = api.post(f"/v1/classifiers/{model['id']}/predict", {"rows": x[:n_asked].tolist()})
    assert reply["predictions"] == is_high[:n_asked].tolist()
    api.call("DELETE", f"/v1/models/{model['id']}")
    api.call("DELETE", f"/v1/datasets/{dataset['id']}")
