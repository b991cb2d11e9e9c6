"""Random forests."""

from typing import Annotated, Any, Literal

from pydantic import Field

from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms.decision_tree import ClassCriterion, Growth, GrowthParams, MaxFeatures, NumberCriterion
from app.ml.frozen.trees import Trees
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Shape, Supervised
from app.ml.supervised.importances import shares_by_feature
from app.ml.training.algorithm import Count, Params, Share, at_most

ensemble = Deferred("sklearn.ensemble")

_AUTO_ROWS = range(10, 50_001)


class _ForestParams(GrowthParams):
    n_estimators: Annotated[Count, Field(le=10_000)] = 100
    """The number of trees."""
    bootstrap: bool = True
    max_samples: Count | Share | None = None
    """The rows that each tree draws: a count, a share, or null for as many as there are."""


class ForestClassifierParams(_ForestParams):
    criterion: ClassCriterion = "gini"
    max_features: MaxFeatures = "sqrt"
    class_weight: ClassWeight | Literal["balanced_subsample"] = None


class ForestRegressorParams(_ForestParams):
    criterion: NumberCriterion = "squared_error"


class _Forest(Supervised[Params]):
    name = "random_forest"
    needs_scaling = False
    seasons = "numbers"
    complexity = 5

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

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        if shape.n_rows not in _AUTO_ROWS or shape.is_only_text or (shape.has_text and shape.n_rows > 2_000):
            return []
        # A regression forest weighs every column at every split, which only a small table can afford.
        is_wide = not shape.n_classes and (shape.has_text or shape.cells > 20_000)
        # Nested folds fit it 30 times, and on few rows the second 50 trees add little but their overhead.
        trial: dict[str, Any] = {"n_estimators": 50} if shape.n_rows <= 500 else {}
        if shape.by_log_loss and shape.n_rows >= 100:
            # Leaves of one row make all trees agree too often.
            trial["min_samples_leaf"] = 3
        return [trial | {"max_features": "sqrt"} if is_wide else trial]


class ForestClassifier(_Forest[ForestClassifierParams]):
    """The average vote of many trees, each grown on a random draw of rows and columns."""

    family = "classifier"
    params = ForestClassifierParams


class ForestRegressor(_Forest[ForestRegressorParams]):
    """The average of many trees, each grown on a random draw of rows."""

    family = "regressor"
    params = ForestRegressorParams
