"""The ASGI application: its routers, the middleware around them, and its lifespan."""

import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any, cast

from fastapi import APIRouter, FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

import app as package
from app.api.document import completed
from app.api.http.problems import handle_errors
from app.api.http.routing import PredictionRoutes
from app.api.http.state import State
from app.api.middleware.access import Access, allowed_origins
from app.api.middleware.body_limit import BodyLimit
from app.api.middleware.claims import Claims
from app.api.middleware.idempotency import Idempotency
from app.api.middleware.lost_body import LostBody
from app.api.middleware.observer import Observer
from app.api.middleware.root_path import RootPath
from app.api.predicting import batches
from app.api.predicting.fast_path import FastPath
from app.api.predicting.operation import Operation
from app.api.routes import console, datasets, drift, models, plots, scores, system
from app.api.routes.inference import routes as inference
from app.api.routes.rl import live, sessions
from app.api.server import raise_open_files_limit
from app.api.shutdown import on_exit_signal
from app.ml.families import FAMILIES
from app.services import Services
from app.settings import Settings
from app.storage.database import Database
from app.storage.store import open_database

_EXPOSED = ["location", "retry-after", "learnd-warning", "x-request-id", "inference-header-content-length"]


def all_routers() -> list[APIRouter]:
    """Lists the routers. That of a family is in the module of its plural: `routes/classifiers.py`."""
    families = [import_module(f"app.api.routes.{name}s") for name in FAMILIES]
    modules = [datasets, *families, models, drift, scores, plots, sessions, live, inference, system, console]
    return [module.router for module in modules]


def _run_in_workers() -> list[str]:
    """Names the modules whose code a batch worker runs, so that it starts with them. The routers must be loaded."""
    operations = [operation.__module__ for operation in Operation.__subclasses__()]
    return [*operations, *(module.__name__ for module in (batches, datasets, drift, scores))]


class Application(FastAPI):
    def __init__(self, settings: Settings, database: Database | None = None, under_any_server: bool = False) -> None:
        """Takes over `database`. Without one, it opens that of the settings when it starts.

        `under_any_server` adds the middleware that `learnd serve` has no need of.
        """

        @asynccontextmanager
        async def lifespan(_app: FastAPI) -> AsyncIterator[State]:
            raise_open_files_limit()
            services = Services(settings, database or open_database(settings), _run_in_workers())
            _tune_interpreter()
            try:
                with on_exit_signal(services.stop_work):
                    yield State(services=services)
            finally:
                await services.close()

        super().__init__(
            title="learnd",
            version=package.__version__,
            summary=package.__doc__,
            lifespan=lifespan,
            docs_url=None,
            redoc_url=None,
            generate_unique_id_function=lambda route: route.name,
            # learnd keeps its own metrics and log, and looking for others' would cost each request.
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        handle_errors(self)
        routers = all_routers()
        for router in routers:
            self.include_router(router)
        self._outermost = _with_middleware(super().__call__, routers, settings, under_any_server)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._outermost(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema is None:
            self.openapi_schema = completed(super().openapi())
        return self.openapi_schema


def _with_middleware(app: ASGIApp, routers: list[APIRouter], settings: Settings, under_any_server: bool) -> ASGIApp:
    """Wraps FastAPI from the inside out. All of it is outside FastAPI's own layers, which the fast path skips."""
    prediction_routes = PredictionRoutes(routers)
    # Only a redirect needs the scheme that a proxy forwards, so predictions are spared this.
    app = cast(ASGIApp, ProxyHeadersMiddleware(cast(Any, app), os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1,::1")))
    app = FastPath(Claims(app), routers)
    app = Idempotency(app, prediction_routes)
    app = BodyLimit(app, settings.limits.max_body_bytes)
    if under_any_server:
        app = LostBody(app)
    app = Access(app, settings, prediction_routes)
    if origins := allowed_origins(settings):
        app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=_EXPOSED)
    app = Observer(app, settings.access_log)
    return RootPath(app, settings.root_path, routers) if settings.root_path or under_any_server else app


def _tune_interpreter() -> None:
    # A full collection stops every request, for as long as it takes to walk all that the libraries hold.
    gc.freeze()
    gc.enable()
    # The event loop waits this long each time that it wants the GIL back from a thread: several times a request.
    sys.setswitchinterval(0.0002)
