"""A maze with walls (#) and holes (H): train until the values settle, then draw the agent's way."""

import os

import httpx

api = httpx.Client(base_url=os.environ.get("LEARND_URL", "http://127.0.0.1:8000"))

maze = [
    "S.#....",
    ".H#.##.",
    "....#..",
    "#.H.#.#",
    "....H.G",
]
request = {"environment": {"kind": "grid", "map": maze, "step_reward": -0.01}, "agent": {"alpha": 0.5}}
url = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', json=request).json()['id']}"

trained = api.post(f"{url}/train").json()
print(f"{trained['stopped']} after {trained['episodes']} episodes")

policy = api.get(f"{url}/policy").json()["items"]
route = api.post(f"{url}/evaluate").json()["route"]
squares, width = list("".join(maze)), len(maze[0])
for state in route[:-1]:
    squares[state] = {"up": "↑", "right": "→", "down": "↓", "left": "←"}[policy[state]["action"]]
for start in range(0, len(squares), width):
    print(*squares[start : start + width])
print(f"{len(route) - 1} steps")
