"""Every family's routes and access rules follow from its declaration."""

import asyncio
from types import SimpleNamespace
from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, Request

from app.api.application import Application, all_routers
from app.api.http.routing import PredictionRoutes
from app.api.predicting.fast_path import add_direct_route
from app.errors import Forbidden
from app.ml.families import FAMILIES
from app.services.datasets import DatasetService
from app.services.models import ModelService
from app.services.plots.of_models import model_pictures
from app.settings import Settings
from app.storage.store import Store, open_database
from tests.support.training import saved, table_of

each_family = pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)


@pytest.fixture(scope="module")
def paths():
    return Application(Settings()).openapi()["paths"]


@each_family
def test_routes(family, paths):
    prefix = f"/v1/{family.name}s"
    assert {prefix, f"{prefix}/{{model}}/{family.verb}"} <= paths.keys()
    assert (f"{prefix}/{{model}}/evaluate" in paths) == family.has_target == ("target" in family.request.model_fields)


@each_family
def test_only_the_verb_is_open_to_the_predict_key(family):
    routes, prefix = PredictionRoutes(all_routers()), f"/v1/{family.name}s"
    assert routes.match({"method": "POST", "path": f"{prefix}/企鹅/{family.verb}"})
    for path in (prefix, f"{prefix}/m/evaluate", f"{prefix}/m/cut", f"{prefix}/a/b/{family.verb}"):
        assert not routes.match({"method": "POST", "path": path})


def test_the_list_of_families(api):
    listed = {each["name"]: each for each in api.get("/v1/families")["items"]}
    assert listed.keys() == FAMILIES.keys()
    assert (listed["reducer"]["verb"], listed["reducer"]["has_target"]) == ("transform", False)
    assert "threshold" in set(listed["classifier"]["options"]) - set(listed["regressor"]["options"])


def test_a_family_can_be_closed_to_the_predict_key(monkeypatch):
    settings = Settings(in_memory=True)
    store = Store(open_database(settings), settings.max_loaded_bytes)
    models = ModelService(store, DatasetService(store, settings.limits, None))
    models.restore(saved("regressor", table_of({"x": [1, 2, 4], "y": [2, 4, 8]}), "linear"), "m")
    assert asyncio.run(models.serving("m", None, has_predict_key=True)).reference == "m"
    monkeypatch.setattr(FAMILIES["regressor"], "allows_predict_key", False)
    with pytest.raises(Forbidden):
        asyncio.run(models.serving("m", None, has_predict_key=True))
    with pytest.raises(Forbidden):
        models.frozen("m", has_predict_key=True)
    store.close()


def test_a_family_that_declares_no_pictures_has_none(monkeypatch):
    monkeypatch.setitem(FAMILIES, "new", SimpleNamespace(pictures=()))
    assert model_pictures(SimpleNamespace(description=SimpleNamespace(family="new")), None) == []


def test_a_direct_route_refuses_what_fastapi_would_have_to_solve():
    def guard(): ...

    async def plain(model: str, request: Request): ...

    async def guarded(model: str, request: Request, user: Annotated[None, Depends(guard)]): ...

    async def with_option(model: str, request: Request, limit: int = 5): ...

    add_direct_route(APIRouter(), "/{model}/verb", plain)
    for router, endpoint in (
        (APIRouter(), guarded),
        (APIRouter(), with_option),
        (APIRouter(dependencies=[Depends(guard)]), plain),
    ):
        with pytest.raises(TypeError, match="called directly"):
            add_direct_route(router, "/{model}/verb", endpoint)
