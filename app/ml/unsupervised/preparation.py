"""From a table to the matrix that an algorithm without a target sees."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import Ignored
from app.ml.features.choice import choose_features
from app.ml.features.dates import date_parts
from app.ml.features.encoder import Encoder, numeric_block, numeric_positions
from app.ml.features.feature import LARGEST_NUMBER, Feature
from app.ml.features.fit import fit_encoder
from app.ml.features.logs import fit_log_scale
from app.ml.features.reader import FeatureValues
from app.ml.training.request import TableRequest
from app.ml.unsupervised.algorithm import Unsupervised, space_of
from app.ml.unsupervised.globe import coordinates_among
from app.ml.unsupervised.request import ClustererRequest
from app.ml.unsupervised.topics import topical
from app.tables.table import Table

_SCALED_FROM_RATIO = 5
_COLUMNS_ON_A_SCALE = 5
_ABOUT_DISTANCES = {"init", "distance_threshold", "metric", "p"}


def features_of(request: TableRequest, table: Table) -> tuple[list[Feature], list[Ignored]]:
    if table.frame.height < 2:
        raise InvalidInput(
            tr("Training needs two or more rows; there are {height}.", height=table.frame.height), pointer="/dataset"
        )
    reserved = {table.label: tr("the table's label: learning without labels leaves it out")} if table.label else {}
    numeric_keys = [name for name in table.keys if table.types[name] == "number"]
    reserved |= dict.fromkeys(numeric_keys, tr("identifier: the rows were grouped by it"))
    features, ignored = choose_features(table, request.features, request.exclude, reserved)
    for feature in features:
        if feature.span and 0 < feature.span[1] - feature.span[0] < 1 / LARGEST_NUMBER:
            # Squared, such differences can round to 0, and all rows would pass for one.
            detail = tr(
                "Column {name} varies by less than {least:g}. Scale it up first.",
                name=shown(feature.name),
                least=1 / LARGEST_NUMBER,
            )
            raise InvalidInput(detail, pointer="/features")
    if space_of(request.params).metric != "haversine":
        return features, ignored
    coordinates, others = coordinates_among(features, are_named=request.features is not None)
    return coordinates, ignored + others


def prepared(
    algorithm: Unsupervised[Any],
    request: TableRequest,
    features: Sequence[Feature],
    feature_values: FeatureValues,
    max_bytes: int,
    by_topic: bool,
) -> tuple[Encoder, dict[str, str | list[str]]]:
    """Fits the preprocessing. Returns it, and what was chosen for `preprocess`."""
    recipe, logs = algorithm.recipe(request.params, request.preprocess.scale, max_bytes), None
    values, bags = feature_values.values, feature_values.bags
    if request.preprocess.scale == "auto" and recipe.scale != "none":
        spreads, spans = _spreads_and_spans(features, values)
        has_own_units = bool(spreads) and not _share_a_scale(np.array(spans))
        if has_own_units and algorithm.logs_amounts and not _fixes_distances(request):
            logs = fit_log_scale(features, values)
        if not logs and not (has_own_units and max(spreads) > _SCALED_FROM_RATIO * min(spreads)):
            recipe = replace(recipe, scale="none")
    if by_topic:
        bags = {at: topical(bag) if features[at].type == "text" else bag for at, bag in bags.items()}
    encoder = fit_encoder(features, FeatureValues(logs.forward(values) if logs else values, bags), recipe)
    logged = {"log": [features[at].name for at in logs.features]} if logs else {}
    return encoder.model_copy(update={"logs": logs}), {"scale": recipe.scale, **logged}


def _fixes_distances(request: TableRequest) -> bool:
    """Returns whether the user has said where the clusters start or how to measure, as a worked example does."""
    searched = request.search.grid if isinstance(request, ClustererRequest) and request.search else {}
    return bool(_ABOUT_DISTANCES & {*request.params.model_fields_set, *searched})


def _spreads_and_spans(features: Sequence[Feature], values: Array) -> tuple[list[float], list[tuple[float, float]]]:
    """Returns the standard deviation, and the least and greatest value, of each numeric column that varies."""
    numbers = numeric_block(numeric_positions(features), date_parts(features, values), values)
    spreads, spans = [], []
    for column in map(np.ascontiguousarray, numbers.T):
        known = column[~is_missing] if (is_missing := np.isnan(column)).any() else column
        if len(known) and known.min() < known.max():
            spreads.append(known.std())
            spans.append((known.min(), known.max()))
    return spreads, spans


def _share_a_scale(spans: Array) -> bool:
    """Returns whether most columns run from the least of all values to the greatest, as pixels and ratings do.

    Standardising those would magnify the columns that hardly vary.
    """
    is_full = (spans == (spans.min(), spans.max())).all(axis=1)
    return bool(is_full.sum() >= _COLUMNS_ON_A_SCALE and is_full.mean() > 0.5)
