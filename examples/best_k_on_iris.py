"""Choosing k for nearest neighbours: too few learn the noise, too many blur the classes."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

search = {"grid": {"n_neighbors": list(range(1, 31, 2))}}
request = {"dataset": "iris", "target": "species", "algorithm": "knn", "search": search}
model = api.post("/v1/classifiers", json=request).json()

for trial in model["search"]["trials"]:
    print(f"k={trial['params']['n_neighbors']}: train {trial['train_score']:.3f}, held out {trial['score']:.3f}")
print("best k:", model["params"]["n_neighbors"])
# The best trial's score is flattered by being the best. This one comes from rows that had no say in the choice.
print(f"accuracy to expect: {model['evaluation']['test']['accuracy']:.3f}")
