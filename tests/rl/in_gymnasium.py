"""Plays a session's agent in Gymnasium itself."""

import gymnasium

from app.rl.requests import ActRequest

CARTPOLE = {"kind": "external", "actions": [0, 1], "ranges": [[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-3.5, 3.5]]}


def episode(session, world, seed, explore):
    """Yields each step, as `learn` takes it."""
    state, ends = world.reset(seed=seed)[0].tolist(), ()
    while not any(ends):
        (decision,) = session.act(ActRequest(state=state, explore=explore))
        observation, reward, *ends, _ = world.step(session.world.actions.index(decision["action"]))
        state = observation.tolist()
        outcome = {"reward": reward, "next_state": state, "terminated": ends[0], "truncated": ends[1]}
        yield {"decision_id": decision["decision_id"], **outcome}


def mean_return(session, name, episodes):
    world = gymnasium.make(name)
    return sum(step["reward"] for seed in range(episodes) for step in episode(session, world, seed, False)) / episodes
