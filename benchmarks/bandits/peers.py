"""Plays a stream with Vowpal Wabbit and MABWiser. It runs in their own environment, and reads the stream from stdin."""

import json
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import vowpalwabbit
from mabwiser.mab import MAB, LearningPolicy

VOWPAL_WABBIT = (
    "--epsilon 0.05",
    "--epsilon 0.05 --coin",
    "--epsilon 0.1 -l 0.05",
    "--squarecb",
    "--squarecb --gamma_scale 100 -l 0.05",
    "--bag 5 --greedify",
    "--cover 3 --psi 0.01 --nounif",
)
LINUCB = (0.2, 1.0)

Reward = Callable[[int, int], float]


def vowpal_wabbit(matrix: Any, n_actions: int, reward: Reward, batch: int, settings: str) -> list[int]:
    agent = vowpalwabbit.Workspace(f"--cb_explore_adf -q sa --quiet {settings}")
    rng, chosen = np.random.default_rng(0), []
    actions = [f"|a a{action}" for action in range(n_actions)]
    for start in range(0, len(matrix), batch):
        examples = []
        for index, row in enumerate(matrix[start : start + batch].tolist(), start):
            shared = "shared |s " + " ".join(f"{column}:{value:.4f}" for column, value in enumerate(row) if value)
            chances = np.array(agent.predict([shared, *actions]))
            chosen.append(action := int(rng.choice(n_actions, p=chances / chances.sum())))
            taken = f"0:{-reward(index, action)}:{chances[action]} {actions[action]}"
            examples.append([shared, *actions[:action], taken, *actions[action + 1 :]])
        for example in examples:
            agent.learn(example)
    return chosen


def linucb(matrix: Any, n_actions: int, reward: Reward, batch: int, alpha: float) -> list[int]:
    agent, chosen = MAB(list(range(n_actions)), LearningPolicy.LinUCB(alpha=alpha)), []
    matrix = np.c_[matrix, np.ones(len(matrix))]
    for start in range(0, len(matrix), batch):
        rows = matrix[start : start + batch]
        actions = (
            np.atleast_1d(agent.predict(rows)).tolist() if start else [index % n_actions for index in range(len(rows))]
        )
        agent.partial_fit(actions, [reward(index, action) for index, action in enumerate(actions, start)], rows)
        chosen += actions
    return chosen


def main() -> None:
    given = json.load(sys.stdin)
    # The peers get what learnd does not: numbers standardised over the whole stream, and missing ones filled in.
    frame, rewards = pd.DataFrame(given["states"]), given["rewards"]
    numbers = frame.select_dtypes("number")
    frame[numbers.columns] = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    problem = pd.get_dummies(frame).to_numpy(float), len(rewards[0]), lambda i, a: rewards[i][a], given["batch"]
    chosen = {f"VW {settings}": vowpal_wabbit(*problem, settings) for settings in VOWPAL_WABBIT}
    json.dump(chosen | {f"LinUCB {alpha}": linucb(*problem, alpha) for alpha in LINUCB}, sys.stdout)


if __name__ == "__main__":
    main()
