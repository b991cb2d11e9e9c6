"""Compiles the loops, or loads them from numba's cache, before a request needs them."""

from app.limits import Limits
from app.rl.evaluation import evaluate
from app.rl.planning import optimum
from app.rl.policy import greedy_actions
from app.rl.requests import ActRequest, EvaluateRequest, LearnRequest, NewSession, StepRequest
from app.rl.session import Session
from app.rl.stored import StoredSession


def warm_up() -> None:
    limits = Limits()
    request = NewSession.model_validate({"environment": {"kind": "line"}, "agent": {"initial_q": "random"}})
    session = Session.create(request, limits)
    stored = StoredSession(session)
    stored.snapshot()
    session.step(StepRequest())
    stored.journal_entry()
    session.act(ActRequest(state=0))
    session.learn(LearnRequest(state=0, action=0, reward=0))
    policy = greedy_actions(session.learner.cells)
    evaluate(session, policy, EvaluateRequest(episodes=1))
    optimum(session.world, session.rule.gamma, policy, limits.max_rl_planning_seconds)
