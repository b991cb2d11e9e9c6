"""Compiles the loops, or loads them from the cache, before a request needs them."""

import numpy as np

from app.limits import Limits
from app.rl.bandit.requests import BanditAct, BanditReward, NewBandit
from app.rl.bandit.session import BanditSession
from app.rl.factory import create_session
from app.rl.requests import ActRequest, EvaluateRequest, LearnRequest, NewSession, StepRequest
from app.rl.stored import StoredSession
from app.rl.tiling import tiles_of, tiling_of


def warm_up() -> None:
    warm_up_values()
    warm_up_bandit()
    # A control session compiles its own loops when it is created.
    create_session(NewSession.model_validate({"environment": {"kind": "gymnasium", "id": "CartPole-v1"}}), Limits())


def warm_up_values() -> None:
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
    tiles_of(tiling_of([[0, 1]], 1), np.zeros((1, 1)))


def warm_up_bandit() -> None:
    session = BanditSession(NewBandit.model_validate({"environment": {"kind": "bandit", "actions": [0]}}), Limits())
    (decision,) = session.act(BanditAct(state={"x": 1}))
    session.learn(BanditReward(decision_id=decision["decision_id"], reward=1))
