"""The summary that every clusterer gives."""

from typing import Any

import numpy as np

from app.messages import tr
from app.ml.unsupervised.algorithm import NOISE, Examples, Fitted, listed_rows, space_of
from app.ml.unsupervised.globe import positions_of
from app.ml.unsupervised.profiles import Profiler
from app.ml.unsupervised.silhouette import silhouettes
from app.ml.unsupervised.tendency import lacks_structure
from app.ml.unsupervised.units import cluster_means, number_names, numbers_of
from app.schema import Notice
from app.tables.table import Table

_EVIDENT_SILHOUETTE = 0.7
"""Evenly spread rows reach 0.63 at most, on a line."""


def cluster_summary(fitted: Fitted, data: Examples, table: Table, warnings: list[Notice]) -> dict[str, Any]:
    labels, space = fitted.values, space_of(fitted.params)
    sizes = np.bincount(labels[labels != NOISE], minlength=0 if fitted.centres is None else len(fitted.centres))
    on_globe = None
    if fitted.centres is not None:
        centres = numbers_of(data.encoder, fitted.centres)
    elif space.metric == "haversine":
        on_globe = positions_of(cluster_means(space.embed(data.x), labels, len(sizes)), data.x[:, 1].max() > 180)
        centres = on_globe[:, :2]
    else:
        centres = cluster_means(numbers_of(data.encoder, data.x), labels, len(sizes))
    profiler = Profiler(table, [feature.name for feature in data.encoder.features], labels, sizes)
    profiles = profiler.profiles(on_globe)
    silhouette = silhouettes(data, space, [labels])[0]
    # The levels of any category lie far apart, so a high silhouette proves nothing there.
    has_levels = any(feature.has_levels for feature in data.encoder.features)
    is_in_doubt = fitted.cuts_any_rows and silhouette is not None and (has_levels or silhouette < _EVIDENT_SILHOUETTE)
    if is_in_doubt and space.metric not in ("cosine", "haversine") and lacks_structure(data):
        detail = tr(
            "No groups were found: random rows can be split as well as these. The clusters are arbitrary slices, so "
            "they have no marks. Other features may show groups, and `dbscan` finds those of other shapes."
        )
        warnings.append(Notice(code="no_structure", detail=detail))
        profiles = [profile | {"marks": []} for profile in profiles]
    if len(profiles) < len(sizes):
        detail = tr(
            "`profiles` describes the largest {n_profiles:,} of {n_clusters:,} clusters.",
            n_profiles=len(profiles),
            n_clusters=len(sizes),
        )
        warnings.append(Notice(code="summary_cut", detail=detail))
    return {
        "n_clusters": len(sizes),
        "sizes": listed_rows("sizes", sizes, warnings),
        "center_features": number_names(data.encoder),
        "centers": listed_rows("centers", centres, warnings),
        "silhouette": silhouette,
        "profiles": profiles,
    }
