"""A script for ONNX Runtime's environment, which lacks learnd. It fits an algorithm, converts it and times it.

in_onnx.py ROWS.npz ALGORITHM
"""

import json
import sys
import timeit
from importlib import import_module

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

_ESTIMATORS = {"random_forest": RandomForestClassifier, "gradient_boosting": HistGradientBoostingClassifier}


def main(file: str, algorithm: str) -> None:
    rows, runtime = np.load(file), import_module("onnxruntime")
    estimator, new = _ESTIMATORS[algorithm](random_state=0).fit(rows["x"], rows["y"]), rows["new"].astype(np.float32)
    converted = import_module("skl2onnx").to_onnx(estimator, new[:1], options={"zipmap": False})
    options = runtime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = runtime.InferenceSession(converted.SerializeToString(), options)
    seconds = min(timeit.repeat(lambda: session.run(None, {"X": new}), number=1, repeat=9))
    print(json.dumps({"seconds": seconds, "probabilities": session.run(None, {"X": new})[1].tolist()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
