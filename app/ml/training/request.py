"""What a user can ask of a training. Each family joins these with its algorithms' parameters."""

from typing import Annotated, Literal

from pydantic import Field

from app.schema import Input, Name, Seed
from app.tables.reading.inline import InlineTable

Probability = Annotated[float, Field(ge=0, le=1)]


class TrainingRequest(Input):
    name: Name | None = None
    """Moves to this model once it is ready."""
    dataset: str | InlineTable
    """An id, a name, or the table itself."""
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
