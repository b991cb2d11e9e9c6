"""Pictures of an RL session."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from app.errors import InvalidInput, OverLimit
from app.messages import tr, trn
from app.plots import curves, matrices, maze
from app.plots.figure import Array, Figure
from app.rl import planning
from app.rl.fields import Label
from app.rl.policy import greedy_actions
from app.rl.session import Session
from app.rl.tiled_world import TiledWorld
from app.rl.world import World
from app.services.plots import of_tiles
from app.services.plots.actions import action_names
from app.services.plots.columns import sample
from app.services.plots.pictures import Option, Picture, PlotOptions

_PLANNING_SECONDS = 2


@dataclass(frozen=True)
class SessionPictures:
    """Draws a session from a copy of its changing state, so that the session can go on meanwhile."""

    world: World
    drawn_map: list[str] | None
    states: Sequence[Label]
    actions: list[str]
    cells: Array
    history: Array
    every: int
    gamma: float

    @classmethod
    def of(cls, session: Session) -> Self:
        learner, environment = session.learner, session.environment
        drawn_map = environment.get("map") or environment.get("options", {}).get("desc")
        labels = session.world.states.labels
        states = list(labels) if session.world.is_external else labels
        every = int(learner.clock["history_stride"])
        return cls(
            session.world,
            drawn_map,
            states,
            action_names(session),
            learner.cells.copy(),
            learner.history.copy(),
            every,
            session.rule.gamma,
        )

    def listed(self) -> Iterator[Picture]:
        if self.world.shape:
            yield Picture("policy", tr("Policy and values"), self._policy)
        if isinstance(self.world, TiledWorld):
            options: tuple[Option, ...] = ("x", "y") if self.world.is_external else ()
            yield Picture("values", tr("Values and best actions"), partial(self._on_tiles, self.world), options)
        if len(self.history):
            yield Picture("returns", tr("Return per episode"), self._returns)
            yield Picture("convergence", tr("How the values converge"), self._convergence)
        if len(self.states):
            yield Picture("q_table", tr("Q table"), self._q_table)

    @property
    def _values(self) -> Array:
        return np.where(self.cells["offered"], self.cells["value"], np.nan)

    @property
    def _episodes_note(self) -> str:
        count = int(self.history["episode"][-1]) if len(self.history) else 0
        return trn("After {n:,} episode.", "After {n:,} episodes.", count)

    @property
    def _thinning_note(self) -> str:
        return tr("Showing one episode in {count:,}.", count=self.every) if self.every > 1 else ""

    def _returns(self, _: PlotOptions) -> Figure:
        figure = curves.returns(self.history["episode"], self.history["total_reward"])
        return figure.with_notes(tr("While learning, so with the cost of exploring."), self._thinning_note)

    def _convergence(self, _: PlotOptions) -> Figure:
        values, notes = self._exact_and_learned(), [self._episodes_note, self._thinning_note]
        if values and len(shown := sample(len(values[0]))) < len(values[0]):
            notes.append(
                tr("Showing a random {count:,} of {total:,} visited states.", count=len(shown), total=len(values[0]))
            )
            values = values[0][shown], values[1][shown]
        return curves.convergence(self.history["episode"], self.history["max_change"], values).with_notes(*notes)

    def _exact_and_learned(self) -> tuple[Array, Array] | None:
        """Returns the exact and learned values of the visited states, or None if planning is impossible or slow."""
        if self.world.is_external or isinstance(self.world, TiledWorld):
            return None
        try:
            table = planning.optimum(self.world, self.gamma, greedy_actions(self.cells), _PLANNING_SECONDS)["values"]
        except (OverLimit, InvalidInput):
            return None
        exact = np.where(self.cells["offered"], table, -np.inf).max(axis=1)
        states = np.flatnonzero(np.isfinite(exact) & self.cells["visits"].any(axis=1))
        return (exact[states], np.nanmax(self._values[states], axis=1)) if len(states) else None

    def _on_tiles(self, world: TiledWorld, options: PlotOptions) -> Figure:
        return of_tiles.values(world, self.actions, self.cells, options).with_notes(self._episodes_note)

    def _q_table(self, _: PlotOptions) -> Figure:
        return matrices.q_table(self.states, self.actions, self._values, self.cells["visits"]).with_notes(
            self._episodes_note
        )

    def _policy(self, _: PlotOptions) -> Figure:
        values, best = self.cells["value"], greedy_actions(self.cells)
        angles = np.array([maze.ANGLES[str(action)] for action in self.world.actions], float)[best]
        angles[np.ptp(values, axis=1) == 0] = np.nan
        letters = self._letters()
        shape = self.world.shape or ()
        route = self._route(best, np.flatnonzero(letters == "S")) if not np.isnan(angles).all() else []
        drawn = maze.Maze(letters.reshape(shape), values.max(axis=1).reshape(shape), angles.reshape(shape), route)
        return maze.policy(drawn).with_notes(self._episodes_note)

    def _letters(self) -> Array:
        """Returns each square's letter, from the user's map or else from the transition table."""
        if self.drawn_map:
            return np.array(list("".join(self.drawn_map).replace("F", ".")))
        first, outcomes = self.world.dynamics.first, self.world.dynamics.outcomes
        # A step onto a cliff lands at the start, so no transition leads to a cliff square.
        letters = np.full(len(self.cells), "C")
        letters[outcomes["next_state"]] = "."
        ends = outcomes[outcomes["terminated"]]
        letters[ends["next_state"]] = np.where(ends["reward"] == ends["reward"].max(initial=-np.inf), "G", "H")
        letters[outcomes["next_state"][first[-2] :]] = "S"
        return letters

    def _route(self, best: Array, starts: Array) -> list[int]:
        first, outcomes = self.world.dynamics.first, self.world.dynamics.outcomes
        if np.diff(first).max() > 1 or len(best) > maze.MAX_SQUARES_ACROSS**2:
            return []
        route = [int(starts[0])]
        while len(route) <= len(best):
            outcome = outcomes[first[route[-1] * len(self.world.actions) + best[route[-1]]]]
            route.append(int(outcome["next_state"]))
            if outcome["terminated"]:
                return route
        return []
