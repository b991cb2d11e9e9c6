"""What a family of models must offer: its request, quick checks, a training, and its frozen model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BeforeValidator, Discriminator, Field, TypeAdapter, create_model
from pydantic_core import PydanticCustomError

from app.errors import InvalidInput, shown, suggestion
from app.limits import Limits
from app.ml.algorithms import algorithms_of
from app.ml.algorithms.base import Algorithm
from app.ml.description import Description, Progress
from app.ml.model import FrozenModel
from app.ml.requests import TrainingRequest
from app.ml.stored import Array
from app.tables.table import Table

Request = TypeVar("Request", bound=TrainingRequest)


@dataclass(frozen=True)
class Trained:
    model: FrozenModel
    verify: Callable[[Any], None]
    """Is given the model after saving and loading, and raises if its answers are not the library's."""


class Family(ABC, Generic[Request]):
    name: ClassVar[str]
    default_algorithm: ClassVar[str]
    model: ClassVar[type[FrozenModel]]
    request: type[Request]

    @abstractmethod
    def plan(self, request: Request, table: Table, limits: Limits) -> Description:
        """Refuses what can be refused before any fit, and describes the model as far as it is known."""

    @abstractmethod
    def train(self, request: Request, table: Table, limits: Limits, report: Callable[[Progress], None]) -> Trained:
        """Runs in a worker. The model's description is complete but for `status` and `dataset`."""

    @cached_property
    def algorithms(self) -> dict[str, Algorithm[Any]]:
        found = algorithms_of(self.name)
        return {self.default_algorithm: found[self.default_algorithm]} | found

    @cached_property
    def request_type(self) -> Any:
        """The request with `params` typed by `algorithm`."""
        variants = [self._request_for(algorithm) for algorithm in self.algorithms.values()]
        union = Annotated[reduce(or_, variants), Discriminator("algorithm")] if variants[1:] else variants[0]
        return Annotated[union, BeforeValidator(self._with_algorithm)]

    @cached_property
    def requests(self) -> TypeAdapter[Request]:
        return TypeAdapter(self.request_type)

    def _request_for(self, algorithm: Algorithm[Any]) -> Any:
        name: Any = Literal[algorithm.name]
        return create_model(
            f"{algorithm.name}_{self.name}_request".title().replace("_", ""),
            __base__=self.request,
            __doc__=algorithm.description,
            algorithm=(name, algorithm.name if algorithm.name == self.default_algorithm else ...),
            params=(algorithm.params, Field(default_factory=algorithm.params)),
        )

    def _with_algorithm(self, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = given.get("algorithm", self.default_algorithm)
        if not isinstance(name, str) or name not in self.algorithms:
            message = f"Unknown algorithm {shown(name)}. {suggestion(str(name), self.algorithms)}"
            raise PydanticCustomError("unknown_algorithm", "{message}", {"field": "algorithm", "message": message})
        return given | {"algorithm": name}


def how_trained(request: TrainingRequest) -> dict[str, Any]:
    """What is needed to repeat a training on another dataset."""
    return request.model_dump(exclude_unset=True, exclude={"name", "dataset"})


def require_agreement(frozen: Array, library: Array, spread: float = 1.0) -> None:
    """A frozen model that differs from its estimator is never served. NaN in `library` marks a row as exempt."""
    if (abs(frozen - library) > 1e-6 * spread + 1e-9 * abs(library)).any():
        raise InvalidInput(
            "The fit is numerically unstable: its stored form does not give the estimator's answers. "
            "Scale the features, or choose milder parameters.",
            code="unstable_fit",
        )
