"""The `learnd` command."""

import gc
import inspect
import json
import os
import secrets
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import uvicorn
from pydantic import ValidationError

from app import __version__
from app.errors import LearndError
from app.limits import Limits
from app.logs import start_logging
from app.messages import tr
from app.settings import Settings

if TYPE_CHECKING:
    from app.storage.database import Database

_DATA_DIR = Settings.model_fields["data_dir"].default

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def serve(**options: Any) -> None:
    """Start the service. Every option is also a LEARND_* variable."""
    gc.disable()  # Imports make no garbage, and looking for it would take a fifth of the start.
    # Imported here so that --help answers at once.
    from app.code_cache import fall_back_to
    from app.storage.store import open_database

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"--{str(each['loc'][0]).replace('_', '-')}: {each['msg']}" for each in error.errors())
        raise typer.BadParameter("; ".join(faults)) from None
    try:
        # Here the reason is one line. From inside uvicorn it would be the end of a traceback.
        database = open_database(settings)
        if settings.folder and not database.is_shared:
            fall_back_to(settings.folder / "compiled")  # Before the imports that compile.
        _make_key_if_needed(settings, database)
    except (LearndError, OSError) as error:
        typer.echo(f"learnd cannot start. {error}", err=True)
        raise typer.Exit(1) from None
    from app.api.application import Application
    from app.api.server import HttpProtocol

    start_logging(settings.log_format, settings.secrets)
    with closing(database):  # In case the application never starts.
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
            workers=1,  # Whatever WEB_CONCURRENCY says, which many platforms set.
            timeout_keep_alive=settings.keep_alive_seconds,
            timeout_graceful_shutdown=5,
        )


def _make_key_if_needed(settings: Settings, database: "Database") -> None:
    from app.api.middleware.access import is_loopback
    from app.storage.store import agree

    if settings.api_key is None and not is_loopback(settings.host):
        is_shared = database.is_shared
        settings.api_key = agree(database, "api-key", secrets.token_urlsafe(32)) if is_shared else kept_key(settings)
        typer.echo(f"No key was set, so requests need the header\n\n  Authorization: Bearer {settings.api_key}\n")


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
        is_limit = name in Limits.model_fields
        option = typer.Option(
            f"--{name.replace('_', '-')}",
            help=field.description,
            envvar=f"LEARND_{name.upper()}",
            rich_help_panel="Limits" if is_limit else None,
            show_default=str(field.default) if is_limit and field.default else True,
            # The settings read the port, since its variable may hold an address instead.
            parser=str if name == "port" else None,
            metavar="INTEGER" if name == "port" else None,
        )
        annotation = Annotated[field.annotation, option]  # type: ignore[name-defined]
        default = None if is_limit else field.default  # A limit that is not given may follow the memory.
        options.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation))
    return options


serve.__signature__ = inspect.Signature(_options())  # type: ignore[attr-defined]
cli.command()(serve)


@cli.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The copy. To restore it, put it in an empty folder as learnd.db.")],
    data_dir: Annotated[Path, typer.Option(envvar="LEARND_DATA_DIR", help="The folder to copy.")] = _DATA_DIR,
) -> None:
    """Copy all datasets, models and sessions into one new file. The service may be running."""
    from app.storage.backup import back_up

    try:
        if os.environ.get("LEARND_DATABASE_URL"):
            raise LearndError(tr("With LEARND_DATABASE_URL, everything is in PostgreSQL. Back it up with pg_dump."))
        back_up(data_dir, file)
    except (LearndError, OSError) as error:
        typer.echo(f"No backup was made. {error}", err=True)
        raise typer.Exit(1) from None
    typer.echo(f"Wrote {file} ({file.stat().st_size:,} bytes).")


@cli.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from app.api.application import Application

    typer.echo(json.dumps(Application(Settings()).openapi(), indent=1, ensure_ascii=False))


@cli.command()
def version() -> None:
    """Print the version."""
    typer.echo(__version__)
