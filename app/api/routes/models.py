"""Models of every family. A route that is not async runs in a thread."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.http.bodies import FILE_SCHEMA, json_or_file, sent_bytes
from app.api.http.disconnects import while_connected
from app.api.http.paging import Page, PagingDep, rows_reply
from app.api.http.replies import CSV_REPLY, Json, wants_csv
from app.api.http.routing import NameChange, ServicesDep, new_router, prediction_route, training_route
from app.api.http.state import state_of
from app.api.routes import descriptions
from app.api.routes.families import STILL_TRAINING, WaitDep, created
from app.api.routes.model_schemas import (
    AlgorithmInfo,
    CompareRequest,
    Comparison,
    FamilyInfo,
    ListedModel,
    Model,
    ModelQuery,
    ResultsQuery,
    RetrainRequest,
)
from app.errors import InvalidInput, shown, suggestion
from app.messages import tr
from app.ml.families import FAMILIES
from app.schema import Name
from app.tables.selection import containing

router = new_router("/v1", "models")

_BINARY = "application/octet-stream"


@router.get("/families", response_model=Page[FamilyInfo])
def list_families(paging: PagingDep) -> Response:
    """Lists the families of models. One trains at `/v1/{name}s`, and predicts at `/v1/{name}s/{model}/{verb}`."""
    return paging.reply(
        [
            FamilyInfo(
                name=each.name,
                purpose=each.purpose,
                verb=each.verb,
                has_target=each.has_target,
                options=list(each.request.model_fields),
            )
            for each in FAMILIES.values()
        ]
    )


@router.get("/algorithms", response_model=Page[AlgorithmInfo])
def list_algorithms(paging: PagingDep) -> Response:
    """Lists the algorithms with their parameters. Each family's default comes first."""
    return paging.reply(descriptions.algorithms())


@router.get("/models", response_model=Page[ListedModel])
def list_models(query: Annotated[ModelQuery, Query()], services: ServicesDep) -> Response:
    """Lists the models, newest first, without their summaries and their tables by class."""
    if query.family is not None and query.family not in FAMILIES:
        raise InvalidInput(
            tr(
                "There is no family {family}. {hint}",
                family=shown(query.family),
                hint=suggestion(query.family, FAMILIES),
            )
        )
    return query.found(services.models.briefs(query.family, query.status))


@router.post("/models/import", status_code=201, response_model=Model, openapi_extra=json_or_file(None))
async def import_model(request: Request, services: ServicesDep, name: Name | None = None) -> Response:
    """Restores an exported model. The file holds numbers and JSON only: no code is loaded from it."""
    data = await sent_bytes(request)
    return await run_in_threadpool(lambda: created(services.models.restore(data, name)))


@router.post("/models/compare", response_model=Page[Comparison])
async def compare_models(body: CompareRequest, request: Request, services: ServicesDep) -> Response:
    """Scores the models on the rows that none of them was trained on, and tells real differences from chance."""
    async with while_connected(request.scope, request.receive):
        items = await services.workers.in_prediction_thread(services.predictions.compare, body.models, body.dataset)
    return Json({"items": items, "total": len(items)})


@router.get("/models/{model}", response_model=Model)
def get_model(model: str, services: ServicesDep) -> Response:
    """Returns a model's status, scores and summary."""
    return Json(services.models.describe(services.models.get(model)))


@router.patch("/models/{model}", response_model=Model)
def rename_model(model: str, body: NameChange, services: ServicesDep) -> Response:
    """Renames a model. Another that has the name loses it. This promotes a model, or rolls one back."""
    return Json(services.models.rename(model, body.name))


@router.delete("/models/{model}", status_code=204)
def delete_model(model: str, services: ServicesDep) -> None:
    """Deletes a model, and stops its training."""
    services.trainings.delete(model)


@router.get("/models/{model}/results", response_model=Page[dict[str, Any]], responses=CSV_REPLY)
def list_results(
    model: str, query: Annotated[ResultsQuery, Query()], request: Request, services: ServicesDep
) -> Response:
    """Lists a result per training row, or per rule. `Accept: text/csv` gives all, beside the rows' own columns."""
    frame, columns = services.models.results(model, query.of, query.wide or wants_csv(request))
    return rows_reply(containing(frame, columns, query.search), query, request, columns)


@router.get("/models/{model}/schema", response_model=dict[str, Any])
@prediction_route
def get_row_schema(model: str, request: Request, services: ServicesDep) -> Response:
    """Returns the JSON Schema of one row to predict, to build a form from."""
    return Json(services.models.frozen(model, state_of(request.scope).get("has_predict_key", False)).row_schema())


@router.get("/models/{model}/versions", response_model=Page[ListedModel])
def list_versions(model: str, paging: PagingDep, services: ServicesDep) -> Response:
    """Lists the models that have held a name, newest first."""
    return paging.reply(services.models.versions(model))


@router.post("/models/{model}/retrain", status_code=201, response_model=Model, responses=STILL_TRAINING)
@training_route
async def retrain_model(model: str, body: RetrainRequest, wait_s: WaitDep, services: ServicesDep) -> Response:
    """Repeats the model's training on another dataset, as a new model."""
    return created(await services.trainings.retrain(model, body.dataset, body.promote, wait_s))


@router.get(
    "/models/{model}/export", response_class=Response, responses={200: {"content": {_BINARY: {"schema": FILE_SCHEMA}}}}
)
def export_model(model: str, services: ServicesDep) -> Response:
    """Exports a model as one file, which any learnd of this or a later version can import."""
    entry = services.models.ready(model)
    headers = {"content-disposition": f'attachment; filename="{entry.id}.learnd"'}
    return Response(services.models.registry.payload(entry), media_type=_BINARY, headers=headers)
