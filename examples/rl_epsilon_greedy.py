"""ε-greedy: each of n actions gets ε / n, and the best one gets the remaining 1 − ε as well."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

world = {"kind": "external", "actions": ["up", "down", "left"]}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json={'environment': world}).json()['id']}"

values = {"up": 8, "down": 5, "left": 7}
cells = [{"state": "here", "action": action, "value": value} for action, value in values.items()]
api.patch(f"{url}/q-table", json={"cells": cells})

for epsilon in (0.3, 0.05):
    api.patch(url, json={"agent": {"epsilon": epsilon}})
    (here,) = api.get(f"{url}/policy").json()["items"]
    print(f"ε = {epsilon}:", ", ".join(f"{action} {chance:.3f}" for action, chance in here["probabilities"].items()))
