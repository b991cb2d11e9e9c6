"""Requests and replies of the dataset routes."""

from pydantic import ConfigDict, Field

from app.api.http.paging import ListQuery, RowQuery
from app.schema import Input, Name, Notice, Output
from app.tables.generate import Recipe
from app.tables.profile import ColumnProfile
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.steps.base import NewName
from app.tables.steps.derive import Step
from app.tables.steps.merge import How


class Dataset(Output):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "id": "dataset_5f0c2a9e41b7d386",
                    "name": "fruit",
                    "created_at": "2025-03-05T09:30:00.000000Z",
                    "n_rows": 3,
                    "columns": [
                        ColumnProfile(
                            name="weight", type="number", missing=1, distinct=2, min=120, max=150, mean=135, std=21.21
                        ).model_dump()
                    ],
                    "read_as": ReadAs(format="csv", encoding="utf-8", delimiter=",", header=True).model_dump(),
                    "warnings": [],
                }
            ]
        }
    )

    id: str
    name: str | None
    created_at: str
    n_rows: int
    columns: list[ColumnProfile]
    read_as: ReadAs | None
    """Null for a dataset that is built in, generated, merged or derived."""
    warnings: list[Notice]


class UploadOptions(ReadOptions):
    name: Name | None = None


class DatasetQuery(ListQuery):
    builtin: bool = False
    """Lists the built-in datasets instead of yours."""


class DatasetRowQuery(RowQuery):
    position: NewName | None = None
    """Adds a first field of this name, with each row's position in the dataset, from 0."""


class GenerateRequest(Recipe):
    model_config = ConfigDict(json_schema_extra={"examples": [{"kind": "moons", "n_rows": 300, "noise": 0.1}]})

    name: Name | None = None


class MergeRequest(Input):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"datasets": ["orders", "customers"], "how": "left", "on": ["customer"]}]}
    )

    name: Name | None = None
    datasets: list[str] = Field(min_length=2, max_length=100)
    how: How = "append"
    """`append` stacks the rows, matching columns by name. `inner` and `left` join from left to right."""
    on: list[str] | None = None
    """The key columns of a join."""


class DeriveRequest(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "steps": [
                        {"op": "filter", "column": "sepal_length", "is": ">", "value": 5},
                        {"op": "recode", "column": "species", "values": {"setosa": "setosa"}, "default": "other"},
                    ]
                }
            ]
        }
    )

    name: Name | None = None
    steps: list[Step] = Field(max_length=100)
    """Applied in order."""
