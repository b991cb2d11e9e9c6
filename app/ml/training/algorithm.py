"""The base class of algorithms, and the parameter types that they share."""

from abc import ABC
from typing import Annotated, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from app.errors import InvalidInput
from app.messages import Message, tr
from app.ml.features.dates import Seasons
from app.ml.features.fit import Recipe, Scale
from app.ml.geometry.distances import Metric, Space
from app.schema import Input, Notice

Params = TypeVar("Params", bound=Input)

Count = Annotated[int, Field(ge=1, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]


class DistanceParams(Input):
    metric: Metric = "minkowski"
    """`haversine` takes latitude and longitude in degrees, and measures kilometres."""
    p: float = Field(2, ge=1, le=20)
    """The power of `minkowski`: 1 is Manhattan and 2 is Euclidean. The other metrics ignore it."""

    @property
    def space(self) -> Space:
        return Space(metric=self.metric, p=self.p)


class Algorithm(ABC, Generic[Params]):
    """The base class of algorithms. A subclass's docstring is its description for users."""

    family: ClassVar[str]
    name: ClassVar[str]
    params: type[Params]
    takes_sparse: ClassVar[bool] = True
    most_terms: ClassVar[int] = 20_000
    """The most terms that are kept of each text feature."""
    needs_scaling: ClassVar[bool] = True
    seasons: ClassVar[Seasons] = "circles"

    @property
    def description(self) -> str:
        return " ".join(next(kind.__doc__ for kind in type(self).__mro__ if kind.__doc__).split())

    def recipe(self, params: Params, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        metric = params.metric if isinstance(params, DistanceParams) else None
        if scale == "auto":
            scale = "standard" if self.needs_scaling and metric not in ("cosine", "haversine") else "none"
        if metric == "haversine" and scale != "none":
            raise InvalidInput(tr("haversine needs degrees, so they cannot be scaled."), pointer="/preprocess/scale")
        return Recipe(scale, self.takes_sparse, self.most_terms, max_bytes, self.seasons)


def at_most(params: Params, name: str, most: int, because: Message) -> Params:
    """Lowers a parameter's default to `most`. A higher value that the user gave is refused."""
    if (value := getattr(params, name)) <= most:
        return params
    if name in params.model_fields_set:
        raise InvalidInput(
            tr(
                "`{name}` is {value}, but can be {most} at most: {because}.",
                name=name,
                value=value,
                most=most,
                because=because,
            ),
            pointer=f"/params/{name}",
        )
    return params.model_copy(update={name: most})


def convergence_warnings(n_iter: int, max_iter: int) -> list[Notice]:
    detail = tr(
        "The solver stopped at max_iter ({max_iter:,}) before it converged. A higher one may fit better.",
        max_iter=max_iter,
    )
    return [Notice(code="not_converged", detail=detail)] if n_iter >= max_iter else []
