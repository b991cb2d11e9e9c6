"""Who will default? A decision tree from ten borrowers, in a Chinese file with no header."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

# Number, owns a house, marital status, yearly income in thousands, defaulted.
file = api.get("/console/examples/tables/debt.csv").content
api.post("/v1/datasets", content=file, params={"name": "debt", "columns": "编号,有房,婚姻,年收入,拖欠"})

request = {"dataset": "debt", "target": "拖欠", "algorithm": "decision_tree", "params": {"criterion": "entropy"}}
model = api.post("/v1/classifiers", json=request).json()
print("left out:", [column["name"] for column in model["ignored"]])
print(*model["summary"]["rules"], sep="\n")

applicant = {"有房": "否", "婚姻": "单身", "年收入": 55}
answer = api.post(f"/v1/classifiers/{model['id']}/predict", json={"rows": [applicant], "explain": True}).json()
print("applicant:", answer["predictions"][0], "because", " and ".join(answer["explanations"][0]["path"]))
