"""Histogram gradient boosting."""

from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from app.libraries import Deferred
from app.messages import tr
from app.ml.frozen.base import Link, link_for
from app.ml.frozen.trees import Nodes, Trees
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Shape, Supervised
from app.ml.supervised.importances import shares_by_feature
from app.ml.training.algorithm import Count, NonNegative, Positive, Share
from app.schema import Input

ensemble = Deferred("sklearn.ensemble")

_SMALL_TABLE_ROWS = 40


class _BoostingParams(Input):
    learning_rate: Positive = 0.1
    """How much each tree counts. A lower one needs more rounds."""
    max_iter: Annotated[Count, Field(le=100_000)] = 100
    """The number of rounds, each adding a tree (per class, with more than two)."""
    max_leaf_nodes: Annotated[Count, Field(ge=2)] | None = 31
    max_depth: Count | None = None
    min_samples_leaf: Count = 20
    """The fewest rows in a leaf. If left out and there are under 40 rows, an eighth of them."""
    l2_regularization: NonNegative = 0.0
    max_features: Share = 1.0
    max_bins: int = Field(255, ge=2, le=255)
    early_stopping: Literal["auto"] | bool = "auto"
    """`auto` stops early on more than 10,000 rows."""


class BoostingClassifierParams(_BoostingParams):
    class_weight: ClassWeight = None


class BoostingRegressorParams(_BoostingParams):
    loss: Literal["squared_error", "absolute_error", "poisson", "gamma", "quantile"] = "squared_error"
    quantile: float | None = Field(None, gt=0, lt=1)

    @model_validator(mode="after")
    def _quantile_with_its_loss(self) -> Self:
        if (self.loss == "quantile") != (self.quantile is not None):
            raise ValueError(tr("`quantile` and the loss 'quantile' go together"))
        return self


Params = TypeVar("Params", bound=_BoostingParams)


class _Boosting(Supervised[Params]):
    name = "gradient_boosting"
    needs_scaling = False
    seasons = "numbers"
    takes_sparse = False
    most_terms = 500
    complexity = 4

    def fit(self, params: Params, examples: Examples) -> Fitted:
        params = _adapted(params, examples)
        kind = ensemble.HistGradientBoostingClassifier if examples.classes else ensemble.HistGradientBoostingRegressor
        estimator = kind(**examples.arguments(params), random_state=examples.seed).fit(examples.x, examples.y)
        trees = [tree.nodes for one_round in estimator._predictors for tree in one_round]
        link: Link = "exp" if estimator.loss in ("poisson", "gamma") else link_for(len(examples.classes))
        frozen = Trees.of([_nodes(tree) for tree in trees], bias=estimator._baseline_prediction.ravel(), link=link)

        def summary() -> dict[str, Any]:
            splits = np.concatenate([tree[tree["is_leaf"] == 0] for tree in trees])
            gains = np.bincount(splits["feature_idx"], splits["gain"], examples.encoder.width)
            return {"split_gains": shares_by_feature(examples.encoder, gains), "n_iter": int(estimator.n_iter_)}

        return Fitted(frozen, params, examples.reference(estimator), summary)

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        """Skips tables of a few hundred rows, where it is slow in nested folds and no better than a forest."""
        suits = shape.n_rows > 500 and shape.n_classes <= 30 and not shape.is_only_text
        if not suits or (shape.has_text and shape.n_rows > 200_000):
            return []
        if not shape.by_log_loss:
            return [{}]
        # On a few thousand rows the default trees are overconfident.
        mild = {"max_leaf_nodes": 8, "max_iter": 60, "l2_regularization": 1.0}
        return [mild] if shape.n_rows <= 2_000 else [mild, {}]


def _adapted(params: Params, examples: Examples) -> Params:
    changes: dict[str, Any] = {}
    if len(examples.y) < _SMALL_TABLE_ROWS and "min_samples_leaf" not in params.model_fields_set:
        changes["min_samples_leaf"] = max(1, len(examples.y) // 8)
    # Early stopping holds out a stratified share, which a class with one row does not allow.
    if params.early_stopping == "auto" and examples.classes and np.bincount(examples.y).min() < 2:
        changes["early_stopping"] = False
    return params.model_copy(update=changes)


def _nodes(tree: Any) -> Nodes:
    is_leaf, values = tree["is_leaf"] == 1, tree["value"][:, None]
    return Nodes(is_leaf, tree["feature_idx"], tree["num_threshold"], tree["left"], tree["right"], values)


class BoostingClassifier(_Boosting[BoostingClassifierParams]):
    """Small trees, each correcting those before it. Often the most accurate on large tables."""

    family = "classifier"
    params = BoostingClassifierParams


class BoostingRegressor(_Boosting[BoostingRegressorParams]):
    """Small trees, each correcting those before it. Often the most accurate on large tables."""

    family = "regressor"
    params = BoostingRegressorParams
