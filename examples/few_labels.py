"""What unlabelled rows are worth: handwritten digits, of which only five of each kind have a label."""

import os
from collections import Counter

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

digits = api.get("/v1/datasets/digits/rows", params={"limit": 2000}).json()["items"]
exam = digits[::3]
lessons = [row for number, row in enumerate(digits) if number % 3]

met: Counter[int] = Counter()
for row in lessons:
    met[row["target"]] += 1
    if met[row["target"]] > 5:
        row["target"] = None
dataset = api.post("/v1/datasets", json={"rows": lessons}).json()["id"]

# An ordinary classifier leaves the rows without a label out. The other two learn from them as well.
contenders = {
    "labels alone": {"algorithm": "logistic"},
    "self-training": {"algorithm": "self_training", "params": {"base": {"algorithm": "logistic"}, "threshold": 0.9}},
    "label spreading": {"algorithm": "label_spreading"},
}
for title, choice in contenders.items():
    # The pixels share one unit, so they need no scaling.
    request = {"dataset": dataset, "target": "target", "preprocess": {"scale": "none"}, **choice}
    model = api.post("/v1/classifiers", json=request | {"validation": {"method": "none"}}).json()
    scores = api.post(f"/v1/classifiers/{model['id']}/evaluate", json={"rows": exam}).json()
    print(f"{title}: {scores['accuracy']:.1%} of {len(exam)} new digits right")
