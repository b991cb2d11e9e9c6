"""The kinds of world, a file each. A kind is a request schema with a `build` method that gives its `World`."""

from typing import Annotated, get_args

from pydantic import Field

from app.rl.environments.external import ExternalEnvironment
from app.rl.environments.grid import GridEnvironment
from app.rl.environments.line import LineEnvironment
from app.rl.environments.mdp import MdpEnvironment
from app.rl.environments.tic_tac_toe import TicTacToeEnvironment
from app.rl.environments.toy_text import GymnasiumEnvironment
from app.rl.fields import Reply, needs_tag

_Kind = (
    LineEnvironment
    | GridEnvironment
    | MdpEnvironment
    | GymnasiumEnvironment
    | TicTacToeEnvironment
    | ExternalEnvironment
)
KINDS = {get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(_Kind)}
Environment = Annotated[_Kind, Field(discriminator="kind"), needs_tag("kind", *KINDS)]


def describe_kinds() -> list[Reply]:
    return [
        {"kind": kind, "description": model.__doc__, "schema": model.model_json_schema()}
        for kind, model in KINDS.items()
    ]
