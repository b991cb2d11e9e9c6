"""Gradient boosting in which each tree sees a random draw of the rows, the columns and the cuts."""

from collections.abc import Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.messages import tr
from app.ml.algorithms import _growing
from app.ml.algorithms._compact import Compact, ForClasses, ForNumbers, link_of, sharpness_of
from app.ml.algorithms._growing import MISSING_BIN, N_BINS, Binned, Grown, Rules
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.features.encoder import MISSING_NUMBER
from app.ml.frozen.base import linked
from app.ml.frozen.tree_walks import LEAF
from app.ml.frozen.trees import ABOVE_ALL, Nodes, Trees
from app.ml.supervised.algorithm import Examples, Fitted, Shape
from app.ml.training.algorithm import Count, NonNegative, Share
from app.schema import Input

_ROWS_FOR_EDGES = 50_000
_ROWS_OF_A_TREE = 100_000
_FIRST_STAGE, _STAGE_GROWTH = 0.5, 1.3
"""Where `path` first stops, in rounds times the learning rate, and how much further each time."""
_ROUNDS_BY_ROWS = 0.3
"""The power of the number of rows with which the best number of rounds grows."""
_MOST_GROWTH = 1.25
_FEW_CLASSES, _MANY_CLASSES, _SHALLOW_FROM_CLASSES = 10, 30, 100
_MOST_SCORES = 3_000_000
"""Rows times classes, on which `auto` still boosts with many classes."""
_LARGE_FROM_ROWS = 30_000
_COLUMNS_OF_A_LEVEL = 30


class _RandomBoostingParams(Input):
    learning_rate: Share = 0.08
    """How much each tree counts. A lower one needs more rounds."""
    max_iter: Annotated[Count, Field(le=10_000)] = 200
    """The number of rounds, each adding one tree."""
    max_depth: int = Field(6, ge=1, le=8)
    """The most levels of splits in a tree."""
    symmetric: bool = False
    """Use the same split in all nodes of a level, which overfits less."""
    min_samples_leaf: Count = 1
    """The fewest rows in a leaf."""
    l2_regularization: NonNegative = 3.0
    """The L2 penalty on the values of leaves."""
    max_features: Share = 0.35
    """The share of the columns that each level of a tree tries."""
    subsample: Share = 0.8
    """The share of the rows that each tree is grown on, up to 100,000 rows."""
    n_cuts: int = Field(15, ge=1, le=254)
    """The cuts that are tried in a column. They are evenly spaced among its values, from a random start."""


class RandomBoostingClassifierParams(ForClasses, _RandomBoostingParams):
    pass


class RandomBoostingRegressorParams(ForNumbers, _RandomBoostingParams):
    pass


Params = TypeVar("Params", bound=_RandomBoostingParams)


class _Booster:
    """The state of one fit. The rows of `others` follow along, so that each round's outputs for them cost little."""

    def __init__(self, params: _RandomBoostingParams, examples: Examples, others: Array) -> None:
        x, y, n_codes = examples.x, examples.y, examples.encoder.n_codes
        self._link, self._n_rounds, self._n_rows = link_of(params, examples), 0, len(y)
        self._may_be_missing = examples.encoder.may_be_missing
        sample = x[examples.sample(_ROWS_FOR_EDGES)]
        self._edges = [None if n else _edges(column) for column, n in zip(sample.T, n_codes, strict=True)]
        n_bins = np.array([n if each is None else len(each) + 1 for each, n in zip(self._edges, n_codes, strict=True)])
        loss, self._factor, self._bias = self._start(examples)
        y = (y - self._bias) / self._factor if loss == _growing.SQUARED else y / y.mean() if self._link == "exp" else y
        self._scores = np.zeros((len(x) + len(others), len(self._bias)))
        if examples.classes:
            self._scores += self._bias
        self._first_scores, self._sharpness = self._scores[0].copy(), sharpness_of(params)
        self._data = Binned(np.hstack([self._bins(x), self._bins(others)]), n_bins, n_codes > 0, y.astype(float))
        self._rules = Rules(
            loss=loss,
            depth=params.max_depth,
            rate=params.learning_rate,
            l2=float(params.l2_regularization),
            least_rows=params.min_samples_leaf,
            n_columns=max(1, round(params.max_features * x.shape[1])),
            share_of_rows=float(min(params.subsample, _ROWS_OF_A_TREE / len(y))),
            n_cuts=params.n_cuts,
            is_symmetric=params.symmetric,
            seed=examples.seed,
        )

    def grow_to(self, n_rounds: int) -> Grown:
        rounds, self._n_rounds = range(self._n_rounds, n_rounds), n_rounds
        return _growing.grow(self._data, self._rules, self._scores, rounds)

    def outputs_of_others(self) -> Array:
        return self._outputs(self._scores[self._n_rows :] - self._first_scores)

    def frozen(self, grown: Grown) -> Trees:
        edges = np.full((len(self._edges), N_BINS), ABOVE_ALL)
        for column, each in enumerate(self._edges):
            if each is not None:
                edges[column, : len(each)] = each
        trees = [self._nodes(Grown(*tree), edges) for tree in zip(*grown, strict=True)]
        return Trees.of(trees, bias=self._bias * self._sharpness, link=self._link)

    def reference(self, grown: Grown, x: Matrix) -> Array:
        """Returns the outputs by the bins, as the fit saw them."""
        trees, found = np.arange(len(grown.columns))[:, None], []
        for chunk in row_chunks(len(x), len(trees) * len(self._bias)):
            bins = self._bins(x[chunk])
            nodes, rows = np.zeros((len(trees), bins.shape[1]), np.intp), np.arange(bins.shape[1])
            for _ in range(self._rules.depth):
                own = bins[(columns := grown.columns[trees, nodes]), rows]
                goes_right = grown.goes_right[trees, nodes, own >> 3] >> (own & 7) & 1
                nodes = np.where(columns == LEAF, nodes, grown.left[trees, nodes] + goes_right)
            found.append(grown.values[trees, nodes].sum(axis=0))
        return self._outputs(np.concatenate(found))

    def _start(self, examples: Examples) -> tuple[int, float, Array]:
        """Returns the loss, the unit of the scores, and the best constant score."""
        y = examples.y
        if examples.classes:
            logs = np.log(np.bincount(y) / len(y))
            return (_growing.LOGISTIC, 1.0, np.diff(logs)) if len(logs) == 2 else (_growing.SOFTMAX, 1.0, logs)
        if self._link != "exp":
            return _growing.SQUARED, float(y.std()) or 1.0, np.array([y.mean()])
        if y.min() < 0 or y.max() == 0:
            detail = tr("`log_target` needs a target that is never negative, and not always 0.")
            raise InvalidInput(detail, pointer="/params/log_target")
        return _growing.POISSON, 1.0, np.log([y.mean()])

    def _outputs(self, sums: Array) -> Array:
        return linked((self._bias + self._factor * sums) * self._sharpness, self._link)

    def _bins(self, x: Array) -> Array:
        bins = np.empty(x.shape[::-1], np.uint8)
        for column, (values, edges) in enumerate(zip(x.T, self._edges, strict=True)):
            is_missing = values == MISSING_NUMBER
            bins[column] = values if edges is None else np.where(is_missing, MISSING_BIN, edges.searchsorted(values))
        return bins

    def _nodes(self, tree: Grown, edges: Array) -> Nodes:
        size = 2 * np.count_nonzero(tree.columns != LEAF) + 1
        columns, left, bits, values = (each[:size] for each in tree)
        goes_right = np.unpackbits(bits, axis=1, bitorder="little").view(bool)
        is_known = np.arange(N_BINS) < self._data.n_bins[columns, None]
        n_left = (is_known & ~goes_right).sum(axis=1)
        is_category = self._data.is_category[columns] & (columns != LEAF)
        return Nodes(
            is_leaf=columns == LEAF,
            columns=columns,
            # With no bin on the left, only a missing value goes there.
            thresholds=np.where(n_left > 0, edges[columns, n_left - 1], MISSING_NUMBER),
            left=left,
            right=left + 1,
            values=values * self._factor * self._sharpness,
            missing_goes_right=goes_right[:, MISSING_BIN] & ~is_category & self._may_be_missing[columns],
            is_categorical=is_category,
            right_codes=goes_right & is_known if is_category.any() else None,
        )


def _edges(column: Array) -> Array:
    """Returns the highest value of each bin but the last. Bins hold about as many rows each."""
    known = np.sort(column[column != MISSING_NUMBER])
    values = np.unique(known)
    if len(values) > MISSING_BIN:
        lower = np.unique(known[np.arange(1, MISSING_BIN) * len(known) // MISSING_BIN])
        lower = lower[lower < values[-1]]
    else:
        lower = values[:-1]
    upper = values[values.searchsorted(lower, "right")]
    middle = lower / 2 + upper / 2
    return np.asarray(np.where(middle < upper, middle, lower))


class _RandomBoosting(Compact[Params]):
    """Boosted trees that each see a random part of the table. Smoother than `gradient_boosting`, and quicker."""

    name = "random_boosting"

    def fit(self, params: Params, examples: Examples) -> Fitted:
        booster = _Booster(params, examples, examples.x[:0])
        grown = booster.grow_to(params.max_iter)
        return Fitted(booster.frozen(grown), params, lambda x: booster.reference(grown, x))

    def path(self, params: Params, examples: Examples, x: Matrix) -> Iterator[tuple[Params, Array]]:
        booster, n_rounds = _Booster(params, examples, x), 0
        while n_rounds < params.max_iter:
            further = max(round(n_rounds * _STAGE_GROWTH), n_rounds + round(_FIRST_STAGE / params.learning_rate), 1)
            n_rounds = min(further, params.max_iter)
            booster.grow_to(n_rounds)
            yield params.model_copy(update={"max_iter": n_rounds}), booster.outputs_of_others()

    def for_more_rows(self, params: Params, ratio: float) -> Params:
        """Adds a few rounds, and takes longer steps for the rest, so that the model stays quick to predict with."""
        growth = ratio**_ROUNDS_BY_ROWS
        rate = float(f"{min(1.0, params.learning_rate * max(1.0, growth / _MOST_GROWTH)):.2g}")
        n_rounds = round(params.max_iter * min(growth, _MOST_GROWTH))
        return params.model_copy(update={"max_iter": n_rounds, "learning_rate": rate})

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        if shape.is_only_text or shape.n_classes > max(_MANY_CLASSES, _MOST_SCORES / shape.n_rows):
            return []
        rate, n_rounds = {"quick": (0.12, 300), "standard": (0.08, 500), "best": (0.025, 2_500)}[shape.effort]
        share = round(min(0.4, max(0.02, _COLUMNS_OF_A_LEVEL / len(shape.features))), 2)
        common = {"learning_rate": rate, "max_iter": n_rounds, "max_depth": 6, "max_features": share}
        symmetric = common | {"symmetric": True}
        free = common | {"min_samples_leaf": 10, "l2_regularization": 1.0, "n_cuts": 31}
        if shape.n_classes > _FEW_CLASSES:
            # Each class has few rows in a leaf, and a round costs as much as one for each class.
            depth = 6 if shape.n_classes < _SHALLOW_FROM_CLASSES else 4
            quicker = {"learning_rate": 2 * rate, "max_iter": 3 * n_rounds // 5, "max_depth": depth}
            return [common | quicker | {"min_samples_leaf": 3, "l2_regularization": 0.3}]
        if shape.n_rows >= _LARGE_FROM_ROWS:
            free["max_depth"] = 8
        if shape.effort == "quick":
            return [free | shape.bound]
        logs = {"log_target": True} if shape.is_skewed else shape.bound
        trials = [symmetric | logs, free | shape.bound]
        if shape.effort == "best":
            fine = symmetric | {"n_cuts": 63, "max_features": round(1.6 * share, 2), "subsample": 0.6}
            deep = free | {"max_depth": 8, "min_samples_leaf": 3, "subsample": 0.6}
            trials += [fine | shape.bound, deep | logs, common | {"max_depth": 3, "learning_rate": 2 * rate} | logs]
        return trials


class RandomBoostingClassifier(_RandomBoosting[RandomBoostingClassifierParams]):
    family = "classifier"
    params = RandomBoostingClassifierParams


class RandomBoostingRegressor(_RandomBoosting[RandomBoostingRegressorParams]):
    family = "regressor"
    params = RandomBoostingRegressorParams
