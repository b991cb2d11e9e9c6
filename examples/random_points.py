"""k-means finds three clusters even in 100 random points. Only the low silhouette gives that away."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

points = api.post("/v1/datasets/generate", json={"kind": "uniform", "n_rows": 100, "seed": 0}).json()
summary = api.post("/v1/clusterers", json={"dataset": points["id"], "params": {"n_clusters": 3}}).json()["summary"]

for profile in summary["profiles"]:
    print(f"{profile['size']} points: {'; '.join(profile['marks'])}")
print(f"inertia {summary['inertia']:.2f}, silhouette {summary['silhouette']:.2f}")
