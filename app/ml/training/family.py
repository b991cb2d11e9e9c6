"""The base class of model families: a request, quick checks, a training, and a frozen model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from pydantic import TypeAdapter

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.description import Description, Progress
from app.ml.model import FrozenModel
from app.ml.training.algorithm import Algorithm
from app.ml.training.request import TrainingRequest
from app.ml.training.typed_params import typed_by_algorithm
from app.tables.table import Table

Request = TypeVar("Request", bound=TrainingRequest)


@dataclass(frozen=True)
class Trained:
    model: FrozenModel
    verify: Callable[[Any], None]
    """Takes the model after saving and loading, and raises if its outputs differ from the library's."""
    reason_to_keep: Callable[[Any], Message | None] = lambda old: None
    """Takes the model that this one is to replace, and returns why that should keep its name, if it should."""


class Family(ABC, Generic[Request]):
    """Declares a family once. Its routes, their access rules, its pictures and the console's forms follow from this."""

    name: ClassVar[str]
    purpose: ClassVar[Message]
    """What it is for, in a few words."""
    verb: ClassVar[str] = "predict"
    """The last part of the route that uses a model."""
    has_target: ClassVar[bool] = False
    """Whether it learns a column, and so can be evaluated on labelled rows."""
    pictures: ClassVar[tuple[str, ...]] = ()
    """The groups of pictures that are drawn of its models, by their names in `services/plots/of_models.py`."""
    allows_predict_key: ClassVar[bool] = False
    """Whether the predict key may call `verb`, and read a model's schema."""
    default_algorithm: ClassVar[str]
    model: ClassVar[type[FrozenModel]]
    request: type[Request]
    algorithms: Mapping[str, Algorithm[Any]]
    """By name, the default first. A subclass narrows the type to the class that its algorithms derive from."""

    def __init__(self, algorithms: dict[str, Algorithm[Any]]) -> None:
        self.algorithms = {self.default_algorithm: algorithms[self.default_algorithm]} | algorithms

    @abstractmethod
    def plan(self, request: Request, table: Table, limits: Limits) -> Description:
        """Describes the model as far as it is known before fitting, and refuses a request that cannot work."""

    @abstractmethod
    def train(self, request: Request, table: Table, limits: Limits, report: Callable[[Progress], None]) -> Trained:
        """Trains a model, in a worker. Its description is complete except for `status` and `dataset`."""

    def repeating(self, request: Request, old: FrozenModel, table: Table) -> Request:
        """Returns a retraining's request, with any default that must stay as it was for the old model."""
        return request

    @cached_property
    def request_type(self) -> Any:
        """The request with `params` typed by `algorithm`."""
        return typed_by_algorithm(self.request, self.algorithms, self.default_algorithm, f"{self.name}_request")

    @cached_property
    def requests(self) -> TypeAdapter[Request]:
        return TypeAdapter(self.request_type)


def how_trained(request: TrainingRequest) -> dict[str, Any]:
    """Returns the options that are needed to repeat a training on another dataset."""
    return request.model_dump(exclude_unset=True, exclude={"name", "dataset"})


def require_agreement(frozen: Array, library: Array, spread: float = 1.0) -> None:
    """Refuses a frozen model that differs from the library's outputs. NaN in `library` exempts a row."""
    if (abs(frozen - library) > 1e-6 * spread + 1e-9 * abs(library)).any():
        raise InvalidInput(
            tr(
                "The fit is numerically unstable: the stored model does not give the estimator's predictions. "
                "Scale the features, or choose milder parameters."
            ),
            code="unstable_fit",
        )
