"""Choosing adverts. The clicks arrive late and out of order, so each one names the decision that it rewards."""

import os
import random

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

# What the agent has to find out.
click_rates = {"young": {"games": 0.6, "garden": 0.1}, "old": {"games": 0.1, "garden": 0.5}}
chance = random.Random(0)

epsilon = {"schedule": "linear", "start": 1, "end": 0.1, "episodes": 200}
request = {"environment": {"kind": "external", "actions": ["games", "garden"]}, "agent": {"epsilon": epsilon}}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"

for day in (1, 2, 3):
    clicks = []
    for visitor in chance.choices(list(click_rates), k=100):
        decision = api.post(f"{url}/act", json={"state": visitor}).json()
        clicked = chance.random() < click_rates[visitor][decision["action"]]
        clicks.append({"decision_id": decision["decision_id"], "reward": int(clicked)})
    chance.shuffle(clicks)
    api.post(f"{url}/learn", json={"transitions": clicks})
    print(f"day {day}: {sum(click['reward'] for click in clicks)} clicks")

for item in api.get(f"{url}/policy").json()["items"]:
    print(f"{item['state']}: show {item['action']}")
