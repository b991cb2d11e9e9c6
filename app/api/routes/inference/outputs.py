"""A model's answers, as output tensors."""

from typing import Any, NamedTuple

import numpy as np

from app.api.http.replies import to_json
from app.api.routes.inference.inputs import DTYPES, LENGTH
from app.ml.arrays import Array
from app.ml.model import Reply

_NAMES = {
    "predictions": "predict",
    "probabilities": "predict_proba",
    "coordinates": "transform",
    "scores": "score",
    "intervals": "intervals",
}
_DATATYPES = {dtype: name for name, dtype in DTYPES.items()}
_NOISE = -1
"""A tensor has no null. This is scikit-learn's number for a row in no cluster."""


class Tensor(NamedTuple):
    name: str
    values: Array | list[str]
    parameters: dict[str, Any]

    def described(self) -> dict[str, Any]:
        values = self.values
        datatype, shape = (
            ("BYTES", [len(values)]) if isinstance(values, list) else (_DATATYPES[values.dtype], values.shape)
        )
        return {"name": self.name, "datatype": datatype, "shape": list(shape), "parameters": dict(self.parameters)}

    def flat(self) -> Array | list[str]:
        return self.values if isinstance(self.values, list) else self.values.ravel()

    def binary(self) -> bytes:
        if not isinstance(self.values, list):
            return self.values.tobytes()
        packed = {label: LENGTH.pack(len(label.encode())) + label.encode() for label in set(self.values)}
        return b"".join(map(packed.__getitem__, self.values))


def tensors_of(reply: Reply) -> dict[str, Tensor]:
    return {name: _tensor(name, reply[field], reply.get("classes")) for field, name in _NAMES.items() if field in reply}


def _tensor(name: str, values: Any, classes: list[Any] | None) -> Tensor:
    if isinstance(values, np.ndarray):
        # A parameter cannot be a list.
        return Tensor(name, values, {"classes": to_json(classes).decode()} if classes else {})
    if classes is None:
        return Tensor(name, np.array([_NOISE if label is None else label for label in values], np.int64), {})
    labels = classes or values or [""]  # The classes may be hidden from the predict key.
    if isinstance(labels[0], str):
        return Tensor(name, values, {"content_type": "str"})
    return Tensor(name, np.array(values, np.array(labels).dtype), {})
