"""A single decision tree."""

from typing import Annotated, Any, Literal

from pydantic import Field
from sklearn import tree

from app.ml.algorithms.base import ClassWeight, Count, Examples, Fitted, NonNegative, Params, Share, Supervised
from app.ml.explain import shares_by_feature
from app.ml.float32_trees import Float32View
from app.ml.frozen.trees import Trees
from app.ml.tree_summary import shown_thresholds, tree_summary
from app.schema import Input

MaxFeatures = Annotated[
    Count | Share | Literal["sqrt", "log2"] | None,
    Field(description="How many columns each split may choose from: a count, a share, or null for all."),
]
ClassCriterion = Literal["gini", "entropy", "log_loss"]
NumberCriterion = Literal["squared_error", "absolute_error", "poisson"]


class GrowthParams(Input):
    max_depth: Count | None = None
    min_samples_split: Annotated[Count, Field(ge=2)] | Share = 2
    min_samples_leaf: Count | Annotated[float, Field(gt=0, lt=1)] = 1
    max_features: MaxFeatures = None
    max_leaf_nodes: Annotated[Count, Field(ge=2, le=10**6)] | None = None
    min_impurity_decrease: NonNegative = 0.0
    ccp_alpha: NonNegative = 0.0
    """Prunes the branches that gain less than this per leaf."""


class TreeClassifierParams(GrowthParams):
    criterion: ClassCriterion = "gini"
    class_weight: ClassWeight = None


class TreeRegressorParams(GrowthParams):
    criterion: NumberCriterion = "squared_error"


class _DecisionTree(Supervised[Params]):
    name = "decision_tree"
    needs_scaling = False

    def fit(self, params: Params, examples: Examples) -> Fitted:
        kind = tree.DecisionTreeClassifier if examples.classes else tree.DecisionTreeRegressor
        view = Float32View(examples.x, examples.encoder.n_numeric)
        estimator = kind(**examples.arguments(params), random_state=examples.seed).fit(view.of(examples.x), examples.y)
        (nodes,) = view.nodes([estimator.tree_])
        shown = shown_thresholds(nodes, examples.x, examples.encoder)
        form = Trees.of([nodes], bias=0 * nodes.values[0], shown_thresholds=shown)

        def summary() -> dict[str, Any]:
            importances = shares_by_feature(examples.encoder, estimator.feature_importances_)
            return tree_summary(estimator.tree_, shown, examples.encoder, examples.classes) | {
                "importances": importances
            }

        return Fitted(form, params, lambda x: examples.reference(estimator)(view.of(x)), summary)


class TreeClassifier(_DecisionTree[TreeClassifierParams]):
    """Yes-or-no questions that end in a class, readable as rules."""

    family = "classifier"
    params = TreeClassifierParams


class TreeRegressor(_DecisionTree[TreeRegressorParams]):
    """Yes-or-no questions that end in a number, readable as rules."""

    family = "regressor"
    params = TreeRegressorParams
