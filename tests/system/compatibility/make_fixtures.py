"""Makes a set of files that every later learnd must open, with the answers that their maker gave.

    python -m tests.system.compatibility.make_fixtures COMMIT

A set is never changed. Add one when a stored format or a frozen form is new.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.support.curves import ENSEMBLE, curved_rows
from tests.support.server import ROOT, Server

SETS = Path(__file__).parent / "sets"
NUMBERS = ["age", "spend"]
MIXED = [*NUMBERS, "city", "member", "note", "joined"]
# name: (collection, algorithm, features, params)
MODELS = {
    "logistic": ("classifiers", "logistic", MIXED, {}),
    "forest": ("classifiers", "random_forest", MIXED, {"n_estimators": 3}),
    "svm": ("classifiers", "svm", NUMBERS, {}),
    "bayes": ("classifiers", "naive_bayes", NUMBERS, {}),
    "knn": ("classifiers", "knn", ["note"], {}),
    "spreading": ("classifiers", "label_spreading", NUMBERS, {}),
    "mlp": ("regressors", "mlp", ["age", "city"], {"hidden_layer_sizes": [4]}),
    "boosting": ("regressors", "gradient_boosting", ["age", "city"], {"max_iter": 4}),
    "random_boosting": ("classifiers", "random_boosting", MIXED, {"max_iter": 4}),
    "splines": ("regressors", "splines", ["age", "city", "note"], {"non_negative": True}),
    "level": ("regressors", "local_level", ["joined", "city"], {"trend": 0.5}),
    "radial": ("classifiers", "radial_basis", MIXED, {"n_centres": 5}),
    "tree": ("classifiers", "decision_tree", MIXED, {}),
    "text": ("classifiers", "naive_bayes", ["note"], {}),
    "dates": ("regressors", "linear", ["joined", "seen"], {}),
    "hours": ("regressors", "random_forest", ["seen"], {"n_estimators": 3}),
    "growth": (
        "regressors",
        "ridge",
        ["joined", "opens"],
        {"log_target": True, "half_life": 400, "time_column": "joined"},
    ),
    "clock": ("classifiers", "svm", ["seen", "opens", "balance"], {}),
    "self_training": ("classifiers", "self_training", NUMBERS, {}),
    "kmeans": ("clusterers", "kmeans", NUMBERS, {"n_clusters": 3}),
    "dbscan": ("clusterers", "dbscan", NUMBERS, {}),
    "hierarchical": ("clusterers", "hierarchical", NUMBERS, {"n_clusters": 2}),
    "pca": ("reducers", "pca", NUMBERS, {}),
    "tsne": ("reducers", "tsne", NUMBERS, {}),
    "lof": ("detectors", "lof", NUMBERS, {}),
    "isolation": ("detectors", "isolation_forest", NUMBERS, {"n_estimators": 3}),
    "outliers": ("detectors", "auto", MIXED, {"n_estimators": 3}),
}
EXPLAINED = ("tree", "knn", "kmeans", "dbscan", "pca", "lof")
CONTROL_AND_GAMES = {
    "pole": {"kind": "gymnasium", "id": "CartPole-v1"},
    "car": {"kind": "gymnasium", "id": "MountainCar-v0"},
    "acrobot": {"kind": "gymnasium", "id": "Acrobot-v1"},
    "noughts": {"kind": "tic_tac_toe"},
}
VISITORS = [{"age": 20 + 7 * n if n % 4 else None, "device": ["手机", "desk"][n % 2]} for n in range(10)]
GYMNASIUM = {
    "lake": {"id": "FrozenLake-v1", "options": {"desc": ["SFF", "FHF", "FFG"], "success_rate": 0.8}},
    "cliff": {"id": "CliffWalking-v1"},
    "taxi": {"id": "Taxi-v4", "options": {"is_rainy": True}},
}
TARGETS = {"classifiers": {"target": "left"}, "regressors": {"target": "spend"}}


class OfCommit(Server):
    def command(self):
        # -P, so that the commit's package is found, and not that of the current folder.
        self.env["PYTHONPATH"] = str(self.folder)
        return [sys.executable, "-P", *super().command()[1:]]


def shoppers(n_rows, seed):
    random = np.random.default_rng(seed)

    def one(age):
        is_leaving = age + random.normal(0, 8) > 45
        return {
            "age": age,
            "spend": None if age % 11 == 0 else round(age * 2 + random.normal(0, 20), 2),
            "city": ["北京", "Zürich", "007", None][random.integers(4)],
            "member": bool(random.integers(2)),
            "note": f"{'too slow, 服务很差' if is_leaving else 'fine shop, 非常满意'} on visit {random.integers(9)}",
            "joined": f"{random.integers(2021, 2025)}-{random.integers(1, 13):02}-{random.integers(1, 29):02}",
            "seen": f"2025-03-{random.integers(1, 29):02}T{age % 24:02}:30:00+08:00",
            "opens": f"{age % 24:02}:15:00",
            "balance": -9999 if age % 5 == 0 else age * 3,
            "left": "是" if is_leaving else "否",
        }

    return [one(age) for age in random.integers(18, 75, n_rows).tolist()]


def fill(api):
    """Gives, for each model, the path and body of a request for its answers."""
    table = {"rows": shoppers(40, 0), "types": {"note": "text", "city": "category"}}
    api.post("/v1/datasets", table | {"name": "顾客"})
    baskets = [["beer", "nappies"], ["beer", "nappies", "牛奶"], ["牛奶", "bread"], ["bread"]]
    api.post("/v1/datasets", {"baskets": baskets, "name": "baskets"})
    api.post("/v1/rulesets", {"dataset": "baskets", "name": "rules"})
    asked = {"rules": ("/v1/rulesets/rules/recommend", {"baskets": [["beer"], ["牛奶"]]})}
    api.post("/v1/recommenders", {"dataset": "baskets", "name": "add-ons", "algorithm": "ease"})
    asked["add-ons"] = ("/v1/recommenders/add-ons/recommend", {"baskets": [["beer"], ["牛奶"], []]})
    visits = {"user": "age", "item": "city", "rating": "spend", "time": "joined", "algorithm": "ease"}
    api.post("/v1/recommenders", visits | {"dataset": table | {"rows": shoppers(160, 3)}, "name": "offers"})
    asked["offers"] = ("/v1/recommenders/offers/recommend", {"users": [*range(17, 40)], "explain": True})
    amounts = [{"spend": round(1.2**n, 2), "age": 20 + n * 7 % 40} for n in range(40)]
    assert api.post("/v1/clusterers", {"dataset": {"rows": amounts}, "name": "segments"})["preprocess"]["log"]
    asked["segments"] = ("/v1/clusterers/segments/predict", {"rows": amounts[::9], "explain": True})
    for name, (collection, algorithm, features, params) in MODELS.items():
        request = {"dataset": "顾客", "name": name, "algorithm": algorithm, "features": features, "params": params}
        api.post(f"/v1/{collection}", request | TARGETS.get(collection, {}))
        verb = "transform" if collection == "reducers" else "predict"
        asked[name] = (f"/v1/{collection}/{name}/{verb}", {"rows": shoppers(4, 1), "explain": name in EXPLAINED})

    series = {
        "dataset": table | {"rows": shoppers(160, 3)},
        "validation": {"order_by": "joined"},
        "features": ["age", "joined"],
    }
    api.post("/v1/regressors", series | {"name": "intervals", "algorithm": "linear", "target": "spend"})
    asked["intervals"] = ("/v1/regressors/intervals/predict", {"rows": shoppers(4, 1), "interval": 0.9})

    assert api.post("/v1/regressors", ENSEMBLE | {"name": "ensemble"})["algorithm"] == "ensemble"
    asked["ensemble"] = ("/v1/regressors/ensemble/predict", {"rows": curved_rows(4, 1), "explain": True})

    first = api.get("/v1/models/logistic")
    api.post("/v1/models/logistic/retrain", {"dataset": table | {"rows": shoppers(30, 2)}, "promote": True})
    api.call("PATCH", f"/v1/models/{first['id']}", {"name": "logistic"})
    for text in ("at\n2024-01-01 08:30:00\n", "at\n2025-06-30 23:59:59\n"):
        api.post("/v1/datasets?name=moved", content=text)

    maze = {"kind": "grid", "map": ["S...", ".#.H", "...G"], "slip": 0.1}
    api.post("/v1/rl/sessions", {"environment": maze, "name": "maze"})
    api.post("/v1/rl/sessions/maze/train", {"episodes": 30})
    api.post("/v1/rl/sessions", {"environment": {"kind": "line", "length": 200}, "name": "line"})
    for name, world in GYMNASIUM.items():
        api.post("/v1/rl/sessions", {"environment": {"kind": "gymnasium", **world}, "name": name})
        api.post(f"/v1/rl/sessions/{name}/train", {"episodes": 5})
    for name, world in CONTROL_AND_GAMES.items():
        api.post("/v1/rl/sessions", {"environment": world, "name": name})
        api.post(f"/v1/rl/sessions/{name}/train", {"episodes": 2})
    tiled = {"kind": "external", "actions": ["on", "off"], "ranges": [[0, 10]] * 5, "tiles": 3, "players": 2}
    api.post("/v1/rl/sessions", {"environment": tiled, "name": "tiled"})
    api.post("/v1/rl/sessions/tiled/learn", {"state": [1, 2, 3, 4, 5], "action": "off", "reward": 1})
    for session in ("maze", "line", "line", *GYMNASIUM, *CONTROL_AND_GAMES):
        api.post(f"/v1/rl/sessions/{session}/step", {"count": 3})
    api.post("/v1/rl/sessions", {"environment": {"kind": "external", "actions": ["red", "蓝"]}, "name": "adverts"})
    bandit = {"kind": "bandit", "actions": ["red", "蓝"], "budgets": {"red": 30}, "horizon": 90, "reward_window_s": 1e9}
    api.post("/v1/rl/sessions", {"environment": bandit, "agent": {"half_life": 50}, "name": "bandit"})
    for _ in range(2):
        decisions = api.post("/v1/rl/sessions/bandit/act", {"states": VISITORS})["decisions"]
        rewards = [{"decision_id": each["decision_id"], "reward": n % 3} for n, each in enumerate(decisions[1:])]
        api.post("/v1/rl/sessions/bandit/learn", {"transitions": rewards})
        api.call("PATCH", "/v1/rl/sessions/bandit", {"environment": {"actions": ["red", "蓝", 7]}})
    api.post("/v1/rl/sessions/bandit/act", {"states": VISITORS})
    return asked


def questions(api, asked):
    """Requests for the stored folder, in order. The last few change it."""
    rewarded, pending = (api.post("/v1/rl/sessions/adverts/act", {"state": state}) for state in ("手机", 7))
    api.post("/v1/rl/sessions/adverts/learn", {"decision_id": rewarded["decision_id"], "reward": 1})
    repeated = {"method": "POST", "url": "/v1/rl/sessions/line/step", "headers": {"idempotency-key": "kept"}}
    api.http.request(**repeated).raise_for_status()

    reads = ["/v1/datasets", "/v1/models/logistic/versions", "/v1/rl/sessions"]
    reads += [f"/v1/datasets/{name}/rows" for name in ("顾客", "baskets", "moved")]
    reads += [f"/v1/models/{name}{part}" for name in asked for part in ("", "/results?limit=3")]
    reads += [f"/v1/rl/sessions/{name}/q-table" for name in ("maze", "adverts")]
    reads += [f"/v1/rl/sessions/lake/{part}" for part in ("q-table", "environment", "optimal")]
    posts = [
        *asked.values(),
        ("/v1/rl/sessions/bandit/act", {"states": VISITORS}),
        ("/v1/rl/sessions/adverts/learn", {"decision_id": pending["decision_id"], "reward": 2}),
        *((f"/v1/rl/sessions/{name}/step", {"count": 5}) for name in ("maze", "line", *GYMNASIUM)),
        *((f"/v1/rl/sessions/{name}/step", {"count": 5}) for name in CONTROL_AND_GAMES),
        ("/v1/rl/sessions/tiled/act", {"state": [2, 2, 4, 4, 6], "explore": False}),
    ]
    return [
        *(
            {"method": "GET", "url": url}
            for url in [*reads, "/v1/rl/sessions/maze/history", "/v1/rl/sessions/bandit/report"]
        ),
        repeated,
        *({"method": "POST", "url": url, "json": body} for url, body in posts),
    ]


def make(commit, scratch):
    files = {}
    archive = subprocess.run(["git", "archive", commit, "app"], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    api = OfCommit(scratch).start()
    try:
        asked = fill(api)
        requests = questions(api, asked)
        for name in asked:
            files[f"{name}.model.gz"] = api.http.get(f"/v1/models/{name}/export").content
        api.process.terminate()
        api.process.wait()
        with closing(sqlite3.connect(api.folder / "data" / "learnd.db")) as database:
            assert database.execute("SELECT count(*) FROM journal").fetchone()[0]
        files["learnd.db.gz"] = (api.folder / "data" / "learnd.db").read_bytes()
        api.restart()
        answers = [[each, api.http.request(**each).raise_for_status().json()] for each in requests]
    finally:
        api.kill()
    files["answers.json.gz"] = json.dumps(answers, ensure_ascii=False).encode()
    (SETS / commit).mkdir(parents=True)
    for name, content in files.items():
        (SETS / commit / name).write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(sys.argv[1], folder)
