"""A script for ONNX Runtime's environment, which lacks learnd. It converts a model and times it.

python -m benchmarks.trees.in_onnx ROWS.npz ALGORITHM

A named algorithm is fitted here. The members of `auto`'s ensemble come as JSON on standard input.
"""

import json
import sys
import timeit
from typing import Any

import numpy as np
import onnxruntime
import skl2onnx
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from benchmarks.trees.ensemble_graph import converted

_ESTIMATORS = {"random_forest": RandomForestClassifier, "gradient_boosting": HistGradientBoostingClassifier}


def _model_and_inputs(file: str, algorithm: str) -> tuple[Any, dict[str, Any]]:
    if algorithm == "auto":
        members = json.load(sys.stdin)
        return converted(members), {f"x{index}": np.array(each["x"], np.float32) for index, each in enumerate(members)}
    rows = np.load(file)
    estimator, new = _ESTIMATORS[algorithm](random_state=0).fit(rows["x"], rows["y"]), rows["new"].astype(np.float32)
    return skl2onnx.to_onnx(estimator, new[:1], options={"zipmap": False}), {"X": new}


def main(file: str, algorithm: str) -> None:
    (model, inputs), options = _model_and_inputs(file, algorithm), onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    seconds = min(timeit.repeat(lambda: session.run(None, inputs), number=1, repeat=9))
    print(json.dumps({"seconds": seconds, "probabilities": session.run(None, inputs)[-1].tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
