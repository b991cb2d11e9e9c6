"""The fields that training requests share. Each family adds its algorithms' parameters."""

from typing import Annotated, Literal

from pydantic import Field

from app.schema import Input, Name, Seed
from app.tables.reading.inline import InlineTable

Probability = Annotated[float, Field(ge=0, le=1)]


class TrainingRequest(Input):
    name: Name | None = None
    """A name for the model. If another model has it, it moves to this one once this one is ready."""
    dataset: str | InlineTable
    """A dataset's id or name, or an inline table."""
    algorithm: str
    params: Input
    seed: Seed = 0
    timeout_s: float | None = Field(None, gt=0)
    """Seconds of work after which the training is stopped. The limit max_training_seconds if left out."""


class Preprocess(Input):
    scale: Literal["auto", "standard", "minmax", "none"] = "auto"


class TableRequest(TrainingRequest):
    features: list[str] | None = Field(None, min_length=1)
    """If left out: every column but the target, those in `exclude`, constants and identifiers."""
    exclude: list[str] = Field(default_factory=list)
    preprocess: Preprocess = Field(default_factory=Preprocess)
