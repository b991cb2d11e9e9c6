"""On the cliff, Q-learning finds the shortest way. Expected SARSA knows that it explores, and keeps from the edge."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

for algorithm in ("q_learning", "expected_sarsa"):
    agent = {"algorithm": algorithm, "alpha": 0.5, "gamma": 1, "epsilon": 0.1}
    request = {"environment": {"kind": "gymnasium", "id": "CliffWalking-v1"}, "agent": agent}
    url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"
    api.post(f"{url}/train", json={"episodes": 2000})

    late = api.get(f"{url}/history", params={"offset": 1000, "limit": 1000}).json()["items"]
    exploring = sum(episode["return"] for episode in late) / len(late)
    greedy = api.post(f"{url}/evaluate").json()["mean_return"]
    print(f"{algorithm}: mean return {greedy:.0f} when greedy, {exploring:.0f} while exploring")
