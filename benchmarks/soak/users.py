"""What the users do, each over and over. All delete what they make, so that whatever grows is a leak."""

from collections.abc import Callable
from uuid import uuid4

from benchmarks.tables import labelled_orders
from tests.support.server import Server

PREDICT = "/v1/classifiers/returns/predict"
_ORDERS = labelled_orders(2_000)
_FILE = _ORDERS.write_csv().encode()
_ROWS = _ORDERS.cast({"day": str}).head(500).to_dicts()
ONE_ROW = {"rows": _ROWS[:1]}
_WORLD = {"environment": {"kind": "grid", "map": ["S...", ".#.H", "...G"]}}
_TRAININGS = [
    ("classifiers", {"target": "returned", "algorithm": "logistic"}),
    ("clusterers", {"features": ["x0", "x1"], "params": {"n_clusters": 3}}),
    ("regressors", {"target": "amount", "algorithm": "random_forest", "params": {"n_estimators": 5}}),
    ("detectors", {"features": ["x0", "x1"]}),
]
_PICTURES = [
    "/v1/datasets/orders/plots/histogram.png",
    "/v1/models/returns/plots/confusion_matrix.svg",
    "/v1/rl/sessions/maze/plots/policy.png",
]


def prepare(server: Server) -> None:
    """Makes what stays for the whole run."""
    server.post("/v1/datasets?name=orders", content=_FILE)
    request = {"name": "returns", "dataset": "orders", "target": "returned", "algorithm": "gradient_boosting"}
    server.post("/v1/classifiers", request)
    server.post("/v1/rl/sessions", _WORLD | {"name": "maze"})


def batches(server: Server, _turn: int) -> None:
    as_json = server.post(PREDICT, {"rows": _ROWS})["predictions"]
    as_file = server.post(PREDICT, content=_FILE)["predictions"]
    stored = server.post(PREDICT, {"dataset": "orders"})["predictions"]
    assert as_json == as_file[: len(_ROWS)] == stored[: len(_ROWS)], "the same rows got different answers"


def bad_requests(server: Server, _turn: int) -> None:
    """Each holds a word never seen before, which a cache or a metric's label might keep."""
    word = uuid4().hex
    server.refusal(PREDICT, status=400, content=f'{{"rows": [{word}', headers={"content-type": "application/json"})
    server.refusal(PREDICT, {"rows": [{word: 1}]})
    server.refusal(PREDICT, {"rows": [_ROWS[0] | {"amount": f"many {word}"}]})
    server.refusal(f"/v1/classifiers/{word}/predict", ONE_ROW, status=404)
    server.refusal(f"/{word}", status=404, method="GET")
    server.refusal("/v1/classifiers", {"dataset": "orders", "target": word})
    server.refusal("/v1/models/import", content=word)


def uploads(server: Server, turn: int) -> None:
    dataset = server.post(f"/v1/datasets?name=upload{turn}", content=_FILE, headers={"idempotency-key": uuid4().hex})
    path = f"/v1/datasets/{dataset['id']}"
    sample = server.post(f"{path}/derive", {"steps": [{"op": "sample", "n_rows": 100}]})
    server.get(f"{path}/rows", sort="-amount")
    server.call("DELETE", path)
    server.call("DELETE", f"/v1/datasets/{sample['id']}")


def trainings(server: Server, turn: int) -> None:
    family, request = _TRAININGS[turn % len(_TRAININGS)]
    model = server.post(f"/v1/{family}", request | {"dataset": "orders", "name": "latest", "seed": turn})
    server.post(f"/v1/{family}/latest/predict", ONE_ROW)
    server.call("DELETE", f"/v1/models/{model['id']}")


def cancelled_trainings(server: Server, _turn: int) -> None:
    request = {"dataset": "orders", "target": "returned", "algorithm": "random_forest"}
    model = server.post("/v1/classifiers", request | {"params": {"n_estimators": 5_000}}, headers={"prefer": "wait=1"})
    server.call("DELETE", f"/v1/models/{model['id']}")


def rl_steps(server: Server, _turn: int) -> None:
    server.post("/v1/rl/sessions/maze/step")


def rl_sessions(server: Server, turn: int) -> None:
    path = f"/v1/rl/sessions/{server.post('/v1/rl/sessions', _WORLD | {'seed': turn})['id']}"
    server.post(f"{path}/train", {"episodes": 100})
    server.call("DELETE", path)


def pictures(server: Server, turn: int) -> None:
    server.http.get(_PICTURES[turn % len(_PICTURES)]).raise_for_status()


def monitoring(server: Server, _turn: int) -> None:
    for path in ("/health", "/metrics", "/v1/models"):
        server.http.get(path).raise_for_status()


User = Callable[[Server, int], None]

PAUSES: dict[User, float] = {
    batches: 1,
    bad_requests: 0.2,
    uploads: 1,
    trainings: 3,
    cancelled_trainings: 15,
    rl_steps: 0.05,
    rl_sessions: 2,
    pictures: 5,
    monitoring: 5,
}
"""Seconds between a user's turns."""
