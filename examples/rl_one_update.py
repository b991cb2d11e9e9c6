"""One Q-learning update, to check by hand: Q ← Q + α (r + γ max Q′ − Q)."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

world = {"kind": "external", "actions": ["left", "right"]}
session = api.post("/v1/rl/sessions", json={"environment": world, "agent": {"alpha": 0.2, "gamma": 0.9}}).json()
url = f"/v1/rl/sessions/{session['id']}"

known = [{"state": "here", "action": "right", "value": 10}, {"state": "there", "action": "left", "value": 12}]
api.patch(f"{url}/q-table", json={"cells": known})

move = {"state": "here", "action": "right", "reward": 5, "next_state": "there"}
(update,) = api.post(f"{url}/learn", json=move).json()["transitions"]
print(f"target   = 5 + 0.9 × 12 = {update['target']:g}")
print(f"TD error = {update['target']:g} − {update['q_before']:g} = {update['td_error']:g}")
print(f"new Q    = {update['q_before']:g} + 0.2 × {update['td_error']:g} = {update['q_after']:g}")
