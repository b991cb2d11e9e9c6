"""A single decision tree."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.libraries import Deferred
from app.ml.algorithms._float32_trees import Float32View
from app.ml.algorithms._standard_target import StandardTarget
from app.ml.algorithms._tree_summary import shown_thresholds, tree_summary
from app.ml.arrays import Array, Matrix
from app.ml.frozen.trees import Nodes, Trees
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Supervised
from app.ml.supervised.importances import shares_by_feature
from app.ml.training.algorithm import Count, NonNegative, Params, Share
from app.schema import Input

tree = Deferred("sklearn.tree")

MaxFeatures = Annotated[
    Count | Share | Literal["sqrt", "log2"] | None,
    Field(description="How many columns each split may choose from: a count (1 is one), a share, or null for all."),
]
ClassCriterion = Literal["gini", "entropy", "log_loss"]
NumberCriterion = Literal["squared_error", "absolute_error", "poisson"]


class GrowthParams(Input):
    max_depth: Count | None = None
    """The most splits between the root and a leaf. Lower it against overfitting."""
    min_samples_split: Annotated[Count, Field(ge=2)] | Share = 2
    """The rows that a node needs to be split: a count or a share."""
    min_samples_leaf: Count | Annotated[float, Field(gt=0, lt=1)] = 1
    """The rows that each leaf must keep: a count or a share."""
    max_features: MaxFeatures = None
    max_leaf_nodes: Annotated[Count, Field(ge=2, le=10**6)] | None = None
    """The most leaves of a tree."""
    min_impurity_decrease: NonNegative = 0.0
    """A split must lower the impurity by at least this."""
    ccp_alpha: NonNegative = 0.0
    """Prunes the branches that gain less than this per leaf."""


class _TreeParams(GrowthParams):
    splitter: Literal["best", "random"] = "best"
    """Whether a split takes the best threshold, or the best of random ones."""


class TreeClassifierParams(_TreeParams):
    criterion: ClassCriterion = "gini"
    """The measure by which splits are chosen."""
    class_weight: ClassWeight = None


class TreeRegressorParams(_TreeParams):
    criterion: NumberCriterion = "squared_error"
    """The measure by which splits are chosen."""


class Growth:
    """Grows scikit-learn's trees on numbers that they can tell apart, and reads them back in the original ones."""

    def __init__(self, params: Input, examples: Examples) -> None:
        self._examples, self._arguments = examples, examples.arguments(params)
        self._view = Float32View(examples.x, examples.encoder.n_numeric)
        # The squared error is the difference of two large sums, and a node whose error is under 1e-16 counts as pure.
        is_faint = bool(examples.y.std() < 1e-5 * max(1, abs(examples.y.mean())))
        self._target = StandardTarget(examples.y, is_faint and self._arguments["criterion"] == "squared_error")
        for gain in ("min_impurity_decrease", "ccp_alpha"):
            self._arguments[gain] /= self._target.spread**2

    def fit(self, kind: Any, **options: Any) -> Any:
        estimator = kind(**self._arguments, **options, random_state=self._examples.seed)
        return estimator.fit(self._view.of(self._examples.x), self._target.values)

    def nodes(self, estimators: Sequence[Any]) -> list[Nodes]:
        found = self._view.nodes([each.tree_ for each in estimators])
        return [replace(each, values=self._target.restored(each.values)) for each in found]

    def impurities(self, estimator: Any) -> Array:
        return np.asarray(estimator.tree_.impurity * self._target.spread**2)

    def reference(self, estimator: Any) -> Callable[[Matrix], Array]:
        return lambda x: self._target.restored(self._examples.reference(estimator)(self._view.of(x)))


class _DecisionTree(Supervised[Params]):
    name = "decision_tree"
    needs_scaling = False
    seasons = "numbers"

    def fit(self, params: Params, examples: Examples) -> Fitted:
        kind = tree.DecisionTreeClassifier if examples.classes else tree.DecisionTreeRegressor
        growth = Growth(params, examples)
        estimator = growth.fit(kind)
        (nodes,) = growth.nodes([estimator])
        shown = shown_thresholds(nodes, examples.x, examples.encoder)

        def summary() -> dict[str, Any]:
            sizes, impurities = estimator.tree_.n_node_samples, growth.impurities(estimator)
            described = tree_summary(nodes, shown, sizes, impurities, examples.encoder, examples.classes)
            gains = shares_by_feature(examples.encoder, estimator.feature_importances_)
            return described | {"depth": int(estimator.get_depth()), "split_gains": gains}

        frozen = Trees.of([nodes], bias=0 * nodes.values[0], shown_thresholds=shown)
        return Fitted(frozen, params, growth.reference(estimator), summary)


class TreeClassifier(_DecisionTree[TreeClassifierParams]):
    """Yes-or-no questions that end in a class, readable as rules."""

    family = "classifier"
    params = TreeClassifierParams


class TreeRegressor(_DecisionTree[TreeRegressorParams]):
    """Yes-or-no questions that end in a number, readable as rules."""

    family = "regressor"
    params = TreeRegressorParams
