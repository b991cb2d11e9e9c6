"""Using a model, through each interface. The plain way starts from the same bytes, or from a table in memory."""

import json
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import classification_report

from benchmarks.features.case import Calls, Case, as_csv, labelled, purchases, sender, stored
from benchmarks.serving.contenders import binary_request
from tests.support.server import Server

_TRAINING_ROWS = 2_000
_JSON = {"content-type": "application/json"}


def _trained(server: Server, family: str, algorithm: str, frame: pd.DataFrame, target: str = "y") -> str:
    request = {"dataset": stored(server, frame), "target": target, "algorithm": algorithm}
    return str(server.post(f"/v1/{family}s", request | {"validation": {"method": "holdout"}})["id"])


@cache
def _forests(server: Server) -> tuple[str, Any]:
    frame = labelled(_TRAINING_ROWS)
    library = RandomForestClassifier(random_state=0).fit(frame.drop(columns="y").to_numpy(), frame["y"].to_numpy(int))
    return _trained(server, "classifier", "random_forest", frame), library


def _rows(n_rows: int) -> pd.DataFrame:
    return labelled(n_rows).drop(columns="y")


def _json(server: Server, n_rows: int) -> Calls:
    (model, forest), body = _forests(server), json.dumps({"rows": _rows(n_rows).to_dict("records")}).encode()

    def plain() -> str:
        return json.dumps(forest.predict_proba(pd.DataFrame(json.loads(body)["rows"]).to_numpy()).tolist())

    return Calls(sender(server, f"/v1/classifiers/{model}/predict", content=body, headers=_JSON), plain)


def _file(server: Server, n_rows: int) -> Calls:
    (model, forest), body = _forests(server), as_csv(_rows(n_rows))

    def plain() -> object:
        frame = pd.read_csv(BytesIO(body))
        return frame.assign(probability=forest.predict_proba(frame.to_numpy())[:, 1]).to_csv()

    return Calls(
        sender(server, f"/v1/classifiers/{model}/predict", content=body, headers={"accept": "text/csv"}), plain
    )


def _tensor(server: Server, n_rows: int) -> Calls:
    (model, forest), rows = _forests(server), _rows(n_rows)
    post = binary_request(f"/v2/models/{model}/infer", rows)
    send = sender(server, post.url, content=post.body, headers=post.headers)
    return Calls(send, lambda: forest.predict_proba(rows.to_numpy()))


def _on_dataset(path: str, plain: Callable[[Any, Any, Any], object]) -> Callable[[Server, int], Calls]:
    def prepare(server: Server, n_rows: int) -> Calls:
        (model, forest), frame = _forests(server), labelled(n_rows)
        send = sender(server, path.format(model), json={"dataset": stored(server, frame)})
        x, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy(int)
        return Calls(send, lambda: plain(forest, x, y))

    return prepare


def _plain_drift(forest: Any, x: Any, _y: Any) -> object:
    return forest.predict_proba(x), ks_2samp(x, np.asarray(_rows(_TRAINING_ROWS)), method="asymp")


def _intervals(server: Server, n_rows: int) -> Calls:
    model = _trained(server, "regressor", "gradient_boosting", _rows(_TRAINING_ROWS), "x0")
    request = {"dataset": stored(server, _rows(n_rows)), "interval": 0.9}
    return Calls(sender(server, f"/v1/regressors/{model}/predict", json=request))


def _explain(server: Server, n_columns: int) -> Calls:
    frame = labelled(500, n_columns)
    model, rows = _trained(server, "classifier", "logistic", frame), frame.drop(columns="y").head(20).to_numpy()
    return Calls(sender(server, f"/v1/classifiers/{model}/predict", json={"rows": rows.tolist(), "explain": True}))


def _recommend(server: Server, n_baskets: int) -> Calls:
    model = server.post("/v1/rulesets", {"dataset": stored(server, purchases(_TRAINING_ROWS))})["id"]
    table = purchases(n_baskets)
    baskets = [list(table.columns[row]) for row in table.to_numpy() if row.any()]
    return Calls(sender(server, f"/v1/rulesets/{model}/recommend", json={"baskets": baskets}))


def _offer(server: Server, n_users: int) -> Calls:
    users, items = np.nonzero(purchases(n_users).to_numpy())
    request = {"dataset": stored(server, pd.DataFrame({"user": users, "item": items})), "user": "user", "item": "item"}
    model = server.post("/v1/recommenders", request)["id"]
    return Calls(sender(server, f"/v1/recommenders/{model}/recommend", json={"users": np.unique(users).tolist()}))


def _copy(server: Server, n_rows: int) -> Calls:
    export = f"/v1/models/{_trained(server, 'classifier', 'random_forest', labelled(n_rows))}/export"
    return Calls(lambda: server.post("/v1/models/import", content=server.http.get(export).content))


CASES = [
    Case("predict, JSON", 2_000, _json),
    Case("predict, file", 10_000, _file),
    Case("predict, `/v2`", 10_000, _tensor),
    Case(
        "predict, dataset",
        10_000,
        _on_dataset("/v1/classifiers/{}/predict", lambda forest, x, _: forest.predict_proba(x)),
    ),
    Case(
        "evaluate, dataset",
        10_000,
        _on_dataset("/v1/classifiers/{}/evaluate", lambda forest, x, y: classification_report(y, forest.predict(x))),
    ),
    Case("drift, dataset", 10_000, _on_dataset("/v1/models/{}/drift", _plain_drift)),
    Case("intervals, dataset", 10_000, _intervals),
    Case("explain 20 rows, by columns", 200, _explain),
    Case("recommend by rules, by baskets", 2_000, _recommend),
    Case("recommend, by users", 2_000, _offer),
    Case("export and import a forest, by its rows", 1_000, _copy),
]
