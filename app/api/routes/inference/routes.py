"""The routes of the Open Inference Protocol. A model's version is its id."""

import asyncio
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from app import __version__
from app.api.http.bodies import json_or_bytes, raw_body
from app.api.http.replies import Json
from app.api.http.routing import refuse_unknown_parameters
from app.api.predicting.fast_path import add_direct_route
from app.api.routes.inference.exchange import read_inference
from app.api.routes.inference.outputs import tensors_of
from app.api.routes.inference.schemas import (
    InferenceReply,
    InferenceRequest,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
)
from app.services import Services
from app.services.models import ModelEntry
from app.services.predictions import LoadedModel, PredictionQuery

_MODELS = "/v2/models"
_DATATYPES = {"number": "FP64", "boolean": "BOOL"}
_INFER: dict[str, Any] = {
    "description": "JSON, or JSON followed by binary tensors where the header Inference-Header-Content-Length says.",
    "response_model": InferenceReply,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
    "openapi_extra": json_or_bytes(InferenceRequest),
}

router = APIRouter(tags=["inference protocol"])


@router.get("/v2")
async def get_server_metadata() -> ServerMetadata:
    return ServerMetadata(name="learnd", version=__version__, extensions=["binary_tensor_data"])


@router.get("/v2/health/live", name="get_server_live")
@router.get("/v2/health/ready", name="get_server_ready")
async def get_server_health() -> ServerHealth:
    return ServerHealth()


@router.get(_MODELS + "/{model}", response_model=ModelMetadata)
async def get_model_metadata(model: str, request: Request) -> Response:
    return await _metadata(model, await _entry(request, model), request)


@router.get(_MODELS + "/{model}/versions/{version}", response_model=ModelMetadata)
async def get_version_metadata(model: str, version: str, request: Request) -> Response:
    return await _metadata(model, await _entry(request, model, version), request)


@router.get(_MODELS + "/{model}/ready")
async def get_model_ready(model: str, request: Request) -> ModelReadiness:
    await _served(request, await _entry(request, model))
    return ModelReadiness(name=model, ready=True)


@router.get(_MODELS + "/{model}/versions/{version}/ready")
async def get_version_ready(model: str, version: str, request: Request) -> ModelReadiness:
    await _served(request, await _entry(request, model, version))
    return ModelReadiness(name=model, ready=True)


async def infer(model: str, request: Request) -> Response:
    return await _infer(model, None, request)


add_direct_route(router, _MODELS + "/{model}/infer", infer, **_INFER)


@router.post(_MODELS + "/{model}/versions/{version}/infer", **_INFER)
async def infer_with_version(model: str, version: str, request: Request) -> Response:
    return await _infer(model, version, request)


async def _infer(model: str, version: str | None, request: Request) -> Response:
    data = await raw_body(request)
    entry = await _entry(request, model, version)
    answering = request.scope["state"]["answering"]
    response: Response = await answering.answer(partial(read_inference, model), request, data, entry)
    return response


async def _entry(request: Request, model: str, version: str | None = None) -> ModelEntry:
    if request.scope["query_string"]:
        refuse_unknown_parameters(request, [])
    services: Services = request.scope["state"]["services"]
    if version is None:
        return await services.models.serving(model)
    return await services.models.serving_version(model, version)


async def _served(request: Request, entry: ModelEntry) -> LoadedModel:
    services: Services = request.scope["state"]["services"]
    return await asyncio.to_thread(services.predictions.served, entry)


async def _metadata(name: str, entry: ModelEntry, request: Request) -> Response:
    served = await _served(request, entry)
    inputs = [
        {"name": feature.name, "datatype": _DATATYPES.get(feature.type, "BYTES"), "shape": [-1]}
        for feature in served.model.encoder.features
    ]
    for_no_rows = request.scope["state"]["services"].predictions.predict(served, PredictionQuery([]))
    outputs = [tensor.described() for tensor in tensors_of(for_no_rows).values()]
    for output in outputs:
        output["shape"][0] = -1
    return Json({"name": name, "versions": [entry.id], "platform": "learnd", "inputs": inputs, "outputs": outputs})
