"""Sessions whose states are vectors, and whose values are kept on tiles."""

from functools import partial

import numpy as np

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.rl import control_loop, loop
from app.rl.agent import Agent
from app.rl.base import Analysis
from app.rl.coverage import Coverage
from app.rl.evaluation import evaluate_control, trial_returns
from app.rl.fields import Observation, Reply
from app.rl.records import NO_ACTION, TRANSITION, Floats, Indexes, Mask, Records
from app.rl.requests import EvaluateRequest, NewSession
from app.rl.session import NO_TOLERANCE, Session, Unseen
from app.rl.tiled_world import ControlWorld, TiledWorld
from app.rl.tiling import GRIDS, tiles_of
from app.rl.world import World

Vector = list[float]


class TiledSession(Session):
    """A session in a world that the client runs."""

    world: TiledWorld
    tiles_of_a_state = GRIDS

    def __init__(self, request: NewSession, world: World, limits: Limits, agent: Agent | None = None) -> None:
        super().__init__(request, world, limits, agent)
        self._point: Floats | None = None
        self._coverage = Coverage(self.world.tiling)

    def set_agent(self, agent: Agent) -> None:
        if agent.algorithm == "dyna_q":
            detail = tr(
                "dyna_q replays the states of a table, and vectors never repeat. Use q_learning or expected_sarsa."
            )
            raise InvalidInput(detail, pointer="/agent/algorithm")
        super().set_agent(agent)

    def refusal(self, operation: str) -> InvalidInput:
        if operation in ("q-table", "policy"):
            detail = tr(
                "`{operation}` needs a table of states, and this world's are vectors. `act` with `explore: false` "
                "gives any state's best action and its value, and the picture `values` draws them.",
                operation=operation,
            )
            return InvalidInput(detail, code="wrong_kind")
        return super().refusal(operation)

    def position(self) -> Reply:
        return {"point": None if self._point is None else self._point.tolist(), "coverage": self._coverage.stored()}

    def restore(self, position: Reply) -> None:
        self._point = None if position["point"] is None else np.array(position["point"], float)
        self._coverage.restore(position["coverage"])

    def _state(self, given: Observation, unseen: Unseen) -> Vector:
        return self.world.checked(given)

    def _tiles(self, states: list[Vector]) -> Indexes:
        return tiles_of(self.world.tiling, self.world.points_of(states))

    def _current_state(self) -> Vector | None:
        return None if self._point is None else self.world.observations_of(self._point[None])[0]

    def _start_in(self, state: Vector | None) -> None:
        self._point = None if state is None else self.world.points_of([state])[0]

    def _learn(self, log: Records, states: list[Vector], next_states: list[Vector | None], allowed: Mask) -> Reply:
        self.revision += 1
        # A step with no next state is terminated, so any tiles will do.
        next_tiles = self._tiles([after or before for before, after in zip(states, next_states, strict=True)])
        loop.learn(self.world.dynamics, self.learner.tables, self.rule, log, self._tiles(states), next_tiles, allowed)
        ended = log["terminated"] | log["truncated"]
        for _ in range(ended.sum()):
            self._start_in(None)
        if len(log) and not ended[-1]:
            self._start_in(next_states[-1])
        if len(log) and self.world.is_external:
            self._coverage.add(self.world.points_of(states))
        return self._transitions(log, states, next_states)

    def _warnings(self) -> list[Reply]:
        return super()._warnings() + self._coverage.warnings()


class ControlSession(TiledSession):
    """A session in a world that learnd runs from its equations."""

    world: ControlWorld

    def __init__(self, request: NewSession, world: World, limits: Limits, agent: Agent | None = None) -> None:
        super().__init__(request, world, limits, agent)
        self._start_in(None)
        # Compiles the loops now, so that the wait does not count against a training's `max_seconds`.
        self.run(np.zeros(1, TRANSITION), 0, 0, NO_ACTION)
        trial_returns(self, self.world, 1)

    def run(
        self, log: Records, steps: int, episodes: int, action: int, tolerance: float = NO_TOLERANCE, quiet: int = 0
    ) -> tuple[int, bool]:
        self._run(log, steps, episodes, action)
        return 0, False

    def prepare_evaluation(self, request: EvaluateRequest) -> Analysis:
        return partial(evaluate_control, self, self.world, self.learner.cells.copy(), request)

    def _start_in(self, state: Vector | None) -> None:
        super()._start_in(state)
        if self._point is None:
            self._point = np.zeros_like(self.world.tiling.lows)
            control_loop.draw_start(self.world.system, self.learner.clock, self._point)

    def _take_steps(self, count: int, action: int) -> Reply:
        log = np.zeros(count, TRANSITION)
        return self._transitions(log, *map(self.world.observations_of, self._run(log, count, count, action)))

    def _run(self, log: Records, steps: int, episodes: int, action: int) -> Floats:
        """Returns the points before the logged steps, and those after them."""
        assert self._point is not None
        self.revision += 1
        world, tiles, logged = self.world, np.zeros((2, GRIDS), np.int64), np.zeros((2, len(log), len(self._point)))
        fixed = (world.dynamics, world.system, world.tiling)
        control_loop.run(
            *fixed, self.learner.tables, self.rule, self._point, tiles, log, logged, steps, episodes, action
        )
        return logged
