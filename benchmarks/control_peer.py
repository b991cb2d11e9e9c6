"""Trains Stable-Baselines3's DQN on the RL Zoo's settings. `benchmarks.control` runs it in an environment of its own.

The arguments are a Gymnasium id and a seed. It prints one line of JSON.
"""

import json
import sys
import time
from importlib.metadata import distribution

import gymnasium
import torch
import yaml
from stable_baselines3 import DQN

EPISODES = 100


def zoo_settings(name: str) -> dict[str, object]:
    # Read as a file: importing rl_zoo3 would need all of its dependencies.
    settings = yaml.safe_load(distribution("rl_zoo3").locate_file("rl_zoo3/hyperparams/dqn.yml").read_text())[name]
    layers = settings["policy_kwargs"].removeprefix("dict(net_arch=").removesuffix(")")
    return settings | {"policy_kwargs": {"net_arch": json.loads(layers)}}


def main(name: str, seed: int) -> None:
    torch.set_num_threads(1)
    settings = zoo_settings(name)
    steps = int(settings.pop("n_timesteps"))
    model = DQN(env=gymnasium.make(name), seed=seed, device="cpu", **settings)
    started = time.process_time()
    model.learn(steps)
    seconds = time.process_time() - started
    world, total = gymnasium.make(name), 0.0
    for episode in range(EPISODES):
        state, ends = world.reset(seed=episode)[0], []
        while not any(ends):
            state, reward, *ends, _ = world.step(int(model.predict(state, deterministic=True)[0]))
            total += float(reward)
    print(json.dumps({"world": name, "seconds": seconds, "steps": steps, "mean_return": total / EPISODES}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
