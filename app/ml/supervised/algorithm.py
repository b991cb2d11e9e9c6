"""The interface of a supervised algorithm: what it is fitted on, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field

from app.errors import InvalidInput, listed, shown
from app.messages import tr
from app.ml.arrays import Array, Matrix
from app.ml.features.encoder import Encoder
from app.ml.features.feature import Feature
from app.ml.features.fit import Scale, fit_encoder
from app.ml.features.reader import FeatureValues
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
    """The size and feature types of a table, by which `auto` chooses its trials."""

    n_rows: int
    features: Sequence[Feature]
    n_classes: int
    by_log_loss: bool = False
    """Whether trials are judged by log loss, under which one confident mistake outweighs many right answers."""
    time: Feature | None = None
    """The feature along which the rows are a series, if they are one."""
    is_positive: bool = False
    """Whether the target is a number above 0 in every row."""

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
    """Numbers, or indices into `classes`."""
    classes: Sequence[Scalar]
    """The classes among these rows. Empty for regression."""
    all_classes: Sequence[Scalar]
    rows: Array
    """Each example's index in the dataset."""
    feature_values: FeatureValues
    """The same rows before `encoder` made them into `x`."""
    encoder: Encoder
    scale: Scale | Literal["auto"]
    """The scaling that the request asks for."""
    seed: int
    threads: int
    max_bytes: int

    @property
    def label_counts(self) -> dict[str, int]:
        n_labelled = int((self.y >= 0).sum())
        return {"n_labelled": n_labelled, "n_unlabelled": len(self.y) - n_labelled}

    def take(self, indices: Array) -> Self:
        """Returns some of the examples, with the same encoder and classes."""
        feature_values = self.feature_values.take(indices)
        return replace(
            self, x=self.x[indices], y=self.y[indices], rows=self.rows[indices], feature_values=feature_values
        )

    def encoded_for(self, algorithm: Algorithm[Params], params: Params) -> Self:
        """Returns the same examples with an encoder that is fitted on them by another algorithm's recipe."""
        recipe = algorithm.recipe(params, self.scale, self.max_bytes)
        encoder = fit_encoder(self.encoder.features, self.feature_values, recipe)
        return replace(self, x=encoder.transform(self.feature_values), encoder=encoder)

    def arguments(self, params: Input, without: Sequence[str] = ()) -> dict[str, Any]:
        """Returns the parameters as scikit-learn takes them, with classes as indices."""
        arguments = params.model_dump(exclude=set(without))
        if isinstance(weights := arguments.get("class_weight"), dict):
            if unknown := weights.keys() - map(label_text, self.all_classes):
                detail = tr(
                    "`class_weight` names {unknown}, but the classes are {all_classes}.",
                    unknown=shown(min(unknown)),
                    all_classes=listed(self.all_classes),
                )
                raise InvalidInput(detail, pointer="/params/class_weight")
            arguments["class_weight"] = {at: weights.get(label_text(each), 1.0) for at, each in enumerate(self.classes)}
        return arguments

    def reference(self, estimator: Any) -> Callable[[Matrix], Array]:
        return estimator.predict_proba if self.classes else lambda x: estimator.predict(x)[:, None]


@dataclass(frozen=True)
class Fitted:
    frozen: FrozenEstimator
    params: Input
    """The parameters as they were used, with any default that had to adapt."""
    reference: Callable[[Matrix], Array]
    """The library's outputs for what `frozen.predict` takes. `frozen` must reproduce those that are not NaN."""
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
        """Returns the parameters that `auto` should try on such a table."""
        return []
