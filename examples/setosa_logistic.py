"""Setosa against the rest, from two measurements: logistic regression draws a straight line."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

two_classes = {"op": "recode", "column": "species", "values": {"setosa": "setosa"}, "default": "other"}
dataset = api.post("/v1/datasets/iris/derive", json={"steps": [two_classes]}).json()

features = ["sepal_length", "sepal_width"]
request = {"dataset": dataset["id"], "target": "species", "features": features, "algorithm": "logistic"}
model = api.post("/v1/classifiers", json=request).json()

(weights,), (intercept,) = model["summary"]["coefficients"], model["summary"]["intercept"]
terms = " ".join(f"{weight:+.2f}·{name}" for name, weight in weights.items())
print(f"log odds of setosa = {intercept:.2f} {terms}")

flowers = [[5.0, 3.5], [6.5, 2.8]]
answer = api.post(f"/v1/classifiers/{model['id']}/predict", json={"rows": flowers}).json()
for flower, (_other, setosa) in zip(flowers, answer["probabilities"], strict=True):
    print(f"{flower}: setosa with probability {setosa:.2f}")
