"""An agent's arrays: their initial values, their growth, and their unsaved changes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.rl import loop
from app.rl.agent import InitialQ
from app.rl.records import CELL, CLOCK, EPISODE, MEMORY, Indexes, Mask, Records, Tables

HISTORY_ROWS = 2_000
_RANDOM_VALUE = 0.01
# Each use of a seed has its own stream of random numbers, so that none disturbs another.
LEARNING, EVALUATING, _INITIAL_VALUES, TRIALS = range(4)

Changes = dict[str, NDArray[Any]]
CHANGE_TYPES: dict[str, np.dtype[Any]] = {
    "clock": CLOCK,
    "cell_indexes": np.dtype("<i8"),
    "cells": CELL,
    "memory_indexes": np.dtype("<i8"),
    "memories": MEMORY,
    "last_history": EPISODE,
}


def new_clock(seed: int, stream: int) -> Any:
    clock = np.zeros(1, CLOCK)[0]
    clock["random"], clock["history_stride"] = stream << 32 | seed, 1
    return clock


class Learner:
    def __init__(self, n_actions: int, seed: int) -> None:
        self.n_states = 0
        self.clock = new_clock(seed, LEARNING)
        self.tables = Tables(
            cells=np.zeros((0, n_actions), CELL),
            unsaved=np.zeros(0, np.int64),
            memories=np.zeros(1, MEMORY),
            history=np.zeros(HISTORY_ROWS, EPISODE),
            clock=self.clock,
        )
        self._seed = seed
        self._saved_stride, self._saved_episodes = 1, 0

    @property
    def cells(self) -> Records:
        return self.tables.cells[: self.n_states]

    @property
    def history(self) -> Records:
        episodes, stride = int(self.clock["episodes"]), int(self.clock["history_stride"])
        return self.tables.history[: loop.history_row(episodes - 1, stride) + 1 if episodes else 0]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.tables)

    def add_states(self, offered: Mask, initial: InitialQ) -> None:
        first, self.n_states = self.n_states, self.n_states + len(offered)
        cells = _grown(self.tables.cells, self.n_states)
        self.tables = self.tables._replace(cells=cells, unsaved=_grown(self.tables.unsaved, cells.size))
        values = np.full(offered.size, 0.0 if initial == "random" else initial)
        if initial == "random":
            loop.fill_uniform(new_clock(self._seed, _INITIAL_VALUES), first * offered.shape[1], values)
            values = (2 * values - 1) * _RANDOM_VALUE
        self.cells["offered"][first:] = offered
        self.cells["value"][first:] = np.where(offered, values.reshape(offered.shape), 0)
        self._mark_unsaved(first * offered.shape[1] + np.flatnonzero(self.cells["value"][first:]))

    def set_values(self, values: dict[int, float]) -> None:
        """Sets Q values by cell index, which is state × actions + action."""
        indexes = np.array(list(values), np.int64)
        self.cells.reshape(-1)["value"][indexes] = list(values.values())
        self._mark_unsaved(indexes)

    def reserve_memories(self, count: int, most: int) -> None:
        held = int(self.clock["n_memories"])
        memories = _grown(self.tables.memories, min(held + count, most) + 1)
        self.tables = self.tables._replace(memories=memories[: max(held, most) + 1])

    def take_changes(self, whole: bool) -> Changes:
        """Returns what changed since the last call or, if `whole`, all that differs from an empty table."""
        cells = self.cells.reshape(-1)
        indexes = self.tables.unsaved[: self.clock["n_unsaved"]].copy()
        cells["unsaved"][indexes] = False
        self.clock["n_unsaved"] = 0
        if whole:
            indexes = np.flatnonzero((cells["value"] != 0) | (cells["visits"] > 0))
        memory_indexes = self._chains(cells["memory"][indexes])
        thinned = self._saved_stride != self.clock["history_stride"]
        unchanged_history = 0 if whole or thinned else loop.history_row(self._saved_episodes, self._saved_stride)
        self._note_saved_history()
        return {
            "clock": np.array([self.clock], CLOCK),
            "cell_indexes": indexes,
            "cells": cells[indexes],
            "memory_indexes": memory_indexes,
            "memories": self.tables.memories[memory_indexes],
            "last_history": self.history[unchanged_history:],
        }

    def apply(self, changes: Changes) -> None:
        self.clock = changes["clock"].copy()[0]
        memories = _grown(self.tables.memories, self.clock["n_memories"] + 1)
        self.tables = self.tables._replace(clock=self.clock, memories=memories)
        self.cells.reshape(-1)[changes["cell_indexes"]] = changes["cells"]
        memories[changes["memory_indexes"]] = changes["memories"]
        history = self.history
        history[len(history) - len(changes["last_history"]) :] = changes["last_history"]
        self._note_saved_history()

    def _note_saved_history(self) -> None:
        self._saved_stride, self._saved_episodes = int(self.clock["history_stride"]), int(self.clock["episodes"])

    def _mark_unsaved(self, indexes: Indexes) -> None:
        flags, count = self.cells.reshape(-1)["unsaved"], self.clock["n_unsaved"]
        indexes = indexes[~flags[indexes]]
        flags[indexes] = True
        self.tables.unsaved[count : count + len(indexes)] = indexes
        self.clock["n_unsaved"] += len(indexes)

    def _chains(self, links: Indexes) -> Indexes:
        found = [np.zeros(0, np.int64)]
        while len(links := links[links > 0]):
            found.append(links)
            links = self.tables.memories["link"][links]
        return np.concatenate(found)


def _grown(array: NDArray[Any], rows: int) -> NDArray[Any]:
    """Returns the array with at least `rows` rows. It doubles, so adding a row takes constant time on average."""
    if rows <= len(array):
        return array
    grown = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    grown[: len(array)] = array
    return grown
