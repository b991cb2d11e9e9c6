"""The training request of clusterers."""

from typing import Annotated, Any, Literal

from pydantic import Field

from app.ml.training.request import TableRequest
from app.schema import Input


class ClustererSearch(Input):
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(min_length=1)
    """Values to try for each parameter, like {"n_clusters": [2, 3, 4]}."""
    metric: Literal["silhouette"] = "silhouette"


class ClustererRequest(TableRequest):
    search: ClustererSearch | None = None
