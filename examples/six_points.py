"""Six points in two clusters, by k-means and by merging the nearest ones."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

points = api.get("/console/examples/tables/six-points.json").json()

summary = api.post("/v1/clusterers", json={"dataset": points, "params": {"n_clusters": 2}}).json()["summary"]
for x, y in sorted(summary["centers"]):
    print(f"centre ({x:.2f}, {y:.2f})")
print(f"inertia {summary['inertia']:.2f}")

body = {"dataset": points, "algorithm": "hierarchical", "params": {"linkage": "single"}}
tree = api.post("/v1/clusterers", json=body).json()
print("merged at", ", ".join(f"{height:.2f}" for _, _, height, _ in tree["summary"]["merges"]))
for k in (2, 3):
    print(f"cut into {k}:", api.post(f"/v1/clusterers/{tree['id']}/cut", json={"n_clusters": k}).json()["labels"])
