"""Read-only views of a session. Each is a copy, which later steps do not change."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from app.rl.fields import Reply
from app.rl.policy import action_probabilities, greedy_actions
from app.rl.records import NO_ACTION, Floats

if TYPE_CHECKING:
    from app.rl.session import Session

_HISTORY_FIELDS = ("episode", "return", "steps", "epsilon", "max_change")


def values(session: "Session") -> Floats:
    cells = session.learner.cells
    return np.where(cells["offered"], cells["value"], session.world.value_not_offered)


def q_table(session: "Session") -> Reply:
    return {
        "states": list(session.world.states.labels),
        "actions": session.world.actions,
        "values": values(session),
        "visits": session.learner.cells["visits"].copy(),
    }


def policy(session: "Session", page: slice) -> Reply:
    cells, actions = session.learner.cells[page], session.world.actions
    chances = action_probabilities(cells, session.learner.clock["epsilon"]).tolist()
    rows = zip(session.world.states.labels[page], cells, greedy_actions(cells), chances, strict=True)
    items = [
        {
            "state": state,
            "action": None if best == NO_ACTION else actions[best],
            "value": 0.0 if best == NO_ACTION else float(row["value"][best]),
            "probabilities": dict(compress(zip(map(str, actions), shares, strict=True), row["offered"])),
        }
        for state, row, best, shares in rows
    ]
    return {"items": items, "total": session.learner.n_states}


def history(session: "Session", page: slice) -> Reply:
    episodes = session.learner.history
    items = [dict(zip(_HISTORY_FIELDS, row, strict=True)) for row in episodes[page].tolist()]
    return {"items": items, "total": len(episodes), "every": int(session.learner.clock["history_stride"])}
