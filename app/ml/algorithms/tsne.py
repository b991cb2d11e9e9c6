"""t-SNE."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from app.errors import InvalidInput
from app.libraries import Deferred
from app.limits import Limits
from app.messages import tr
from app.ml.algorithms._barnes_hut import EXAGGERATED_ITERATIONS, Schedule, affinities, descend
from app.ml.algorithms._reference import from_library_neighbors
from app.ml.arrays import Array, dense
from app.ml.frozen.neighbors import Neighbors
from app.ml.geometry.distances import Space
from app.ml.training.algorithm import Count
from app.ml.training.memory import require_memory, require_pairwise_rows
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised, require_spread
from app.schema import Input

scipy_distance = Deferred("scipy.spatial.distance")
decomposition = Deferred("sklearn.decomposition")
manifold = Deferred("sklearn.manifold")

_NEIGHBORS = 5
_SPARSE_REDUCED_TO = 50
_TRUST_ROWS = 2_500
_BYTES_PER_NEIGHBOR = 100
_LIBRARY_UP_TO_ROWS = 1_000
"""So that a student's map is the one that scikit-learn draws."""
_FIRST_SPREAD = 1e-4
_SAME_POSITION = 1e-6


class TsneParams(Input):
    n_components: Literal[2, 3] = 2
    """The number of dimensions."""
    perplexity: float = Field(30, ge=1)
    """Roughly how many neighbours each row keeps near. On 30 rows or fewer, a third of them if left out."""
    early_exaggeration: float = Field(12, ge=1, le=1_000)
    """How strongly clusters are pulled apart in the first iterations."""
    learning_rate: Annotated[float, Field(gt=0, le=100_000)] | Literal["auto"] = "auto"
    """The size of each step."""
    max_iter: Annotated[Count, Field(ge=EXAGGERATED_ITERATIONS)] = 1_000
    """The most iterations."""
    init: Literal["pca", "random"] = "pca"
    """Where the points start."""


class Tsne(Unsupervised[TsneParams]):
    """A map in two or three dimensions on which similar rows lie together."""

    family = "reducer"
    name = "tsne"
    params = TsneParams

    def check(self, params: TsneParams, n_rows: int, limits: Limits) -> None:
        if "perplexity" in params.model_fields_set and params.perplexity >= n_rows:
            detail = tr(
                "`perplexity` is {perplexity:g}, but must be below the number of rows ({n_rows}).",
                perplexity=params.perplexity,
                n_rows=n_rows,
            )
            raise InvalidInput(detail, pointer="/params/perplexity")
        require_pairwise_rows("tsne", n_rows, limits, tr("use pca"))

        def bytes_for(rows: int) -> float:
            return rows * min(3 * params.perplexity, rows) * _BYTES_PER_NEIGHBOR

        require_memory("tsne", n_rows, bytes_for, limits, tr("lower `perplexity`"))

    def fit(self, params: TsneParams, data: Examples) -> Fitted:
        require_spread(data)
        n_rows, x = data.n_rows, _dense_and_moderate(data)
        if params.perplexity >= n_rows:
            params = params.model_copy(update={"perplexity": max(1.0, (n_rows - 1) / 3)})
        if min(x.shape) < params.n_components:
            params = params.model_copy(update={"init": "random"})
        coordinates, divergence = (_library_map if n_rows <= _LIBRARY_UP_TO_ROWS else _own_map)(params, x, data)
        frozen = Neighbors(
            points=data.x,
            values=coordinates,
            rows=np.arange(n_rows),
            space=Space(),
            k=min(_NEIGHBORS, n_rows),
            weights="distance",
        )

        def among(distances: Array, indices: Array) -> Array:
            weights = 1 / distances if distances.all() else distances == 0
            return np.asarray(np.average(coordinates[indices], axis=0, weights=weights))

        summary = {"kl_divergence": divergence, "trustworthiness": _trustworthiness(data, coordinates)}
        return Fitted(frozen, params, coordinates, from_library_neighbors(frozen, among), summary)


def _library_map(params: TsneParams, x: Array, data: Examples) -> tuple[Array, float | None]:
    fitted = manifold.TSNE(**params.model_dump(), random_state=data.seed)
    coordinates = fitted.fit_transform(x).astype(np.float64)
    # The library measures the divergence only after the exaggeration.
    is_measured = params.max_iter > EXAGGERATED_ITERATIONS
    return coordinates, float(fitted.kl_divergence_) + _divergence_of_copies(coordinates) if is_measured else None


def _own_map(params: TsneParams, x: Array, data: Examples) -> tuple[Array, float | None]:
    if params.init == "pca":
        start = decomposition.PCA(params.n_components, random_state=data.seed).fit_transform(x)
    else:
        start = np.random.default_rng(data.seed).normal(size=(len(x), params.n_components))
    rate = max(len(x) / params.early_exaggeration / 4, 50) if params.learning_rate == "auto" else params.learning_rate
    schedule = Schedule(params.early_exaggeration, rate, params.max_iter)
    return descend(affinities(x, params.perplexity), start * _FIRST_SPREAD / start[:, 0].std(), schedule)


def _dense_and_moderate(data: Examples) -> Array:
    """Returns dense rows in a range that suits the library's float32. A shift and a common scale keep the map."""
    x = data.x
    if sparse.issparse(x) and min(x.shape) > _SPARSE_REDUCED_TO:
        x = decomposition.PCA(_SPARSE_REDUCED_TO, random_state=data.seed).fit_transform(x)
    x = dense(x)
    spread = np.ptp(x, axis=0).max()
    is_moderate = 1e-4 < spread < 1e4 and abs(x).max() < 1e4 * spread
    return x if is_moderate else (x - x.mean(axis=0)) / spread


def _divergence_of_copies(coordinates: Array) -> float:
    """Corrects the library's divergence, which leaves rows at the same position out of the total similarity."""
    distances, freedom = scipy_distance.pdist(coordinates), coordinates.shape[1] - 1
    together = (distances <= _SAME_POSITION).sum()
    apart = ((1 + distances[distances > _SAME_POSITION] ** 2 / freedom) ** (-(freedom + 1) / 2)).sum()
    return float(np.log1p(together / apart)) if apart else 0.0


def _trustworthiness(data: Examples, coordinates: Array) -> float | None:
    """Returns the trustworthiness: 1 if the rows that are near on the map are near in the data too."""
    rows = data.sample(_TRUST_ROWS)
    x, k = data.x[rows], min(_NEIGHBORS, (len(rows) - 1) // 2)
    x = x if sparse.issparse(x) else x - x[0]
    return float(manifold.trustworthiness(x, coordinates[rows], n_neighbors=k)) if k else None
