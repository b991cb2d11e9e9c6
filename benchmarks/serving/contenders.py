"""A way to ask a server for probabilities, and the check that they are scikit-learn's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx
import numpy as np
import orjson
import pandas as pd

from benchmarks.serving.subjects import Subject, arrays
from benchmarks.wrk import Post
from tests.support.server import Server

_HEADER_LENGTH = "Inference-Header-Content-Length"
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Answers:
    probabilities: Any
    labels: Any = None
    """Peers are not asked for them, since they would run the model a second time: theirs is the likeliest class."""


@dataclass(frozen=True)
class Contender:
    title: str
    pid: int
    request: Callable[[pd.DataFrame], Post]
    answers: Callable[[httpx.Response], Answers] | None
    """None for the floor, which has no model."""

    def check(self, subject: Subject, rows: pd.DataFrame) -> None:
        reply = self.request(rows).send()
        if self.answers is None:
            return
        answers, estimator, inputs = self.answers(reply), subject.estimator, subject.inputs(rows)
        probabilities = np.reshape(answers.probabilities, (len(rows), len(estimator.classes_)))
        labels = estimator.classes_[probabilities.argmax(axis=1)] if answers.labels is None else answers.labels
        gap = abs(probabilities - estimator.predict_proba(inputs)).max()
        if not gap <= _TOLERANCE:
            raise SystemExit(f"{self.title}, {subject.name}: a probability is {gap:.2g} away from scikit-learn's.")
        if not np.array_equal(labels, estimator.predict(inputs)):
            raise SystemExit(f"{self.title}, {subject.name}: the labels are not scikit-learn's.")


def rows_request(url: str, rows: pd.DataFrame) -> Post:
    """One row has named keys, and more are arrays."""
    return Post.json(url, {"rows": rows.to_dict("records") if len(rows) == 1 else arrays(rows)})


def binary_request(url: str, rows: pd.DataFrame) -> Post:
    data = rows.to_numpy("<f8").tobytes()
    tensor = {"name": "input", "datatype": "FP64", "shape": rows.shape, "parameters": {"binary_data_size": len(data)}}
    outputs = [{"name": name, "parameters": {"binary_data": True}} for name in ("predict", "predict_proba")]
    header = orjson.dumps({"inputs": [tensor], "outputs": outputs})
    return Post(url, header + data, {"Content-Type": "application/octet-stream", _HEADER_LENGTH: str(len(header))})


def predict_url(learnd: Server, model: str) -> str:
    return f"{learnd.url}/v1/classifiers/{model}/predict"


def learnd_contender(learnd: Server, model: str, is_binary: bool = False) -> Contender:
    if is_binary:
        url = f"{learnd.url}/v2/models/{model}/infer"
        return Contender("learnd", learnd.process.pid, lambda rows: binary_request(url, rows), _binary_answers)
    url = predict_url(learnd, model)
    return Contender("learnd", learnd.process.pid, lambda rows: rows_request(url, rows), _json_answers)


def _json_answers(reply: httpx.Response) -> Answers:
    document = reply.json()
    return Answers(document["probabilities"], document["predictions"])


def _binary_answers(reply: httpx.Response) -> Answers:
    start, tensors = int(reply.headers[_HEADER_LENGTH]), {}
    for output in orjson.loads(reply.content[:start])["outputs"]:
        end = start + output["parameters"]["binary_data_size"]
        dtype = output["datatype"].replace("FP", "float").lower()
        tensors[output["name"]], start = np.frombuffer(reply.content[start:end], dtype), end
    return Answers(tensors["predict_proba"], tensors["predict"])
