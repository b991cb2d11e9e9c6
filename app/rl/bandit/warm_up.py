"""Compiles the bandit's arithmetic, or loads it from numba's cache, before a request needs it."""

from app.limits import Limits
from app.rl.bandit.requests import BanditAct, BanditReward, NewBandit
from app.rl.bandit.session import BanditSession


def warm_up() -> None:
    session = BanditSession(NewBandit.model_validate({"environment": {"kind": "bandit", "actions": [0]}}), Limits())
    (decision,) = session.act(BanditAct(state={"x": 1}))
    session.learn(BanditReward(decision_id=decision["decision_id"], reward=1))
