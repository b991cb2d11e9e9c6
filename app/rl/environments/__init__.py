"""The kinds of world, a file each. A kind is a request schema with a `build` method that gives its `World`."""

from typing import Annotated, get_args

from pydantic import Field

from app.rl.environments.external import ExternalEnvironment
from app.rl.environments.grid import GridEnvironment
from app.rl.environments.line import LineEnvironment
from app.rl.environments.mdp import MdpEnvironment
from app.rl.environments.toy_text import GymnasiumEnvironment
from app.rl.fields import Reply

_Kind = LineEnvironment | GridEnvironment | MdpEnvironment | GymnasiumEnvironment | ExternalEnvironment
Environment = Annotated[_Kind, Field(discriminator="kind")]


def describe_kinds() -> list[Reply]:
    schemas = [kind.model_json_schema() for kind in get_args(_Kind)]
    return [
        {"kind": schema["properties"]["kind"]["const"], "description": schema["description"], "schema": schema}
        for schema in schemas
    ]
