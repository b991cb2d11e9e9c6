"""The other servers, each with its quickest settings and request encoding, and on loopback only."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import joblib
import orjson
import pandas as pd

from benchmarks.serving.cases import Case
from benchmarks.serving.contenders import Answers, Contender, binary_request, rows_request
from benchmarks.serving.launch import HOST, free_port
from benchmarks.serving.subjects import Subject, arrays
from benchmarks.wrk import Post

_APPS = Path(__file__).parent / "apps"
_SETTINGS = {
    # On requests this small, native threads only wait for each other.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "SKLEARN_ASSUME_FINITE": "1",
    "BENTOML_DO_NOT_TRACK": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "OTEL_SDK_DISABLED": "true",
    "PYTHONPATH": str(_APPS),
}


@dataclass(frozen=True)
class Site:
    """What a peer is to serve, and where."""

    case: Case
    subject: Subject
    programs: Path
    folder: Path
    port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def env(self) -> dict[str, str]:
        own = {"BENTOML_HOME": str(self.folder / "bentoml"), "TMPDIR": str(self.folder)}
        return os.environ | _SETTINGS | own | {"ROWS_IN_FLIGHT": str(self.case.n_rows * self.case.connections)}

    def uvicorn(self, module: str) -> list[str | Path]:
        options = [f"--host={HOST}", f"--port={self.port}", "--loop=uvloop", "--http=httptools", "--no-access-log"]
        return [self.programs / "python", "-m", "uvicorn", f"{module}:app", *options, "--no-proxy-headers"]


def new_site(case: Case, subject: Subject, programs: Path, folder: Path) -> Site:
    joblib.dump(subject.estimator, folder / "model.joblib")
    (folder / "features.json").write_bytes(orjson.dumps(list(subject.x)))
    return Site(case, subject, programs, folder, free_port())


@dataclass(frozen=True)
class Peer:
    command: list[str | Path]
    requests: dict[str, Callable[[pd.DataFrame], Post]]
    """By the title of their column."""
    answers: Callable[[httpx.Response], Answers] | None

    def contenders(self, pid: int) -> list[Contender]:
        return [Contender(title, pid, request, self.answers) for title, request in self.requests.items()]


def floor(site: Site) -> Peer:
    request = binary_request if site.case.is_binary else rows_request
    return Peer(site.uvicorn("floor"), {"floor": partial(request, f"{site.url}/predict")}, None)


def mlserver(site: Site, also_batched: bool = True) -> Peer:
    """Its REST server has no binary tensors, so it always gets JSON."""
    server = {"host": HOST, "http_port": site.port, "grpc_port": free_port(), "parallel_workers": 0}
    server |= {"debug": False, "metrics_endpoint": None, "gzip_enabled": False}
    (site.folder / "settings.json").write_bytes(orjson.dumps(server))
    variants: dict[str, dict[str, Any]] = {"MLServer": {}}
    if also_batched:
        # A batch leaves as soon as every connection has a request in it.
        variants["MLServer, batched"] = {"max_batch_size": site.case.connections, "max_batch_time": 0.05}
    requests = {}
    for number, (title, batching) in enumerate(variants.items()):
        name = f"model{number}"
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", **batching}
        model["parameters"] = {"uri": str(site.folder / "model.joblib"), "extra": {"predict_fn": "predict_proba"}}
        (site.folder / name).mkdir()
        (site.folder / name / "model-settings.json").write_bytes(orjson.dumps(model))
        requests[title] = partial(_tensors_request, f"{site.url}/v2/models/{name}/infer", site.subject)
    command = [site.programs / "mlserver", "start", site.folder]
    return Peer(command, requests, lambda reply: Answers(reply.json()["outputs"][0]["data"]))


def _tensors_request(url: str, subject: Subject, rows: pd.DataFrame) -> Post:
    if not subject.has_categories:
        tensor = {"name": "input", "datatype": "FP64", "shape": rows.shape, "data": rows.to_numpy().ravel().tolist()}
        return Post.json(url, {"inputs": [tensor]})
    datatypes = dict.fromkeys(rows, "BYTES") | dict.fromkeys(rows.select_dtypes("number"), "FP64")
    columns = [
        {"name": name, "datatype": datatype, "shape": [len(rows)], "data": rows[name].tolist()}
        for name, datatype in datatypes.items()
    ]
    return Post.json(url, {"inputs": columns, "parameters": {"content_type": "pd"}})


def bentoml(site: Site) -> Peer:
    def request(method: str, rows: pd.DataFrame) -> Post:
        cells = rows.to_dict("records") if site.subject.has_categories else arrays(rows)
        return Post.json(f"{site.url}/{method}", {"rows": cells})

    command = [site.programs / "bentoml", "serve", "bento:Service", f"--host={HOST}", f"--port={site.port}"]
    requests = {"BentoML": partial(request, "plain"), "BentoML, batched": partial(request, "batched")}
    return Peer(command, requests, lambda reply: Answers(reply.json()))


def mlflow(site: Site) -> Peer:
    def request(rows: pd.DataFrame) -> Post:
        frame = {"dataframe_split": {"columns": list(rows), "data": arrays(rows)}}
        return Post.json(f"{site.url}/invocations", frame if site.subject.has_categories else {"inputs": arrays(rows)})

    return Peer(site.uvicorn("mlflow_model"), {"MLflow": request}, lambda reply: Answers(reply.json()["predictions"]))


def fastapi(site: Site) -> Peer:
    requests = {"FastAPI and pandas": partial(rows_request, f"{site.url}/predict")}
    return Peer(site.uvicorn("handwritten"), requests, lambda reply: Answers(reply.json()))


PEERS: dict[str, Callable[[Site], Peer]] = {peer.__name__: peer for peer in (floor, mlserver, bentoml, mlflow, fastapi)}
