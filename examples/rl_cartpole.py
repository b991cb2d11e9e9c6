"""CartPole runs here, and learnd only chooses and learns: `ranges` say where its four measurements lie.

Twenty carts run side by side, so that one request decides for all of them.
"""

import os
import statistics

import gymnasium
import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=120)

# The cart's position and speed, and the pole's angle and its speed.
world = {"kind": "external", "actions": [0, 1], "ranges": [[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-3.5, 3.5]]}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json={'environment': world}).json()['id']}"
carts = [gymnasium.make("CartPole-v1") for _ in range(20)]


def play(first_seed: int, explore: bool) -> list[list[dict[str, object]]]:
    """Runs an episode on each cart, and returns their steps."""
    states = {index: cart.reset(seed=first_seed + index)[0].tolist() for index, cart in enumerate(carts)}
    episodes = [[] for _ in carts]
    while states:
        reply = api.post(f"{url}/act", json={"states": list(states.values()), "explore": explore}).json()
        for index, decision in zip(list(states), reply["decisions"], strict=True):
            observation, reward, terminated, truncated, _ = carts[index].step(decision["action"])
            states[index] = observation.tolist()
            outcome = {"reward": reward, "terminated": terminated, "truncated": truncated}
            episodes[index].append({"decision_id": decision["decision_id"], "next_state": states[index], **outcome})
            if terminated or truncated:
                del states[index]
    return episodes


for done in range(0, 1000, len(carts)):
    steps = [step for episode in play(done, explore=True) for step in episode]
    episodes = api.post(f"{url}/learn", json={"transitions": steps}).json()["session"]["episodes"]
    if episodes % 100 == 0:
        length = statistics.mean(map(len, play(10_000, explore=False)))
        print(f"after {episodes} episodes the pole stays up for {length:.0f} steps of 500")
        if length >= 475:
            break
