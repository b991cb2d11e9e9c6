"""Choosing adverts. Clicks are reported as they come, and the adverts that nobody clicked at the end of the day."""

import os
import random

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

# What the agent has to find out.
click_rates = {"young": {"games": 0.06, "garden": 0.01}, "old": {"games": 0.01, "garden": 0.05}}
seed = int(os.environ.get("SEED", "0"))
chance = random.Random(seed)

request = {"environment": {"kind": "external", "actions": ["games", "garden"]}, "seed": seed}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"


def is_clicked(visitor: str, advert: str) -> bool:
    return chance.random() < click_rates[visitor][advert]


# Rare clicks take many showings to tell apart. Start from last month's log, when adverts were shown at random.
log = []
for visitor in chance.choices(list(click_rates), k=4000):
    advert = chance.choice(["games", "garden"])
    log.append({"state": visitor, "action": advert, "reward": int(is_clicked(visitor, advert))})
log.sort(key=lambda step: -step["reward"])  # The clicks first: the order makes no difference.
api.post(f"{url}/learn", json={"transitions": log})

for day in (1, 2, 3):
    unclicked = []
    for visitor in chance.choices(list(click_rates), k=100):
        decision = api.post(f"{url}/act", json={"state": visitor}).json()
        if is_clicked(visitor, decision["action"]):
            api.post(f"{url}/learn", json={"decision_id": decision["decision_id"], "reward": 1})
        else:
            unclicked.append({"decision_id": decision["decision_id"], "reward": 0})
    api.post(f"{url}/learn", json={"transitions": unclicked})
    print(f"day {day}: {100 - len(unclicked)} of 100 clicked")

for item in api.get(f"{url}/policy").json()["items"]:
    print(f"{item['state']}: show {item['action']}")
    print(f"  its click rate is about {item['value']:.1%}")
