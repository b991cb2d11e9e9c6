"""Evaluates a greedy policy by running episodes without learning."""

import math
from typing import Any

import numpy as np

from app.errors import OverLimit
from app.messages import tr
from app.rl import control_loop, loop
from app.rl.fields import Reply
from app.rl.learner import EVALUATING, TRIALS, new_clock
from app.rl.records import Floats, Indexes, Records, Rule
from app.rl.requests import EvaluateRequest
from app.rl.session import Session
from app.rl.tiled_world import ControlWorld
from app.rl.tiling import GRIDS


def evaluate(session: Session, policy: Indexes, request: EvaluateRequest) -> Reply:
    """Runs a table's policy. It reads only what never changes in a session, so other calls can go on meanwhile."""
    world, rule, most_steps = session.world, session.rule, session.limits.max_rl_evaluation_steps
    clock, returns, route = _clock(session, request), np.zeros(request.episodes), np.zeros(rule.max_steps + 1, np.int64)
    truncated, route_length = loop.play(world.dynamics, policy, rule, clock, returns, route, most_steps)
    labels = [world.states.labels[state] for state in route[:route_length].tolist()]
    return _summary(clock, returns, truncated, most_steps) | {"route": labels}


def evaluate_control(session: Session, world: ControlWorld, cells: Records, request: EvaluateRequest) -> Reply:
    """Runs the greedy policy of `cells` in a control world."""
    rule, most_steps = session.rule, session.limits.max_rl_evaluation_steps
    clock, returns = _clock(session, request), np.zeros(request.episodes)
    truncated, route = _play_control(world, cells, rule, clock, returns, most_steps)
    return _summary(clock, returns, truncated, most_steps) | {"route": world.observations_of(route)}


def trial_returns(session: Session, world: ControlWorld, episodes: int) -> Floats:
    """Runs the greedy policy under Gymnasium's own step limit, from starts that differ each time."""
    assert world.max_steps
    clock, returns = new_clock(session.request.seed, TRIALS), np.zeros(episodes)
    clock["random"] ^= session.learner.clock["random"]
    rule = session.rule._replace(max_steps=world.max_steps)
    _play_control(world, session.learner.tables.cells, rule, clock, returns, episodes * world.max_steps)
    return returns


def _play_control(
    world: ControlWorld, cells: Records, rule: Rule, clock: Any, returns: Floats, most_steps: int
) -> tuple[int, Floats]:
    point, tiles = np.zeros_like(world.tiling.lows), np.zeros(GRIDS, np.int64)
    route = np.zeros((rule.max_steps + 1, len(point)))
    truncated, route_length = control_loop.play(
        world.system, world.tiling, cells, point, tiles, rule, clock, returns, route, most_steps
    )
    return truncated, route[:route_length]


def _clock(session: Session, request: EvaluateRequest) -> Any:
    return new_clock(session.request.seed if request.seed is None else request.seed, EVALUATING)


def _summary(clock: Any, returns: Floats, truncated: int, most_steps: int) -> Reply:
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
    }
