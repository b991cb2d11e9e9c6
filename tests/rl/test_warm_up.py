"""After the warm-up, no request waits for the compiler."""

import subprocess
import sys

import numpy as np

from app.rl.evaluation import evaluate
from app.rl.planning import optimum
from app.rl.policy import greedy_actions
from app.rl.requests import ActRequest, EvaluateRequest
from app.rl.warm_up import warm_up
from tests.rl.bandit import bandits
from tests.rl.worlds import EXTERNAL, MAZE, control, everything, learn, mdp, new_session, step, train
from tests.support.compiled import compiled_so_far
from tests.support.server import ROOT


def use_every_loop():
    for world in (MAZE, mdp(("s", "a", "s", 0.5, 1), ("s", "a", "end", 0.5, 0, True))):
        for algorithm in ("q_learning", "expected_sarsa", "dyna_q"):
            session = new_session(world, agent={"algorithm": algorithm, "initial_q": "random"})
            step(session, count=3)
            train(session, episodes=3)
            everything(session)
            policy = greedy_actions(session.learner.cells)
            evaluate(session, policy, EvaluateRequest())
            optimum(session.world, session.rule.gamma, policy, 30)
    session = new_session(EXTERNAL)
    session.act(ActRequest(state="s"))
    session.act(ActRequest(state="s", actions=["a"], explore=False))
    learn(session, state="s", action="a", reward=1, next_state="s", next_actions=["a"])
    learn(new_session(EXTERNAL | {"ranges": [[0, 1]] * 2}), state=[0, 1], action="a", reward=1)
    for name in ("MountainCar-v0", "Acrobot-v1"):
        session = new_session(control(name))
        step(session, count=3)
        train(session, episodes=2)
        session.prepare_evaluation(EvaluateRequest(episodes=1))()
    train(new_session({"kind": "tic_tac_toe"}), episodes=3)
    bandit, states = bandits.new_bandit(budgets={"a": 5}, horizon=50), [{"x": 1.5, "level": "a"}, {"x": 2}] * 5
    for _ in range(2):
        bandits.reward(bandit, bandits.act(bandit, states), [0, 1] * 5)
    bandits.learn(bandit, [{"state": {"x": n, "level": str(n % 3)}, "action": "b", "reward": n * n} for n in range(9)])
    bandits.greedy(bandit, states)
    bandits.learn_log(bandit, bandits.log_of({"x": np.arange(3.0)}, list("abc"), [0, 1, 0]))


def check_warm_up():
    assert compiled_so_far("app.rl.") == set()
    warm_up()
    warm = compiled_so_far("app.rl.")
    use_every_loop()
    assert warm, "no compiled loop was found"
    assert compiled_so_far("app.rl.") == warm, sorted(name for name, _ in compiled_so_far("app.rl.") - warm)


def test_warming_up_runs_every_loop():
    # In a new process, since other tests have compiled the loops in this one.
    script = "from tests.rl.test_warm_up import check_warm_up; check_warm_up()"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
