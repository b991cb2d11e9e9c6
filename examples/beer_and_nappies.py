"""Five baskets, few enough to check by hand: who buys nappies buys beer."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=60)

baskets = api.get("/console/examples/tables/baskets.json").json()["baskets"]
params = {"min_support": 0.6, "min_confidence": 0.75}
model = api.post("/v1/rulesets", json={"dataset": {"baskets": baskets}, "params": params}).json()

# Beer and nappies are together in 3 of 5 baskets (support), and in 3 of the 4 with nappies (confidence).
# Beer is in 3 of all 5, so nappies make it 0.75 / 0.6 times as likely (lift). A lift below 1 speaks against an item.
for rule in api.get(f"/v1/models/{model['id']}/results").json()["items"]:
    figures = ", ".join(f"{name} {rule[name]:.2f}" for name in ("support", "confidence", "lift"))
    print(f"{' + '.join(rule['antecedent'])} → {' + '.join(rule['consequent'])}: {figures}")

reply = api.post(f"/v1/rulesets/{model['id']}/recommend", json={"baskets": [["nappies"]]}).json()
print("with nappies, offer:", *(offer["item"] for offer in reply["recommendations"][0]))
