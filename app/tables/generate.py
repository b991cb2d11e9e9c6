"""Generates synthetic datasets with scikit-learn's generators."""

from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
from pydantic import Field

from app.errors import InvalidInput
from app.libraries import Deferred
from app.limits import Limits
from app.messages import tr
from app.schema import Input, Seed
from app.tables.table import Column, Table, check_size
from app.tables.values.numbers import narrowed

datasets = Deferred("sklearn.datasets")

_Spread = Annotated[float, Field(ge=0, le=1e12)]
_Coordinate = Annotated[float, Field(ge=-1e12, le=1e12)]
_SETTINGS = {
    "blobs": {"n_features", "centers", "cluster_std"},
    "moons": {"noise"},
    "circles": {"noise", "factor"},
    "uniform": {"n_features"},
}


class Recipe(Input):
    kind: Literal["blobs", "moons", "circles", "uniform"]
    n_rows: int = Field(100, ge=1)
    n_features: int = Field(2, ge=1)
    """The number of features, for `blobs` and `uniform`. The other kinds have two."""
    centers: Annotated[int, Field(ge=1, le=10_000)] | Annotated[list[list[_Coordinate]], Field(min_length=1)] = 3
    """For `blobs`: the number of centers, or their coordinates."""
    cluster_std: _Spread | list[_Spread] = 1.0
    """For `blobs`: the standard deviation of all clusters, or a list with one for each."""
    noise: _Spread = 0.0
    """For `moons` and `circles`: the standard deviation of the noise."""
    factor: float = Field(0.8, ge=0, lt=1)
    """For `circles`: the radius of the inner circle. The outer circle has radius 1."""
    seed: Seed = 0


def generate(recipe: Recipe, limits: Limits) -> Table:
    for setting in sorted(set[str]().union(*_SETTINGS.values()) - _SETTINGS[recipe.kind]):
        if getattr(recipe, setting) != Recipe.model_fields[setting].default:
            takes = ", ".join(sorted(_SETTINGS[recipe.kind]))
            detail = tr(
                "{setting} does not apply to {kind}, which takes {settings}.",
                setting=setting,
                kind=recipe.kind,
                settings=takes,
            )
            raise InvalidInput(detail, pointer=f"/{setting}")
    n_features = _blob_features(recipe) if recipe.kind == "blobs" else recipe.n_features
    check_size(recipe.n_rows, n_features + (recipe.kind != "uniform"), limits)
    points, labels = _points(recipe)
    columns = [Column(f"x{axis}", "number", narrowed(pl.Series(values))) for axis, values in enumerate(points.T, 1)]
    if labels is not None:
        columns.append(Column("label", "number", pl.Series(labels, dtype=pl.Int64)))
    return Table.of(columns, "label")


def _blob_features(recipe: Recipe) -> int:
    n_centers, n_features = recipe.centers, recipe.n_features
    if isinstance(recipe.centers, list):
        n_centers = len(recipe.centers)
        n_features = n_features if "n_features" in recipe.model_fields_set else len(recipe.centers[0]) or 1
        if any(len(center) != n_features for center in recipe.centers):
            raise InvalidInput(tr("Each of centers needs {count} coordinates.", count=n_features), pointer="/centers")
    if isinstance(recipe.cluster_std, list) and len(recipe.cluster_std) != n_centers:
        raise InvalidInput(
            tr("cluster_std needs one number, or one for each of {count} centers.", count=n_centers),
            pointer="/cluster_std",
        )
    return n_features


def _points(recipe: Recipe) -> tuple[Any, Any]:
    if recipe.kind == "uniform":
        return np.random.RandomState(recipe.seed).uniform(size=(recipe.n_rows, recipe.n_features)), None
    settings = recipe.model_dump(include=_SETTINGS[recipe.kind])
    points, labels = getattr(datasets, f"make_{recipe.kind}")(recipe.n_rows, random_state=recipe.seed, **settings)
    return points, labels
