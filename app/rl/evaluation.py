"""Evaluates a greedy policy by running episodes without learning."""

import math
from typing import TYPE_CHECKING

import numpy as np

from app.errors import OverLimit
from app.messages import tr
from app.rl import loop
from app.rl.fields import Reply
from app.rl.learner import EVALUATING, new_clock
from app.rl.records import Indexes
from app.rl.requests import EvaluateRequest

if TYPE_CHECKING:
    from app.rl.session import Session


def evaluate(session: "Session", policy: Indexes, request: EvaluateRequest) -> Reply:
    """Runs the episodes. It reads only what never changes in a session, so other calls can go on meanwhile."""
    world, max_steps, most_steps = session.world, session.rule.max_steps, session.limits.max_rl_evaluation_steps
    clock = new_clock(session.request.seed if request.seed is None else request.seed, EVALUATING)
    returns, route = np.zeros(request.episodes), np.zeros(max_steps + 1, np.int64)
    truncated, route_length = loop.play(world.dynamics, policy, max_steps, clock, returns, route, most_steps)
    if clock["episodes"] < len(returns):
        raise OverLimit(
            tr(
                "The first {episodes:,} episodes took over {limit:,} steps, the limit "
                "max_rl_evaluation_steps. Ask for fewer.",
                episodes=clock["episodes"],
                limit=most_steps,
            ),
            pointer="/episodes",
        )
    return {
        "episodes": len(returns),
        "mean_return": float(returns.mean()),
        "standard_error": float(returns.std(ddof=1)) / math.sqrt(len(returns)) if len(returns) > 1 else None,
        "mean_steps": int(clock["steps"]) / len(returns),
        "truncated": truncated,
        "route": [world.states.labels[state] for state in route[:route_length].tolist()],
    }
