"""After the warm-up, no request waits for the compiler."""

import subprocess
import sys

from numba.core.dispatcher import Dispatcher

from app.rl.evaluation import evaluate
from app.rl.planning import optimum
from app.rl.policy import greedy_actions
from app.rl.requests import ActRequest, EvaluateRequest
from app.rl.warm_up import warm_up
from tests.rl.worlds import EXTERNAL, MAZE, everything, learn, mdp, new_session, step, train
from tests.support.server import ROOT


def compiled_so_far():
    modules = [module for name, module in sys.modules.items() if name.startswith("app.rl.")]
    loops = [each for module in modules for each in vars(module).values() if isinstance(each, Dispatcher)]
    return {(loop.__name__, signature) for loop in loops for signature in loop.signatures}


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


def check_warm_up():
    assert compiled_so_far() == set()
    warm_up()
    warm = compiled_so_far()
    use_every_loop()
    assert warm, "no compiled loop was found"
    assert compiled_so_far() == warm, sorted(name for name, _ in compiled_so_far() - warm)


def test_warming_up_runs_every_loop():
    # In a new process, since other tests have compiled the loops in this one.
    script = "from tests.rl.test_warm_up import check_warm_up; check_warm_up()"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
