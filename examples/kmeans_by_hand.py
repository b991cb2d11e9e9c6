"""One k-means iteration on four customers, to check by hand: measure, assign, move the centres."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

customers = api.get("/console/examples/tables/customers.json").json()
params = {"init": [[1, 2], [8, 20]], "max_iter": 1, "trace": True}
body = {"dataset": customers, "params": params, "preprocess": {"scale": "none"}}
(step,) = api.post("/v1/clusterers", json=body).json()["summary"]["trace"]

for row, (first, second), label in zip(customers["rows"], step["distances"], step["labels"], strict=True):
    print(f"{row} is {first:.2f} from centre 0 and {second:.2f} from centre 1: cluster {label}")
for cluster, (spend, visits) in enumerate(step["centers"]):
    print(f"centre {cluster} moves to ({spend:g}, {visits:g})")
