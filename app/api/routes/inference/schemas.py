"""The documents of the Open Inference Protocol. Clients write null for what they leave out."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.ml.training.request import Probability
from app.schema import Input, Level, Output, Scalar

Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
Size = Annotated[int, Field(ge=0, lt=2**63)]


class _ClientHints(Input):
    """What MLServer's and KServe's clients add. It changes nothing here."""

    content_type: Literal["np", "pd", "str", "datetime"] | None = None
    headers: dict[str, Any] | None = None


class InputTensorParameters(_ClientHints):
    binary_data_size: Size | None = None
    """The tensor's bytes follow the JSON, in place of `data`."""


class InputTensor(Input):
    name: str
    shape: Annotated[list[Size], Field(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: InputTensorParameters | None = None
    data: list[Any] | None = None
    """Row by row, flat or nested. Null is a missing value."""


class WantedTensorParameters(_ClientHints):
    binary_data: bool | None = None


class WantedTensor(Input):
    name: str
    parameters: WantedTensorParameters | None = None


class InferenceParameters(BaseModel):
    """The request's parameters. Any others that a client adds are ignored, with a warning."""

    model_config = Input.model_config | ConfigDict(extra="allow")

    binary_data_output: bool | None = None
    threshold: Probability | None = None
    """Overrides a two-class model's own."""
    interval: Level | None = None
    """For a regressor: adds the output `intervals`, whose ends hold this share of new rows."""


class InferenceRequest(Input):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"inputs": [{"name": "input", "shape": [1, 4], "datatype": "FP64", "data": [5.1, 3.5, 1.4, 0.2]}]}
            ]
        }
    )

    id: str | None = None
    inputs: Annotated[list[InputTensor], Field(min_length=1)]
    """One [rows, features] tensor, or one per column by name, of shape [rows] or [rows, 1]."""
    outputs: list[WantedTensor] | None = None
    parameters: InferenceParameters | None = None
    model_name: str | None = None
    """Some clients repeat the path here. The path decides."""
    model_version: str | None = None


class _Reply(Output):
    model_config = ConfigDict(json_schema_serialization_defaults_required=False)


class TensorMetadata(_Reply):
    name: str
    datatype: Datatype
    shape: list[int]
    parameters: dict[str, Scalar] | None = None


class OutputTensor(TensorMetadata):
    data: list[Scalar] | None = None


class InferenceReply(_Reply):
    model_name: str
    model_version: str
    """The id of the model that answered."""
    id: str | None = None
    parameters: dict[str, Scalar] | None = None
    """`warnings`, if there are any: a line each."""
    outputs: list[OutputTensor]


class ModelMetadata(Output):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(Output):
    name: str
    ready: bool


class ServerMetadata(Output):
    name: str
    version: str
    extensions: list[str]


class ServerHealth(Output):
    live: bool = True
    ready: bool = True
