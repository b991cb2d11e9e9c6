"""What does each advertising channel add to sales? Linear regression on a 70/30 split."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

table = api.get("/console/examples/tables/advertising.json").json()
split = {"method": "holdout", "test_size": 0.3}
request = {"dataset": table, "target": "销售量", "algorithm": "linear", "validation": split, "seed": 42}
model = api.post("/v1/regressors", json=request).json()

# The scores are of a fit on 70% of the rows. The coefficients are of the served model, fitted on all of them.
for part in ("train", "test", "baseline"):
    print(f"{part} MSE: {model['evaluation'][part]['mse']:.3f}")
terms = " ".join(f"{weight:+.4f}·{name}" for name, weight in model["summary"]["coefficients"].items())
print(f"销售量 = {model['summary']['intercept']:.4f} {terms}")
