"""Bandits for tests, and short ways to call them."""

import numpy as np

from app.limits import Limits
from app.rl.bandit.logs import Levels, Log
from app.rl.bandit.requests import BanditAct, BanditBatch, BanditChange, NewBandit
from app.rl.bandit.session import BanditSession


def new_bandit(actions="abc", agent=None, limits=None, seed=0, **environment):
    environment = {"kind": "bandit", "actions": list(actions), **environment}
    request = NewBandit.model_validate({"environment": environment, "agent": agent or {}, "seed": seed})
    return BanditSession.create(request, Limits(**limits or {}))


def act(session, states, **fields):
    return session.act(BanditAct(states=states, **fields))


def greedy(session, states):
    return [decision["action"] for decision in act(session, states, explore=False)]


def learn(session, transitions):
    return session.learn(BanditBatch.model_validate({"transitions": transitions}))["transitions"]


def reward(session, decisions, rewards):
    pairs = zip(decisions, rewards, strict=True)
    return learn(session, [{"decision_id": each["decision_id"], "reward": float(value)} for each, value in pairs])


def patch(session, agent=None, **environment):
    session.update(BanditChange.model_validate({"environment": environment, "agent": agent}))


def report(session, field):
    return {item["action"]: item[field] for item in session.report()}


def estimates(session, states):
    """Each state's estimated reward for each action."""
    session.close_windows()
    model = session.memory.model
    rows = model.features.matrix([model.features.row(state)[0] for state in states])
    return model.policy(session.arms.active).estimates(rows)


def log_of(features, actions, rewards, probabilities=None, name="log"):
    def levels(values):
        names, codes = np.unique(values, return_inverse=True)
        return Levels(names.tolist(), codes)

    columns = {name: values if values.dtype.kind == "f" else levels(values) for name, values in features.items()}
    return Log(name, columns, levels(actions), np.asarray(rewards, float), probabilities, [])


def learn_log(session, log):
    return session.learn_log(session.prepare_log(log)())
