"""The parameter `time_column`, of the algorithms that follow a series."""

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.supervised.algorithm import Examples


def time_position(name: str | None, examples: Examples) -> int:
    """Returns the position of the feature. Without a name it is the first of dates, or else of numbers."""
    features = examples.encoder.features
    fitting = [at for at, each in enumerate(features) if each.is_numeric and name in (None, each.name)]
    if not fitting:
        detail = tr(
            "`time_column` must be a feature of dates or numbers, and {name} is not.",
            name=shown(name or features[0].name),
        )
        raise InvalidInput(detail, pointer="/params/time_column")
    return min(fitting, key=lambda at: features[at].type != "datetime")


def times_at(position: int, examples: Examples) -> Array:
    """Returns each row's time. A row with none counts as the earliest."""
    times = examples.feature_values.values[:, position]
    return np.nan_to_num(times, nan=np.nan_to_num(np.fmin.reduce(times)))
