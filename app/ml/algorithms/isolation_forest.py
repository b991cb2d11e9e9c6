"""Isolation forests."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from app.errors import InvalidInput
from app.libraries import Deferred
from app.limits import Limits
from app.messages import tr
from app.ml.algorithms._float32_trees import Float32View
from app.ml.arrays import Array
from app.ml.frozen.trees import Trees
from app.ml.training.algorithm import Count, Share
from app.ml.training.memory import require_memory
from app.ml.unsupervised.algorithm import Contamination, Examples, Fitted, Unsupervised, anomaly_summary
from app.schema import Input

ensemble = Deferred("sklearn.ensemble")

_AUTO_SAMPLES = 256
_AUTO_THRESHOLD = 0.5
_BYTES_PER_DRAWN_ROW = 400


class IsolationForestParams(Input):
    contamination: Contamination = 0.05
    n_estimators: Annotated[Count, Field(le=10_000)] = 100
    """The number of trees."""
    max_samples: Count | Share | Literal["auto"] = "auto"
    """The rows that each tree draws: a count, a share, or "auto" for 256."""
    max_features: Count | Share = 1.0
    """The columns that each tree draws: a count or a share."""
    bootstrap: bool = False
    """Whether a tree's rows are drawn with replacement."""

    def drawn_from(self, n_rows: int) -> int:
        if isinstance(self.max_samples, float):
            return int(self.max_samples * n_rows)
        return min(n_rows, _AUTO_SAMPLES if self.max_samples == "auto" else self.max_samples)


class IsolationForest(Unsupervised[IsolationForestParams]):
    """A row is an anomaly if few random splits separate it from the others. Scores run from 0 to 1."""

    family = "detector"
    name = "isolation_forest"
    seasons = "numbers"
    params = IsolationForestParams

    def check(self, params: IsolationForestParams, n_rows: int, limits: Limits) -> None:
        if params.drawn_from(n_rows) < 2 or (isinstance(params.max_samples, int) and params.max_samples > n_rows):
            detail = tr(
                "`max_samples` is {max_samples}, but each tree must draw from 2 to {n_rows:,} rows.",
                max_samples=params.max_samples,
                n_rows=n_rows,
            )
            raise InvalidInput(detail, pointer="/params/max_samples")

        def bytes_for(rows: int) -> int:
            return params.n_estimators * params.drawn_from(rows) * _BYTES_PER_DRAWN_ROW

        require_memory("isolation_forest", n_rows, bytes_for, limits, tr("lower `max_samples` or `n_estimators`"))

    def fit(self, params: IsolationForestParams, data: Examples) -> Fitted:
        if params.max_features > (width := data.encoder.width):
            detail = tr(
                "`max_features` is {max_features}, but there are {width:,} columns.",
                max_features=params.max_features,
                width=width,
            )
            raise InvalidInput(detail, pointer="/params/max_features")
        view = Float32View(data.x, data.encoder.n_numeric)
        # Given a contamination, the library would score every row, which the frozen estimator does faster.
        forest = ensemble.IsolationForest(**params.model_dump(exclude={"contamination"}), random_state=data.seed)
        forest.fit(view.of(data.x))
        trees = [
            _OnAllColumns(*each, width) for each in zip(forest.estimators_, forest.estimators_features_, strict=True)
        ]
        # The score is 2^(-mean depth / usual depth), which is the exponential of a sum over the trees.
        nodes = [
            replace(each, values=-np.log(2) * tree.depths()[:, None])
            for each, tree in zip(view.nodes(trees), trees, strict=True)
        ]
        usual_depth = float(_mean_depth(np.array(forest.max_samples_)))
        frozen = Trees.of(nodes, bias=np.zeros(1), divisor=len(nodes) * usual_depth, link="exp")
        scores = frozen.predict(data.x)[:, 0]
        summary = anomaly_summary(scores, params.contamination, _AUTO_THRESHOLD)
        return Fitted(frozen, params, scores, lambda x: -forest.score_samples(view.of(x))[:, None], summary)


class _OnAllColumns:
    """A library tree whose splits name the matrix's columns, even if it was grown on a few of them."""

    def __init__(self, estimator: Any, columns: Array, width: int) -> None:
        self._tree = estimator.tree_
        self.feature = self._tree.feature if len(columns) == width else columns[self._tree.feature.clip(min=0)]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._tree, name)

    def depths(self) -> Array:
        """Returns each node's depth, plus the expected splits that isolating its rows would still take."""
        return np.asarray(self._tree.compute_node_depths() - 1 + _mean_depth(self._tree.n_node_samples))


def _mean_depth(n_rows: Array) -> Array:
    """Returns the expected depth of a leaf in a random tree on so many rows."""
    many = np.maximum(n_rows, 3)
    depths = 2 * (np.log(many - 1) + np.euler_gamma) - 2 * (many - 1) / many
    return np.asarray(np.where(n_rows > 2, depths, n_rows == 2))
