"""The request of a prediction, as JSON or as options in the URL."""

from typing import Any, Self

from pydantic import ConfigDict, model_validator

from app.ml.training.request import Probability
from app.schema import Input
from app.tables.reading.inline import InlineTable
from app.tables.reading.options import ReadOptions


class RowsRequest(Input):
    """Either `rows` or `dataset`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"rows": [{"sepal_length": 5.1, "sepal_width": 3.5, "petal_length": 1.4, "petal_width": 0.2}]},
                {"rows": [[5.1, 3.5, 1.4, 0.2]]},
                {"dataset": "iris"},
            ]
        }
    )

    rows: list[Any] | None = None
    """Objects, or arrays in the order of the model's `features` (to evaluate, with the target last)."""
    dataset: str | InlineTable | None = None
    keep: list[str] | None = None
    """Columns to return beside the answers, such as an id."""
    explain: bool = False
    threshold: Probability | None = None
    """Overrides a two-class model's own."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.rows is None) == (self.dataset is None):
            raise ValueError("give either `rows` or `dataset`")
        return self


class FileQuery(ReadOptions):
    """With a file as the body, the options go in the URL."""

    keep: str | None = None
    """Columns to return beside the answers, separated by commas."""
    explain: bool = False
    threshold: Probability | None = None
