"""The default detector."""

from dataclasses import replace

import numpy as np

from app.limits import Limits
from app.ml.algorithms._number_ranges import fit_ranges
from app.ml.algorithms._reference import from_library_neighbors
from app.ml.algorithms.isolation_forest import IsolationForest, IsolationForestParams
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.neighbors import Neighbors
from app.ml.frozen.outliers import EXTREME_SCORE, Outliers, distance_to_others
from app.ml.geometry.distances import Space
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised, anomaly_summary

_SAMPLED_ROWS = 512
_NEIGHBORS = 10
_AUTO_THRESHOLD = 0.65


class AutoDetector(Unsupervised[IsolationForestParams]):
    """Finds odd combinations of values, and single values far outside their column. Only those score above 1."""

    family = "detector"
    name = "auto"
    params = IsolationForestParams
    needs_scaling = False

    def check(self, params: IsolationForestParams, n_rows: int, limits: Limits) -> None:
        IsolationForest().check(params, n_rows, limits)

    def fit(self, params: IsolationForestParams, data: Examples) -> Fitted:
        ranges, rows = fit_ranges(data.x, data.encoder), data.sample(_SAMPLED_ROWS)
        standardised = ranges.standardised(data.x)
        forest = IsolationForest().fit(params, replace(data, x=standardised))
        nearest = Neighbors(
            points=standardised[rows],
            values=np.zeros((len(rows), 1)),
            rows=rows,
            space=Space(),
            k=1 + min(_NEIGHBORS, len(rows) // 2),
            weights="uniform",
        )
        chunks = list(row_chunks(data.n_rows, data.encoder.n_numeric + nearest.k))
        distances = np.concatenate([distance_to_others(nearest.index.query(standardised[each])[0]) for each in chunks])
        frozen = Outliers(
            forest=forest.frozen, ranges=ranges, neighbors=nearest, usual_distance=float(distances.mean()) or 1.0
        )
        scores = np.concatenate(
            [frozen.combined(data.x[each], forest.values[each], distances[each]) for each in chunks]
        )
        summary = anomaly_summary(scores, params.contamination, _AUTO_THRESHOLD)
        if "contamination" not in params.model_fields_set and summary["threshold"] > EXTREME_SCORE:
            # The default share is a guess, and must not make an extreme value pass.
            summary = anomaly_summary(scores, "auto", EXTREME_SCORE)
        library_distances = from_library_neighbors(nearest, lambda found, _: distance_to_others(found))

        def reference(x: Matrix) -> Array:
            parts = (each(ranges.standardised(x))[:, 0] for each in (forest.reference, library_distances))
            return frozen.combined(x, *parts)[:, None]

        return replace(forest, frozen=frozen, values=scores, reference=reference, summary=summary)
