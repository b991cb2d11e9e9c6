"""One inference request and its reply: JSON, then any binary tensors."""

import zlib
from collections.abc import Iterable

from fastapi import Request, Response

from app.api.http.bodies import validated
from app.api.http.replies import to_json
from app.api.predicting.parsing import Work, json_body
from app.api.routes.inference.inputs import rows_of
from app.api.routes.inference.outputs import Tensor, tensors_of
from app.api.routes.inference.schemas import InferenceParameters, InferenceRequest
from app.errors import InvalidInput, listed, shown, suggestion
from app.ml.model import PredictOptions, Reply
from app.schema import Notice
from app.services.predictions import LoadedModel, PredictionQuery

_JSON_LENGTH = "inference-header-content-length"
_HARMLESS_PARAMETERS = {"content_type", "headers", "priority", "timeout"}
_NO_PARAMETERS = InferenceParameters()
_WINDOW_BITS = {"gzip": zlib.MAX_WBITS | 16, "deflate": zlib.MAX_WBITS}


def read_inference(name: str, request: Request, data: bytes, served: LoadedModel) -> Work:
    end = _json_length(request, data)
    body = validated(InferenceRequest, json_body(request, data[:end]))
    threshold = (body.parameters or _NO_PARAMETERS).threshold
    rows = rows_of(body.inputs, memoryview(data)[end:], served.model, request.scope["state"]["limits"])
    question = PredictionQuery(rows, PredictOptions(threshold=threshold))
    return Work(lambda predictor: _response(name, request, body, predictor.predict(served, question)), question)


def _json_length(request: Request, data: bytes) -> int:
    length = request.headers.get(_JSON_LENGTH)
    if length is None:
        return len(data)
    if not (length.isdecimal() and len(length) < 20 and 0 < int(length) <= len(data)):
        raise InvalidInput(f"Inference-Header-Content-Length is {shown(length)}, in a body of {len(data):,} bytes.")
    return int(length)


def _response(name: str, request: Request, body: InferenceRequest, reply: Reply) -> Response:
    outputs, binary = [], []
    for tensor, as_binary in _wanted(body, tensors_of(reply)):
        outputs.append(tensor.described())
        if as_binary:
            binary.append(tensor.binary())
            outputs[-1]["parameters"]["binary_data_size"] = len(binary[-1])
        else:
            outputs[-1]["data"] = tensor.flat()
    head = {"model_name": name, "model_version": reply["model"], "id": body.id or "", "outputs": outputs}
    if warnings := reply["warnings"] + _ignored(body.parameters):
        head["parameters"] = {"warnings": "\n".join(f"{notice.code}: {notice.detail}" for notice in warnings)}
    content, headers = to_json(head), {"content-type": "application/json"}
    if binary:
        headers = {"content-type": "application/octet-stream", _JSON_LENGTH: str(len(content))}
        content = b"".join([content, *binary])
    # Most clients offer several codings unasked, and are served sooner without. Triton's names the one it was told to.
    if (coding := request.headers.get("accept-encoding", "")) in _WINDOW_BITS:
        content, headers["content-encoding"] = zlib.compress(content, 1, _WINDOW_BITS[coding]), coding
    return Response(content, headers=headers)


def _wanted(body: InferenceRequest, tensors: dict[str, Tensor]) -> Iterable[tuple[Tensor, bool]]:
    """The tensors to send, and whether each is binary."""
    by_default = bool((body.parameters or _NO_PARAMETERS).binary_data_output)
    if not body.outputs:
        return [(tensor, by_default) for tensor in tensors.values()]
    wanted = {}
    for position, output in enumerate(body.outputs):
        if output.name not in tensors:
            detail = f"This model has no output {shown(output.name)}. It has {listed(tensors)}."
            raise InvalidInput(detail, pointer=f"/outputs/{position}/name")
        as_binary = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = (tensors[output.name], by_default if as_binary is None else as_binary)
    return wanted.values()


def _ignored(parameters: InferenceParameters | None) -> list[Notice]:
    unknown = [name for name in (parameters and parameters.model_extra) or () if name not in _HARMLESS_PARAMETERS]
    known = InferenceParameters.model_fields
    details = (f"{shown(name)} means nothing here. {suggestion(name, known)}" for name in unknown[:5])
    return [Notice(code="ignored_parameter", detail=detail) for detail in details]
