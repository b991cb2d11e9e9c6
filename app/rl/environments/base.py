"""What every kind of world's request has."""

from abc import abstractmethod

from app.rl.fields import Reply
from app.rl.world import World
from app.schema import Input


class BaseEnvironment(Input):
    @abstractmethod
    def build(self, max_cells: int) -> World: ...

    def agent_defaults(self) -> Reply:
        """Returns the agent's settings that have another default in this world."""
        return {}
