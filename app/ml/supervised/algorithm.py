"""The interface of a supervised algorithm: what it is fitted on, and what it returns."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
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
from app.ml.supervised.request import Effort
from app.ml.supervised.splits import Splitter
from app.ml.training.algorithm import Algorithm, NonNegative, Params
from app.schema import Input, Notice, Scalar

_MOST_CLASSES_OF_COMPACT_TEXT = 30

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
    effort: Effort = "standard"
    time: Feature | None = None
    """The feature along which the rows are a series, if they are one."""
    is_positive: bool = False
    """Whether the target is a number above 0 in every row."""
    is_non_negative: bool = False
    is_skewed: bool = False
    """Whether the target is a number that is never negative, with a long tail of large values."""

    @property
    def bound(self) -> dict[str, Any]:
        """The parameter that keeps a regressor from predicting what the target never was."""
        return {"non_negative": True} if self.is_non_negative else {}

    @property
    def has_text(self) -> bool:
        return any(feature.type in ("text", "items") for feature in self.features)

    @property
    def suits_words_as_columns(self) -> bool:
        """Whether there is text, and so many classes that the compact encoding keeps too few of its words."""
        return self.has_text and self.n_classes > _MOST_CLASSES_OF_COMPACT_TEXT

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
    splitter: Splitter = field(default_factory=lambda: Splitter(0))
    """Makes folds of `rows` as the validation does."""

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

    def sample(self, most: int) -> Array:
        """Returns the indices of up to `most` examples in a random order, and of one of any class that those lack."""
        drawn = np.random.default_rng(self.seed).permutation(len(self.y))[:most]
        if len(drawn) == len(self.y) or not self.classes:
            return drawn
        return np.append(drawn, np.delete(np.unique(self.y, return_index=True)[1], np.unique(self.y[drawn])))

    def encoded_for(self, algorithm: "Supervised[Params]", params: Params) -> "Examples":
        """Returns the same examples with an encoder that is fitted on them for another algorithm."""
        recipe = algorithm.recipe(params, self.scale, self.max_bytes)
        encoder = fit_encoder(self.encoder.features, self.feature_values, recipe)
        return algorithm.prepared(replace(self, x=encoder.transform(self.feature_values), encoder=encoder))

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
    is_compact: ClassVar[bool] = False
    """Whether it takes the compact encoding, which the members of an ensemble share."""
    is_forecaster: ClassVar[bool] = False
    """Whether it goes on from where a series stands, so that `auto` prefers it unless another is steadily better."""

    @abstractmethod
    def fit(self, params: Params, examples: Examples) -> Fitted: ...

    def prepared(self, examples: Examples) -> Examples:
        """Returns what `fit` takes. An override may encode the examples anew, using their target."""
        return examples

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        """Returns the parameters that `auto` should try on such a table. Each starts a `path`."""
        return []

    def path(self, params: Params, examples: Examples, x: Matrix) -> Iterator[tuple[Params, Array]]:
        """Yields ever more flexible variants of the parameters, each with its outputs for `x`.

        `auto` follows the path in all folds at once, and leaves it when the held-out loss stops falling.
        """
        yield params, self.fit(params, examples).frozen.predict(x)

    def for_more_rows(self, params: Params, ratio: float) -> Params:
        """Adapts parameters that were chosen in a fold to `ratio` times as many rows."""
        return params
