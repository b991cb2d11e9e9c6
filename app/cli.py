"""The `learnd` command."""

import gc
import inspect
import json
import os
import secrets
from typing import Annotated, Any

import typer
import uvicorn
from pydantic import ValidationError

from app import __version__
from app.errors import LearndError
from app.logs import start_logging
from app.settings import Settings

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def serve(**options: Any) -> None:
    """Start the service. Every option is also a LEARND_* variable."""
    gc.disable()  # Imports make no garbage, and looking for it would take a fifth of the start.
    # Imported here so that --help answers at once.
    from app.api.application import Application
    from app.api.middleware.access import is_loopback
    from app.api.server import HttpProtocol
    from app.storage.store import agree, open_database

    try:
        settings = Settings(**options)
    except ValidationError as error:
        faults = (f"--{str(each['loc'][0]).replace('_', '-')}: {each['msg']}" for each in error.errors())
        raise typer.BadParameter("; ".join(faults)) from None
    needs_key = settings.api_key is None and not is_loopback(settings.host)
    try:
        # Here the reason is one line. From inside uvicorn it would be the end of a traceback.
        database = open_database(settings)
        if needs_key and database.is_shared:
            settings.api_key = agree(database, "api-key", secrets.token_urlsafe(32))
        elif needs_key:
            settings.api_key = kept_key(settings)
    except (LearndError, OSError) as error:
        typer.echo(f"learnd cannot start. {error}", err=True)
        raise typer.Exit(1) from None
    if needs_key:
        typer.echo(f"No key was set, so requests need the header\n\n  Authorization: Bearer {settings.api_key}\n")
    start_logging(settings.log_format, settings.secrets)
    uvicorn.run(
        Application(settings, database),
        host=settings.host,
        port=settings.port,
        http=HttpProtocol,
        log_config=None,
        log_level="info",
        access_log=False,  # The app logs requests itself.
        server_header=False,
        proxy_headers=False,  # The app reads them where they matter.
        # Longer than clients and proxies keep a connection, or one would now and then be closed just as it is reused.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )


def kept_key(settings: Settings) -> str:
    if settings.in_memory:
        return secrets.token_urlsafe(32)
    path = settings.data_dir / "api-key"
    if not path.exists() or not path.read_text().strip():
        settings.data_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_urlsafe(32))
    return path.read_text().strip()


def _options() -> list[inspect.Parameter]:
    """Builds one option per setting, so that the two cannot drift apart."""
    options = []
    for name, field in Settings.model_fields.items():
        option = typer.Option(
            f"--{name.replace('_', '-')}",
            help=field.description,
            envvar=f"LEARND_{name.upper()}",
            rich_help_panel="Limits" if name.startswith("max_") else None,
        )
        annotation = Annotated[field.annotation, option]  # type: ignore[name-defined]
        options.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
        )
    return options


serve.__signature__ = inspect.Signature(_options())  # type: ignore[attr-defined]
cli.command()(serve)


@cli.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from app.api.application import Application

    typer.echo(json.dumps(Application(Settings()).openapi(), indent=1, ensure_ascii=False))


@cli.command()
def version() -> None:
    """Print the version."""
    typer.echo(__version__)
