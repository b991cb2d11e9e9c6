"""Model files that were edited on purpose, and given a checksum that fits."""

import json

import numpy as np
import orjson
import safetensors.numpy

from app.ml import stored

_VALUES = [None, True, 0, -1, 1, 2, 10**6, 2**31, 2**63, 0.5, -1e308, 1e308, 1e-320, "", "x", "*", "array1", [], {}]
_VALUES += [[None], [[]], ["x", 1], {"x": 1}, orjson.loads("[" * 300 + "]" * 300)]
_WORDS = ["", "x", "y", "*", "row", "^x$", "number", "category", "boolean", "text", "datetime", "items", "array2"]
_WORDS += ["softmax", "logistic", "identity", "exp", "haversine", "cosine", "kmeans", "dbscan", "pca", "tsne", "knn"]
_WORDS += ["decision_tree", "linear", "hierarchical", "regressor", "clusterer", "builtin_iris", "failed"]


def forged(data, change):
    arrays = safetensors.numpy.load(data)
    del arrays["sha256"]
    document = orjson.loads(arrays["document"].tobytes())
    change(document, arrays)
    arrays["document"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    return safetensors.numpy.save(arrays | {"sha256": stored._digest(arrays)})


def change_document(document, chance):
    """Changes one value, and says which and how."""
    parent, path = document, [chance.choice(list(document))]
    while isinstance(value := parent[path[-1]], dict | list) and value and chance.random() < 0.9:
        parent = value
        path.append(chance.choice(list(value) if isinstance(value, dict) else range(len(value))))
    if chance.random() < 0.1:
        del parent[path[-1]]
        return f"{path} removed"
    siblings = list(parent.values() if isinstance(parent, dict) else parent)
    parent[path[-1]] = chance.choice(chance.choice([_VALUES, _alike(value), _alike(value), siblings]))
    return f"{path} = {str(parent[path[-1]])[:60]}"


def _alike(value):
    """Values of the same type, which get past the first checks."""
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [0, -1, value + 1, value - 1, -value, 10**9, 2**63, *[1e308, 1e-320] * isinstance(value, float)]
    if isinstance(value, str):
        return _WORDS
    return [[], value[1:], value * 2, value[::-1]] if isinstance(value, list) else _VALUES


def change_array(arrays, chance):
    name = chance.choice(sorted(name for name in arrays if name.startswith("array")))
    array = arrays[name].copy()
    extremes = [0, -1, 1e308, -1e308, 1e-320, 0.5, np.nan] if array.dtype.kind == "f" else [0, 1, -1, -2, 99, 2**31 - 1]
    value = np.array(chance.choice(extremes)).astype(array.dtype)
    how = chance.choice(["one", "one", "one", "all", "shorter", "empty", "narrower", "longer", "reversed", "long"])
    if how == "one" and array.size:
        array.flat[chance.randrange(array.size)] = value
    changed = {
        "all": np.full_like(array, value),
        "shorter": array[:-1],
        "empty": array[:0],
        "narrower": array[..., :-1],
        "longer": np.concatenate([array, array], axis=-1),
        "reversed": array[::-1],
        "long": np.zeros((2**31, 0), array.dtype),
    }
    arrays[name] = np.ascontiguousarray(changed.get(how, array))
    return f"{name}: {how}, {value}"
