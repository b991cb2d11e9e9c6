"""A support vector machine on standardised iris measurements, with three kernels."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

for kernel in ("linear", "poly", "rbf"):
    request = {
        "dataset": "iris",
        "target": "species",
        "algorithm": "svm",
        "params": {"kernel": kernel},
        "preprocess": {"scale": "standard"},
    }
    model = api.post("/v1/classifiers", json=request).json()
    accuracy, support = model["evaluation"]["test"]["accuracy"], sum(model["summary"]["n_support"])
    print(f"{kernel}: accuracy {accuracy:.3f}, {support} support vectors")

# The scaling is part of the model, so new flowers are given in centimetres.
answer = api.post(f"/v1/classifiers/{model['id']}/predict", json={"rows": [[6.7, 3.0, 5.2, 2.3]]}).json()
print("a new flower:", answer["predictions"][0])
