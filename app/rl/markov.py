"""A world as sparse matrices, and the exact value of a policy in it."""

import time
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from app.errors import OverLimit
from app.libraries import Deferred
from app.messages import tr
from app.rl.records import NO_ACTION, Floats, Indexes, Mask
from app.rl.world import World

csgraph = Deferred("scipy.sparse.csgraph")
sparse_linalg = Deferred("scipy.sparse.linalg")

UNREACHED = -1
# The LU factors of a map stay sparse. Those of other graphs may fill in, so they are factored up to this size.
_MOST_STATES_FACTORED = 2_000


class Values(NamedTuple):
    of_states: Floats
    """Each state's value, or NaN where rewards go on for ever."""
    magnitudes: Floats
    """The values if every reward counted as positive: the scale of their rounding errors."""


class Process:
    def __init__(self, world: World, gamma: float, seconds: float) -> None:
        self.gamma, self.offered = gamma, world.offered
        self.n_states, self.n_actions = self.offered.shape
        self._is_map, self._seconds, self._deadline = world.shape is not None, seconds, time.monotonic() + seconds
        first, n_cells = world.dynamics.first, self.offered.size
        outcomes, self._starts = np.split(world.dynamics.outcomes, [first[-2]])
        cells = np.repeat(np.arange(n_cells), np.diff(first[:-1]))
        payments = outcomes["probability"] * outcomes["reward"]
        self.rewards: Floats = np.bincount(cells, payments, n_cells).astype(float)
        # Rewards that cancel out must be exactly 0, or rounding would make a loop's value unbounded.
        self.rewards[np.abs(self.rewards) <= 1e-14 * np.bincount(cells, np.abs(payments), n_cells)] = 0
        self.can_end: Mask = np.bincount(cells, outcomes["terminated"], n_cells) > 0
        going_on = ~outcomes["terminated"]
        indexes = (cells[going_on], outcomes["next_state"][going_on])
        # A row per cell: the chance that the episode goes on in each state.
        self.moves = sparse.csr_array((outcomes["probability"][going_on], indexes), (n_cells, self.n_states))

    def check_time(self) -> None:
        if time.monotonic() > self._deadline:
            raise OverLimit(
                tr(
                    "The exact values were not found in {seconds:g} s, the limit max_rl_planning_seconds. "
                    "A lower gamma or a smaller world is quicker.",
                    seconds=self._seconds,
                )
            )

    def from_start(self, values: Floats) -> float:
        return float(self._starts["probability"] @ values[self._starts["next_state"]])

    def q_values(self, values: Floats) -> Floats:
        return np.asarray(self.rewards + self.gamma * (self.moves @ values)).reshape(self.offered.shape)

    def may_lead_to(self, states: Mask) -> Mask:
        """Returns, by state and action, whether the next state can be one of `states`."""
        return np.asarray(self.moves @ states.astype(float) > 0).reshape(self.offered.shape)

    def graph(self, allowed: Mask) -> Any:
        """Returns the graph of the steps between states that the `allowed` actions can take."""
        cells = np.flatnonzero(allowed)
        owners = sparse.csr_array((np.ones(len(cells)), (cells // self.n_actions, cells)), self.moves.shape[::-1])
        return owners @ self.moves

    def values_of(self, policy: Indexes) -> Values:
        """Returns the exact values of `policy`. A state with `NO_ACTION` stops, for a value of 0."""
        self.check_time()
        acting = policy != NO_ACTION
        cells = np.arange(self.n_states) * self.n_actions + np.maximum(policy, 0)
        chain, rewards = _only_rows(self.moves[cells], acting), self.rewards[cells] * acting
        endless = np.zeros(self.n_states, bool)
        if self.gamma == 1:
            trapped = _trapped(chain, self.can_end[cells] | ~acting)
            endless = steps_towards(chain, trapped & (rewards != 0)) != UNREACHED
            chain = _only_rows(chain, ~(trapped | endless))
        solved = self._solve(self.gamma * chain, np.column_stack([rewards, np.abs(rewards)]))
        return Values(np.where(endless, np.nan, solved[:, 0]), solved[:, 1].copy())

    def _solve(self, chain: Any, rewards: Floats) -> Floats:
        """Solves `values = rewards + chain @ values`."""
        if self._is_map or self.n_states <= _MOST_STATES_FACTORED:
            system = (sparse.eye_array(self.n_states) - chain).tocsc()
            try:
                # The diagonal dominates, and pivoting elsewhere would smear rounding errors over exact zeros.
                factors = sparse_linalg.splu(
                    system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
                )
                return np.asarray(factors.solve(rewards))
            except RuntimeError:
                raise OverLimit(tr("Episodes last too long for exact values in floating point. Lower gamma.")) from None
        values, term = rewards.copy(), rewards
        while (term[:, 1] > 1e-17 * np.maximum(values[:, 1], 1e-30 * values[:, 1].max())).any():
            self.check_time()
            term = chain @ term
            values += term
        return values


def steps_towards(graph: Any, targets: Mask) -> Indexes:
    """Returns each state's next state on a shortest path to a target, or `UNREACHED` if there is none."""
    count = len(targets)
    # One search backwards, from an added node that every target steps to.
    backwards = sparse.vstack([graph.T, sparse.csr_array(targets[None].astype(float))], format="csr")
    backwards.resize((count + 1, count + 1))
    return np.asarray(np.maximum(csgraph.breadth_first_order(backwards, count)[1][:count], UNREACHED))


def _only_rows(matrix: Any, rows: Mask) -> Any:
    kept = (sparse.diags_array(rows.astype(float)) @ matrix).tocsr()
    kept.eliminate_zeros()
    return kept


def _trapped(chain: Any, can_end: Mask) -> Mask:
    """Returns the states of the loops that are never left."""
    _, loops = csgraph.connected_components(chain, connection="strong")
    origins, ends = chain.nonzero()
    exits = np.append(origins[loops[origins] != loops[ends]], np.flatnonzero(can_end))
    return ~np.isin(loops, loops[exits])
