"""Learning from last month's log, and scoring the result on other rows before any visitor sees it."""

import os
import random

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=300)
chance = random.Random(0)


def upload_log() -> dict[str, str]:
    """The old rule showed games 70% of the time. The young click on games, and the old on gardens: 6% against 1%."""
    lines = ["age,advert,click,p"]
    for _ in range(10_000):
        age, advert = chance.randrange(18, 72), chance.choices(["games", "garden"], [7, 3])[0]
        click = chance.random() < (0.06 if (age < 45) == (advert == "games") else 0.01)
        lines.append(f"{age},{advert},{int(click)},{0.7 if advert == 'games' else 0.3}")
    dataset = api.post("/v1/datasets", content="\n".join(lines)).json()["id"]
    return {"dataset": dataset, "action": "advert", "reward": "click", "probability": "p"}


session = api.post("/v1/rl/sessions", json={"environment": {"kind": "bandit", "actions": ["games", "garden"]}}).json()
url = f"/v1/rl/sessions/{session['id']}"
api.post(f"{url}/learn", json=upload_log())

score = api.post(f"{url}/evaluate", json=upload_log()).json()
print(f"the old rule: {score['logged_return']:.1%}")
print(f"the bandit: {score['mean_return']:.1%} ± {1.96 * score['standard_error']:.1%}")
for age in (25, 65):
    print(f"at {age}: show", api.post(f"{url}/act", json={"state": {"age": age}, "explore": False}).json()["action"])
