"""The interface of a supervised algorithm: what it is fitted on, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from app.errors import InvalidInput, listed, shown
from app.ml.arrays import Array, Matrix
from app.ml.features.encoder import Encoder
from app.ml.features.feature import Feature
from app.ml.frozen.base import FrozenEstimator
from app.ml.metrics import label_text
from app.ml.training.algorithm import Algorithm, NonNegative, Params
from app.schema import Input, Notice, Scalar

ClassWeight = Annotated[
    Literal["balanced"] | dict[str, NonNegative] | None,
    Field(description='"balanced", or a weight for some of the classes, like {"Yes": 3}.'),
]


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
    form: FrozenEstimator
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
