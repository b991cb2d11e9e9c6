"""Wires the service together. `uvicorn app.main:app` runs it."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

import app as package
from app.api.application import DocumentedApp
from app.api.http.problems import handle_errors
from app.api.middleware.access import Access, allowed_origins
from app.api.middleware.body_limit import BodyLimit
from app.api.middleware.idempotency import Idempotency
from app.api.middleware.language import Language
from app.api.middleware.observer import Observer
from app.api.middleware.prometheus import Monitor
from app.api.predicting.dispatch import Dispatcher
from app.api.predicting.fast_path import Direct
from app.api.routes import (
    classifiers,
    clusterers,
    console,
    datasets,
    detectors,
    models,
    plots,
    reducers,
    regressors,
    rulesets,
    scores,
    system,
)
from app.api.routes.inference import routes as inference
from app.api.routes.rl import live, sessions
from app.api.shutdown import on_exit_signal
from app.logs import start_logging
from app.services import Services
from app.settings import Settings

_EXPOSED = ["location", "retry-after", "learnd-warning", "x-request-id", "inference-header-content-length"]
_RESOURCES = (
    datasets,
    classifiers,
    regressors,
    clusterers,
    reducers,
    detectors,
    models,
    scores,
    plots,
    sessions,
    live,
    rulesets,
    inference,
    system,
    console,
)


def create_app(settings: Settings) -> FastAPI:
    monitor = Monitor()

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[dict[str, object]]:
        services = Services(settings)
        answering = Dispatcher(services)
        _tune_interpreter()
        try:
            with on_exit_signal(services.stop_work):
                yield {"services": services, "answering": answering, "limits": services.limits, "monitor": monitor}
        finally:
            answering.close()
            await services.close()

    api = DocumentedApp(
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
    handle_errors(api)
    routers = [resource.router for resource in _RESOURCES]
    for router in routers:
        api.include_router(router)
    origins = allowed_origins(settings)
    cors = partial(
        CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"], expose_headers=_EXPOSED
    )
    api.guard(
        Language,
        partial(Observer, monitor=monitor, log_all=settings.access_log),
        *([cors] if origins else []),
        partial(Access, settings=settings),
        partial(BodyLimit, max_bytes=settings.max_body_bytes),
        Idempotency,
        partial(Direct, routers=routers),
    )
    return api


def _tune_interpreter() -> None:
    # A full collection stops every request, for as long as it takes to walk all that the libraries hold.
    gc.freeze()
    gc.enable()
    # The event loop waits this long each time that it wants the GIL back from a thread: several times a request.
    sys.setswitchinterval(0.0002)


def __getattr__(name: str) -> FastAPI:
    """`app` is built when uvicorn asks for it, so that importing this module reads no settings."""
    if name != "app":
        raise AttributeError(name)
    settings = Settings()
    start_logging(settings.log_format, settings.secrets)
    return create_app(settings)
