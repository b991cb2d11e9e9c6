"""One payment is large for the hour at which it was made. Every detector singles it out."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

# 99 small payments by day, and one of 900 at three in the morning.
payments = api.get("/console/examples/tables/payments.json").json()

for algorithm in ("auto", "isolation_forest", "lof"):
    body = {"dataset": payments, "algorithm": algorithm, "params": {"contamination": 0.01}}
    model = api.post("/v1/detectors", json=body).json()["id"]
    for item in api.get(f"/v1/models/{model}/results", params={"where": "anomaly:true"}).json()["items"]:
        print(f"{algorithm}: row {item['row']} is an anomaly, with the score {item['score']:.2f}")
    new = api.post(f"/v1/detectors/{model}/predict", json={"rows": [[12, 45], [2, 1200]]}).json()
    print(f"{algorithm}: new payments {new['predictions']}")
