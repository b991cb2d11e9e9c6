"""What an algorithm declares, what it is given to learn from, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from app.errors import InvalidInput, listed, shown
from app.ml.distances import Metric, Space
from app.ml.encoder import Encoder
from app.ml.features import Feature
from app.ml.frozen.base import Form
from app.ml.metrics import label_text
from app.ml.preprocess import Recipe, Scale
from app.ml.stored import Array, Matrix
from app.schema import Input, Notice, Scalar

Params = TypeVar("Params", bound=Input)

Count = Annotated[int, Field(ge=1, le=10**9)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(gt=0, le=1)]
ClassWeight = Annotated[
    Literal["balanced"] | dict[str, NonNegative] | None,
    Field(description='"balanced", or a weight for some of the classes, like {"Yes": 3}.'),
]


class DistanceParams(Input):
    metric: Metric = "minkowski"
    """`haversine` takes latitude and longitude in degrees, and measures kilometres."""
    p: float = Field(2, ge=1, le=20)
    """The power of `minkowski`: 1 is Manhattan and 2 is Euclidean. The other metrics ignore it."""

    @property
    def space(self) -> Space:
        return Space(metric=self.metric, p=self.p)


class Algorithm(ABC, Generic[Params]):
    """Its docstring is its description for users."""

    family: ClassVar[str]
    name: ClassVar[str]
    params: type[Params]
    takes_sparse: ClassVar[bool] = True
    most_terms: ClassVar[int] = 20_000
    """Of each text feature."""
    needs_scaling: ClassVar[bool] = True

    @property
    def description(self) -> str:
        return " ".join(next(kind.__doc__ for kind in type(self).__mro__ if kind.__doc__).split())

    def recipe(self, params: Params, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        metric = params.metric if isinstance(params, DistanceParams) else None
        if scale == "auto":
            scale = "standard" if self.needs_scaling and metric not in ("cosine", "haversine") else "none"
        if metric == "haversine" and scale != "none":
            raise InvalidInput("haversine needs degrees, so they cannot be scaled.", pointer="/preprocess/scale")
        return Recipe(scale, self.takes_sparse, self.most_terms, max_bytes)


@dataclass(frozen=True)
class Shape:
    """What `auto` knows of a table."""

    n_rows: int
    features: Sequence[Feature]
    n_classes: int

    @property
    def has_text(self) -> bool:
        return any(feature.type in ("text", "items") for feature in self.features)

    @property
    def is_only_text(self) -> bool:
        return all(feature.type in ("text", "items") for feature in self.features)

    @property
    def cells(self) -> int:
        return self.n_rows * sum(min(len(feature.levels), 100) or 1 for feature in self.features)


@dataclass(frozen=True)
class Examples:
    x: Matrix
    y: Array
    """Numbers, or places in `classes`."""
    classes: Sequence[Scalar]
    """Those among these rows. Empty for regression."""
    all_classes: Sequence[Scalar]
    rows: Array
    """Each example's index in the dataset."""
    encoder: Encoder
    seed: int
    threads: int
    max_bytes: int

    @property
    def label_counts(self) -> dict[str, int]:
        n_labelled = int((self.y >= 0).sum())
        return {"n_labelled": n_labelled, "n_unlabelled": len(self.y) - n_labelled}

    def arguments(self, params: Input, without: Sequence[str] = ()) -> dict[str, Any]:
        """The parameters as scikit-learn takes them, which knows the classes by their places."""
        arguments = params.model_dump(exclude=set(without))
        if isinstance(weights := arguments.get("class_weight"), dict):
            if unknown := weights.keys() - map(label_text, self.all_classes):
                detail = f"`class_weight` names {shown(min(unknown))}, but the classes are {listed(self.all_classes)}."
                raise InvalidInput(detail, pointer="/params/class_weight")
            arguments["class_weight"] = {at: weights.get(label_text(each), 1.0) for at, each in enumerate(self.classes)}
        return arguments

    def reference(self, estimator: Any) -> Callable[[Matrix], Array]:
        return estimator.predict_proba if self.classes else lambda x: estimator.predict(x)[:, None]


@dataclass(frozen=True)
class Fitted:
    form: Form
    params: Input
    """As they were used, with any default that had to adapt."""
    reference: Callable[[Matrix], Array]
    """The library's own answers, which the form must reproduce. NaN where the two may differ."""
    summary: Callable[[], dict[str, Any]] = dict
    """Called for the served model only."""
    warnings: list[Notice] = field(default_factory=list)


class Supervised(Algorithm[Params]):
    learns_from_unlabelled: ClassVar[bool] = False
    complexity: ClassVar[int] = 9
    """Among equally good trials, `auto` takes the lowest."""

    @abstractmethod
    def fit(self, params: Params, examples: Examples) -> Fitted: ...

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        """The parameters that `auto` should try on such a table."""
        return []


def at_most(params: Params, name: str, most: int, because: str) -> Params:
    """A default that cannot work on a small table adapts. A value that the user gave is refused."""
    if (value := getattr(params, name)) <= most:
        return params
    if name in params.model_fields_set:
        raise InvalidInput(f"`{name}` is {value}, but can be {most} at most: {because}.", pointer=f"/params/{name}")
    return params.model_copy(update={name: most})


def unless_converged(n_iter: int, max_iter: int) -> list[Notice]:
    detail = f"The solver stopped at max_iter ({max_iter:,}) before it converged. A higher one may fit better."
    return [Notice(code="not_converged", detail=detail)] if n_iter >= max_iter else []
