"""Everything an operator can set. Each field is an option of `learnd serve` and a `LEARND_*` variable."""

import re
from pathlib import Path

from pydantic import Field, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.limits import Limits, defaults_for
from app.logs import LogFormat
from app.memory import memory_at_hand
from app.messages import tr

_DEFAULT_PORT = 8000


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(
        env_prefix="LEARND_", env_ignore_empty=True, use_attribute_docstrings=True, hide_input_in_errors=True
    )

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a key, and one is made if none is set."""
    port: int = Field(_DEFAULT_PORT, ge=0, le=65535)
    """The port to listen on."""
    root_path: str = ""
    """The path under which a proxy offers the service, such as /ml."""
    keep_alive_seconds: PositiveInt = 75
    """How long an idle connection stays open. It must be longer than a proxy in front keeps one."""
    data_dir: Path = Path("learnd-data")
    """The folder that keeps datasets and models."""
    in_memory: bool = False
    """Keep nothing on disk."""
    database_url: str | None = Field(None, repr=False)
    """A PostgreSQL database that replicas share, in place of the data folder: postgresql://user:password@host/name"""
    dask_scheduler: str | None = None
    """The address of a Dask scheduler that takes the trainings: tcp://host:8786"""
    workers: PositiveInt = 2
    """Trainings that run at once. Each uses the free cores."""
    warm_up: bool = True
    """After an install, compile in the background what the first requests would otherwise wait for."""
    api_key: str | None = Field(None, repr=False)
    """The key that every request must bring as `Authorization: Bearer KEY`."""
    predict_key: str | None = Field(None, repr=False)
    """A second key, which may only predict on rows that it sends."""
    cors_origins: str = ""
    """Origins of the web pages that may call the service, separated by commas."""
    access_log: bool = False
    """Log a line for every request, and not only for those that are refused or fail."""
    log_format: LogFormat = "auto"
    """`auto` is text on a terminal, and otherwise a JSON object per line."""

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_address(cls, port: object) -> object:
        """Kubernetes sets LEARND_PORT to tcp://IP:PORT for a Service named learnd, as Docker does for a link."""
        return _DEFAULT_PORT if str(port).startswith(("tcp://", "udp://", "sctp://")) else port

    @field_validator("root_path")
    @classmethod
    def _normalise_root_path(cls, path: str) -> str:
        path = f"/{path.strip().strip('/')}".rstrip("/")
        if not re.fullmatch(r"(/\w[\w.~@-]*)*", path):
            raise ValueError(tr("It must be a plain path, such as /ml."))
        return path

    @field_validator("api_key", "predict_key", "database_url", "dask_scheduler")
    @classmethod
    def _strip(cls, value: str | None) -> str | None:
        """A secret that comes from a file usually ends in a newline, which no header can hold."""
        if value and len(value.strip().splitlines()) != 1:
            raise ValueError(tr("It must be one line that is not blank."))
        return value.strip() if value else None

    @property
    def secrets(self) -> list[str | None]:
        return [self.api_key, self.predict_key, self.database_url]

    @property
    def folder(self) -> Path | None:
        return None if self.in_memory else self.data_dir

    @property
    def limits(self) -> Limits:
        """The limits in force: those that were set, and defaults that follow the memory."""
        memory_bytes = self.memory_bytes or memory_at_hand()
        given = self.model_dump(include=set(Limits.model_fields), exclude_unset=True)
        return Limits(**defaults_for(memory_bytes) | given | {"memory_bytes": memory_bytes})
