"""learnd runs CartPole, MountainCar and Acrobot itself. What it learns is then played in Gymnasium."""

import os

import gymnasium
import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=120)

for name in ("CartPole-v1", "MountainCar-v0", "Acrobot-v1"):
    session = api.post("/v1/rl/sessions", json={"environment": {"kind": "gymnasium", "id": name}}).json()
    url = f"/v1/rl/sessions/{session['id']}"
    trained = api.post(f"{url}/train").json()

    world, total, done = gymnasium.make(name), 0.0, False
    state = world.reset(seed=0)[0]
    while not done:
        action = api.post(f"{url}/act", json={"state": state.tolist(), "explore": False}).json()["action"]
        state, reward, terminated, truncated, _ = world.step(session["actions"].index(action))
        total, done = total + reward, terminated or truncated
    print(f"{name}: {trained['stopped']} after {trained['episodes']:,} episodes")
    print(f"  in Gymnasium it scores {total:.0f}, where {world.spec.reward_threshold:.0f} counts as solved")
