"""Estimates from a log what the greedy policy would have earned."""

import math

import numpy as np

from app.errors import InvalidInput, listed
from app.messages import Message, tr
from app.rl.bandit.arms import Arms
from app.rl.bandit.logs import Log
from app.rl.bandit.model import Policy
from app.rl.fields import Reply
from app.rl.records import Floats

_LEAST_EFFECTIVE_ROWS = 100
_LEAST_EVENTS = 10
_COVERAGE_TOLERANCE = 0.03


def score(log: Log, policy: Policy, arms: Arms, default_reward: float, was_learned: bool) -> Reply:
    """The doubly robust estimate: the model's own, corrected by its errors on the rows that took the policy's action.

    Each such row weighs the inverse of its probability, and the weights are normalised.
    """
    if log.probabilities is None:
        detail = tr("`evaluate` needs `probability`: the column of the chance that each logged action had.")
        raise InvalidInput(detail, pointer="/probability")
    (taken, unknown), rewards = log.arms(arms), log.rewards_or(default_reward)
    weights, estimates = np.zeros(len(rewards)), np.zeros(len(rewards))
    for chunk, rows in log.rows(policy.features):
        chosen, estimates[chunk] = policy.greedy(rows)
        weights[chunk] = (chosen == taken[chunk]) / log.probabilities[chunk]

    mean = error = None
    n_rows, total = len(rewards), weights.sum()
    effective = float(total**2 / (weights @ weights)) if total else 0.0
    if total:
        correction = weights @ (rewards - estimates) / total
        mean = float(estimates.mean() + correction)
        influences = (estimates - estimates.mean()) / n_rows + weights * (rewards - estimates - correction) / total
        # Heavy rows that happened to have no click would hide the variance that they bring.
        matched_variance = np.mean((rewards - estimates - correction)[weights > 0] ** 2)
        error = math.sqrt(max(influences @ influences, matched_variance / effective))

    faults = {
        "poor_coverage": _coverage_fault(weights, effective, rewards),
        "scored_on_learned_log": was_learned
        and tr("The bandit has learned from this log, so the score is too high. Score it on other rows."),
        "unknown_actions": unknown
        and tr(
            "The log has actions that this bandit does not: {actions}. Their rows match nothing.",
            actions=listed(unknown),
        ),
        "missing_features": (absent := [name for name in policy.features.by_name if name not in log.features])
        and tr("The log lacks the features {names}, so the policy is scored without them.", names=listed(absent)),
    }
    return {
        "mean_return": mean,
        "standard_error": error,
        "logged_return": float(rewards.mean()),
        "n_rows": n_rows,
        "effective_rows": effective,
        "warnings": [{"code": code, "detail": detail} for code, detail in faults.items() if detail] + log.warnings,
    }


def _coverage_fault(weights: Floats, effective: float, rewards: Floats) -> Message | None:
    if effective < _LEAST_EFFECTIVE_ROWS:
        return tr(
            "The log hardly covers this policy: the rows that took its action are worth {rows:,.0f} equal ones. "
            "Neither the score nor its standard error can be trusted. Use a longer log, or one that explored more.",
            rows=effective,
        )
    # Where the logging policy could take the policy's action, the weights average 1.
    if abs(weights.mean() - 1) > max(_COVERAGE_TOLERANCE, 3 * weights.std() / math.sqrt(len(weights))):
        return tr(
            "The rows that took the policy's action stand for {share:.0%} of the log, not for all of it. Either the "
            "log never tries that action in some states, or its probabilities are wrong. The score may be far off.",
            share=weights.mean(),
        )
    usual = np.median(rewards)
    if (rewards != usual).any() and (events := int((rewards[weights > 0] != usual).sum())) < _LEAST_EVENTS:
        return tr(
            "Of the rows that took the policy's action, only {count} have a reward other than {usual:g}. "
            "Neither the score nor its standard error can be trusted. Use a longer log.",
            count=events,
            usual=usual,
        )
    return None
