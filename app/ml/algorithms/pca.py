"""Principal component analysis."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy import sparse

from app.errors import InvalidInput
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.linear import Linear
from app.ml.training.algorithm import Count, at_most
from app.ml.training.memory import require_memory
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised, listed_rows, require_spread
from app.schema import Input, Notice

decomposition = Deferred("sklearn.decomposition")

_ARRAYS_IN_AN_SVD = 4
_NO_VARIANCE = 1e-14
_WIDE = 200


class PcaParams(Input):
    n_components: Count | Annotated[float, Field(gt=0, lt=1)] = 2
    """A count, or the share of the variance to keep."""
    whiten: bool = False
    """Gives every coordinate a variance of 1."""


class Pca(Unsupervised[PcaParams]):
    """The directions in which the rows vary most."""

    family = "reducer"
    name = "pca"
    params = PcaParams

    def fit(self, params: PcaParams, data: Examples) -> Fitted:
        require_spread(data)
        n_rows, width = data.x.shape
        params = at_most(
            params,
            "n_components",
            min(n_rows, width),
            tr("there are {n_rows:,} rows of {width:,} columns", n_rows=n_rows, width=width),
        )
        # The solver for sparse rows finds a given number of components, and never all of them.
        stays_sparse = sparse.issparse(data.x) and 1 <= params.n_components < min(n_rows, width)
        kept = params.n_components if stays_sparse else width
        instead = tr("ask for a small count in `n_components`") if sparse.issparse(data.x) else tr("use fewer features")
        require_memory("pca", n_rows, lambda rows: 8 * _ARRAYS_IN_AN_SVD * rows * kept, data.limits, instead)
        mean = np.asarray(data.x.mean(axis=0))

        def prepared(x: Matrix) -> Matrix:
            # The library's quickest solver squares the numbers before it centres them, and so loses large ones.
            return x if stays_sparse else dense(x) - mean

        # A full SVD takes several times as long, for digits that only the components left out would need.
        solver = "covariance_eigh" if params.n_components < 1 and n_rows >= width > _WIDE else "auto"
        estimator = decomposition.PCA(**params.model_dump(), svd_solver=solver, random_state=data.seed)
        fitted = estimator.fit(prepared(data.x))
        weights = fitted.components_.T / _spreads(fitted) if params.whiten else fitted.components_.T
        frozen = Linear(weights=weights, bias=-mean @ weights)
        warnings: list[Notice] = []
        summary = {
            "n_components": len(fitted.components_),
            "explained_variance_ratio": fitted.explained_variance_ratio_.tolist(),
            "explained_variance": fitted.explained_variance_.tolist(),
            "columns": [column.name for column in data.encoder.columns],
            "components": listed_rows("components", fitted.components_, warnings),
        }
        return Fitted(
            frozen, params, frozen.predict(data.x), lambda x: fitted.transform(prepared(x)), summary, warnings
        )


def _spreads(fitted: Any) -> Array:
    n_varying = int((fitted.explained_variance_ratio_ > _NO_VARIANCE).sum())
    if n_varying < len(fitted.components_):
        detail = tr(
            "The rows vary in {n_varying} directions only, so `whiten` takes an `n_components` up to {n_varying}.",
            n_varying=n_varying,
        )
        raise InvalidInput(detail, pointer="/params/n_components")
    return np.asarray(np.sqrt(fitted.explained_variance_))
