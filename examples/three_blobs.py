"""k-means is not told how many blobs there are. The silhouette peaks, and the inertia bends, at three."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

recipe = {"kind": "blobs", "n_rows": 300, "centers": 3, "cluster_std": 0.6, "seed": 42}
blobs = api.post("/v1/datasets/generate", json=recipe).json()
model = api.post("/v1/clusterers", json={"dataset": blobs["id"]}).json()

for trial in model["search"]["trials"]:
    print(f"k = {trial['params']['n_clusters']}: silhouette {trial['score']:.3f}, inertia {trial['inertia']:.0f}")
print("sizes", model["summary"]["sizes"])
