"""Histogram gradient boosting."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import Field, model_validator

from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array
from app.ml.features.encoder import MOST_CODES
from app.ml.features.fit import Recipe, Scale
from app.ml.frozen.base import Link, link_for
from app.ml.frozen.trees import Nodes, Trees
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Supervised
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
    """The most leaves of a tree."""
    max_depth: Count | None = None
    """The most levels of splits in a tree."""
    min_samples_leaf: Count = 20
    """The fewest rows in a leaf. If left out and there are under 40 rows, an eighth of them."""
    l2_regularization: NonNegative = 0.0
    """The L2 penalty on the values of leaves."""
    max_features: Share = 1.0
    """The share of the columns that each split may choose from."""
    max_bins: int = Field(255, ge=2, le=255)
    """The most bins that a number feature is cut into."""
    early_stopping: Literal["auto"] | bool = "auto"
    """`auto` stops early on more than 10,000 rows."""
    categories: Literal["native", "one_hot"] = "native"
    """`native` splits a category into any two sets of levels. If left out and there are under 40 rows, `one_hot`."""


class BoostingClassifierParams(_BoostingParams):
    class_weight: ClassWeight = None


class BoostingRegressorParams(_BoostingParams):
    loss: Literal["squared_error", "absolute_error", "poisson", "gamma", "quantile"] = "squared_error"
    """The loss to minimise."""
    quantile: float | None = Field(None, gt=0, lt=1)
    """The quantile to predict, with the loss `quantile`."""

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

    def recipe(self, params: Params, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        most_codes = params.max_bins if params.categories == "native" else 0
        # scikit-learn's native splits ignore a level with under 10 rows.
        from_rows = 0 if "categories" in params.model_fields_set else _SMALL_TABLE_ROWS
        return replace(super().recipe(params, scale, max_bytes), most_codes=most_codes, codes_from_rows=from_rows)

    def fit(self, params: Params, examples: Examples) -> Fitted:
        params, columns = _adapted(params, examples), _Columns(examples)
        kind = ensemble.HistGradientBoostingClassifier if examples.classes else ensemble.HistGradientBoostingRegressor
        arguments = examples.arguments(params, without=["categories"]) | {"categorical_features": columns.is_category}
        estimator = kind(**arguments, random_state=examples.seed).fit(columns.for_library(examples.x), examples.y)
        trees = [tree for one_round in estimator._predictors for tree in one_round]
        link: Link = "exp" if estimator.loss in ("poisson", "gamma") else link_for(len(examples.classes))
        frozen = Trees.of(list(map(columns.nodes, trees)), bias=estimator._baseline_prediction.ravel(), link=link)
        predict = examples.reference(estimator)

        def summary() -> dict[str, Any]:
            splits = np.concatenate([tree.nodes[tree.nodes["is_leaf"] == 0] for tree in trees])
            gains = np.bincount(columns.order[splits["feature_idx"]], splits["gain"], examples.encoder.width)
            return {"split_gains": shares_by_feature(examples.encoder, gains), "n_iter": int(estimator.n_iter_)}

        return Fitted(frozen, params, lambda x: predict(columns.for_library(x)), summary)


def _adapted(params: Params, examples: Examples) -> Params:
    changes: dict[str, Any] = {} if examples.encoder.has_codes else {"categories": "one_hot"}
    if len(examples.y) < _SMALL_TABLE_ROWS and "min_samples_leaf" not in params.model_fields_set:
        changes["min_samples_leaf"] = max(1, len(examples.y) // 8)
    # Early stopping holds out a stratified share, which a class with one row does not allow.
    if params.early_stopping == "auto" and examples.classes and np.bincount(examples.y).min() < 2:
        changes["early_stopping"] = False
    return params.model_copy(update=changes)


class _Columns:
    """Translates between the matrix and scikit-learn, which puts categories first and numbers their levels anew."""

    def __init__(self, examples: Examples) -> None:
        self.is_category = (examples.encoder.n_codes > 0) & examples.x.any(axis=0)
        self.order = np.argsort(~self.is_category, kind="stable")
        # For each of its columns and each code, scikit-learn's number, or -1 if it takes the code for missing.
        self._numbers = np.full((self.is_category.sum(), MOST_CODES), -1)
        for numbers, column in zip(self._numbers, self.order, strict=False):
            codes = np.flatnonzero(np.bincount(examples.x[:, column].astype(np.intp))[1:]) + 1
            numbers[codes] = np.arange(len(codes))

    def for_library(self, x: Array) -> Array:
        return np.where(self.is_category & (x == 0), np.nan, x) if self.is_category.any() else x

    def nodes(self, tree: Any) -> Nodes:
        nodes = tree.nodes
        is_leaf, columns, values = nodes["is_leaf"] == 1, self.order[nodes["feature_idx"]], nodes["value"][:, None]
        plain = Nodes(is_leaf, columns, nodes["num_threshold"], nodes["left"], nodes["right"], values)
        if not (is_categorical := (nodes["is_categorical"] == 1) & ~is_leaf).any():
            return plain
        splits, right_codes = nodes[is_categorical], np.zeros((len(nodes), MOST_CODES), bool)
        numbers = self._numbers[splits["feature_idx"]]
        is_left = tree.raw_left_cat_bitsets[splits["bitset_idx"][:, None], numbers // 32] >> (numbers % 32) & 1
        right_codes[is_categorical] = np.where(numbers < 0, splits["missing_go_to_left"][:, None], is_left) == 0
        return replace(plain, is_categorical=is_categorical, right_codes=right_codes)


class BoostingClassifier(_Boosting[BoostingClassifierParams]):
    """Small trees, each correcting those before it. Often the most accurate on large tables."""

    family = "classifier"
    params = BoostingClassifierParams


class BoostingRegressor(_Boosting[BoostingRegressorParams]):
    """Small trees, each correcting those before it. Often the most accurate on large tables."""

    family = "regressor"
    params = BoostingRegressorParams
