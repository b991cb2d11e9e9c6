"""A script for MAPIE's environment, which lacks learnd. It reads a model's predictions, and prints their intervals.

Each half of the new rows gets its intervals from the errors on the other half.
"""

import json
import sys
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.preprocessing import FunctionTransformer


class Predicted(FunctionTransformer):  # type: ignore[misc]
    """Stands for learnd's model: a row's one feature is its prediction."""

    fitted_ = True

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x[:, 0]


def main(given: dict[str, Any]) -> None:
    x, y = np.array(given["predictions"])[:, None], np.array(given["actual"])
    is_even, intervals = np.arange(len(y)) % 2 == 0, np.zeros((len(y), 2))
    for half in (is_even, ~is_even):
        peer = import_module("mapie.regression").SplitConformalRegressor(Predicted(), given["level"], prefit=True)
        intervals[half] = peer.conformalize(x[~half], y[~half]).predict_interval(x[half])[1][:, :, 0]
    print(json.dumps(intervals.tolist()))


if __name__ == "__main__":
    main(json.load(sys.stdin))
