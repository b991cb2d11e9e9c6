"""Makes the session that suits a world."""

from app.limits import Limits
from app.rl.agent import Agent
from app.rl.requests import NewSession
from app.rl.session import Session
from app.rl.table_session import TableSession
from app.rl.tiled_session import ControlSession, TiledSession
from app.rl.tiled_world import ControlWorld, TiledWorld
from app.rl.world import World


def create_session(request: NewSession, limits: Limits) -> Session:
    return session_in(request, request.environment.build(limits.max_rl_cells), limits)


def session_in(request: NewSession, world: World, limits: Limits, agent: Agent | None = None) -> Session:
    if isinstance(world, ControlWorld):
        return ControlSession(request, world, limits, agent)
    return (TiledSession if isinstance(world, TiledWorld) else TableSession)(request, world, limits, agent)
