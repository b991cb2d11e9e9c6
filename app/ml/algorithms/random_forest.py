"""Random forests."""

from typing import Annotated, Literal

from pydantic import Field

from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms.decision_tree import ClassCriterion, Growth, GrowthParams, MaxFeatures, NumberCriterion
from app.ml.frozen.trees import Trees
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Supervised
from app.ml.supervised.importances import shares_by_feature
from app.ml.training.algorithm import Count, Params, Share, at_most

ensemble = Deferred("sklearn.ensemble")


class _ForestParams(GrowthParams):
    n_estimators: Annotated[Count, Field(le=10_000)] = 100
    """The number of trees."""
    bootstrap: bool = True
    """Whether a tree's rows are drawn with replacement."""
    max_samples: Count | Share | None = None
    """The rows that each tree draws: a count, a share, or null for as many as there are."""


class ForestClassifierParams(_ForestParams):
    criterion: ClassCriterion = "gini"
    """The measure by which splits are chosen."""
    max_features: MaxFeatures = "sqrt"
    class_weight: ClassWeight | Literal["balanced_subsample"] = None
    """`balanced`, `balanced_subsample`, or a weight for some of the classes."""


class ForestRegressorParams(_ForestParams):
    criterion: NumberCriterion = "squared_error"
    """The measure by which splits are chosen."""


class _Forest(Supervised[Params]):
    name = "random_forest"
    needs_scaling = False
    seasons = "numbers"

    def fit(self, params: Params, examples: Examples) -> Fitted:
        kind = ensemble.RandomForestClassifier if examples.classes else ensemble.RandomForestRegressor
        if isinstance(getattr(params, "max_samples", None), int):
            params = at_most(params, "max_samples", len(examples.y), tr("a tree draws from the rows of its fit"))
        growth = Growth(params, examples)
        forest = growth.fit(kind, n_jobs=examples.threads)
        nodes = growth.nodes(forest.estimators_)
        forest.n_jobs = 1
        return Fitted(
            Trees.of(nodes, bias=0 * nodes[0].values[0], divisor=len(nodes)),
            params,
            growth.reference(forest),
            lambda: {"split_gains": shares_by_feature(examples.encoder, forest.feature_importances_)},
        )


class ForestClassifier(_Forest[ForestClassifierParams]):
    """The average vote of many trees, each grown on a random draw of rows and columns."""

    family = "classifier"
    params = ForestClassifierParams


class ForestRegressor(_Forest[ForestRegressorParams]):
    """The average of many trees, each grown on a random draw of rows."""

    family = "regressor"
    params = ForestRegressorParams
