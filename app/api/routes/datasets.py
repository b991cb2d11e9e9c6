"""Datasets. A route that is not async runs in a thread."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.api.http.bodies import is_json, json_or_file, media_type, parse_json, sent_bytes, validated
from app.api.http.paging import Page, rows_reply
from app.api.http.replies import CSV_REPLY, Json
from app.api.http.routing import NameChange, ServicesDep, new_router
from app.api.routes.dataset_schemas import (
    Dataset,
    DatasetQuery,
    DatasetRowQuery,
    DeriveRequest,
    GenerateRequest,
    MergeRequest,
    UploadOptions,
)
from app.limits import Limits
from app.services.datasets import ReadTable
from app.storage.registry import Record
from app.tables.reading.inline import InlineTable
from app.tables.selection import numbered

router = new_router("/v1/datasets", "datasets")


def _created(dataset: Record) -> Response:
    return Json(dataset, 201, {"location": f"{router.prefix}/{dataset['id']}"})


@router.post("", status_code=201, response_model=Dataset, openapi_extra=json_or_file(InlineTable))
async def add_dataset(request: Request, options: Annotated[UploadOptions, Query()], services: ServicesDep) -> Response:
    """Stores a file (delimited text, XLSX, XLS, Parquet, JSON or JSON Lines), or rows sent as JSON."""
    data = await sent_bytes(request)

    def add() -> Record:
        if not is_json(data, media_type(request)):
            return services.datasets.add_file(data, options, options.name)
        inline = services.workers.parsers.parse(_read_inline, data, options, services.limits)
        return services.datasets.add_inline(inline, options.name)

    return _created(await run_in_threadpool(add))


def _read_inline(data: bytes, options: UploadOptions, limits: Limits) -> ReadTable:
    body = parse_json(data, limits)
    return ReadTable.of(validated(InlineTable, {"rows": body} if isinstance(body, list) else body), limits, options)


@router.post("/generate", status_code=201, response_model=Dataset)
def generate_dataset(body: GenerateRequest, services: ServicesDep) -> Response:
    """Generates points with one of scikit-learn's generators."""
    return _created(services.datasets.generate(body, body.name))


@router.post("/merge", status_code=201, response_model=Dataset)
def merge_datasets(body: MergeRequest, services: ServicesDep) -> Response:
    """Stacks or joins datasets into a new one."""
    return _created(services.datasets.merge(body.datasets, body.how, body.on, body.name))


@router.post("/{dataset}/derive", status_code=201, response_model=Dataset)
def derive_dataset(dataset: str, body: DeriveRequest, services: ServicesDep) -> Response:
    """Derives a new dataset from this one, step by step."""
    return _created(services.datasets.derive(dataset, body.steps, services.predictions.prediction_columns, body.name))


@router.get("", response_model=Page[Dataset])
def list_datasets(query: Annotated[DatasetQuery, Query()], services: ServicesDep) -> Response:
    """Lists the datasets, newest first."""
    return query.found(services.datasets.describe_all(query.builtin))


@router.get("/{dataset}", response_model=Dataset)
def get_dataset(dataset: str, services: ServicesDep) -> Response:
    """Describes a dataset's columns, and how it was read."""
    return Json(services.datasets.describe(dataset))


@router.get("/{dataset}/rows", response_model=Page[dict[str, Any]], responses=CSV_REPLY)
def list_rows(
    dataset: str, query: Annotated[DatasetRowQuery, Query()], request: Request, services: ServicesDep
) -> Response:
    """Returns a page of rows as objects, or all of them as CSV for `Accept: text/csv`."""
    _, table = services.datasets.resolve(dataset)
    return rows_reply(numbered(table.frame, query.position), query, request)


@router.patch("/{dataset}", response_model=Dataset)
def rename_dataset(dataset: str, body: NameChange, services: ServicesDep) -> Response:
    """Renames a dataset. Another that has the name loses it."""
    return Json(services.datasets.rename(dataset, body.name))


@router.delete("/{dataset}", status_code=204)
def delete_dataset(dataset: str, services: ServicesDep) -> None:
    """Deletes a dataset. Models that were trained on it keep working."""
    services.datasets.delete(dataset)
