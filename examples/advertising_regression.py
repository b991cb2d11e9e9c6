"""What does each advertising channel add to sales? Linear regression on a 70/30 split."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

table = {
    "columns": ["电视", "网站", "微信", "销售量"],
    "rows": [
        [230.1, 37.8, 69.2, 22.1],
        [44.5, 39.3, 45.1, 10.4],
        [17.2, 45.9, 69.3, 9.3],
        [151.5, 41.3, 58.5, 18.5],
        [180.8, 10.8, 58.4, 12.9],
        [8.7, 48.9, 75, 7.2],
        [57.5, 32.8, 23.5, 11.8],
        [120.2, 19.6, 11.6, 13.2],
        [8.6, 2.1, 1, 4.8],
        [199.8, 2.6, 21.2, 10.6],
    ],
}
split = {"method": "holdout", "test_size": 0.3}
request = {"dataset": table, "target": "销售量", "algorithm": "linear", "validation": split, "seed": 42}
model = api.post("/v1/regressors", json=request).json()

# The scores are of a fit on 70% of the rows. The coefficients are of the served model, fitted on all of them.
for part in ("train", "test", "baseline"):
    print(f"{part} MSE: {model['evaluation'][part]['mse']:.3f}")
terms = " ".join(f"{weight:+.4f}·{name}" for name, weight in model["summary"]["coefficients"].items())
print(f"销售量 = {model['summary']['intercept']:.4f} {terms}")
