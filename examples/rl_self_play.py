"""Two games learned by self-play: tic-tac-toe, which is built in, and Nim, written as a list of moves."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"), timeout=120)


def trained(world: dict[str, object]) -> str:
    url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json={'environment': world}).json()['id']}"
    api.post(f"{url}/train")
    return url


url = trained({"kind": "tic_tac_toe"})
exact = api.get(f"{url}/optimal").json()
print(f"against any opponent, at worst: {exact['policy_value']:g} as X, {exact['second_policy_value']:g} as O")
for board in ("X........", "XX..O....", "XX.OO...."):
    move = api.post(f"{url}/act", json={"state": board, "explore": False}).json()
    print(f"on {board} it plays square {move['action']}")

# Each takes one to three matches in turn, and whoever takes the last wins.
moves = [
    {"state": left, "action": take, "next_state": left - take, "reward": int(take == left), "terminated": take == left}
    for left in range(1, 22)
    for take in (1, 2, 3)
    if take <= left
]
url = trained({"kind": "mdp", "players": 2, "start": 21, "transitions": moves})
heaps = list(range(1, 22))
decisions = api.post(f"{url}/act", json={"states": heaps, "explore": False}).json()["decisions"]
print("Nim is lost by whoever faces", *(left for left, each in zip(heaps, decisions, strict=True) if each["value"] < 0))
