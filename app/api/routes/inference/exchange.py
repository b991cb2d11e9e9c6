"""The operation of /v2: parses an inference request, and renders its reply as JSON and any binary tensors."""

import zlib
from collections.abc import Iterable
from typing import Any, NamedTuple

from app.api.http.bodies import json_or_bytes, validated
from app.api.http.replies import to_json
from app.api.predicting.operation import Call, Operation, Rendered
from app.api.predicting.parsing import json_body
from app.api.routes.inference.inputs import rows_of
from app.api.routes.inference.outputs import Tensor, tensors_of
from app.api.routes.inference.schemas import InferenceParameters, InferenceRequest
from app.errors import InvalidInput, listed, shown, suggestion
from app.messages import tr, translate
from app.ml.model import PredictOptions, Reply
from app.schema import Notice
from app.services import predictions
from app.services.models import LoadedModel
from app.services.predictions import PredictionQuery
from app.services.sources import Sources

_HARMLESS_PARAMETERS = {"content_type", "headers", "priority", "timeout"}
_NO_PARAMETERS = InferenceParameters()
_WINDOW_BITS = {b"gzip": zlib.MAX_WBITS | 16, b"deflate": zlib.MAX_WBITS}


class InferenceQuery(NamedTuple):
    request: InferenceRequest
    rows: PredictionQuery
    model_name: str


class Infer(Operation[InferenceQuery, Reply]):
    description = (
        "Takes JSON, or JSON followed by binary tensors where the header Inference-Header-Content-Length says."
    )
    openapi_extra = json_or_bytes(InferenceRequest)

    def parse(self, body: bytes, call: Call, loaded: LoadedModel) -> InferenceQuery:
        model, end = predictions.table_model(loaded), _json_length(body, call.json_length)
        request = validated(InferenceRequest, json_body(body[:end], call))
        rows = rows_of(request.inputs, memoryview(body)[end:], model, call.limits)
        parameters = request.parameters or _NO_PARAMETERS
        if parameters.interval is None and any(output.name == "intervals" for output in request.outputs or ()):
            detail = tr("The output 'intervals' needs the parameter `interval`, a share like 0.9.")
            raise InvalidInput(detail, pointer="/parameters/interval")
        options = PredictOptions(threshold=parameters.threshold, interval=parameters.interval)
        return InferenceQuery(request, PredictionQuery(rows, options), loaded.reference)

    def predict(self, query: InferenceQuery, call: Call, loaded: LoadedModel, sources: Sources) -> Reply:
        return predictions.predict(loaded, query.rows, sources)

    def render(self, result: Reply, query: InferenceQuery, call: Call) -> Rendered:
        head, binary = _head_and_tensors(result, query)
        body, headers = to_json(head), [(b"content-type", b"application/json")]
        if binary:
            headers = [
                (b"content-type", b"application/octet-stream"),
                (b"inference-header-content-length", b"%d" % len(body)),
            ]
            body = b"".join([body, *binary])
        # Most clients offer several codings unasked, and are served sooner without. Triton's names the one it wants.
        if call.accept_encoding in _WINDOW_BITS:
            headers.append((b"content-encoding", call.accept_encoding))
            body = zlib.compress(body, 1, _WINDOW_BITS[call.accept_encoding])
        return Rendered(body, headers)

    def is_quick(self, query: InferenceQuery, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        return predictions.is_quick(loaded, query.rows, n_bytes)

    def is_single(self, query: InferenceQuery) -> bool:
        return predictions.is_single(query.rows)


def _json_length(body: bytes, length: bytes) -> int:
    if not length:
        return len(body)
    if not (length.isdigit() and len(length) < 20 and 0 < int(length) <= len(body)):
        raise InvalidInput(
            tr(
                "Inference-Header-Content-Length is {length}, in a body of {n_bytes:,} bytes.",
                length=shown(length.decode("latin-1")),
                n_bytes=len(body),
            )
        )
    return int(length)


def _head_and_tensors(reply: Reply, query: InferenceQuery) -> tuple[dict[str, Any], list[bytes]]:
    request, outputs, binary = query.request, [], []
    for tensor, as_binary in _wanted(request, tensors_of(reply)):
        outputs.append(tensor.described())
        if as_binary:
            binary.append(tensor.binary())
            outputs[-1]["parameters"]["binary_data_size"] = len(binary[-1])
        else:
            outputs[-1]["data"] = tensor.flat()
    head = {"model_name": query.model_name, "model_version": reply["model"], "id": request.id or "", "outputs": outputs}
    if warnings := reply["warnings"] + _ignored(request.parameters):
        head["parameters"] = {"warnings": "\n".join(f"{each.code}: {translate(each.detail)}" for each in warnings)}
    return head, binary


def _wanted(body: InferenceRequest, tensors: dict[str, Tensor]) -> Iterable[tuple[Tensor, bool]]:
    """Returns the tensors to send, and whether each is binary."""
    by_default = bool((body.parameters or _NO_PARAMETERS).binary_data_output)
    if not body.outputs:
        return [(tensor, by_default) for tensor in tensors.values()]
    wanted = {}
    for position, output in enumerate(body.outputs):
        if output.name not in tensors:
            detail = tr(
                "This model has no output {name}. It has {tensors}.", name=shown(output.name), tensors=listed(tensors)
            )
            raise InvalidInput(detail, pointer=f"/outputs/{position}/name")
        as_binary = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = (tensors[output.name], by_default if as_binary is None else as_binary)
    return wanted.values()


def _ignored(parameters: InferenceParameters | None) -> list[Notice]:
    unknown = [name for name in (parameters and parameters.model_extra) or () if name not in _HARMLESS_PARAMETERS]
    known = InferenceParameters.model_fields
    details = (
        tr("{name} means nothing here. {hint}", name=shown(name), hint=suggestion(name, known)) for name in unknown[:5]
    )
    return [Notice(code="ignored_parameter", detail=detail) for detail in details]
