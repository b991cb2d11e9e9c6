"""A training that never ends, and the processes that work on it."""

from contextlib import suppress

import numpy as np
import psutil
from sklearn.datasets import load_iris

from tests.support.server import wait_until

TREE = {"dataset": "iris", "target": "species", "algorithm": "decision_tree"}
AT_ONCE = {"prefer": "wait=0"}
_LABELS = np.random.default_rng(0).integers(2, size=150)
# libsvm does not converge on this.
ENDLESS = {
    "dataset": {"columns": list("abcdy"), "rows": np.column_stack([load_iris().data * 10, _LABELS]).tolist()},
    "target": "y",
    "algorithm": "svm",
    "params": {"kernel": "poly", "gamma": 10},
    "preprocess": {"scale": "none"},
}


def state(api, model):
    return api.get(f"/v1/models/{model['id']}")


def start_endless(api, **fields):
    """Returns once the worker has reported its first progress."""
    model = api.post("/v1/classifiers", ENDLESS | fields, headers=AT_ONCE)
    wait_until(lambda: state(api, model)["progress"]["total"] > 1, seconds=180)
    return model


def forked_under(process):
    """The fork server below a process, and its workers."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if "fork_server" in " ".join(child.cmdline()):
                found.append(child)
    return found


def workers_under(process):
    return [worker for each in forked_under(process)[:1] for worker in forked_under(each)]
