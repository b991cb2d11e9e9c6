"""Five states in a row, and a reward of 10 at the end: each step further away is worth γ times as much."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

epsilon = {"schedule": "exponential", "start": 1, "end": 0.01, "decay": 0.95}
request = {"environment": {"kind": "line", "length": 5}, "agent": {"alpha": 0.5, "gamma": 0.9, "epsilon": epsilon}}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"


def going_right(values: list[list[float]]) -> str:
    return ", ".join(f"{round(right, 2):g}" for _left, right in values[:-1])


for episodes in (1, 1, 8, 90):
    session = api.post(f"{url}/train", json={"episodes": episodes}).json()["session"]
    print(f"after episode {session['episodes']}:", going_right(api.get(f"{url}/q-table").json()["values"]))
print("exact:", going_right(api.get(f"{url}/optimal").json()["values"]))
