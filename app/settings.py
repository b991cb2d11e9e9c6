"""Everything an operator can set. Each field is an option of `learnd serve` and a `LEARND_*` variable."""

from pathlib import Path

from pydantic import Field, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.limits import Limits
from app.logs import LogFormat


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="LEARND_", env_ignore_empty=True, use_attribute_docstrings=True)

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs a key, and one is made if none is set."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on."""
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

    @property
    def secrets(self) -> list[str | None]:
        return [self.api_key, self.predict_key, self.database_url]

    @property
    def folder(self) -> Path | None:
        return None if self.in_memory else self.data_dir

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))
