"""Handwritten digits, from 64 pixels to two coordinates. t-SNE keeps the digits apart better than PCA."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

digits = api.post("/v1/datasets/digits/derive", json={"steps": [{"op": "sample", "n_rows": 400}]}).json()["id"]

for algorithm in ("pca", "tsne"):
    body = {"dataset": digits, "algorithm": algorithm, "exclude": ["target"]}
    model = api.post("/v1/reducers", json=body).json()
    mapped = api.post(f"/v1/datasets/{digits}/derive", json={"steps": [{"op": "apply", "model": model["id"]}]}).json()

    body = {"dataset": mapped["id"], "target": "target", "features": ["coordinate_1", "coordinate_2"]}
    reader = api.post("/v1/classifiers", json=body | {"algorithm": "knn"}).json()
    print(f"{algorithm}: the neighbours on the map tell {reader['evaluation']['test']['accuracy']:.0%} of the digits")
