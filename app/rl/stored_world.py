"""A Gymnasium world inside a session's snapshot, so that the session does not depend on the installed Gymnasium.

Other kinds of world are built by learnd from their request, which is far smaller than their table.
"""

import zlib

import numpy as np

from app.errors import Conflict, LearndError, shown
from app.messages import tr
from app.rl.environments.toy_text import GymnasiumEnvironment
from app.rl.environments.toy_text_1_4 import TABLES
from app.rl.fields import Reply
from app.rl.records import OUTCOME, Dynamics
from app.rl.states import NumberedStates
from app.rl.world import NO_SIZE_LIMIT, World

_COLUMNS = ("probability", "cumulative", "reward", "next_state", "terminated")
_INDEX = np.dtype("<i8")


def encode_world(world: World) -> tuple[Reply, bytes]:
    """Returns the world's fields for the snapshot's header, and its transition table."""
    first, outcomes, best_reward, best_terminates = world.dynamics
    fields = {
        "n_states": len(world.states),
        "actions": world.actions,
        "max_steps": world.max_steps,
        "shape": world.shape,
        "best_reward": best_reward,
        "best_terminates": best_terminates,
    }
    arrays = [first.astype(_INDEX), *(outcomes[name] for name in _COLUMNS)]
    # zlib also checks for damage, which matters because the compiled loop trusts the table's indexes.
    return fields, zlib.compress(b"".join(array.tobytes() for array in arrays), level=1)


def decode_world(fields: Reply, table: bytes) -> World:
    data = zlib.decompress(table)
    first = np.frombuffer(data, _INDEX, fields["n_states"] * len(fields["actions"]) + 2).copy()
    outcomes, offset = np.zeros(first[-1], OUTCOME), first.nbytes
    for name in _COLUMNS:
        outcomes[name] = np.frombuffer(data, OUTCOME[name], len(outcomes), offset)
        offset += outcomes[name].nbytes
    if offset != len(data):
        raise ValueError("the transition table does not match its header")
    return World(
        NumberedStates(fields["n_states"]),
        tuple(fields["actions"]),
        Dynamics(first, outcomes, fields["best_reward"], fields["best_terminates"]),
        fields["max_steps"],
        fields["shape"] and tuple(fields["shape"]),
    )


def world_of_format_1(environment: GymnasiumEnvironment) -> World:
    """Rebuilds the world of a session that was stored without its table."""
    if table_of := TABLES.get(environment.id):
        return environment.world_of(table_of(**environment.options.model_dump(exclude_none=True)), NO_SIZE_LIMIT)
    # The session was made with a Gymnasium later than 1.4, so only the installed one can know its id.
    try:
        return environment.build(NO_SIZE_LIMIT)
    except (LearndError, ImportError) as error:
        detail = tr(
            "This session was stored without its transition table, and the installed Gymnasium has no world {id}. "
            "Nothing is lost: start learnd once with a Gymnasium that has it, and the table will be stored.",
            id=shown(environment.id),
        )
        raise Conflict(detail, code="environment_unavailable") from error
