"""Explains predictions in the user's own columns and units."""

import numpy as np

from app.errors import InvalidInput, OverLimit
from app.messages import tr
from app.ml.arrays import Array, row_chunks
from app.ml.background import Background
from app.ml.features.reader import FeatureValues
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explanation
from app.ml.shapley import Shapley, is_additive

_MAX_ROWS = 10_000
_MAX_NUMBERS = 1_000_000
"""In the explanations of one request to an unsupervised model."""
_MAX_COST = 5e10
_MAX_SHAPLEY_COST = 5e11
_CHUNK_COST = 50_000_000
_CHUNK_ROWS = 256


def needs_background(estimator: FrozenEstimator, context: ExplainContext) -> bool:
    """Returns whether explaining this estimator takes training rows that it does not hold itself."""
    return _has_quantities(context) and estimator.explainer(context) is None and not is_additive(estimator)


@np.errstate(all="ignore")
def explain(
    estimator: FrozenEstimator,
    context: ExplainContext,
    feature_values: FeatureValues,
    background: Background | None = None,
    columns: Array | None = None,
) -> list[Explanation]:
    """Explains each row as the estimator declares. `columns` picks each row's output; the default is the first."""
    n_rows, encoder = len(feature_values), context.encoder
    if explainer := estimator.explainer(context):
        cost, n_numbers, most_cost = float(estimator.cost_with(encoder)), explainer.n_numbers, _MAX_COST

        def explain_rows(rows: slice) -> list[Explanation]:
            return explainer.explain(estimator.encode(encoder, feature_values.take(rows)))

    elif not _has_quantities(context):
        raise InvalidInput(tr("This model cannot explain its predictions: leave out `explain`."), pointer="/explain")
    elif background is None and needs_background(estimator, context):
        return [{"base": None, "contributions": {}} for _ in range(n_rows)]
    else:
        shapley = Shapley(estimator, context, background)
        cost, n_numbers, most_cost = shapley.cost, len(encoder.features), _MAX_SHAPLEY_COST

        def explain_rows(rows: slice) -> list[Explanation]:
            return shapley.explain(feature_values.take(rows), None if columns is None else columns[rows])

    affordable = min(most_cost / cost, _MAX_ROWS if context.output == "target" else _MAX_NUMBERS / n_numbers)
    if n_rows > (most := int(np.clip(affordable, 1, _MAX_ROWS))):
        detail = tr("This model explains {most:,} rows at a time, not {n_rows:,}.", most=most, n_rows=n_rows)
        raise OverLimit(detail, pointer="/explain")
    explanations: list[Explanation] = []
    # All the work is done in this loop, a few hundredths of a second at a time.
    for rows in row_chunks(n_rows, max(int(cost), _CHUNK_COST // _CHUNK_ROWS), _CHUNK_COST):
        explanations += explain_rows(rows)
    return explanations


def _has_quantities(context: ExplainContext) -> bool:
    """A cluster's number is no quantity, and one of several coordinates says nothing of the others."""
    return context.output in ("target", "anomaly_score")
