"""Label spreading."""

import math
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.errors import OverLimit
from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._spreading import Spread, Spreader
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.spread_labels import SpreadLabels, squared_distances
from app.ml.geometry.distances import Space, squared_norms
from app.ml.geometry.nearest import NearestIndex
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.supervised.targets import UNLABELLED
from app.ml.training.algorithm import Count, Positive, at_most, convergence_warnings
from app.schema import Input, Notice

pairwise = Deferred("sklearn.metrics.pairwise")

_CHECKED_ROWS = 20
_BYTES_PER_LINK = 80
_BYTES_PER_SHARE = 48


class LabelSpreadingParams(Input):
    kernel: Literal["knn", "rbf"] = "knn"
    """`knn` links each row to its nearest ones. `rbf` links all rows, and so suits a few thousand at most."""
    n_neighbors: Count = 10
    """The neighbours of a row under `knn`, itself included. If left out, half of the rows if there are under 20."""
    gamma: Positive = 20.0
    """Under `rbf`, a link's weight is exp(-gamma * distance²)."""
    alpha: float = Field(0.9, gt=0, lt=1)
    """How much a row takes from its neighbours, against its own label."""
    max_iter: Count | None = None
    """The most rounds. If left out, it runs until it converges."""
    tol: Positive = 1e-7
    """It has converged once no row's values grow by this share in a round."""

    @model_validator(mode="after")
    def _fit_the_kernel(self) -> Self:
        name, other = ("gamma", "rbf") if self.kernel == "knn" else ("n_neighbors", "knn")
        if getattr(self, name) != type(self).model_fields[name].default:
            raise ValueError(
                tr(
                    "`{name}` belongs to the kernel '{other}', not '{kernel}'",
                    name=name,
                    other=other,
                    kernel=self.kernel,
                )
            )
        return self


class LabelSpreading(Supervised[LabelSpreadingParams]):
    """Spreads a few labels to neighbouring rows, through the unlabelled ones. For classes that form clusters."""

    family = "classifier"
    name = "label_spreading"
    params = LabelSpreadingParams
    learns_from_unlabelled = True

    def fit(self, params: LabelSpreadingParams, examples: Examples) -> Fitted:
        n_rows, is_knn = len(examples.y), params.kernel == "knn"
        if is_knn:
            # With all rows as neighbours, every answer would be the same.
            most = n_rows if "n_neighbors" in params.model_fields_set else n_rows // 2
            params = at_most(
                params,
                "n_neighbors",
                most,
                tr("a fit has {n_rows} rows once validation has taken its share", n_rows=n_rows),
            )
        _check_memory(params, examples)
        # The earlier of equally near rows wins, and a label must not be lost among unlabelled copies of its row.
        order = np.argsort(examples.y == UNLABELLED, kind="stable")
        x, y = examples.x[order], examples.y[order]
        # An empty text is nearer to most texts than they are to each other. For the rest, cosine keeps the order.
        is_text = all(feature.type == "text" for feature in examples.encoder.features)
        space = Space(metric="cosine" if is_text and is_knn else "euclidean")
        affinity = (
            _nearest_links(x, space, params.n_neighbors, examples.threads) if is_knn else _all_links(x, params.gamma)
        )
        seeds = (y[:, None] == np.arange(len(examples.classes))).astype(float)
        spread = Spreader(space, params.alpha, params.tol, params.max_iter).spread(x, affinity, seeds)
        frozen = SpreadLabels(
            points=x,
            values=spread.shares,
            rows=examples.rows[order],
            space=space,
            k=min(params.n_neighbors, n_rows),
            weights="uniform",
            is_reached=spread.is_reached,
            gamma=None if is_knn else params.gamma,
        )
        n_unreached = int((~spread.is_reached).sum())
        summary = examples.label_counts | {"n_unreached": n_unreached, "n_iter": spread.n_iter}
        warnings = [] if spread.converged else convergence_warnings(spread.n_iter, spread.n_iter)
        if n_unreached:
            row = frozen.rows[~spread.is_reached].min()
            advice = tr("raise `n_neighbors`") if is_knn else tr("lower `gamma`")
            detail = tr(
                "No label reaches {n_unreached:,} of the {n_rows:,} rows, such as row {row}. They take after the "
                "closest rows that one does reach. Label some of them, or {advice}.",
                n_unreached=n_unreached,
                n_rows=n_rows,
                row=row,
                advice=advice,
            )
            warnings.append(Notice(code="unreached_rows", detail=detail))
        return Fitted(frozen, params, partial(_reference, params, space, x, spread), summary.copy, warnings)


def _reference(params: LabelSpreadingParams, space: Space, points: Matrix, spread: Spread, x: Matrix) -> Array:
    """Applies scikit-learn's prediction rule to the first rows. NaN where ties or rounding would decide a row."""
    answers = np.full((x.shape[0], spread.shares.shape[1]), np.nan)
    is_cosine, k = space.metric == "cosine", params.n_neighbors
    checked = x[:_CHECKED_ROWS]
    distances = pairwise.pairwise_distances(checked, points, metric=space.metric) ** (1 if is_cosine else 2)
    rounding = 1e-10 * (1 if is_cosine else 1 + squared_norms(points).max())
    for row, each in enumerate(distances):
        if params.kernel == "knn":
            weights = each <= np.partition(each, k - 1)[k - 1] + rounding
            is_clear = weights.sum() == k
        else:
            weights, is_clear = np.exp(-params.gamma * each), params.gamma * rounding < 1e-3
        totals = (weights * spread.is_reached) @ spread.shares
        if is_clear and totals.sum() > 1e-50:
            answers[row] = totals / totals.sum()
    return answers


def _check_memory(params: LabelSpreadingParams, examples: Examples) -> None:
    n_rows, for_shares = len(examples.y), len(examples.classes) * _BYTES_PER_SHARE
    if params.kernel == "knn":
        most, advice = (
            examples.max_bytes // (params.n_neighbors * _BYTES_PER_LINK + for_shares),
            tr("fewer `n_neighbors`"),
        )
    else:
        most, advice = math.isqrt(examples.max_bytes // _BYTES_PER_LINK), tr("the kernel 'knn'")
    if n_rows > most:
        raise OverLimit(
            tr(
                "A graph of {n_rows:,} rows is over the limit max_training_bytes ({max_bytes:,}). {most:,} rows "
                "would fit: take a sample, or {advice}.",
                n_rows=n_rows,
                max_bytes=examples.max_bytes,
                most=most,
                advice=advice,
            )
        )


def _nearest_links(x: Matrix, space: Space, k: int, threads: int) -> Matrix:
    nearest = NearestIndex(x, space, k).query(x, threads)[1]
    links = (np.ones(nearest.size), nearest.ravel().astype(np.int32), np.arange(0, nearest.size + 1, k))
    return sparse.csr_array(links, shape=(len(nearest), len(nearest)))


def _all_links(x: Matrix, gamma: float) -> Matrix:
    chunks = row_chunks(x.shape[0], x.shape[0])
    return sparse.vstack([sparse.csr_array(np.exp(-gamma * squared_distances(x[rows], x))) for rows in chunks], "csr")
