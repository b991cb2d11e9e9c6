"""Adverts at click rates of a few per cent. The best one may be shown to only a fifth of the visitors."""

import os
import random

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=300)
chance = random.Random(0)

# What the bandit has to find out. Shoes win everywhere, but by far the most on a phone.
click_rates = {"phone": {"shoes": 0.09, "books": 0.02}, "desk": {"shoes": 0.035, "books": 0.03}}
environment = {"kind": "bandit", "actions": ["shoes", "books"], "budgets": {"shoes": 2000}, "horizon": 10_000}
# With no window, a decision counts as 0 at once, until a click replaces that. A shop would keep the default.
url = (
    "/v1/rl/sessions/"
    + api.post("/v1/rl/sessions", json={"environment": environment | {"reward_window_s": 0}}).json()["id"]
)

shoes_on_phones = 0
for _ in range(50):
    devices = chance.choices(["phone", "desk"], [1, 3], k=200)
    visitors = [{"device": device, "income": round(chance.gauss(50_000, 9_000))} for device in devices]
    clicks = []
    for device, decision in zip(
        devices, api.post(f"{url}/act", json={"states": visitors}).json()["decisions"], strict=True
    ):
        shoes_on_phones += (device, decision["action"]) == ("phone", "shoes")
        if chance.random() < click_rates[device][decision["action"]]:
            clicks.append({"decision_id": decision["decision_id"], "reward": 1})
    api.post(f"{url}/learn", json={"transitions": clicks})

for item in api.get(f"{url}/report").json()["items"]:
    print(f"{item['action']}: shown {item['decisions']} times, {item['mean_reward']:.1%} clicked")
print(f"a quarter of the visitors are on a phone, and saw shoes {shoes_on_phones} times")
