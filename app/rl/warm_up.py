"""Compiles the loops, or loads them from numba's cache, before a request needs them."""

from app.limits import Limits
from app.rl.factory import create_session
from app.rl.requests import ActRequest, EvaluateRequest, LearnRequest, NewSession, StepRequest
from app.rl.stored import StoredSession


def warm_up() -> None:
    """Covers tables, and the calls that a client's own world needs. A control session compiles its own loops."""
    limits = Limits()
    request = NewSession.model_validate({"environment": {"kind": "line"}, "agent": {"initial_q": "random"}})
    session = create_session(request, limits)
    stored = StoredSession(session)
    stored.snapshot()
    session.step(StepRequest())
    stored.journal_entry()
    session.act(ActRequest(state=0))
    session.act(ActRequest(state=0, explore=False))
    session.learn(LearnRequest(state=0, action=0, reward=0))
    session.prepare_evaluation(EvaluateRequest(episodes=1))()
    session.prepare_optimum(limits.max_rl_planning_seconds)()
