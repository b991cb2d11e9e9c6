"""The five distances. Each is computed as a Minkowski distance between transformed points."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix
from app.ml.stored import Stored

scipy_distance = Deferred("scipy.spatial.distance")

Metric = Literal["euclidean", "manhattan", "minkowski", "cosine", "haversine"]

EARTH_RADIUS_KM = 6371.0088


class Space(Stored):
    metric: Metric = "euclidean"
    p: float = Field(2, ge=1)
    """Counts for `minkowski` only."""

    @property
    def power(self) -> float:
        """The exponent of the Minkowski distance between embedded points."""
        return {"manhattan": 1.0, "minkowski": self.p}.get(self.metric, 2.0)

    def embed(self, x: Matrix, is_query: bool = False) -> Matrix:
        if self.metric == "haversine":
            return _on_unit_sphere(x)
        return _directions(x, is_query) if self.metric == "cosine" else x

    def true_distance(self, embedded: Array) -> Array:
        if self.metric == "haversine":
            return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(embedded / 2, 1))
        return embedded**2 / 2 if self.metric == "cosine" else embedded

    def pairwise(self, a: Array, b: Array) -> Array:
        return self.true_distance(
            scipy_distance.cdist(self.embed(a, is_query=True), self.embed(b), "minkowski", p=self.power)
        )


def squared_norms(x: Matrix) -> Array:
    if isinstance(x, np.ndarray):
        return np.asarray(np.vecdot(x, x))
    # SciPy would make another matrix, which takes longer than the rest of a one-row prediction.
    x = x.tocsr()
    rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
    return np.bincount(rows, x.data[: len(rows)] ** 2, x.shape[0]).astype(float, copy=False)


def _on_unit_sphere(x: Matrix) -> Array:
    if x.shape[1] != 2:
        raise InvalidInput(
            tr("haversine needs two numbers, latitude and then longitude; there are {n_columns}.", n_columns=x.shape[1])
        )
    for name, degrees, low, high in ((tr("latitude"), x[:, 0], -90, 90), (tr("longitude"), x[:, 1], -180, 360)):
        if len(outside := degrees[(degrees < low) | (degrees > high)]):
            value = outside[0]
            raise InvalidInput(
                tr(
                    "The {name} {value:g} is outside {low} to {high}. haversine takes latitude first and longitude "
                    "second, in degrees.",
                    name=name,
                    value=value,
                    low=low,
                    high=high,
                )
            )
    latitude, longitude = np.radians(x[:, 0]), np.radians(x[:, 1] % 360)
    across = np.cos(latitude)
    return np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])


def _directions(x: Matrix, is_query: bool) -> Matrix:
    """Normalises rows. A row of zeros gets an axis of its own, and so distance 1 from all, as in scikit-learn."""
    norms = np.sqrt(squared_norms(x))
    own_axes = np.zeros((len(norms), 2))
    own_axes[:, int(is_query)] = norms == 0
    norms[norms == 0] = 1
    if sparse.issparse(x):
        return sparse.hstack([sparse.diags_array(1 / norms) @ x, sparse.csr_array(own_axes)], format="csr")
    return np.hstack([x / norms[:, None], own_axes])
