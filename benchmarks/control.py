"""Control worlds and self-play, with every default: `python -m benchmarks.control [--peer FOLDER]`.

Sessions run in this process, so that training is timed in processor seconds, as the peer's is.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import gymnasium

from app.rl.environments.control import CONTROL_WORLDS
from benchmarks.report import progress
from tests.rl.in_gymnasium import CARTPOLE, episode, mean_return
from tests.rl.worlds import control, learn, new_session, train

SEEDS = range(10)
_EPISODES = 100
_PEER_INSTALLS = (
    ["torch==2.13.0"],
    ["stable-baselines3==2.9.2", "gymnasium==1.4.0", "pyyaml"],
    ["--no-deps", "rl-zoo3==2.9.2"],
)


def control_worlds() -> None:
    for name, world in CONTROL_WORLDS.items():
        seconds, steps, returns = [], [], []
        for seed in SEEDS:
            session, started = new_session(control(name), seed=seed), time.process_time()
            steps.append(train(session)["steps"])
            seconds.append(time.process_time() - started)
            returns.append(mean_return(session, name, _EPISODES))
        print(
            f"{name}: {sum(each >= world.threshold for each in returns)} of {len(SEEDS)} seeds reach {world.threshold};"
            f" return {statistics.mean(returns):.1f}, worst seed {min(returns):.1f};"
            f" {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f}; {statistics.median(steps):,.0f} steps"
        )


def episodes_to_balance(seed: int) -> int | None:
    """Runs CartPole as a client. Returns the episodes until greedy play, tried every 100, averages 475; or None."""
    session, world = new_session(CARTPOLE, seed=seed), gymnasium.make("CartPole-v1")
    for count in range(1, 1001):
        learn(session, transitions=list(episode(session, world, 1000 * seed + count + 100, True)))
        if count % 100 == 0 and mean_return(session, "CartPole-v1", 20) >= 475:
            return count
    return None


def cartpole_in_the_client() -> None:
    print("CartPole through `ranges`, episodes until 475:", *(episodes_to_balance(seed) for seed in SEEDS))


def self_play() -> None:
    seconds, games, unbeaten = [], [], 0
    for seed in SEEDS:
        session, started = new_session({"kind": "tic_tac_toe"}, seed=seed), time.process_time()
        games.append(train(session)["episodes"])
        seconds.append(time.process_time() - started)
        exact = session.prepare_optimum(30)()
        unbeaten += min(exact["policy_value"], exact["second_policy_value"]) >= 0
    print(
        f"tic-tac-toe: {unbeaten} of {len(SEEDS)} seeds cannot be beaten on either side;"
        f" {statistics.median(games):,.0f} games, at most {max(games):,}; {statistics.median(seconds):.2f} s"
    )


def peer(home: Path) -> None:
    if not (receipt := home / "installed.txt").exists():
        progress(f"Installing Stable-Baselines3 in {home}")
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        for arguments in _PEER_INSTALLS:
            subprocess.run([home / "bin" / "pip", "install", "--quiet", *arguments], check=True)
        receipt.touch()
    for name in CONTROL_WORLDS:
        command = [home / "bin" / "python", "-P", Path(__file__).with_name("control_peer.py"), name, "0"]
        got = json.loads(subprocess.check_output(command, env=os.environ | {"OMP_NUM_THREADS": "1"}))
        print(f"{name}, DQN: return {got['mean_return']:.1f}; {got['seconds']:.0f} s; {got['steps']:,} steps")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, help="also train Stable-Baselines3's DQN, installed in this folder")
    folder = parser.parse_args().peer
    for measure in (control_worlds, cartpole_in_the_client, self_play):
        measure()
    if folder:
        peer(folder.absolute())
