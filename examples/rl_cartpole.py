"""CartPole runs here, and learnd keeps the table: `bins` turn its four measurements into a state.

Q-learning is off-policy, so it can learn to balance the pole from watching random play.
"""

import os
import random
from collections.abc import Callable

import gymnasium
import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

# Edges for the cart's position and speed, and for the pole's angle and its speed.
bins = [[], [], [-0.1, -0.05, 0, 0.05, 0.1], [-1, -0.5, 0, 0.5, 1]]
world = {"kind": "external", "actions": [0, 1], "bins": bins}
request = {"environment": world, "agent": {"gamma": 0.9, "epsilon": 0}}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"
cart = gymnasium.make("CartPole-v1")


def play(choose: Callable[[list[float]], int], seed: int) -> list[dict[str, object]]:
    state, steps, done = cart.reset(seed=seed)[0].tolist(), [], False
    while not done:
        action = choose(state)
        observation, reward, terminated, truncated, _ = cart.step(action)
        outcome = {"reward": reward, "terminated": terminated, "truncated": truncated}
        steps.append({"state": state, "action": action, "next_state": observation.tolist(), **outcome})
        state, done = observation.tolist(), terminated or truncated
    return steps


chance = random.Random(0)
watched = [step for seed in range(1000) for step in play(lambda _: chance.randrange(2), seed)]
session = api.post(f"{url}/learn", json={"transitions": watched}, timeout=60).json()["session"]
print(f"random play: {session['steps'] / session['episodes']:.0f} steps an episode, in {session['n_states']} states")

lengths = [len(play(lambda state: api.post(f"{url}/act", json={"state": state}).json()["action"], n)) for n in range(3)]
print(f"the agent: {sum(lengths) / len(lengths):.0f} steps an episode")
