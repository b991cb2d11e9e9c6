"""The routes of the Open Inference Protocol. A model's version is its id."""

from typing import Any

from fastapi import APIRouter, Request, Response

from app import __version__
from app.api.http.bodies import raw_body
from app.api.http.replies import Json
from app.api.http.routing import prediction_route, refuse_unknown_parameters
from app.api.http.state import state_of
from app.api.predicting.dispatch import dispatch
from app.api.predicting.fast_path import add_direct_route
from app.api.routes.inference.exchange import Infer
from app.api.routes.inference.outputs import tensors_of
from app.api.routes.inference.schemas import (
    InferenceReply,
    ModelMetadata,
    ModelReadiness,
    ServerHealth,
    ServerMetadata,
)
from app.ml.features.rows import JsonRows
from app.ml.model import PredictOptions
from app.services import predictions
from app.services.models import LoadedModel

_MODELS = "/v2/models"
_DATATYPES = {"number": "FP64", "boolean": "BOOL"}
_OPERATION = Infer()
_INFER: dict[str, Any] = {
    "description": Infer.description,
    "response_model": InferenceReply,
    "responses": {200: {"content": {"application/octet-stream": {}}}},
    "openapi_extra": Infer.openapi_extra,
}

router = APIRouter(tags=["inference protocol"])


@router.get("/v2")
@prediction_route
async def get_server_metadata() -> ServerMetadata:
    return ServerMetadata(name="learnd", version=__version__, extensions=["binary_tensor_data"])


@router.get("/v2/health/live", name="get_server_live")
@router.get("/v2/health/ready", name="get_server_ready")
async def get_server_health() -> ServerHealth:
    return ServerHealth()


@router.get(_MODELS + "/{model}", response_model=ModelMetadata)
@prediction_route
async def get_model_metadata(model: str, request: Request) -> Response:
    return _metadata(await _loaded(request, model))


@router.get(_MODELS + "/{model}/versions/{version}", response_model=ModelMetadata)
@prediction_route
async def get_version_metadata(model: str, version: str, request: Request) -> Response:
    return _metadata(await _loaded(request, model, version))


@router.get(_MODELS + "/{model}/ready")
@prediction_route
async def get_model_ready(model: str, request: Request) -> ModelReadiness:
    return _readiness(await _loaded(request, model))


@router.get(_MODELS + "/{model}/versions/{version}/ready")
@prediction_route
async def get_version_ready(model: str, version: str, request: Request) -> ModelReadiness:
    return _readiness(await _loaded(request, model, version))


@prediction_route
async def infer(model: str, request: Request) -> Response:
    return await _infer(model, None, request)


add_direct_route(router, _MODELS + "/{model}/infer", infer, **_INFER)


@router.post(_MODELS + "/{model}/versions/{version}/infer", **_INFER)
@prediction_route
async def infer_with_version(model: str, version: str, request: Request) -> Response:
    return await _infer(model, version, request)


async def _infer(model: str, version: str | None, request: Request) -> Response:
    body = await raw_body(request)
    return await dispatch(_OPERATION, request, body, await _loaded(request, model, version))


async def _loaded(request: Request, model: str, version: str | None = None) -> LoadedModel:
    if request.scope["query_string"]:
        refuse_unknown_parameters(request.query_params, [])
    state = state_of(request.scope)
    models, has_predict_key = state["services"].models, state.get("has_predict_key", False)
    if version is None:
        return await models.serving(model, None, has_predict_key)
    return await models.serving_version(model, version, has_predict_key)


def _readiness(loaded: LoadedModel) -> ModelReadiness:
    predictions.table_model(loaded)
    return ModelReadiness(name=loaded.reference, ready=True)


def _metadata(loaded: LoadedModel) -> Response:
    model = predictions.table_model(loaded)
    inputs = [
        {"name": feature.name, "datatype": _DATATYPES.get(feature.type, "BYTES"), "shape": [-1]}
        for feature in model.encoder.features
    ]
    for_one_row = model.predict(JsonRows([dict.fromkeys(model.reader.names)], model.reader.names), PredictOptions())
    outputs = [tensor.described() for tensor in tensors_of(for_one_row).values()]
    for output in outputs:
        output["shape"][0] = -1
    return Json(
        {"name": loaded.reference, "versions": [loaded.id], "platform": "learnd", "inputs": inputs, "outputs": outputs}
    )
